//! The list of workers.

use jiff::Timestamp;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use stepin::words::{listed, roughly, short_path, wants};
use stepin::{Activity, Confinement, WorkerInfo, WorkerState, escape};
use unicode_width::UnicodeWidthStr;

use crate::cli::screens::board::{Board, Urgency};
use crate::cli::screens::overview::state::State;
use crate::cli::screens::pager::{fitting, tail};

/// Each column's heading, and the width to which it may shrink before any is dropped.
const COLUMNS: [(&str, usize); 7] = [
    ("NAME", 10),
    ("STATE", 12),
    ("WANTS", 18),
    ("BRANCH", 8),
    ("LINES", 11),
    ("DIRECTORY", 9),
    ("FENCE", 5),
];
const DIRECTORY: usize = 5;
const MARGIN: usize = 2;

type Row = [Span<'static>; COLUMNS.len()];

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State, board: &Board) {
    let room = usize::from(area.height.saturating_sub(1));
    let place = state.listed.iter().position(|name| Some(name) == state.selected.as_ref());
    let top = state.in_sight.start.min(state.listed.len().saturating_sub(room));
    let top = place.map_or(top, |place| top.max((place + 1).saturating_sub(room)).min(place));
    state.in_sight = top..state.listed.len().min(top + room);

    let workers = state.listed[state.in_sight.clone()].iter().filter_map(|name| board.worker(name));
    let rows = Vec::from_iter(workers.map(|worker| row(worker, state, board)));
    let widths = widths(&rows, usize::from(area.width).saturating_sub(MARGIN));
    let is_cut = state.in_sight.len() < state.listed.len();
    let headings = (if is_cut { "↕ " } else { "  " }.dim(), COLUMNS.map(|(name, _)| name.dim()));
    let marked = rows.into_iter().zip(top..).map(|(mut row, nth)| {
        if Some(nth) == place {
            row[0].style = row[0].style.reversed();
        }
        (if Some(nth) == place { "❯ " } else { "  " }.bold(), row)
    });
    for ((mark, row), place) in [headings].into_iter().chain(marked).zip(area.rows()) {
        let cells = row.into_iter().zip(widths).enumerate().flat_map(|(nth, (cell, width))| {
            let text = cut(&cell.content, width, nth == DIRECTORY);
            let gap = " ".repeat((width + usize::from(width > 0)).saturating_sub(text.width()));
            [Span::styled(text, cell.style), gap.into()]
        });
        frame.render_widget(Line::from_iter([mark].into_iter().chain(cells)), place);
    }
}

fn row(worker: &WorkerInfo, state: &State, board: &Board) -> Row {
    let wanted = match (board.requests_of(&worker.name).next(), board.urgency(worker)) {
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
            wanted.cyan()
        } else {
            wanted.yellow().bold()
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
        (WorkerState::Running, _, Some(it @ Activity::Waiting)) => doing(it).yellow().bold(),
        (WorkerState::Running, _, Some(it @ Activity::Working)) => doing(it).green(),
        (WorkerState::Running, _, Some(it)) => doing(it).into(),
        (WorkerState::Running, _, None) => "running".green(),
        (WorkerState::Frozen, ..) => "frozen".blue().bold(),
        (state, ..) => state.to_string().red(),
    }
}

/// What each column needs, less what must be taken from those that can best spare it. An empty one
/// has none.
fn widths(rows: &[Row], room: usize) -> [usize; COLUMNS.len()] {
    let mut widths = std::array::from_fn(|nth| {
        let widest = rows.iter().map(|row| row[nth].width()).max().unwrap_or(0);
        if widest == 0 { 0 } else { widest.max(COLUMNS[nth].0.len()).min(room) }
    });
    // The state's time grows, and the columns after it should not move each time.
    widths[1] = widths[1].max(COLUMNS[1].1);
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
