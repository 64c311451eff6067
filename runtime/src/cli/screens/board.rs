//! The workers and their requests as they are now, and which of them need a person.

use std::collections::HashMap;

use jiff::Timestamp;
use stepin::requests::{FollowPending, FollowWorkers};
use stepin::words::wants;
use stepin::{
    Activity, Listed, Name, Refusal, RequestInfo, Topic, Update, WorkerInfo, WorkerState, escape,
};
use tokio::sync::watch;

use crate::cli::client::async_session::AsyncSession;

#[derive(Default)]
pub struct Board {
    /// It is `None` until the daemon has given them.
    pub workers: Option<Vec<WorkerInfo>>,
    /// Oldest first.
    pub requests: Vec<RequestInfo>,
    /// Why these may be out of date.
    pub away: Option<String>,
    /// When the person last left each worker's screen.
    left: HashMap<Name, Timestamp>,
}

/// How far a worker needs a person, the most urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    Asks,
    Waits,
    /// It has ended a turn that the person has not seen.
    IsDone,
    /// It has some other want.
    Wants,
    Runs,
    IsOver,
}

impl Board {
    /// A board that keeps itself up to date, for as long as the runtime lives.
    pub fn follow(session: &AsyncSession) -> watch::Sender<Self> {
        let board = watch::Sender::<Self>::default();
        keep(session, &board, FollowWorkers {}, |board| board.workers.get_or_insert_default());
        keep(session, &board, FollowPending {}, |board| &mut board.requests);
        board
    }

    pub fn workers(&self) -> &[WorkerInfo] {
        self.workers.as_deref().unwrap_or_default()
    }

    pub fn worker(&self, name: &Name) -> Option<&WorkerInfo> {
        self.workers().iter().find(|worker| worker.name == *name)
    }

    pub fn requests_of(&self, name: &Name) -> impl Iterator<Item = &RequestInfo> {
        self.requests.iter().filter(move |request| request.actor == *name)
    }

    pub fn note_seen(&mut self, name: &Name) {
        self.left.insert(name.clone(), Timestamp::now());
    }

    pub fn urgency(&self, worker: &WorkerInfo) -> Urgency {
        let is_unseen = || worker.activity_since > self.left.get(&worker.name).copied();
        match worker.activity {
            _ if worker.pending > 0 && worker.is_live() => Urgency::Asks,
            _ if worker.protected_path_changed => Urgency::Waits,
            Some(Activity::Waiting) => Urgency::Waits,
            Some(Activity::Idle)
                if worker.turns > 0 && worker.state == WorkerState::Running && is_unseen() =>
            {
                Urgency::IsDone
            }
            _ if !wants(worker).is_empty() => Urgency::Wants,
            _ if worker.is_live() => Urgency::Runs,
            _ => Urgency::IsOver,
        }
    }

    /// The worker that a person should go to from `here`: one that asks, which may be that very
    /// one, or else the next by name of those that need them most.
    pub fn next_in_need(&self, here: Option<&Name>) -> Option<(&WorkerInfo, Urgency)> {
        let ranked =
            self.workers().iter().filter(|it| it.is_live()).map(|it| (it, self.urgency(it)));
        let needy = ranked.filter(|(worker, urgency)| match urgency {
            Urgency::Asks => true,
            _ if Some(&worker.name) == here => false,
            Urgency::Waits | Urgency::IsDone => true,
            // No visit ends any other want.
            _ => worker.bell,
        });
        needy.min_by_key(|(worker, urgency)| (*urgency, Some(&worker.name) < here, &worker.name))
    }
}

fn keep<L: Listed + Send + 'static>(
    session: &AsyncSession,
    board: &watch::Sender<Board>,
    topic: impl Topic<Reply = Update<L>>,
    list: fn(&mut Board) -> &mut Vec<L>,
) {
    let board = board.clone();
    tokio::spawn(session.clone().follow(topic, move |update: Result<Update<L>, Refusal>| {
        board.send_modify(|board| {
            board.away = update.map(|it| it.apply(list(board))).err().map(|it| escape(&it.message));
        });
        std::future::ready(())
    }));
}
