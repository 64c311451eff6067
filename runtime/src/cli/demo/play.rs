//! The full-screen demo: keys in, one act at a time, and a picture that follows the world.

use std::cell::RefCell;
use std::io;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use stepin::{AgentRecord, Query, Size, Status, Story, WorkerInfo};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::draw;
use super::knowledge::Knowledge;
use super::order::{Order, Step};
use super::stage::{Fault, Stage, WORKER};
use crate::cli::fullscreen::Screen;

const FRAME: Duration = Duration::from_millis(60);
/// Keys beyond these are dropped, so that a held key does not go on acting once it is let go.
const KEYS_AHEAD: usize = 4;

/// The key that takes the agent's order one step on.
pub const ORDER: char = 'e';

/// The keys that break a resize, and how.
pub const FAULTS: [(char, &str, Fault); 5] = [
    ('s', "stall the host", Fault::StallHost),
    ('l', "lose the reply", Fault::LoseReply),
    ('c', "cut the link", Fault::CutLink),
    ('a', "fail the attempt's append", Fault::FailAttempt),
    ('o', "fail the outcome's append", Fault::FailOutcome),
];

/// All that the picture shows.
#[derive(Default)]
pub struct View {
    pub worker: Option<WorkerInfo>,
    pub screen: String,
    pub status: Option<Status>,
    pub stories: Vec<Story>,
    pub inbox: Vec<AgentRecord>,
    /// What the person last did, and what came of it once that is in.
    pub latest: Option<(String, Option<Knowledge>)>,
    /// The largest terminal that can be shown whole.
    pub room: Size,
}

/// A size that leaves the program's terminal room to grow in its pane.
pub fn first_size() -> io::Result<Size> {
    let (cols, rows) = ratatui::crossterm::terminal::size()?;
    let room = draw::room(Rect::new(0, 0, cols, rows));
    Ok(Size::new((room.rows * 3 / 4).max(2), (room.cols * 2 / 3).max(30)).clamped())
}

pub async fn run(stage: &Stage) -> anyhow::Result<()> {
    let mut screen = Screen::take()?;
    let view = RefCell::new(View::default());
    let (keys, pressed) = mpsc::channel(KEYS_AHEAD);
    let (quit, quitted) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || quit.send(read_keys(&keys)));
    tokio::select! {
        biased;
        quit = quitted => Ok(quit??),
        failed = paint(stage, &mut screen, &view) => failed,
        () = watch_terminal(stage, &view) => Ok(()),
        failed = act(stage, pressed, &view) => failed,
    }
}

/// Passes keys on until one says to quit, which waits behind no act.
fn read_keys(keys: &mpsc::Sender<KeyCode>) -> io::Result<()> {
    loop {
        let Event::Key(KeyEvent { code, modifiers, .. }) = event::read()? else { continue };
        match (code, modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('c' | 'd'), true) | (KeyCode::Char('q' | 'Q') | KeyCode::Esc, _) => {
                return Ok(());
            }
            (_, true) => {}
            (code, false) => drop(keys.try_send(code)),
        }
    }
}

async fn paint(stage: &Stage, screen: &mut Screen, view: &RefCell<View>) -> anyhow::Result<()> {
    loop {
        let status = stage.person.status().await?;
        let window = Query::newest();
        let is_behind = |view: &View| {
            view.status.as_ref().is_none_or(|seen| seen.records != status.records)
                || view.stories.iter().any(|story| story.in_flight)
        };
        if is_behind(&view.borrow()) {
            let (stories, inbox) =
                tokio::try_join!(stage.person.stories(window.clone()), stage.agent.inbox(window))?;
            let view = &mut *view.borrow_mut();
            (view.stories, view.inbox) = (stories.items, inbox.items);
        }
        screen.draw(|frame| {
            let view = &mut *view.borrow_mut();
            (view.status, view.room) = (Some(status), draw::room(frame.area()));
            draw::everything(frame, view);
        })?;
        sleep(FRAME).await;
    }
}

/// Apart from painting, so that a stalled host stalls only its own pane.
async fn watch_terminal(stage: &Stage, view: &RefCell<View>) {
    loop {
        if let (Ok(worker), Ok(screen)) =
            tokio::join!(stage.person.worker(WORKER), stage.person.screen(WORKER))
        {
            let view = &mut *view.borrow_mut();
            (view.worker, view.screen) = (Some(worker), screen);
        }
        sleep(FRAME).await;
    }
}

async fn act(
    stage: &Stage,
    mut pressed: mpsc::Receiver<KeyCode>,
    view: &RefCell<View>,
) -> anyhow::Result<()> {
    let mut orders = Orders::default();
    while let Some(key) = pressed.recv().await {
        match key {
            KeyCode::Char(ORDER) => orders.step(stage, view).await?,
            key => resize(stage, key, view).await?,
        }
    }
    Ok(())
}

/// One order after another, a step at a time.
#[derive(Default)]
struct Orders<'a> {
    latest: Option<Order<'a>>,
    steps_taken: usize,
}

impl<'a> Orders<'a> {
    async fn step(&mut self, stage: &'a Stage, view: &RefCell<View>) -> anyhow::Result<()> {
        let steps = Step::ALL.len();
        let (number, nth) = (self.steps_taken / steps, self.steps_taken % steps);
        let order = match &mut self.latest {
            Some(order) if nth > 0 => order,
            done => done.insert(Order::new(stage, number + 1)?),
        };
        let step = Step::ALL[nth];
        let deed = format!("{} ({ORDER}: {} of {steps})", step.deed(), nth + 1);
        view.borrow_mut().latest = Some((deed.clone(), None));
        let knowledge = order.take(step).await?;
        view.borrow_mut().latest = Some((deed, Some(knowledge)));
        self.steps_taken += 1;
        Ok(())
    }
}

async fn resize(stage: &Stage, key: KeyCode, view: &RefCell<View>) -> anyhow::Result<()> {
    let now = stage.size().await?;
    let Some((size, fault)) = meaning(key, now, &view.borrow()) else { return Ok(()) };
    let (mut deed, fault) = match fault {
        Some((how, fault)) => (format!("Resize to {size}, and {how}"), Some(fault)),
        None => (format!("Resize to {size}"), None),
    };
    view.borrow_mut().latest = Some((deed.clone(), None));
    let resized = stage.resize(size, fault).await?;
    if resized.spared {
        deed += " (it never came to that)";
    }
    view.borrow_mut().latest = Some((deed, Some(Knowledge::of(&resized))));
    Ok(())
}

/// The size that a key asks for, and its fault with the words for it.
fn meaning(key: KeyCode, now: Size, view: &View) -> Option<(Size, Option<(String, Fault)>)> {
    let moved = |rows, cols| {
        Size::new(now.rows.saturating_add_signed(rows), now.cols.saturating_add_signed(cols))
            .clamped()
    };
    let size = match key {
        KeyCode::Up => moved(-1, 0),
        KeyCode::Down => moved(1, 0),
        KeyCode::Left => moved(0, -2),
        KeyCode::Right => moved(0, 2),
        KeyCode::Char('0') => Size::new(0, 0),
        KeyCode::Char(key) => {
            // A broken resize is always to a new size, so that its effect can be seen.
            let size = if now.cols + 3 <= view.room.cols || now.cols <= 18 {
                moved(0, 3)
            } else {
                moved(0, -18)
            };
            return Some((size, Some(fault_of(key.to_ascii_lowercase(), view)?)));
        }
        _ => return None,
    };
    Some((size, None))
}

/// A digit kills the line of the tree that bears it.
fn fault_of(key: char, view: &View) -> Option<(String, Fault)> {
    let Some(digit) = key.to_digit(10) else {
        return FAULTS
            .into_iter()
            .find(|(own, ..)| *own == key)
            .map(|(_, how, fault)| (how.into(), fault));
    };
    let actors = &view.status.as_ref()?.actors;
    let line = digit as usize - 1;
    match actors.get(line) {
        Some(actor) => Some((
            format!("kill {} meanwhile", actor.participant),
            Fault::Kill(actor.participant.clone()),
        )),
        None => (line == actors.len())
            .then(|| ("kill its bracket meanwhile".into(), Fault::KillBracket)),
    }
}
