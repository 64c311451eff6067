//! A terminal: the actor that holds one worker's link to its host.
//!
//! It writes each request once. Beside it run two tasks that die with it: one attaches to the host
//! and reads, and one tells the ledger what was seen. Neither ever sends an act again.

use std::sync::Arc;
use std::time::Duration;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use stepin_host::LinkReader;
use stepin_host::frame::{self, MAX_MESSAGE};
use stepin_host::protocol::{Ask, Attached, Reply, Report, Status};
use stepin_host::sys::socket::nobody_listens;
use tokio::io::BufReader;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::desk::Desk;
use super::lane::Turn;
use super::link::{Link, Replies, Router};
use crate::model::records::End;

use crate::orchestration::{Context, Notice, Passage, Point};
use crate::otp::Call;

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(crate) enum Message {
    /// Answers with nothing if no host is attached, and so nothing was written.
    Send(Ask, Option<Turn>, Call<Option<Replies>>),
    Linked(Link, Box<Attached>),
    Unlinked,
}

pub(crate) struct Terminal {
    pub context: Arc<Context>,
    pub desk: Arc<Desk>,
}

pub(crate) struct Line {
    link: Option<Link>,
    desk: Arc<Desk>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Line {
    fn unlink(&mut self) -> Option<Link> {
        self.desk.sight.send_modify(|sight| sight.linked = false);
        self.link.take()
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.unlink();
    }
}

impl Actor for Terminal {
    type Msg = Message;
    type State = Line;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<Line, ActorProcessingErr> {
        let (context, desk) = (&self.context, &self.desk);
        let listener = tokio::spawn(keep_attached(context.clone(), desk.clone(), myself));
        let reporter = tokio::spawn(keep_reported(context.clone(), desk.clone()));
        Ok(Line {
            link: None,
            desk: desk.clone(),
            _tasks: [listener, reporter].map(AbortOnDropHandle::new),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        line: &mut Line,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Send(ask, _turn, call) => {
                let Some(reply) = call.start() else { return Ok(()) };
                let Some(link) = &mut line.link else {
                    reply.send(None);
                    return Ok(());
                };
                if matches!(ask, Ask::Act { .. }) {
                    self.context.reach(Point::Sending).await?;
                }
                reply.send(Some(link.expect()));
                let written = match self.context.outgoing(&self.desk.launch.worker, &ask).await {
                    Passage::Pass => link.write(ask).await.is_ok(),
                    Passage::Lose => true,
                    Passage::Break => false,
                };
                if !written && let Some(link) = line.unlink() {
                    link.fail().await;
                }
            }
            Message::Linked(link, attached) => {
                line.link = Some(link);
                self.desk.sight.send_modify(|sight| {
                    sight.end = attached.status.exit.map(End::Exited).or(sight.end);
                    (sight.host, sight.linked, sight.reported) = (Some(*attached), true, false);
                });
            }
            Message::Unlinked => drop(line.unlink()),
        }
        Ok(())
    }
}

/// Attaches to the host, and again each time that the link ends, until the host is gone.
async fn keep_attached(context: Arc<Context>, desk: Arc<Desk>, terminal: ActorRef<Message>) {
    let mut pause = FIRST_PAUSE;
    loop {
        match Link::attach(&context, &context.socket_of(&desk)).await {
            Ok((link, router, reader, attached)) => {
                let _ = terminal.send_message(Message::Linked(link, Box::new(attached)));
                listen(&context, &desk, &router, reader).await;
                let _ = terminal.send_message(Message::Unlinked);
                pause = FIRST_PAUSE;
            }
            Err(error) if nobody_listens(&error) => {
                return desk.sight.send_modify(|sight| {
                    sight.end.get_or_insert(End::Lost);
                    (sight.host, sight.gone, sight.reported) = (None, true, false);
                });
            }
            Err(error) => {
                tracing::warn!(worker = %desk.launch.worker, %error, "cannot attach to the host");
            }
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn listen(context: &Context, desk: &Desk, router: &Router, reader: LinkReader) {
    let mut reader = BufReader::with_capacity(2048, reader);
    let worker = &desk.launch.worker;
    while let Ok(report) = frame::read(&mut reader, MAX_MESSAGE).await {
        match report {
            Report::Reply(id, reply) => match context.incoming(worker, &reply).await {
                Passage::Pass => {
                    if let Reply::Status(now) = &reply {
                        note_status(desk, |status| *status = now.clone());
                    }
                    router.deliver(id, reply);
                }
                Passage::Lose => {}
                Passage::Break => return,
            },
            Report::Exited(exit) => {
                desk.sight.send_modify(|sight| {
                    (sight.end, sight.reported) = (Some(End::Exited(exit)), false);
                });
            }
            Report::Frozen(frozen) => note_status(desk, |status| status.frozen = frozen),
            Report::Changed(now) => note_status(desk, |status| *status = now),
            Report::Bell(title) => context.notify(Notice::Bell { worker: worker.clone(), title }),
        }
    }
}

/// Nobody waits for a status, so nobody is woken.
fn note_status(desk: &Desk, change: impl FnOnce(&mut Status)) {
    desk.sight.send_if_modified(|sight| {
        if let Some(host) = &mut sight.host {
            change(&mut host.status);
        }
        false
    });
}

/// Offers the ledger each new sight of the host, until it has taken it.
async fn keep_reported(context: Arc<Context>, desk: Arc<Desk>) {
    let (mut sights, mut pause, mut due) = (desk.sight.subscribe(), FIRST_PAUSE, true);
    loop {
        let news = sights
            .wait_for(|sight| (due || !sight.reported) && (sight.linked || sight.end.is_some()))
            .await;
        let Ok(end) = news.map(|sight| sight.end) else { return };
        let recorded = context.record_sight(&desk.launch, end).await;
        context.hold_latch(&desk).await;
        desk.sight.send_modify(|sight| sight.reported = sight.end == end);
        due =
            recorded.as_ref().is_err_and(|refusal| refusal.code != crate::model::Code::WorldSealed);
        match (recorded, end) {
            (Ok(true), Some(end)) => {
                context.notify(Notice::Ended { worker: desk.launch.worker.clone(), end });
            }
            (Err(_), _) if due => {
                sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
            _ => {}
        }
    }
}
