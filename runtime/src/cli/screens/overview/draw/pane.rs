//! The selected worker's screen, request, log or history.

use std::time::Instant;

use jiff::tz::TimeZone;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Modifier, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Wrap};
use stepin::WorkerInfo;
use stepin::viewer::{Colour, Look, Stretch};
use stepin::words::{StoryLine, Tone};

use crate::cli::print::changes::changes_in_words;
use crate::cli::screens::board::Board;
use crate::cli::screens::fullscreen::AMBER;
use crate::cli::screens::overview::feeds::{Pane, Shown};
use crate::cli::screens::overview::state::State;
use crate::cli::screens::review::in_hand;

pub fn draw(frame: &mut Frame, area: Rect, state: &mut State, board: &Board, now: Instant) {
    let Some(worker) = state.worker(board) else {
        return frame.render_widget("  No worker passes the filter.".dim(), area);
    };
    let borders = if area.x > 0 { Borders::TOP | Borders::LEFT } else { Borders::TOP };
    let padding = Padding::left((area.x > 0).into());
    let rules = Block::new().borders(borders).padding(padding).border_style(Style::new().dim());
    let rules = rules.title_style(Style::new().not_dim()).title(heading(worker, state));
    let mut inside = rules.inner(area);
    frame.render_widget(rules, area);

    if let Some(changes) = state.feed.as_ref().and_then(|feed| feed.changes.as_ref()) {
        let words = format!(
            "It is frozen, because {}\nLook at that, and then t thaws it.",
            changes_in_words(changes)
        );
        let rows = (words.lines().count() as u16 + 1).min(inside.height / 2);
        let [above, rest] = Layout::vertical([Length(rows), Fill(1)]).areas(inside);
        frame.render_widget(
            Paragraph::new(words).wrap(Wrap { trim: false }).fg(AMBER).bold(),
            above,
        );
        inside = rest;
    }
    if state.pane() == Pane::Request {
        return in_hand(frame, inside, &mut state.review, now);
    }
    match state.feed.as_mut().and_then(|feed| feed.shown.as_mut()) {
        Some(Shown::Screen(picture)) => {
            draw_last(frame, inside, &picture.rows, |it| screen_line(it));
        }
        Some(Shown::Log(stories)) => draw_last(frame, inside, stories, log_line),
        Some(Shown::History(pager)) => pager.draw(frame, inside),
        Some(Shown::Nothing(why)) => {
            frame.render_widget(
                Paragraph::new(why.as_str()).wrap(Wrap { trim: true }).dim(),
                inside,
            );
        }
        Some(Shown::Changes(_)) | None => {}
    }
}

fn heading(worker: &WorkerInfo, state: &State) -> Line<'static> {
    let mut line = Line::from(vec!["── ".dim(), format!("{} ", worker.name).bold()]);
    for pane in state.panes() {
        let name = match pane {
            Pane::Request => " request ",
            Pane::Screen => " screen ",
            Pane::Log => " log ",
            Pane::History => " history ",
        };
        line.push_span(if *pane == state.pane() { name.reversed() } else { name.dim() });
    }
    line.push_span(" ");
    line.extend((!worker.title.is_empty()).then(|| format!("{} ", worker.title.trim()).italic()));
    line
}

/// Draws as many of the last items as there are rows.
fn draw_last<T>(frame: &mut Frame, area: Rect, items: &[T], line: impl Fn(&T) -> Line<'_>) {
    let last = &items[items.len().saturating_sub(area.height.into())..];
    last.iter().zip(area.rows()).for_each(|(item, row)| frame.render_widget(line(item), row));
}

fn screen_line(row: &[Stretch]) -> Line<'_> {
    row.iter().map(|Stretch(text, look)| Span::styled(text, style_of(look))).collect()
}

fn style_of(look: &Look) -> Style {
    let colour = |colour| match colour {
        Colour::Indexed(nth) => Color::Indexed(nth),
        Colour::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (look.bold, Modifier::BOLD),
        (look.dim, Modifier::DIM),
        (look.italic, Modifier::ITALIC),
        (look.underlined, Modifier::UNDERLINED),
        (look.reversed, Modifier::REVERSED),
        (look.hidden, Modifier::HIDDEN),
        (look.crossed_out, Modifier::CROSSED_OUT),
    ];
    let add_modifier =
        modifiers.into_iter().filter_map(|(is_on, it)| is_on.then_some(it)).collect();
    Style {
        fg: look.foreground.map(colour),
        bg: look.background.map(colour),
        add_modifier,
        ..Style::new()
    }
}

fn log_line(story: &StoryLine) -> Line<'_> {
    let time = story.at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S ").to_string();
    let verdict = format!("{:14}", story.verdict);
    let verdict = match story.tone {
        Tone::Plain => verdict.into(),
        Tone::Quiet => verdict.dim(),
        Tone::Good => verdict.green(),
        Tone::Bad => verdict.red(),
        Tone::Doubtful => verdict.fg(AMBER).bold(),
    };
    Line::from(vec![
        time.dim(),
        format!("{:14} ", story.what).into(),
        verdict,
        story.note.as_str().into(),
    ])
}
