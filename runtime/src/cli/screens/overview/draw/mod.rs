//! The picture: a heading, the list and the pane, what there is to say, and the keys.

mod help;
mod list;
mod pane;

use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};
use stepin::words::counted;

use super::feeds::Pane;
use super::state::{Mode, Purpose, State};
use crate::cli::screens::board::{Board, Urgency};
use crate::cli::screens::fullscreen::{AMBER, key};
use crate::cli::screens::review::deciding_keys;

/// From this width on the pane stands beside the list, and else below it.
const WIDE: u16 = 160;
const MAX_NOTICE_ROWS: u16 = 5;

pub fn everything(frame: &mut Frame, state: &mut State, board: &Board, now: Instant) {
    let (area, notice) = (frame.area(), notice(state));
    // Wrapping at words may take one more row.
    let told = (notice.width() as u16).div_ceil(area.width.max(1));
    let told = (told + u16::from(told > 1)).min(MAX_NOTICE_ROWS);
    let is_typing = matches!(state.mode, Mode::Typing(..));
    let [top, body, said, typed, keys] =
        Layout::vertical([Length(1), Fill(1), Length(told), Length(is_typing.into()), Length(1)])
            .areas(area);
    frame.render_widget(heading(state, board), top);
    match &board.workers {
        _ if matches!(state.mode, Mode::Help) => frame.render_widget(help::keys(state.keys), body),
        None => {}
        Some(workers) if workers.is_empty() => frame.render_widget(help::first_steps(), body),
        Some(_) => {
            let [list, pane] = divide(body, state);
            list::draw(frame, list, state, board);
            pane::draw(frame, pane, state, board, now);
        }
    }
    frame.render_widget(Paragraph::new(notice).wrap(Wrap { trim: true }), said);
    if let Mode::Typing(purpose, line) = &state.mode {
        let label = match purpose {
            Purpose::Prompt(name) => format!("Prompt for {name}: "),
            Purpose::Start => "stepin run ".into(),
            Purpose::Filter => "Filter: ".into(),
            Purpose::Search => "Search: ".into(),
        };
        let [before, rest] = Layout::horizontal([Length(label.len() as u16), Fill(1)]).areas(typed);
        frame.render_widget(label.bold(), before);
        line.draw(frame, rest);
    }
    frame.render_widget(offered_keys(state, board, now, area.width), keys);
}

/// For the window.
pub fn title(board: &Board) -> String {
    needs(board).map_or("stepin".into(), |needs| format!("stepin: {needs}"))
}

fn needs(board: &Board) -> Option<String> {
    match board.workers().iter().filter(|it| board.urgency(it) <= Urgency::Wants).count() {
        0 => None,
        1 => Some("1 needs you".into()),
        count => Some(format!("{count} need you")),
    }
}

fn divide(body: Rect, state: &State) -> [Rect; 2] {
    if body.width >= WIDE {
        let is_roomy = list::is_roomy(state, body);
        let width =
            if is_roomy { (body.width / 3).min(70) } else { (body.width * 2 / 5).clamp(78, 100) };
        return Layout::horizontal([Length(width), Fill(1)]).spacing(1).areas(body);
    }
    // What is to be read gets the room.
    let most =
        body.height / if matches!(state.pane(), Pane::Request | Pane::History) { 5 } else { 2 };
    let rows = state.listed.len().clamp(1, most.max(2).into()) as u16 + 1;
    Layout::vertical([Length(rows.min(most.max(2))), Fill(1)]).areas(body)
}

fn heading(state: &State, board: &Board) -> Line<'static> {
    let mut line = Line::from(" stepin ".bold().reversed());
    let count = counted(board.workers().len() as u64, "worker");
    match (&board.away, &board.workers) {
        (Some(why), _) => {
            line.push_span(format!(" Waiting for the daemon: {why}").fg(AMBER).bold());
        }
        (None, None) => {}
        (None, Some(_)) if state.filter.is_empty() => line.push_span(format!(" {count}")),
        (None, Some(_)) => line.push_span(format!(" {} of {count}", state.listed.len())),
    }
    line.extend(needs(board).into_iter().flat_map(|needs| [", ".into(), needs.fg(AMBER).bold()]));
    line
}

fn notice(state: &State) -> Line<'static> {
    match (&state.mode, state.notice.clone()) {
        (Mode::Confirming(errand), _) => errand.question().unwrap_or_default().bold().into(),
        (_, Some(Ok(done))) => done.green().into(),
        (_, Some(Err(wrong))) => wrong.fg(AMBER).bold().into(),
        (_, None) => Line::default(),
    }
}

/// As many as fit, and always the way to all.
fn offered_keys(state: &State, board: &Board, now: Instant, width: u16) -> Line<'static> {
    let mut keys = match &state.mode {
        Mode::Help => return Line::from(key("Any key", "back").to_vec()),
        Mode::Confirming(_) => {
            return Line::from([key("y", "yes"), key("Any other key", "no")].concat());
        }
        Mode::Typing(Purpose::Start, _) => {
            let keys = [
                key("Enter", "start it in this directory"),
                key("Esc", "cancel"),
                key("Ctrl-U", "clear"),
            ];
            return Line::from(keys.concat());
        }
        Mode::Typing(..) => {
            return Line::from([key("Enter", "done"), key("Esc", "cancel")].concat());
        }
        Mode::Browsing if state.review.is_engaged() => {
            return Line::from(deciding_keys(&state.review, now).concat());
        }
        Mode::Browsing => browsing_keys(state, board, now),
    };
    let (help, width_of) =
        (key("?", "help"), |it: &[Span]| it.iter().map(Span::width).sum::<usize>());
    while width_of(&keys.concat()) + width_of(&help) > usize::from(width) + 3
        && keys.pop().is_some()
    {}
    keys.push(help);
    Line::from(keys.concat())
}

fn browsing_keys(state: &State, board: &Board, now: Instant) -> Vec<[Span<'static>; 2]> {
    let pairs =
        |pairs: &[(&str, &str)]| Vec::from_iter(pairs.iter().map(|(it, does)| key(it, does)));
    let mut keys = match (state.pane(), state.worker(board).map(|it| it.is_live())) {
        (Pane::History, _) => {
            return pairs(&[
                ("/", "search"),
                ("n N", "older, newer"),
                ("↑↓ b Space", "scroll"),
                ("Esc", "back"),
            ]);
        }
        (Pane::Request, _) if state.is_passing => {
            [deciding_keys(&state.review, now), pairs(&[("Esc", "later")])].concat()
        }
        (Pane::Request, _) => {
            [deciding_keys(&state.review, now), pairs(&[("Tab", "screen"), ("Enter", "attach")])]
                .concat()
        }
        (_, Some(true)) => pairs(&[
            ("Enter", "attach"),
            ("i", "prompt"),
            ("c", "start"),
            ("x", "stop"),
            ("Tab", "pane"),
        ]),
        (_, Some(false)) => {
            pairs(&[("r", "restart"), ("d", "remove"), ("c", "start"), ("Tab", "pane")])
        }
        (_, None) if state.filter.is_empty() => return pairs(&[("c", "start"), ("q", "quit")]),
        (_, None) => pairs(&[("c", "start")]),
    };
    if !state.filter.is_empty() {
        keys.insert(0, key("Esc", "all"));
    }
    keys.extend(pairs(&[
        ("q", "quit"),
        ("/", "filter"),
        ("h", "history"),
        ("f t", "freeze, thaw"),
    ]));
    keys
}
