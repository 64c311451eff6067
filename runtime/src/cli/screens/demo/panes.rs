//! The four panes: the terminal, the tree, the ledger and the agent's view.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph, Wrap};
use stepin::words::{counted, describe};
use stepin::{Participant, Story, WorkerState};

use super::picture::Picture;
use crate::cli::print::agent_record::gist;
use crate::cli::print::output::style_of;
use crate::cli::screens::fullscreen::KEY;

const GLASS: Style = Style::new().fg(Color::Indexed(255)).bg(Color::Indexed(24));

pub fn inside(pane: Rect) -> Rect {
    pane.inner(Margin::new(2, 1))
}

/// Draws a pane's frame, and gives its inside.
fn pane(frame: &mut Frame, area: Rect, title: &str, aside: Span) -> Rect {
    let mut block =
        Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim());
    if aside.width() > 0 && title.len() + aside.width() + 6 < usize::from(area.width) {
        block =
            block.title(Line::from(vec![" ".into(), aside, " ".into()]).not_dim().right_aligned());
    }
    frame.render_widget(block.title(format!(" {title} ").bold().not_dim()), area);
    inside(area)
}

pub fn terminal(frame: &mut Frame, area: Rect, picture: &Picture) {
    let size = picture.worker.as_ref().and_then(stepin::WorkerInfo::size);
    let aside = match picture.worker.as_ref().zip(size) {
        Some((worker, _)) if worker.state != WorkerState::Running => worker.state.to_string().red(),
        Some((_, size)) if size.rows > picture.room.rows || size.cols > picture.room.cols => {
            format!("part of {size}").into()
        }
        Some((_, size)) => size.to_string().into(),
        None => Span::default(),
    };
    let area = pane(frame, area, "The agent's terminal, live", aside);
    let glass = size.map_or(Rect::ZERO, |size| {
        Rect::new(area.x, area.y, size.cols as u16, size.rows as u16).intersection(area)
    });
    for place in area.positions().filter(|place| !glass.contains(*place) && place.x % 2 == 1) {
        frame.buffer_mut()[place].set_char('·').set_style(Style::new().dim());
    }
    // The screen model has already taken out every control character.
    frame.render_widget(Paragraph::new(picture.screen.as_str()).style(GLASS), glass);
}

pub fn tree(frame: &mut Frame, area: Rect, picture: &Picture) {
    let area = pane(frame, area, "Supervision", "restarts".dim());
    let actors = picture.status.iter().flat_map(|status| &status.actors).map(|actor| {
        let (branch, role) = match actor.participant {
            Participant::Receipts => ("├ ", "writes the ledger"),
            Participant::Peers => ("├ ", "knows who asks"),
            Participant::Coordinator => ("├ ", "puts acts in order"),
            Participant::Terminals => ("└ ", "supervises these:"),
            _ => ("  └ ", "owns the worker"),
        };
        let restarts = actor.restarts.to_string();
        (
            branch,
            actor.participant.to_string(),
            role,
            if actor.restarts > 0 { restarts.yellow().bold() } else { restarts.dim() },
        )
    });
    if let Some(spare) = area.rows().nth(actors.clone().count() + 2) {
        let help =
            "A number kills that one in the middle of a resize. Its supervisor starts it again.";
        let spare = Rect { height: area.bottom() - spare.y, ..spare };
        frame.render_widget(Paragraph::new(help).dim().wrap(Wrap { trim: true }), spare);
    }
    let phase = picture.status.iter().flat_map(|status| &status.brackets).map(|it| it.phase).next();
    let name = phase.map_or("bracket".into(), |phase| format!("bracket {phase}"));
    let bracket = ("· ", name, "carries one act", "never".dim());
    for (((branch, name, role, restarts), row), key) in
        actors.chain([bracket]).zip(area.rows()).zip(1..)
    {
        let name = format!("{name:0$}", 20 - branch.chars().count());
        let role = if area.width >= 44 { role } else { "" };
        frame.render_widget(
            Line::from(vec![
                Span::styled(format!("{key} "), KEY),
                branch.dim(),
                name.into(),
                role.dim(),
            ]),
            row,
        );
        frame.render_widget(restarts.into_right_aligned_line(), row);
    }
}

pub fn ledger(frame: &mut Frame, area: Rect, picture: &Picture) {
    let aside = match &picture.status {
        Some(status) if status.unresolved > 0 => {
            format!("{} unresolved", status.unresolved).yellow()
        }
        Some(status) => counted(status.records, "record").dim(),
        None => Span::default(),
    };
    let area = pane(frame, area, "The ledger: attempts and outcomes", aside);
    let stories = newest(&picture.stories, area);
    let digits = stories.last().map_or(0, |story| story.lead().seq.to_string().len());
    let lines: Vec<_> =
        stories.iter().map(|story| story_line(story, digits, area.width.into())).collect();
    frame.render_widget(Paragraph::new(lines), area);
}

fn story_line(story: &Story, digits: usize, width: usize) -> Line<'static> {
    let told = describe(story);
    let mut line = Line::from(format!("{:digits$} ", story.lead().seq).dim());
    let (style, verdict) = (style_of(told.tone), told.verdict);
    if verdict.is_empty() {
        line.push_span(format!("{} {}", told.worker, told.what).trim_start().to_owned().dim());
        return line;
    }
    line.push_span(format!("{:1$} ", told.what, if width < 60 { 10 } else { 13 }));
    line.push_span(Span::styled(format!("{verdict:13} "), restyled(style)));
    // Where there is no room for all the notes, the latest matters most.
    let room = width.saturating_sub(line.width());
    let notes: Vec<_> = told.note.split("; ").filter(|note| !note.starts_with("iv_")).collect();
    let tail = |from: usize| notes[from..].join("; ");
    let note = (0..notes.len()).map(tail).find(|note| note.len() <= room);
    line.push_span(
        shortened(note.unwrap_or_else(|| tail(notes.len().saturating_sub(1))), room).dim(),
    );
    line
}

pub fn inbox(frame: &mut Frame, area: Rect, picture: &Picture) {
    let area = pane(frame, area, "What the agent sees", Span::default());
    let line = |record| Line::from(shortened(gist(record), area.width.into()));
    let mut lines: Vec<_> = newest(&picture.inbox, area).iter().map(line).collect();
    lines.extend(lines.is_empty().then(|| "Nobody has stepped in.".dim().into()));
    frame.render_widget(Paragraph::new(lines), area);
}

fn newest<T>(items: &[T], area: Rect) -> &[T] {
    &items[items.len().saturating_sub(area.height.into())..]
}

fn shortened(text: String, width: usize) -> String {
    if text.len() <= width { text } else { format!("{text:.0$}…", width.saturating_sub(1)) }
}

/// The colour that `stepin log` gives a verdict.
fn restyled(style: anstyle::Style) -> Style {
    match style.get_fg_color() {
        Some(anstyle::Color::Ansi(colour)) => Style::new().fg(Color::Indexed(colour as u8)).bold(),
        _ => Style::new().dim(),
    }
}
