//! The task that links to the host, and passes all that it says to the terminal.

use std::sync::Arc;

use ractor::{ActorProcessingErr, ActorRef};
use stepin_host::LinkReader;
use stepin_host::protocol::Event;
use stepin_host::protocol::frame::{self, MAX_MESSAGE};
use stepin_host::sys::socket::nobody_listens;
use tokio::io::BufReader;

use super::retry::Pause;
use crate::model::records::Launch;
use crate::participants::workers::{Hosts, TerminalMessage};
use crate::participants::{Faults, Killed, Passage, Point};

pub(super) struct HostReader {
    pub launch: Arc<Launch>,
    pub hosts: Arc<Hosts>,
    pub faults: Faults,
    pub terminal: ActorRef<TerminalMessage>,
}

impl HostReader {
    /// Links to the host, and again each time that the link ends, until the host is gone.
    pub async fn run(self) -> Result<(), ActorProcessingErr> {
        let mut pause = Pause::new();
        loop {
            match self.hosts.link(&self.launch).await {
                Ok((writer, reader, attached)) => {
                    self.tell(TerminalMessage::Linked(writer, Box::new(attached)));
                    self.listen(reader).await?;
                    self.tell(TerminalMessage::Unlinked);
                    pause = Pause::new();
                }
                Err(error) if nobody_listens(&error) => {
                    self.tell(TerminalMessage::Gone);
                    return Ok(());
                }
                Err(error) => {
                    tracing::warn!(worker = %self.launch.worker, %error, "cannot link to the host");
                }
            }
            pause.wait().await;
        }
    }

    async fn listen(&self, reader: LinkReader) -> Result<(), Killed> {
        let mut reader = BufReader::with_capacity(2048, reader);
        while let Ok(report) = frame::read(&mut reader, MAX_MESSAGE).await {
            self.faults.reach(Point::Hearing).await?;
            let passage = match &report {
                Event::Reply(_, reply) => self.faults.incoming(&self.launch.worker, reply).await,
                _ => Passage::Pass,
            };
            match passage {
                Passage::Pass => self.tell(TerminalMessage::Heard(report)),
                Passage::Lose => {}
                Passage::Break => break,
            }
        }
        Ok(())
    }

    /// If the terminal has died, this task is about to as well.
    fn tell(&self, message: TerminalMessage) {
        let _ = self.terminal.send_message(message);
    }
}
