//! The handles' methods that are no request of their own: those made of one, and those that take
//! what cannot cross a socket.

use std::os::fd::BorrowedFd;

use stepin_actors::acts::AnyEffect;

use super::caller::noted;
use super::handles::{Agent, Person, Reader};
use crate::records::End;
use crate::viewer::{Viewer, ViewerOptions};
use crate::{
    Code, EffectAnswer, Exit, GrantRef, Name, Notice, OwnAct, PeerId, Refusal, Run, Subscription,
    WorkerInfo,
};

impl Reader {
    /// One listed worker.
    pub async fn worker(&self, name: &str) -> Result<WorkerInfo, Refusal> {
        Ok(self.locate(name).await?.worker)
    }

    /// Waits for a worker's program to end. If its host was lost, how it ended is not known.
    pub async fn wait(&self, worker: &str) -> Result<Option<Exit>, Refusal> {
        let mut run = self.follow_run(worker);
        loop {
            match run.recv().await?.end {
                Some(End::Exited(exit)) => return Ok(Some(exit)),
                Some(End::Lost | End::NotStarted) => return Ok(None),
                None => {}
            }
        }
    }

    /// Hears from now on of whatever may want a person's attention. A request that has been decided
    /// before its notice is read gets none.
    pub fn notices(&self) -> Subscription<Notice> {
        self.world.subscriptions.notices()
    }
}

impl Person {
    /// Takes an ended worker off the list, not out of history. What it left running is killed. If
    /// it has a worktree, that goes too, unless something in it would be lost.
    pub async fn remove(&self, worker: &str) -> Result<(), Refusal> {
        self.remove_with_report(worker).await.map(drop)
    }

    /// Runs an ended worker's command again, in its directory, with this process's environment. It
    /// is the same agent, and keeps its grants and requests.
    pub async fn restart(&self, worker: &str) -> Result<WorkerInfo, Refusal> {
        // Only its environment is used, so it needs no program.
        self.restart_like(worker, Run::new([""])).await
    }

    /// Takes back the grant with this reference, or every grant that names this actor.
    pub async fn revoke(&self, grant_or_actor: &str) -> Result<Vec<GrantRef>, Refusal> {
        self.revoke_these(vec![Name::new(grant_or_actor)?]).await
    }

    /// Has a worker's host write its output to `output`, after a repaint, and read `keys`.
    ///
    /// Keys are held until [`Self::span`] is called, which the viewer's state asks for.
    /// [`Viewing`](crate::attach::Viewing) does that for you.
    pub async fn attach(
        &self,
        worker: &str,
        options: ViewerOptions,
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> Result<Viewer, Refusal> {
        let socket = self.locate(worker).await?.socket();
        let attached = Viewer::attach(&socket, options, keys, output).await;
        attached.map_err(|error| Refusal::from(Code::TerminalNotAttached).with_detail(error))
    }

    /// The id that this connection's acts are recorded with, until the peer registry restarts.
    pub async fn peer(&self) -> Result<PeerId, Refusal> {
        self.connection.id().await
    }

    /// Ends the connection, for every clone. Acts that have their attempt go on.
    pub async fn disconnect(&self) {
        self.connection.close().await;
    }
}

impl Agent {
    /// Asks for an act of the embedder's own, waits for a decision, and performs it at most once.
    pub async fn perform(&self, act: OwnAct) -> Result<EffectAnswer, Refusal> {
        self.ask(AnyEffect::Own(act)).await.map_err(|refusal| noted(self, "perform", refusal))
    }

    pub(super) async fn ask(&self, effect: AnyEffect) -> Result<EffectAnswer, Refusal> {
        self.world.effects.ask(&self.id(), effect, self.progress.clone()).await
    }
}
