//! A command's calls to the daemon, one at a time.

use std::ops::ControlFlow;

use stepin::rpc::BlockingClient;
use stepin::{Code, Home, Progress, Refusal, Request, Topic};
use stepin_host::sys::socket;

use super::async_session::AsyncSession;
use super::connecting::{AutoStart, RECONNECT_PAUSE, connect, is_away, is_cut_off, note_success};
use super::waiting::{Awaited, explaining};
use crate::cli::config;
use crate::cli::print::slow::Slow;

/// Its connection is made whenever there is none.
pub struct Session {
    pub home: Home,
    start: AutoStart,
    client: Option<BlockingClient>,
    awaited: Awaited,
}

impl Session {
    pub fn new(home: Home, start: AutoStart) -> Self {
        Self { home, start, client: None, awaited: Awaited::Daemon }
    }

    pub fn person() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, AutoStart::Always))
    }

    pub fn agent() -> Result<Self, Refusal> {
        Ok(Self::new(config::home()?, AutoStart::Never))
    }

    /// Says what its calls wait for, should they be slow.
    pub fn awaiting(self, awaited: Awaited) -> Self {
        Self { awaited, ..self }
    }

    /// The same connection, for many calls at once. It needs a tokio runtime.
    pub fn into_async(self) -> AsyncSession {
        AsyncSession::new(self.home, self.client.and_then(|client| client.into_async().ok()))
    }

    pub fn client(&mut self) -> Result<&mut BlockingClient, Refusal> {
        let client = self.client.take().map_or_else(|| connect(&self.home, self.start), Ok)?;
        if self.start == AutoStart::Always {
            self.start = AutoStart::IfCrashed;
        }
        Ok(self.client.insert(client))
    }

    /// Makes one request, once.
    pub fn call<R: Request>(&mut self, request: R) -> Result<R::Reply, Refusal> {
        self.call_watching(&request, |_| ControlFlow::Continue(()))
    }

    /// [`Self::call`], for an effect. `watch` may give it up.
    pub fn call_watching<R: Request>(
        &mut self,
        request: &R,
        mut watch: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<R::Reply, Refusal> {
        let (home, awaited) = (self.home.clone(), self.awaited.clone());
        let mut watch = explaining::<R, _>(&home, &awaited, &mut watch);
        self.send(|client| client.call_watching(request, &mut watch))
            .inspect(|_| note_success::<R>())
    }

    /// Makes a request that changes nothing, and again for as long as the daemon is away.
    pub fn persist<R: Request>(&mut self, request: R) -> Result<R::Reply, Refusal> {
        self.until_answered(|session| session.call(request.clone()))
    }

    /// Gives `take` each item of a subscription, across the daemon's restarts, until either fails
    /// or the subscription ends.
    pub fn follow<T: Topic>(
        &mut self,
        mut topic: T,
        mut take: impl FnMut(T::Reply) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (home, mut taken) = (self.home.clone(), Ok(()));
        self.until_answered(|session| {
            let from_here = topic.clone();
            let watch = explaining::<T, _>(&home, &Awaited::News, |item| {
                topic.resume_after(&item);
                taken = take(item);
                if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            let followed = session.send_once(|client| client.subscribe(&from_here, watch));
            followed.or_else(|refusal| if taken.is_ok() { Err(refusal) } else { Ok(()) })
        })?;
        taken
    }

    fn until_answered<T>(
        &mut self,
        mut ask: impl FnMut(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        // A daemon that cannot be started at all is not waited for.
        if self.start == AutoStart::Always {
            self.client()?;
        }
        let mut away = None;
        loop {
            // Its return is seen here, since the call may then wait for as long as it likes.
            if away.is_some() && self.client().is_ok() {
                away = None;
            }
            match ask(self) {
                Err(refusal) if is_away(&refusal) => {
                    away.get_or_insert_with(daemon_is_away);
                    std::thread::sleep(RECONNECT_PAUSE);
                }
                answer => return answer,
            }
        }
    }

    fn send<T>(
        &mut self,
        mut call: impl FnMut(&mut BlockingClient) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let start = self.start;
        match self.send_once(&mut call) {
            // A daemon that is dying still takes connections. This one has done nothing, and once
            // it is gone its successor can be started.
            Err(refusal)
                if refusal.code == Code::DaemonUnavailable
                    && start != AutoStart::Never
                    && BlockingClient::connect(&self.home)
                        .is_err_and(|error| socket::nobody_listens(&error)) =>
            {
                self.start = start;
                self.send_once(call)
            }
            answer => answer,
        }
    }

    fn send_once<T>(
        &mut self,
        call: impl FnOnce(&mut BlockingClient) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        call(self.client()?)
            .inspect_err(|refusal| drop(self.client.take_if(|_| is_cut_off(refusal))))
    }
}

pub fn daemon_is_away() -> Slow {
    Slow::new(|| "waiting for the daemon to come back.".into())
}
