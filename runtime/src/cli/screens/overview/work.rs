//! Each worker's branch and changed lines. Asking runs git, so only those in sight are asked for,
//! one at a time, and only when they may have changed.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use stepin::requests::GetWork;
use stepin::{Activity, Calls, Name, Work, WorkerInfo, WorkerState};
use tokio::sync::mpsc::Sender;

use super::feeds::Heard;
use crate::cli::client::async_session::AsyncSession;

/// How often one that is at work is asked for.
const PERIOD: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct WorkCache {
    known: HashMap<Name, Known>,
    is_asking: bool,
}

struct Known {
    work: Option<Work>,
    asked: Instant,
    /// How far the worker had come by then.
    stage: (u64, WorkerState, Option<Activity>, u64),
    is_in_doubt: bool,
}

impl WorkCache {
    pub fn of(&self, name: &Name) -> Option<&Work> {
        self.known.get(name)?.work.as_ref()
    }

    pub fn doubt(&mut self, name: &Name) {
        self.known.get_mut(name).into_iter().for_each(|known| known.is_in_doubt = true);
    }

    pub fn doubt_all(&mut self) {
        self.known.values_mut().for_each(|known| known.is_in_doubt = true);
    }

    pub fn take(&mut self, name: Name, work: Option<Work>) {
        self.is_asking = false;
        self.known.entry(name).and_modify(|known| known.work = work);
    }

    /// Asks for the one that is most overdue, or else gives when the next is due.
    pub fn refresh(
        &mut self,
        shown: &[&WorkerInfo],
        session: &AsyncSession,
        tell: &Sender<Heard>,
    ) -> Option<Instant> {
        let (now, stage) =
            (Instant::now(), |it: &WorkerInfo| (it.generation, it.state, it.activity, it.turns));
        let due = |worker: &WorkerInfo| match self.known.get(&worker.name) {
            None => Some(now),
            Some(known) if known.stage != stage(worker) => Some(now),
            Some(known) => {
                let may_differ = known.is_in_doubt || worker.activity == Some(Activity::Working);
                (may_differ && known.work.is_some()).then_some(known.asked + PERIOD)
            }
        };
        let all = shown.iter().filter(|_| !self.is_asking).filter_map(|it| Some((due(it)?, it)));
        let (due, worker) = all.min_by_key(|(due, _)| *due)?;
        if due > now {
            return Some(due);
        }
        let (name, session, tell) = (worker.name.clone(), session.clone(), tell.clone());
        let work = self.known.remove(&name).and_then(|known| known.work);
        self.known.insert(
            name.clone(),
            Known { work, asked: now, stage: stage(worker), is_in_doubt: false },
        );
        self.is_asking = true;
        tokio::spawn(async move {
            let work = session.call(GetWork { worker: name.to_string() }).await;
            tell.send(Heard::Work(name, work.ok().flatten())).await.is_ok()
        });
        None
    }
}
