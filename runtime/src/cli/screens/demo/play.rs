//! The full-screen demo: keys in, one act at a time, and a picture that follows the world.

use std::cell::RefCell;
use std::io;
use std::time::Duration;

use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use stepin::{Participant, Query, Size};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::draw;
use super::knowledge::Knowledge;
use super::order::{DemoOrder, OrderStep};
use super::picture::{FAULTS, ORDER, Picture};
use super::stage::{DemoStage, ResizeFault, WORKER};
use crate::cli::screens::fullscreen::Fullscreen;

const FRAME: Duration = Duration::from_millis(60);
/// Keys beyond these are dropped, so that a held key does not go on acting once it is let go.
const KEYS_AHEAD: usize = 4;

/// A size that leaves the program's terminal room to grow in its pane.
pub fn first_size() -> io::Result<Size> {
    let (cols, rows) = ratatui::crossterm::terminal::size()?;
    let room = draw::room(Rect::new(0, 0, cols, rows));
    Ok(Size::new((room.rows * 3 / 4).max(2), (room.cols * 2 / 3).max(30)).clamped())
}

pub async fn run(stage: &DemoStage) -> anyhow::Result<()> {
    let mut screen = Fullscreen::take()?;
    let picture = RefCell::new(Picture::default());
    let (keys, pressed) = mpsc::channel(KEYS_AHEAD);
    let (quit, quitted) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || quit.send(read_keys(&keys)));
    tokio::select! {
        biased;
        quit = quitted => Ok(quit??),
        failed = paint(stage, &mut screen, &picture) => failed,
        () = watch_terminal(stage, &picture) => Ok(()),
        failed = act(stage, pressed, &picture) => failed,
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

async fn paint(
    stage: &DemoStage,
    screen: &mut Fullscreen,
    picture: &RefCell<Picture>,
) -> anyhow::Result<()> {
    loop {
        let mut status = stage.person.status().await?;
        // The tree is shown only as far as a resize passes through it.
        status.actors.retain(|actor| {
            use Participant::{Coordinator, Peers, Receipts, Terminal, Terminals};
            matches!(actor.participant, Receipts | Peers | Coordinator | Terminals | Terminal(_))
        });
        let window = Query::newest();
        let is_behind = |picture: &Picture| {
            picture.status.as_ref().is_none_or(|seen| seen.records != status.records)
                || picture.stories.iter().any(|story| story.in_flight)
        };
        if is_behind(&picture.borrow()) {
            let (stories, inbox) =
                tokio::try_join!(stage.person.stories(window.clone()), stage.agent.inbox(window))?;
            let picture = &mut *picture.borrow_mut();
            (picture.stories, picture.inbox) = (stories.items, inbox.items);
        }
        screen.draw(|frame| {
            let picture = &mut *picture.borrow_mut();
            (picture.status, picture.room) = (Some(status), draw::room(frame.area()));
            draw::everything(frame, picture);
        })?;
        sleep(FRAME).await;
    }
}

/// Apart from painting, so that a stalled host stalls only its own pane.
async fn watch_terminal(stage: &DemoStage, picture: &RefCell<Picture>) {
    loop {
        if let (Ok(worker), Ok(screen)) =
            tokio::join!(stage.person.worker(WORKER), stage.person.screen(WORKER))
        {
            let picture = &mut *picture.borrow_mut();
            (picture.worker, picture.screen) = (Some(worker), screen);
        }
        sleep(FRAME).await;
    }
}

async fn act(
    stage: &DemoStage,
    mut pressed: mpsc::Receiver<KeyCode>,
    picture: &RefCell<Picture>,
) -> anyhow::Result<()> {
    let mut orders = Orders::default();
    while let Some(key) = pressed.recv().await {
        match key {
            KeyCode::Char(ORDER) => orders.step(stage, picture).await?,
            key => resize(stage, key, picture).await?,
        }
    }
    Ok(())
}

/// One order after another, a step at a time.
#[derive(Default)]
struct Orders<'a> {
    latest: Option<DemoOrder<'a>>,
    steps_taken: usize,
}

impl<'a> Orders<'a> {
    async fn step(
        &mut self,
        stage: &'a DemoStage,
        picture: &RefCell<Picture>,
    ) -> anyhow::Result<()> {
        let steps = OrderStep::ALL.len();
        let (number, nth) = (self.steps_taken / steps, self.steps_taken % steps);
        let order = match &mut self.latest {
            Some(order) if nth > 0 => order,
            done => done.insert(DemoOrder::new(stage, number + 1)?),
        };
        let step = OrderStep::ALL[nth];
        let deed = format!("{} ({ORDER}: {} of {steps})", step.deed(), nth + 1);
        picture.borrow_mut().latest = Some((deed.clone(), None));
        let knowledge = order.take(step).await?;
        picture.borrow_mut().latest = Some((deed, Some(knowledge)));
        self.steps_taken += 1;
        Ok(())
    }
}

async fn resize(stage: &DemoStage, key: KeyCode, picture: &RefCell<Picture>) -> anyhow::Result<()> {
    let now = stage.size().await?;
    let Some((size, fault)) = meaning(key, now, &picture.borrow()) else { return Ok(()) };
    let (mut deed, fault) = match fault {
        Some((how, fault)) => (format!("Resize to {size}, and {how}"), Some(fault)),
        None => (format!("Resize to {size}"), None),
    };
    picture.borrow_mut().latest = Some((deed.clone(), None));
    let resized = stage.resize(size, fault).await?;
    if resized.spared {
        deed += " (it never came to that)";
    }
    picture.borrow_mut().latest = Some((deed, Some(Knowledge::of(&resized))));
    Ok(())
}

/// The size that a key asks for, and its fault with the words for it.
fn meaning(
    key: KeyCode,
    now: Size,
    picture: &Picture,
) -> Option<(Size, Option<(String, ResizeFault)>)> {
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
            let size = if now.cols + 3 <= picture.room.cols || now.cols <= 18 {
                moved(0, 3)
            } else {
                moved(0, -18)
            };
            return Some((size, Some(fault_of(key.to_ascii_lowercase(), picture)?)));
        }
        _ => return None,
    };
    Some((size, None))
}

/// A digit kills the line of the tree that bears it.
fn fault_of(key: char, picture: &Picture) -> Option<(String, ResizeFault)> {
    let Some(digit) = key.to_digit(10) else {
        return FAULTS
            .into_iter()
            .find(|(own, ..)| *own == key)
            .map(|(_, how, fault)| (how.into(), fault));
    };
    let actors = &picture.status.as_ref()?.actors;
    let line = digit as usize - 1;
    match actors.get(line) {
        Some(actor) => Some((
            format!("kill {} meanwhile", actor.participant),
            ResizeFault::Kill(actor.participant.clone()),
        )),
        None => (line == actors.len())
            .then(|| ("kill its bracket meanwhile".into(), ResizeFault::KillBracket)),
    }
}
