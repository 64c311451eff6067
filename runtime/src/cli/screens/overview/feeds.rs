//! Fetches what the pane shows of one worker, for as long as it is shown. None of it is recorded.

use std::time::Duration;

use stepin::requests::{FollowRecords, GetChanges, GetHistory, ListStories, LocateWorker};
use stepin::viewer::{Picture, Watcher};
use stepin::words::{StoryLine, describe};
use stepin::{Calls, Code, Name, ProtectedItem, Query, Refusal, Work, WorkerInfo};
use tokio::sync::Notify;
use tokio::sync::mpsc::Sender;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::cli::client::async_session::AsyncSession;
use crate::cli::client::connecting::{RECONNECT_PAUSE, is_away};
use crate::cli::print::output::explain;
use crate::cli::screens::pager::Pager;

/// The least time between two pictures of a screen, and between two readings of a log.
const PACE: Duration = Duration::from_millis(33);
/// As many as the tallest pane has rows.
const STORIES: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Screen,
    Request,
    Log,
    History,
}

/// What other tasks tell the overview.
pub enum Heard {
    Pane(Name, Shown),
    Work(Name, Option<Work>),
    /// An errand's last words, and the worker that it has started.
    Done {
        said: Result<String, String>,
        started: Option<Name>,
    },
}

pub enum Shown {
    Screen(Picture),
    Log(Vec<StoryLine>),
    History(Pager),
    /// Why there is nothing to show.
    Nothing(String),
    /// What it is frozen for having changed. That stands above the rest.
    Changes(Vec<ProtectedItem>),
}

/// One pane of one run. Dropping it ends the fetching.
pub struct Feed {
    pub name: Name,
    pub shown: Option<Shown>,
    pub changes: Option<Vec<ProtectedItem>>,
    occasion: Occasion,
    _task: AbortOnDropHandle<()>,
}

/// All that decides what is fetched.
type Occasion = (Pane, u64, Option<u32>, bool);

fn occasion(worker: &WorkerInfo, pane: Pane) -> Occasion {
    (pane, worker.generation, worker.host_pid, worker.protected_path_changed)
}

impl Feed {
    pub fn start(
        session: &AsyncSession,
        worker: &WorkerInfo,
        pane: Pane,
        tell: Sender<Heard>,
    ) -> Self {
        let (name, has_changes) = (worker.name.clone(), worker.protected_path_changed);
        let source = Source { session: session.clone(), name: name.clone(), tell };
        let fetch = async move {
            while let Err(refusal) = source.fetch(pane, has_changes).await {
                source.tell(Shown::Nothing(explain(&refusal))).await;
                if !is_away(&refusal) {
                    return;
                }
                sleep(2 * RECONNECT_PAUSE).await;
            }
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(fetch));
        Self { name, shown: None, changes: None, occasion: occasion(worker, pane), _task }
    }

    pub fn is_of(&self, worker: &WorkerInfo, pane: Pane) -> bool {
        self.name == worker.name && self.occasion == occasion(worker, pane)
    }

    /// Says whether it is the first of its sort. What was on its way for another pane is dropped.
    pub fn take(&mut self, shown: Shown) -> bool {
        match (shown, self.occasion.0) {
            (Shown::Changes(changes), _) => self.changes.replace(changes).is_none(),
            (shown @ Shown::Screen(_), Pane::Screen)
            | (shown @ Shown::Log(_), Pane::Log)
            | (shown @ Shown::History(_), Pane::History)
            | (shown @ Shown::Nothing(_), _) => self.shown.replace(shown).is_none(),
            _ => false,
        }
    }

    pub fn history(&mut self) -> Option<&mut Pager> {
        if let Some(Shown::History(pager)) = &mut self.shown { Some(pager) } else { None }
    }
}

struct Source {
    session: AsyncSession,
    name: Name,
    tell: Sender<Heard>,
}

impl Source {
    async fn fetch(&self, pane: Pane, has_changes: bool) -> Result<(), Refusal> {
        let worker = self.name.to_string();
        if has_changes {
            let changes = self.session.call(GetChanges { worker: worker.clone() }).await?;
            self.tell(Shown::Changes(changes.unwrap_or_default())).await;
        }
        match pane {
            Pane::Request => Ok(()),
            Pane::Screen => self.watch().await,
            Pane::Log => self.follow_log().await,
            Pane::History => {
                let text = self.session.call(GetHistory { worker }).await?;
                self.tell(Shown::History(Pager::at_its_end(text))).await;
                Ok(())
            }
        }
    }

    /// The pictures come from the host itself, and so go on while the daemon restarts.
    async fn watch(&self) -> Result<(), Refusal> {
        let located = self.session.call(LocateWorker { worker: self.name.to_string() }).await?;
        let gone = |_| Refusal::new(Code::TerminalNotAttached, "its host shows no screen");
        if located.worker.host_pid.is_none() {
            self.tell(Shown::Nothing("Its host is gone, and its screen with that.".into())).await;
            return Ok(());
        }
        let mut watcher = Watcher::connect(&located.socket()).await.map_err(gone)?;
        loop {
            self.tell(Shown::Screen(watcher.next().await.map_err(gone)?)).await;
            sleep(PACE).await;
        }
    }

    async fn follow_log(&self) -> Result<(), Refusal> {
        let (query, has_grown) = (Query::newest().worker(&self.name), Notify::new());
        let records = FollowRecords { query: query.clone().limit(1) };
        let follow = self.session.clone().follow(records, |_| async { has_grown.notify_one() });
        let read = async {
            loop {
                has_grown.notified().await;
                let page =
                    self.session.call(ListStories { query: query.clone().limit(STORIES) }).await?;
                self.tell(Shown::Log(page.items.iter().map(describe).collect())).await;
                sleep(3 * PACE).await;
            }
        };
        tokio::select! {
            () = follow => Ok(()),
            failed = read => failed,
        }
    }

    async fn tell(&self, shown: Shown) {
        let _ = self.tell.send(Heard::Pane(self.name.clone(), shown)).await;
    }
}
