//! The calls of a command that stays, and has several open at once.

use std::convert::Infallible;
use std::sync::Arc;

use stepin::rpc::Client;
use stepin::{Caller, Calls, Code, Home, Refusal, Request, Topic};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use super::connecting::{AutoStart, RECONNECT_PAUSE, connect, note_success};

/// Its connection is made again whenever it has ended, and a daemon that has crashed is started.
/// Clones share it.
#[derive(Clone)]
pub struct AsyncSession {
    pub home: Home,
    client: Arc<Mutex<Option<Client>>>,
}

impl AsyncSession {
    pub fn new(home: Home, client: Option<Client>) -> Self {
        Self { home, client: Arc::new(Mutex::new(client)) }
    }

    pub async fn client(&self) -> Result<Client, Refusal> {
        let mut client = self.client.lock().await;
        if let Some(client) = client.as_ref().filter(|client| !client.is_closed()) {
            return Ok(client.clone());
        }
        let home = self.home.clone();
        let connected = spawn_blocking(move || connect(&home, AutoStart::IfCrashed)).await;
        let connected = connected.map_err(|_| Code::DaemonUnavailable)??.into_async();
        Ok(client.insert(connected.map_err(|error| self.home.unusable(&error))?).clone())
    }

    /// Tells each item of `topic` for ever, and why none can be heard while that is so. Each new
    /// connection begins with a snapshot.
    pub async fn follow<T: Topic, F: Future<Output = ()>>(
        self,
        topic: T,
        mut tell: impl FnMut(Result<T::Reply, Refusal>) -> F,
    ) {
        let mut away = None;
        loop {
            let follow = async {
                let mut items = self.client().await?.subscribe(topic.clone());
                loop {
                    tell(Ok(items.recv().await?)).await;
                    away = None;
                }
            };
            let Err::<Infallible, Refusal>(refusal) = follow.await;
            if away.replace(refusal.clone()).as_ref() != Some(&refusal) {
                tell(Err(refusal)).await;
            }
            sleep(2 * RECONNECT_PAUSE).await;
        }
    }
}

impl<C: Caller> Calls<C> for AsyncSession {
    async fn call<R: Request<Caller = C>>(&self, request: R) -> Result<R::Reply, Refusal> {
        let answer = match self.client().await?.call(request.clone()).await {
            // The connection had ended unnoticed, and nothing was done over it.
            Err(refusal) if refusal.code == Code::DaemonUnavailable => {
                self.client().await?.call(request).await
            }
            answer => answer,
        };
        answer.inspect(|_| note_success::<R>())
    }
}
