//! The actor, and each change that it makes to its worker's status.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use stepin_host::LinkWriter;
use stepin_host::protocol::{Ask, Attached, Event, Reply, Status};
use tokio::sync::watch;

use super::link::Link;
use super::reading::HostReader;
use super::recording::RunRecorder;
use crate::model::records::End;
use crate::otp::LinkedTask;
use crate::participants::workers::{
    HostStatus, Hosts, Silence, TerminalMessage, ToSend, WorkerHandle,
};
use crate::participants::{
    Coordinator, Deadlines, Faults, Killed, Point, SharedLedger, WorkerList,
};

/// What every terminal calls.
pub(crate) struct TerminalParts {
    pub workers: WorkerList,
    pub hosts: Arc<Hosts>,
    pub coordinator: Arc<Coordinator>,
    pub ledger: SharedLedger,
    pub faults: Faults,
    pub deadlines: Deadlines,
}

#[derive(Clone)]
pub(super) struct TerminalActor {
    pub parts: Arc<TerminalParts>,
    pub worker: Arc<WorkerHandle>,
}

pub(super) struct Terminal {
    worker: Arc<WorkerHandle>,
    workers: WorkerList,
    link: Option<Link>,
    links_made: u64,
    /// Requests behind a slow write. Their calls have not been started, so they can still be
    /// cancelled.
    unsent: VecDeque<ToSend>,
    /// For the recording task: a count of what there has been to record, and the run's end.
    news: watch::Sender<(u64, Option<End>)>,
    _tasks: [LinkedTask; 2],
}

impl Actor for TerminalActor {
    type Msg = TerminalMessage;
    type State = Terminal;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<TerminalMessage>,
        (): (),
    ) -> Result<Terminal, ActorProcessingErr> {
        let (parts, worker) = (&self.parts, &self.worker);
        let reading = HostReader {
            launch: worker.launch.clone(),
            hosts: parts.hosts.clone(),
            faults: parts.faults.clone(),
            terminal: myself.clone(),
        };
        let recording = RunRecorder {
            worker: worker.clone(),
            coordinator: parts.coordinator.clone(),
            ledger: parts.ledger.clone(),
            faults: parts.faults.clone(),
            deadline: parts.deadlines.witness,
            terminal: myself.clone(),
        };
        let (news, to_record) = watch::channel((0, None));
        let _tasks = [
            LinkedTask::spawn(myself.clone(), reading.run()),
            LinkedTask::spawn(myself, recording.run(to_record)),
        ];
        let workers = parts.workers.clone();
        let terminal = Terminal {
            worker: worker.clone(),
            workers,
            link: None,
            links_made: 0,
            unsent: VecDeque::new(),
            news,
            _tasks,
        };
        // An earlier terminal may have died with an end unrecorded, or a repair has set it aside.
        if worker.status().end.is_some() {
            terminal.record(|_| {});
        }
        Ok(terminal)
    }

    async fn handle(
        &self,
        myself: ActorRef<TerminalMessage>,
        message: TerminalMessage,
        terminal: &mut Terminal,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            TerminalMessage::Send(request) => terminal.unsent.push_back(request),
            TerminalMessage::Agent(agent, call) => {
                call.answer(|| terminal.publish(|status| status.agent = Some(agent)));
            }
            TerminalMessage::Written(nth, writer) => {
                if terminal.link.as_ref().is_some_and(|link| link.nth == nth) {
                    terminal.written(writer);
                }
            }
            TerminalMessage::Linked(writer, attached) => {
                terminal.links_made += 1;
                terminal.link = Some(Link::new(terminal.links_made, writer));
                terminal.record(|status| {
                    status.end = attached.status.exit.map(End::Exited).or(status.end);
                    (status.host, status.linked) = (Some(*attached), true);
                });
            }
            TerminalMessage::Heard(report) => terminal.hear(report),
            TerminalMessage::Unlinked => terminal.unlink(),
            TerminalMessage::Gone => terminal.record(|status| {
                status.end.get_or_insert(End::Lost);
                (status.host, status.gone) = (None, true);
            }),
            TerminalMessage::Offered(nth, end) => {
                let is_latest = nth == terminal.news.borrow().0;
                terminal.publish(|status| {
                    (status.offered, status.offered_end) = (is_latest, end);
                });
            }
        }
        Ok(terminal.send_all(&myself, &self.parts.faults).await?)
    }
}

impl Terminal {
    /// Writes what is unsent, as far as that can be done at once.
    async fn send_all(
        &mut self,
        myself: &ActorRef<TerminalMessage>,
        faults: &Faults,
    ) -> Result<(), Killed> {
        while !self.link.as_ref().is_some_and(Link::is_writing)
            && let Some(ToSend { ask, turn, call }) = self.unsent.pop_front()
        {
            let Some(asker) = call.start() else { continue };
            let Some(link) = &mut self.link else {
                asker.send(Err(Silence::Unlinked));
                continue;
            };
            if matches!(ask, Ask::Act { .. }) {
                faults.reach(Point::Sending).await?;
            }
            let fate = faults.outgoing(self.worker.name(), &ask);
            if let Poll::Ready(writer) = link.write(ask, turn, asker, fate, myself) {
                self.written(writer);
            }
        }
        Ok(())
    }

    fn written(&mut self, writer: Option<LinkWriter>) {
        if writer.is_none() {
            self.publish(|status| status.linked = false);
        }
        self.link = self.link.take().and_then(|link| link.written(writer));
    }

    /// A reply changes the status before it is passed on, so whoever gets it finds the change.
    fn hear(&mut self, report: Event) {
        match report {
            Event::Reply(id, reply) => {
                match &reply {
                    Reply::Status(now) => self.refresh(now),
                    Reply::Resized(size) => self.note(|status| status.size = *size),
                    _ => {}
                }
                if let Some(link) = &mut self.link {
                    link.deliver(id, reply);
                }
            }
            Event::Changed(now) => self.refresh(&now),
            Event::Wanted(wanted) => {
                self.publish(|status| _ = status.host.as_mut().map(|host| host.wanted = wanted));
            }
            Event::Frozen(frozen) => self.note(|status| status.frozen = frozen),
            Event::Exited(exit) => self.record(|status| status.end = Some(End::Exited(exit))),
            Event::Bell(title) => self.publish(|status| status.bells = (status.bells.0 + 1, title)),
        }
    }

    fn unlink(&mut self) {
        self.publish(|status| status.linked = false);
        self.link = None;
    }

    /// Takes the host's whole status. Mostly only time has passed, which is no news to subscribers:
    /// a list of many workers would otherwise leave each of them behind.
    fn refresh(&self, now: &Status) {
        let is_same =
            |host: &Attached| Status { idle_s: host.status.idle_s, ..now.clone() } == host.status;
        if self.worker.status().host.as_ref().is_some_and(is_same) {
            self.worker.note_idle(now.idle_s);
        } else {
            self.note(|status| *status = now.clone());
        }
    }

    /// Publishes what the host has said of its terminal.
    fn note(&self, change: impl FnOnce(&mut Status)) {
        self.publish(|status| _ = status.host.as_mut().map(|host| change(&mut host.status)));
    }

    /// Publishes a change that the ledger must be offered.
    fn record(&self, change: impl FnOnce(&mut HostStatus)) {
        self.publish(|status| {
            change(status);
            status.offered = false;
        });
        let end = self.worker.status().end;
        self.news.send_modify(|(nth, latest)| (*nth, *latest) = (*nth + 1, end));
    }

    fn publish(&self, change: impl FnOnce(&mut HostStatus)) {
        self.workers.publish(&self.worker, change);
    }
}

/// However the actor ends, its link does too, and nobody may think otherwise.
impl Drop for Terminal {
    fn drop(&mut self) {
        self.publish(|status| (status.linked, status.offered) = (false, false));
    }
}
