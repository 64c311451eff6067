//! The way to one worker's terminal, and through that to its host.

use std::sync::Arc;
use std::time::Duration;

use stepin_host::LinkWriter;
use stepin_host::protocol::{Act, Ask, Attached, Bytes, Event, Reply};
use tokio::sync::watch;
use tokio::time::timeout;

use super::replies::{Replies, Silence};
use super::send_order::{SendOrder, Turn};
use super::status::{AgentStatus, HostStatus};
use crate::ledger::Ledger;
use crate::model::records::{End, Launch};
use crate::model::{Code, Component, Name, Refusal};
use crate::otp::{Address, Call, Failure};

/// A host that takes longer than this to describe itself is taken as it was last seen.
const GLANCE: Duration = Duration::from_millis(250);

/// What a terminal is told. All but the first two come from its own tasks.
pub(in crate::participants) enum TerminalMessage {
    Send(ToSend),
    Agent(AgentStatus, Call<()>),
    Linked(LinkWriter, Box<Attached>),
    /// A write on the nth link has ended. It gives the writer back, unless it failed.
    Written(u64, Option<LinkWriter>),
    Heard(Event),
    Unlinked,
    /// Nobody listens at the host's socket.
    Gone,
    /// The ledger has been offered the terminal's nth news, which had this end.
    Offered(u64, Option<End>),
}

/// A request for the host.
pub(in crate::participants) struct ToSend {
    pub ask: Ask,
    /// Kept until the write is over, and then lets the next act go.
    pub turn: Option<Turn>,
    pub call: Call<Result<Replies, Silence>>,
}

/// One run of one worker. It stays good across the restarts of its terminal.
pub(crate) struct WorkerHandle {
    pub launch: Arc<Launch>,
    pub(in crate::participants) terminal: Arc<Address<TerminalMessage>>,
    pub(in crate::participants) send_order: SendOrder,
    /// Only the terminal writes this. It lies here so that no restart loses a subscriber.
    pub(super) status: watch::Sender<HostStatus>,
}

impl WorkerHandle {
    pub fn new(launch: Launch, directory: Bytes, end: Option<End>) -> Arc<Self> {
        let launch = Arc::new(launch);
        Arc::new(Self {
            status: watch::Sender::new(HostStatus::new(launch.clone(), directory, end)),
            launch,
            terminal: Arc::new(Address::new(Component::Terminal)),
            send_order: SendOrder::default(),
        })
    }

    pub fn name(&self) -> &Name {
        &self.launch.worker
    }

    /// What its terminal last published. The terminal waits while this is held.
    pub fn status(&self) -> watch::Ref<'_, HostStatus> {
        self.status.borrow()
    }

    /// Changes how long the worker has been idle, and wakes nobody. Only its terminal calls this.
    pub(in crate::participants) fn note_idle(&self, idle_s: u64) {
        self.status.send_if_modified(|status| {
            status.host.iter_mut().for_each(|host| host.status.idle_s = idle_s);
            false
        });
    }

    pub fn subscribe(&self) -> watch::Receiver<HostStatus> {
        self.status.subscribe()
    }

    /// Waits until its status satisfies `wanted`, or `deadline` passes.
    pub async fn until(&self, deadline: Duration, wanted: impl FnMut(&HostStatus) -> bool) {
        let _ = timeout(deadline, self.subscribe().wait_for(wanted)).await;
    }

    /// Hands `ask` to the terminal, to be written to the host once, and waits for its first reply
    /// if it has one. A failure is the terminal's.
    pub async fn send(
        &self,
        deadline: Duration,
        ask: Ask,
        turn: Option<Turn>,
    ) -> Result<Result<Replies, Silence>, Failure> {
        let message = |call| TerminalMessage::Send(ToSend { ask, turn, call });
        match self.terminal.call(deadline, message).await {
            Err(Failure::Died(Component::Host)) => Ok(Err(Silence::LinkLost)),
            Err(Failure::TimedOut(Component::Host)) => Ok(Err(Silence::TimedOut)),
            sent => sent,
        }
    }

    /// Asks the host something that needs no record, and gives its one reply.
    pub async fn ask(&self, deadline: Duration, ask: Ask) -> Result<Reply, Refusal> {
        let sent = self.send(deadline, ask, None).await.map_err(Failure::of_read)?;
        let silent = |silence| match silence {
            Silence::Unlinked => Code::TerminalNotAttached.into(),
            _ => Refusal::new(Code::ParticipantUnavailable, "the host did not answer")
                .by(Component::Host),
        };
        sent.map_err(silent)?.next(deadline).await.map_err(silent)
    }

    /// Has the terminal publish what the agent's program has said.
    pub async fn tell(&self, deadline: Duration, agent: AgentStatus) {
        // Telling is safe to repeat, so one restart of the terminal loses nothing.
        for _ in 0..2 {
            if self.status().agent.as_ref() != Some(&agent) {
                let message = |call| TerminalMessage::Agent(agent.clone(), call);
                let _ = self.terminal.call(deadline, message).await;
            }
        }
    }

    /// Has the status brought up to date, if the host is quick to answer.
    pub async fn glance(&self) {
        let _ = self.ask(GLANCE, Ask::Status).await;
    }

    /// Has the status brought up to date, on the next link if another has displaced this one. Says
    /// whether it now is.
    pub async fn refresh(&self, deadline: Duration) -> bool {
        let asked = async {
            let mut statuses = self.subscribe();
            while !statuses.borrow_and_update().gone
                && self.ask(deadline, Ask::Status).await.is_err()
            {
                let _ = statuses.changed().await;
            }
        };
        timeout(deadline, asked).await.is_ok()
    }

    /// Has the host hold a latch that stands. That repeats no act: the latch is a state.
    pub async fn hold_latch(&self, ledger: &Ledger, deadline: Duration) {
        let stands =
            ledger.state(|state| state.authority.is_frozen(self.name()).then_some(state.seq));
        let host = self.status().facts();
        if let Some((seq, host)) = stands.zip(host) {
            let hold = Ask::Act { seq, basis: host.attachment, act: Act::Freeze };
            let _ = self.ask(deadline, hold).await;
        }
    }
}
