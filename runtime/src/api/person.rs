//! What a person can do.

use std::ops::Deref;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use stepin_actors::model::commands::Acknowledge;
use stepin_actors::orchestration::{Connection, Context, Deed};
use stepin_host::protocol::Bytes;

use crate::viewer::{Viewer, ViewerOptions};
use crate::{
    Aim, Answer, Code, Forgotten, InterventionRef, Name, PeerId, Reader, Refusal, RepairPlan, Run,
    Size, WorkerInfo,
};

/// One person's connection. Clones share it, and it is also a [`Reader`].
///
/// An act gives an [`Answer`] if it reached the ledger, and otherwise a [`Refusal`], with nothing
/// sent. Dropping its future does not cancel it. The handle stays usable whatever crashes.
#[derive(Clone)]
pub struct Person {
    reader: Reader,
    pub(super) connection: Arc<Connection>,
}

impl Person {
    pub(crate) fn new(context: Arc<Context>, label: Option<Name>) -> Self {
        Self {
            connection: Arc::new(Connection::new(context.clone(), label)),
            reader: Reader::new(context),
        }
    }

    /// Runs a program as a new worker. It replaces an ended one of its name, and inherits nothing.
    pub async fn run(&self, run: Run) -> Result<WorkerInfo, Refusal> {
        self.noted("run", self.context().run(&self.connection, run).await)
    }

    /// Runs an ended worker's command again, in its directory, with this process's environment. It is
    /// the same agent, and keeps its grants and requests.
    pub async fn restart(&self, worker: &str) -> Result<WorkerInfo, Refusal> {
        self.restart_like(worker, Run::new([""])).await
    }

    /// Takes an ended worker off the list, not out of history. What it left running is killed.
    pub async fn remove(&self, worker: &str) -> Result<(), Refusal> {
        self.noted("rm", self.context().remove(&self.connection, worker).await)
    }

    /// SHAPE: resizes a worker's terminal. APPLIED means that the kernel accepted the size.
    pub async fn shape(&self, aim: Aim, size: Size) -> Result<Answer, Refusal> {
        self.intervene(aim, Deed::Shape(size)).await
    }

    /// DRIVE: types `text`, of which nothing is kept. APPLIED means that the PTY took every byte.
    pub async fn drive(&self, aim: Aim, text: impl Into<Vec<u8>>) -> Result<Answer, Refusal> {
        self.intervene(aim, Deed::Send(Bytes(text.into()))).await
    }

    /// STOP: sends TERM, waits out a grace period, and sends KILL. APPLIED means that every process
    /// within the outcome's `reach` was seen gone.
    pub async fn stop(&self, aim: Aim) -> Result<Answer, Refusal> {
        self.intervene(aim, Deed::Stop).await
    }

    /// STOP with no record. It is refused unless the ledger is sealed or cannot be written.
    pub async fn stop_unrecorded(&self, worker: &str) -> Result<Answer, Refusal> {
        self.noted("stop", self.context().stop_unrecorded(&self.connection, worker).await)
    }

    /// Has a worker's host write its output to `output`, after a repaint, and read `keys`.
    ///
    /// Keys are held until [`Self::span`] is called, which the viewer's state asks for.
    pub async fn attach(
        &self,
        worker: &str,
        options: ViewerOptions,
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> Result<Viewer, Refusal> {
        let socket = self.context().host_socket(worker)?;
        let attached = Viewer::attach(&socket, options, keys, output).await;
        attached.map_err(|error| Refusal::from(Code::TerminalNotAttached).with_detail(error))
    }

    /// DRIVE for a viewer: lets its keys through until it has been quiet for 5 s, or leaves.
    pub async fn span(&self, aim: Aim, viewer: u64) -> Result<Answer, Refusal> {
        self.intervene(aim, Deed::Span(viewer)).await
    }

    /// Takes these interventions off the unresolved list. It finds nothing about them.
    pub async fn acknowledge(
        &self,
        references: impl IntoIterator<Item = InterventionRef>,
    ) -> Result<Vec<InterventionRef>, Refusal> {
        let references = Some(references.into_iter().collect());
        self.command("ack", |peer| Acknowledge { peer, references }).await
    }

    /// [`Self::acknowledge`] for the whole list. Gives what was on it.
    pub async fn acknowledge_all(&self) -> Result<Vec<InterventionRef>, Refusal> {
        self.command("ack", |peer| Acknowledge { peer, references: None }).await
    }

    /// Deletes the payload with this hash, or all those of the effect with this reference. The
    /// ledger still verifies, and the effect's id stays spent.
    pub async fn forget(&self, what: impl ToString) -> Result<Forgotten, Refusal> {
        let what = what.to_string();
        self.noted("forget", self.context().forget(&self.connection, &what).await)
    }

    /// Deletes each payload that no record has named for `age`, unless something live needs it.
    pub async fn prune(&self, age: Duration) -> Result<Forgotten, Refusal> {
        self.noted("prune", self.context().prune(&self.connection, age).await)
    }

    /// Leaves a sealed world for a new generation, as [`Reader::repair_plan`] says. That is frozen.
    pub async fn repair(&self) -> Result<RepairPlan, Refusal> {
        self.noted("repair", self.context().repair(&self.connection).await)
    }

    /// The id that this connection's acts are recorded with, until the peer registry restarts.
    pub async fn peer(&self) -> Result<PeerId, Refusal> {
        self.connection.peer().await
    }

    /// Ends the connection, for every clone. Acts that have their attempt go on.
    pub async fn disconnect(&self) {
        self.connection.close().await;
    }

    pub(crate) async fn restart_like(
        &self,
        worker: &str,
        like: Run,
    ) -> Result<WorkerInfo, Refusal> {
        self.noted("restart", self.context().restart(&self.connection, worker, like).await)
    }

    pub(crate) async fn intervene(&self, aim: Aim, deed: Deed) -> Result<Answer, Refusal> {
        let call = deed.command();
        self.noted(call, self.context().intervene(&self.connection, aim, deed).await)
    }

    pub(super) async fn command<C: stepin_actors::model::Command>(
        &self,
        call: &str,
        command: impl FnOnce(PeerId) -> C,
    ) -> Result<C::Answer, Refusal> {
        self.noted(call, async { self.context().commit(command(self.peer().await?)).await }.await)
    }

    pub(super) fn noted<T>(&self, call: &str, result: Result<T, Refusal>) -> Result<T, Refusal> {
        result.inspect_err(|refusal| self.context().note_refusal(call, None, refusal))
    }
}

impl Deref for Person {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}
