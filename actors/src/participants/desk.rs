//! What the runtime keeps for each listed worker, beyond any one life of its terminal actor.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use stepin_host::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Attached, Reply, Report};
use tokio::sync::watch;
use tokio::time::timeout;

use super::lane::{Lane, Turn};
use super::link::Link;
pub(crate) use super::link::{Replies, Silence};
use super::terminal::Message;
use crate::ledger::Home;
use crate::model::records::{End, Launch};
use crate::model::{Code, Component, Name, Refusal, TerminalFacts};
use crate::orchestration::Context;
use crate::otp::{Address, Failure};

/// The desks, by worker.
#[derive(Default)]
pub(crate) struct Desks(RwLock<BTreeMap<Name, Arc<Desk>>>);

impl Desks {
    pub fn get(&self, worker: &Name) -> Option<Arc<Desk>> {
        self.0.read().get(worker).cloned()
    }

    pub fn all(&self) -> Vec<Arc<Desk>> {
        self.0.read().values().cloned().collect()
    }

    /// Puts `desk` in the place of this worker's, and gives that one back.
    pub fn replace(&self, worker: &Name, desk: Option<Arc<Desk>>) -> Option<Arc<Desk>> {
        match desk {
            Some(desk) => self.0.write().insert(worker.clone(), desk),
            None => self.0.write().remove(worker),
        }
    }
}

/// One run of one worker.
pub(crate) struct Desk {
    pub launch: Launch,

    pub terminal: Arc<Address<Message>>,
    pub lane: Lane,
    pub sight: watch::Sender<Sight>,
}

/// What was last seen of a worker's host.
#[derive(Clone, Default)]
pub(crate) struct Sight {
    /// What the host last said of itself. It stays when the link ends.
    pub host: Option<Attached>,
    pub linked: bool,
    /// Whether the host is known to have ended. One outlives its program.
    pub gone: bool,
    /// How the run ended.
    pub end: Option<End>,
    /// Whether the ledger has been offered all of this.
    pub reported: bool,
}

impl Desk {
    pub fn new(launch: Launch, end: Option<End>) -> Arc<Self> {
        Arc::new(Self {
            launch,
            terminal: Arc::new(Address::new(Component::Terminal)),
            lane: Lane::default(),
            sight: watch::Sender::new(Sight { end, ..Sight::default() }),
        })
    }

    /// Where its host listens.
    pub fn socket(&self, home: &Home) -> PathBuf {
        let Launch { worker_ref, worker_generation, .. } = &self.launch;
        home.hosts().join(format!("{worker_ref}-{worker_generation}.sock"))
    }

    /// The file that says whose host listens at the socket, for when the ledger cannot.
    pub fn tag(&self, home: &Home) -> PathBuf {
        self.socket(home).with_extension("json")
    }

    pub fn facts(&self) -> Option<TerminalFacts> {
        let sight = self.sight.borrow();
        let host = sight.host.as_ref().filter(|_| sight.linked)?;
        Some(TerminalFacts {
            generation: self.launch.worker_generation,
            attachment: host.attachment.clone(),
            exited: sight.end.is_some(),
            frozen: host.status.frozen,
            commands: host.status.commands.clone(),
        })
    }

    /// Whether its host was last seen to hold its processes still.
    pub fn is_held(&self) -> bool {
        self.sight.borrow().host.as_ref().is_some_and(|host| host.status.frozen)
    }

    /// Asks the host how it is, on its next link if another has displaced this one. Says whether
    /// what is seen of it is now fresh.
    pub async fn refresh(&self, deadline: Duration) -> bool {
        let asked = async {
            let mut sights = self.sight.subscribe();
            while !sights.borrow_and_update().gone
                && self.read(deadline, Ask::Status).await.is_err()
            {
                let _ = sights.changed().await;
            }
        };
        timeout(deadline, asked).await.is_ok()
    }

    /// Waits until what is seen of the host satisfies `wanted`, or `deadline` passes.
    pub async fn sees(&self, deadline: Duration, wanted: impl FnMut(&Sight) -> bool) -> bool {
        timeout(deadline, self.sight.subscribe().wait_for(wanted))
            .await
            .is_ok_and(|seen| seen.is_ok())
    }

    /// Hands `ask` to the terminal, to be written to the host once.
    pub async fn send(
        &self,
        deadline: Duration,
        ask: Ask,
        turn: Option<Turn>,
    ) -> Result<Option<Replies>, Failure> {
        self.terminal.call(deadline, |call| Message::Send(ask, turn, call)).await
    }

    /// Asks a host that has no terminal, over a link made for the purpose.
    pub async fn ask_alone(&self, context: &Context, ask: Ask) -> Option<()> {
        let (mut link, _, mut reader, _) =
            Link::attach(context, &context.socket_of(self)).await.ok()?;
        link.write(ask).await.ok()?;
        while !matches!(frame::read(&mut reader, MAX_FRAME).await.ok()?, Report::Reply(..)) {}
        Some(())
    }

    /// Asks the host something that changes nothing.
    pub async fn read(&self, deadline: Duration, ask: Ask) -> Result<Reply, Refusal> {
        let sent = self.send(deadline, ask, None).await.map_err(Failure::of_read)?;
        let silent = |_| {
            Refusal::new(Code::ParticipantUnavailable, "the host did not answer")
                .by(Component::Host)
        };
        sent.ok_or(Code::TerminalNotAttached)?.next(deadline).await.map_err(silent)
    }
}
