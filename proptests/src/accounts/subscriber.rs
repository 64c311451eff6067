//! All that subscribers were told, kept as it came.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures_util::StreamExt;
use parking_lot::{Mutex, MutexGuard};
use stepin::requests::{FollowPending, FollowRecords, FollowRun, FollowWorkers};
use stepin::rpc::Client;
use stepin::{
    Aim, Notice, Query, Reader, Record, RequestInfo, RunUpdate, Subscription, Update, WorkerInfo,
};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::patience::within;

/// How a subscriber reaches the world.
pub enum Route {
    Library(Reader),
    Socket(Client),
}

/// What one subscription has given.
pub struct Told<T> {
    pub items: Vec<T>,
    /// The refusal that ended it.
    pub refusal: Option<String>,
    pub has_ended: bool,
}

/// A subscription that a task reads.
pub struct Feed<T>(Arc<Mutex<Told<T>>>);

impl<T> Feed<T> {
    pub fn told(&self) -> MutexGuard<'_, Told<T>> {
        self.0.lock()
    }
}

/// One subscription to each topic. Dropping it ends them.
pub struct Subscriber {
    pub name: String,
    /// A late one takes the first item of each, and no more until it is woken.
    pub is_late: bool,
    pub workers: Feed<Update<WorkerInfo>>,
    pub pending: Feed<Update<RequestInfo>>,
    pub records: Feed<Record>,
    /// The socket has none.
    pub notices: Option<Feed<Notice>>,
    /// By worker and generation.
    pub runs: BTreeMap<(String, u64), Feed<RunUpdate>>,
    route: Route,
    readers: Readers,
}

struct Readers {
    is_awake: watch::Sender<bool>,
    tasks: JoinSet<()>,
}

impl Subscriber {
    pub async fn open(route: Route, is_late: bool) -> Result<Self> {
        let mut readers = Readers { is_awake: watch::Sender::new(!is_late), tasks: JoinSet::new() };
        let query = Query::oldest();
        let (place, workers, pending, records, notices) = match &route {
            Route::Library(it) => {
                let notices = Some(it.notices());
                ("library", it.follow_workers(), it.follow_pending(), it.follow(query), notices)
            }
            Route::Socket(it) => {
                let (workers, pending) =
                    (it.subscribe(FollowWorkers {}), it.subscribe(FollowPending {}));
                ("socket", workers, pending, it.subscribe(FollowRecords { query }), None)
            }
        };
        Ok(Self {
            name: format!("{}_{place}", if is_late { "late" } else { "prompt" }),
            is_late,
            workers: readers.begin(workers).await?,
            pending: readers.begin(pending).await?,
            records: readers.begin(records.items()).await?,
            notices: notices.map(|notices| readers.read_on(Vec::new(), notices)),
            runs: BTreeMap::new(),
            route,
            readers,
        })
    }

    /// Follows a listed run, unless it does already.
    pub async fn follow_run(&mut self, worker: &str, generation: u64) -> Result<()> {
        let run = (worker.to_owned(), generation);
        if !self.runs.contains_key(&run) {
            let aim = Aim::new(worker, generation);
            let updates = match &self.route {
                Route::Library(reader) => reader.follow_run(aim),
                Route::Socket(client) => client.subscribe(FollowRun { run: aim }),
            };
            self.runs.insert(run, self.readers.begin(updates).await?);
        }
        Ok(())
    }

    pub fn wake(&self) {
        self.readers.is_awake.send_replace(true);
    }

    pub fn is_awake(&self) -> bool {
        *self.readers.is_awake.borrow()
    }
}

impl Readers {
    /// Only its first item fixes where a subscription starts from.
    async fn begin<T: Send + 'static>(&mut self, mut items: Subscription<T>) -> Result<Feed<T>> {
        let first = within("a subscription's first item", items.recv()).await??;
        Ok(self.read_on(vec![first], items))
    }

    fn read_on<T: Send + 'static>(&mut self, items: Vec<T>, mut rest: Subscription<T>) -> Feed<T> {
        let told = Arc::new(Mutex::new(Told { items, refusal: None, has_ended: false }));
        let (feed, mut is_awake) = (Feed(told.clone()), self.is_awake.subscribe());
        self.tasks.spawn(async move {
            let _ = is_awake.wait_for(|is_awake| *is_awake).await;
            while let Some(item) = rest.next().await {
                match item {
                    Ok(item) => told.lock().items.push(item),
                    Err(refusal) => told.lock().refusal = Some(refusal.to_string()),
                }
            }
            told.lock().has_ended = true;
        });
        feed
    }
}
