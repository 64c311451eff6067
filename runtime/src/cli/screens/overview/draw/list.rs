//! The list of workers.

use std::ops::Range;

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use stepin::words::{listed, roughly, short_path, wants};
use stepin::{Activity, Confinement, WorkerInfo, WorkerState, escape};
use unicode_width::UnicodeWidthStr;

use crate::cli::screens::board::{Board, Urgency};
use crate::cli::screens::fullscreen::{AMBER, AZURE};
use crate::cli::screens::overview::state::State;
use crate::cli::screens::pager::{fitting, tail};

/// Each column's heading, and its share of a list that is too narrow.
const COLUMNS: [(&str, usize); 7] = [
    ("NAME", 10),
    ("STATE", 12),
    ("WANTS", 18),
    ("BRANCH", 8),
    ("LINES", 11),
    ("DIRECTORY", 9),
    ("CONFINED", 5),
];
const DIRECTORY: usize = 5;
/// The first column of a worker's second line, where it has one.
const SECOND_LINE: usize = 3;
const MARGIN: usize = 2;

type Row = [Span<'static>; COLUMNS.len()];
type Widths = [usize; COLUMNS.len()];

/// Whether there is room to give each worker two lines, and an empty one.
pub fn is_roomy(state: &State, area: Rect) -> bool {
    3 * state.listed.len() <= usize::from(area.height)
}

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State, board: &Board) {
    let room = usize::from(area.height.saturating_sub(1));
    let place = state.listed.iter().position(|name| Some(name) == state.selected.as_ref());
    let top = state.in_sight.start.min(state.listed.len().saturating_sub(room));
    let top = place.map_or(top, |place| top.max((place + 1).saturating_sub(room)).min(place));
    state.in_sight = top..state.listed.len().min(top + room);

    let workers = state.listed[state.in_sight.clone()].iter().filter_map(|name| board.worker(name));
    let mut rows = Vec::from_iter(workers.map(|worker| row(worker, state, board)));
    let selected = place.map(|place| place - top);
    if let Some([name, ..]) = selected.and_then(|nth| rows.get_mut(nth)) {
        name.style = name.style.reversed();
    }
    let mark = |nth| if Some(nth) == selected { "❯ " } else { "  " }.bold();
    let room = usize::from(area.width).saturating_sub(MARGIN);
    let mut lines = Vec::new();
    if is_roomy(state, area) {
        let [first, second] =
            [0..SECOND_LINE, SECOND_LINE..COLUMNS.len()].map(|it| widths(&rows, it, room));
        for (nth, row) in rows.iter().enumerate() {
            lines.extend([
                Line::default(),
                line(mark(nth), row, first),
                line("  ".into(), row, second),
            ]);
        }
    } else {
        let widths = widths(&rows, 0..COLUMNS.len(), room);
        let more = if state.in_sight.len() < state.listed.len() { "↕ " } else { "  " };
        lines.push(line(more.dim(), &COLUMNS.map(|(name, _)| name.dim()), widths));
        lines.extend(rows.iter().enumerate().map(|(nth, row)| line(mark(nth), row, widths)));
    }
    frame.render_widget(Text::from(lines), area);
}

fn line(mark: Span<'static>, row: &Row, widths: Widths) -> Line<'static> {
    let cells = row.iter().zip(widths).enumerate().flat_map(|(nth, (cell, width))| {
        let text = cut(&cell.content, width, nth == DIRECTORY);
        let gap = " ".repeat((width + usize::from(width > 0)).saturating_sub(text.width()));
        [Span::styled(text, cell.style), gap.into()]
    });
    [mark].into_iter().chain(cells).collect()
}

fn row(worker: &WorkerInfo, state: &State, board: &Board) -> Row {
    let wanted = match (board.requests_of(&worker.name).next(), board.urgency(worker)) {
        (Some(request), _) if !worker.is_live() => {
            format!("approval, for a restart: {}", request.summary)
        }
        (Some(request), _) if worker.pending > 1 => {
            format!("{} approvals: {}", worker.pending, request.summary)
        }
        (Some(request), _) => format!("approval: {}", request.summary),
        (None, Urgency::IsDone) => {
            listed(["its next prompt".into()].into_iter().chain(wants(worker)))
        }
        (None, _) => listed(wants(worker)),
    };
    let work = state.work.of(&worker.name);
    let lines = work
        .filter(|it| it.added + it.removed > 0)
        .map(|it| format!("+{} -{}", it.added, it.removed));
    let is_open = worker.confinement == Confinement::None;
    [
        worker.name.to_string().bold(),
        state_of(worker),
        if board.urgency(worker) == Urgency::IsDone {
            wanted.fg(AZURE)
        } else {
            wanted.fg(AMBER).bold()
        },
        work.map(|it| escape(&it.branch)).unwrap_or_default().magenta(),
        lines.unwrap_or_default().into(),
        short_path(&worker.directory).dim(),
        Span::styled(
            worker.confinement.to_string(),
            if is_open { Style::new().red() } else { Style::new().dim() },
        ),
    ]
}

fn state_of(worker: &WorkerInfo) -> Span<'static> {
    let age =
        |since: Timestamp| roughly(Timestamp::now().duration_since(since).as_secs().max(0) as u64);
    let doing =
        |it: Activity| format!("{it} {}", worker.activity_since.map(age).unwrap_or_default());
    match (worker.state, worker.status, worker.activity) {
        (WorkerState::Exited, ..) if worker.stopped => "stopped".dim(),
        (WorkerState::Exited, Some(0), _) => "exited 0".dim(),
        (WorkerState::Exited, Some(status), _) => format!("exited {status}").red(),
        (WorkerState::Running, _, Some(it @ Activity::Waiting)) => doing(it).fg(AMBER).bold(),
        (WorkerState::Running, _, Some(it @ Activity::Working)) => doing(it).green(),
        (WorkerState::Running, _, Some(it)) => doing(it).into(),
        (WorkerState::Running, _, None) => "running".green(),
        (WorkerState::Frozen, ..) => "frozen".blue().bold(),
        (state, ..) => state.to_string().red(),
    }
}

/// What each of these `columns` needs, less what must be taken from those that can best spare it.
/// An empty one has none.
fn widths(rows: &[Row], columns: Range<usize>, room: usize) -> Widths {
    let mut widths = std::array::from_fn(|nth| {
        match rows.iter().filter(|_| columns.contains(&nth)).map(|row| row[nth].width()).max() {
            None | Some(0) => 0,
            // A state's time grows, and the columns after it should not move each time.
            Some(widest) if COLUMNS[nth].0 == "STATE" => widest.max(COLUMNS[nth].1),
            Some(widest) => widest.max(COLUMNS[nth].0.len()).min(room),
        }
    });
    while widths.iter().map(|width| width + usize::from(*width > 0)).sum::<usize>() > room + 1 {
        let spare = |nth: &usize| widths[*nth] * 100 / COLUMNS[*nth].1;
        let Some(widest) = (0..COLUMNS.len()).max_by_key(spare) else { break };
        widths[widest] -= 1;
    }
    widths
}

/// As much as fits of its start, or else of its end.
fn cut(text: &str, width: usize, keeps_its_end: bool) -> String {
    match width {
        _ if text.width() <= width => text.into(),
        0 | 1 => String::new(),
        _ if keeps_its_end => format!("…{}", tail(text, width - 1)),
        _ => format!("{}…", &text[..fitting(text, width - 1)]),
    }
}
