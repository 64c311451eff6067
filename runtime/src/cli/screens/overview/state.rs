//! What the overview has selected and shows, and what time and news do to that.

use std::ffi::OsStr;
use std::ops::Range;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use stepin::words::listed;
use stepin::{Name, WorkerInfo};
use tokio::sync::mpsc::Sender;

use super::errands::Errand;
use super::feeds::{Feed, Heard, Pane};
use super::line::TypedLine;
use super::work::WorkCache;
use crate::cli::client::async_session::AsyncSession;
use crate::cli::config::Shortcuts;
use crate::cli::screens::board::{Board, Urgency};
use crate::cli::screens::review::Review;

/// How long a decision's answer stays up before the person is back at their worker. A key that
/// follows a `y` from habit must not reach that.
const LINGER: Duration = Duration::from_millis(600);

/// How the person comes to the overview.
#[derive(Default)]
pub struct Arrival {
    /// The worker that they were at.
    pub from: Option<Name>,
    /// If they have come only to decide requests: whose is first.
    pub asker: Option<Name>,
    pub notice: Option<String>,
    /// Whether they have not asked to come, and may still be typing to their worker.
    pub is_sudden: bool,
}

pub enum Leaving {
    To(Name),
    Quit,
    Suspend,
}

/// What the keys are about.
pub enum Mode {
    Browsing,
    Typing(Purpose, TypedLine),
    Confirming(Errand),
    Help,
}

#[derive(Clone, PartialEq)]
pub enum Purpose {
    Prompt(Name),
    Start,
    Filter,
    Search,
}

pub struct State {
    pub keys: Shortcuts,
    pub mode: Mode,
    /// The workers that pass the filter, those that need a person first.
    pub listed: Vec<Name>,
    /// Those of them that there was room for.
    pub in_sight: Range<usize>,
    pub selected: Option<Name>,
    pub filter: String,
    /// The pane that was chosen. Without one it is the worker's request, or else its screen.
    pub chosen: Option<Pane>,
    pub feed: Option<Feed>,
    pub work: WorkCache,
    pub review: Review,
    /// What came of the last thing done, or else what went wrong with it.
    pub notice: Option<Result<String, String>>,
    /// What was last searched for, and which match is shown.
    pub search: (String, isize),
    /// The arguments with which a worker was last started.
    pub last_start: Option<String>,
    /// Whether the person has come only to decide, and goes back once nothing is left.
    pub is_passing: bool,
    pub from: Option<Name>,
    /// When a key last came that seemed meant for something else.
    pub(super) stray: Option<Instant>,
    /// When the last key came, if that has begun something which a word's next letter would finish.
    pub(super) hasty: Option<Instant>,
    pub(super) leaving: Option<(Leaving, Instant)>,
    pub(super) tell: Sender<Heard>,
    session: AsyncSession,
    /// One that has just been started, and is selected as soon as it is listed.
    awaited: Option<Name>,
}

impl State {
    pub fn new(
        session: AsyncSession,
        tell: Sender<Heard>,
        review: Review,
        keys: Shortcuts,
    ) -> Self {
        Self {
            keys,
            mode: Mode::Browsing,
            listed: Vec::new(),
            in_sight: 0..0,
            selected: None,
            filter: String::new(),
            chosen: None,
            feed: None,
            work: WorkCache::default(),
            review,
            notice: None,
            search: Default::default(),
            last_start: None,
            is_passing: false,
            from: None,
            leaving: None,
            stray: None,
            hasty: None,
            tell,
            session,
            awaited: None,
        }
    }

    pub fn arrive(&mut self, Arrival { from, asker, notice, is_sudden }: Arrival) {
        self.is_passing = asker.is_some();
        if let Some(name) = asker.or(from.clone()) {
            if !self.listed.contains(&name) {
                self.filter.clear();
            }
            self.select(name);
        }
        (self.from, self.notice, self.chosen) = (from, notice.map(Err), None);
        self.stray = is_sudden.then(Instant::now);
        self.work.doubt_all();
    }

    /// Stops all that only the picture needs.
    pub fn depart(&mut self) {
        (self.feed, self.review.notice) = (None, None);
        self.review.put_down();
    }

    pub fn leaving(&mut self, now: Instant) -> Option<Leaving> {
        let due = self.leaving.take_if(|(_, at)| *at <= now).map(|(leaving, _)| leaving);
        due.or(self.review.is_done().then_some(Leaving::Quit))
    }

    pub fn select(&mut self, name: Name) {
        if self.selected.as_ref() != Some(&name) {
            self.review.put_down();
            self.chosen.take_if(|pane| *pane != Pane::Log);
            self.selected = Some(name);
        }
    }

    pub fn worker<'a>(&self, board: &'a Board) -> Option<&'a WorkerInfo> {
        board.worker(self.selected.as_ref().filter(|name| self.listed.contains(name))?)
    }

    pub fn pane(&self) -> Pane {
        let has_a_request = self.review.current.is_some() || !self.review.queue.is_empty();
        match self.chosen {
            Some(Pane::Request) | None if has_a_request => Pane::Request,
            Some(Pane::Request) | None => Pane::Screen,
            Some(chosen) => chosen,
        }
    }

    /// The panes that the selected worker has.
    pub fn panes(&self) -> &'static [Pane] {
        const ALL: &[Pane] = &[Pane::Request, Pane::Screen, Pane::Log, Pane::History];
        &ALL[usize::from(self.review.queue.is_empty())..]
    }

    /// Brings all that follows from the board and the selection up to date.
    pub fn settle(&mut self, board: &Board, now: Instant) {
        self.list(board);
        self.take_up_requests(board, now);
        let (worker, pane) = (self.worker(board), self.pane());
        if !self.feed.as_ref().zip(worker).is_some_and(|(feed, it)| feed.is_of(it, pane)) {
            self.feed = worker.map(|it| Feed::start(&self.session, it, pane, self.tell.clone()));
        }
    }

    /// Gives when time alone next changes something.
    pub fn was_drawn(&mut self, board: &Board, at: Instant) -> Option<Instant> {
        let is_deciding = self.pane() == Pane::Request && matches!(self.mode, Mode::Browsing);
        if is_deciding {
            self.review.was_drawn(at);
        } else {
            self.review.arming.reset();
        }
        let shown = self.listed.get(self.in_sight.clone()).unwrap_or_default();
        let shown = Vec::from_iter(shown.iter().filter_map(|name| board.worker(name)));
        let ages =
            shown.iter().filter_map(|it| Some(at + until_it_reads_otherwise(it.activity_since?)));
        let work = self.work.refresh(&shown, &self.session, &self.tell);
        let review = (is_deciding || self.review.is_engaged()).then(|| self.review.wake(at));
        ages.chain(work).chain(review).chain(self.leaving.as_ref().map(|(_, at)| *at)).min()
    }

    /// Says whether a person is waiting to see that.
    pub fn hear(&mut self, heard: Heard) -> bool {
        match heard {
            Heard::Pane(name, shown) => {
                let Some(feed) = self.feed.as_mut().filter(|it| it.name == name) else {
                    return false;
                };
                let is_first = feed.take(shown);
                if !is_first {
                    self.work.doubt(&name);
                } else if self.pane() == Pane::History {
                    // The person may have been quicker.
                    self.find(self.search.0.clone(), 0);
                }
                is_first
            }
            Heard::Work(name, work) => {
                self.work.take(name, work);
                false
            }
            Heard::Done { said, started } => {
                (self.notice, self.awaited) = (Some(said), started);
                true
            }
        }
    }

    fn list(&mut self, board: &Board) {
        let place = self.listed.iter().position(|name| Some(name) == self.selected.as_ref());
        let filter = self.filter.to_lowercase();
        let passes = |worker: &&WorkerInfo| {
            let about = || {
                let branch = self.work.of(&worker.name).map_or("", |work| &work.branch);
                // Worktrees share all the rest of their paths.
                let directory =
                    listed(worker.directory.as_path().iter().rev().take(2).map(OsStr::display));
                let state = worker.state;
                let activity = worker.activity.map(|it| it.to_string()).unwrap_or_default();
                format!("{} {directory} {branch} {state} {activity}", worker.name).to_lowercase()
            };
            filter.split_whitespace().all(|word| about().contains(word))
        };
        let mut ranked = Vec::from_iter(
            board.workers().iter().filter(passes).map(|it| (board.urgency(it), &it.name)),
        );
        ranked.sort_unstable();
        self.listed = ranked.into_iter().map(|(_, name)| name.clone()).collect();

        let is_free = matches!(self.mode, Mode::Browsing) && !self.review.is_engaged();
        if let Some(name) =
            self.awaited.take_if(|name| board.worker(name).is_some()).filter(|_| is_free)
        {
            self.select(name);
        }
        // With nobody listed it stays, for when the filter is gone.
        if !self.selected.as_ref().is_some_and(|name| self.listed.contains(name))
            && let Some(name) = self.listed.get(place.unwrap_or(0)).or(self.listed.last())
        {
            self.select(name.clone());
        }
    }

    /// Gives `review` the selected worker's requests. Once those are decided, it goes on to the next
    /// worker that asks.
    fn take_up_requests(&mut self, board: &Board, now: Instant) {
        let give = |state: &mut Self| {
            let its = state.worker(board).into_iter().flat_map(|it| board.requests_of(&it.name));
            state.review.queue = its.cloned().collect();
            state.review.tidy();
        };
        give(self);
        if self.review.current.is_some() {
            self.leaving.take_if(|(_, due)| *due > now);
            return;
        }
        let answer = self.review.notice.take();
        let has_decided = matches!(answer, Some(Ok(_)));
        self.notice = answer.or(self.notice.take());
        let asks = |it: &&WorkerInfo| {
            Some(&it.name) != self.selected.as_ref() && board.urgency(it) == Urgency::Asks
        };
        match (board.workers().iter().find(asks), self.from.clone()) {
            (Some(next), _) if has_decided || self.is_passing => {
                self.filter.clear();
                self.select(next.name.clone());
                self.list(board);
                give(self);
            }
            (None, Some(from)) if self.is_passing && self.leaving.is_none() => {
                // What went wrong is left up to be read.
                self.is_passing = !matches!(self.notice, Some(Err(_)));
                self.leaving = self.is_passing.then(|| (Leaving::To(from), now + LINGER));
            }
            _ => {}
        }
    }
}

/// How long until the time since then, to its largest unit, is another number.
fn until_it_reads_otherwise(since: Timestamp) -> Duration {
    let age = Timestamp::now().duration_since(since).unsigned_abs().as_millis() as u64;
    let step = if age < 60_000 { 1000 } else { 30_000 };
    Duration::from_millis(step - age % step)
}
