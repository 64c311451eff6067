//! One recorded act at a time, on a connection of its own.

use std::time::Duration;

use stepin::server::{Deed, PersonCall};
use stepin::{Answer, Home, Refusal, WorkerInfo};
use tokio::task::spawn_blocking;

use crate::cli::session::{Session, Start};

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Errands {
    worker: WorkerInfo,
    /// Away on another thread while an act goes on.
    session: Option<Session>,
    pause: Duration,
}

impl Errands {
    pub fn new(home: &Home, worker: &WorkerInfo) -> Self {
        Self::over(Session::new(home.clone(), Start::IfCrashed), worker)
    }

    pub fn over(session: Session, worker: &WorkerInfo) -> Self {
        Self { worker: worker.clone(), session: Some(session), pause: FIRST_PAUSE }
    }

    /// Does `deed`, and gives its refusal if it had one, recorded or not.
    pub async fn run(&mut self, deed: Deed) -> Option<Refusal> {
        let call = intervention(&self.worker, deed);
        let mut session = self.session.take()?;
        let asked = spawn_blocking(move || (session.call::<Answer>(call), session));
        let (answer, session) = asked.await.ok()?;
        self.session = Some(session);
        answer.map_or_else(Some, |answer| answer.recorded()?.refused_as.map(Refusal::from))
    }

    /// How long to wait after a failure. That grows until [`Self::succeeded`].
    pub fn failed(&mut self) -> Duration {
        let longer = (self.pause * 2).min(LONGEST_PAUSE);
        std::mem::replace(&mut self.pause, longer)
    }

    pub fn succeeded(&mut self) {
        self.pause = FIRST_PAUSE;
    }
}

/// The call that does `deed` to this run of a worker.
fn intervention(worker: &WorkerInfo, deed: Deed) -> PersonCall {
    let generation = Some(worker.generation);
    PersonCall::Intervene { worker: worker.name.to_string(), generation, id: None, deed }
}
