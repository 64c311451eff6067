//! A viewer's acts, as calls to the daemon.

use parking_lot::Mutex;
use stepin::attach::ViewerActs;
use stepin::server::{Deed, PersonCall};
use stepin::{Answer, Code, Home, Refusal, Size, WorkerInfo};
use tokio::task::spawn_blocking;

use crate::cli::client::session::{AutoStart, Session};

/// A connection carries one call at a time, so spans and resizes each have their own. It is taken
/// out while its call goes on.
pub struct DaemonActs {
    home: Home,
    spans: Mutex<Option<Session>>,
    resizes: Mutex<Option<Session>>,
}

impl DaemonActs {
    /// Resizes go over `connected`, if that is given.
    pub fn new(home: &Home, connected: Option<Session>) -> Self {
        Self { home: home.clone(), spans: Mutex::default(), resizes: Mutex::new(connected) }
    }

    async fn call(
        &self,
        idle: &Mutex<Option<Session>>,
        worker: &WorkerInfo,
        deed: Deed,
    ) -> Result<Answer, Refusal> {
        let (worker, generation) = (worker.name.to_string(), Some(worker.generation));
        let call = PersonCall::Intervene { worker, generation, id: None, deed };
        let mut session = idle
            .lock()
            .take()
            .unwrap_or_else(|| Session::new(self.home.clone(), AutoStart::IfCrashed));
        let asked = spawn_blocking(move || (session.call(call), session));
        let (answer, session) = asked.await.map_err(|_| Code::ParticipantIndeterminate)?;
        *idle.lock() = Some(session);
        answer
    }
}

impl ViewerActs for DaemonActs {
    async fn open_span(&self, worker: &WorkerInfo, viewer: u64) -> Result<Answer, Refusal> {
        self.call(&self.spans, worker, Deed::Span(viewer)).await
    }

    async fn resize(&self, worker: &WorkerInfo, size: Size) -> Result<Answer, Refusal> {
        self.call(&self.resizes, worker, Deed::Shape(size)).await
    }
}
