//! Where everything goes on the screen, and the words around the panes.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};
use stepin::Size;

use super::panes;
use super::picture::{FAULTS, ORDER, Picture};
use crate::cli::screens::fullscreen::key;

/// Below this, the panes give way to what is known and the keys.
const SMALLEST: (u16, u16) = (78, 22);
const LABEL: u16 = 11;

const FIRST_STEPS: [(&str, &str); 2] = [
    (
        "Try",
        "Press → to resize the agent's terminal. \
         The attempt is written to disk first, and then what was measured.",
    ),
    (
        "Then",
        "Press l to do it again and lose the reply. \
         These lines will say what is known, and what is not.",
    ),
];

/// The largest terminal that fits in its pane.
pub fn room(area: Rect) -> Size {
    let inside = panes::inside(places(area).panes[0]);
    Size::new(inside.height.into(), inside.width.into())
}

pub fn everything(frame: &mut Frame, picture: &Picture) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let keys = Length(if area.height < 14 { 0 } else { 6 });
        let [plea, knowledge, keys] = Layout::vertical([Length(2), Fill(1), keys]).areas(area);
        let words =
            Line::from([&key("q", "quit")[..], &["The full picture wants 80x24.".bold()]].concat());
        frame.render_widget(Paragraph::new(words).wrap(Wrap { trim: true }), plea);
        draw_knowledge(frame, knowledge, picture);
        return draw_keys(frame, keys, picture);
    }
    let Places { title, panes: [terminal, tree, ledger, inbox], knowledge, keys } = places(area);
    let motto = " Resize a real terminal, break things, and read an honest record.";
    frame.render_widget(Line::from(vec![" stepin demo ".bold().reversed(), motto.into()]), title);
    panes::terminal(frame, terminal, picture);
    panes::tree(frame, tree, picture);
    panes::ledger(frame, ledger, picture);
    panes::inbox(frame, inbox, picture);
    draw_knowledge(frame, knowledge, picture);
    draw_keys(frame, keys, picture);
}

struct Places {
    title: Rect,
    /// The terminal, the tree, the ledger and the agent's view.
    panes: [Rect; 4],
    knowledge: Rect,
    keys: Rect,
}

fn places(area: Rect) -> Places {
    let gap = u16::from(area.height > 24);
    let spare = area.height.saturating_sub(9 + gap);
    let upper = (spare / 2).max(8);
    let rows = [Length(1), Length(upper), Fill(1), Length(5), Length(gap), Length(3)];
    let [title, upper, lower, knowledge, _, keys] = Layout::vertical(rows).areas(area);
    let columns = Layout::horizontal([Fill(1), Length((area.width * 7 / 20).clamp(28, 56))]);
    let ([terminal, tree], [ledger, inbox]) = (columns.areas(upper), columns.areas(lower));
    Places { title, panes: [terminal, tree, ledger, inbox], knowledge, keys }
}

fn draw_knowledge(frame: &mut Frame, area: Rect, picture: &Picture) {
    let (deed, halves) = match &picture.latest {
        Some((deed, Some(knowledge))) => (deed.as_str(), knowledge.halves()),
        Some((deed, None)) => {
            (deed.as_str(), [("Known", "Nothing yet: it is under way…"), ("", "")])
        }
        None => ("Start here", FIRST_STEPS),
    };
    let title = Line::from(vec!["─".dim(), "─ ".dim(), deed.bold(), " ".into()]);
    let rule = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    frame.render_widget(rule.title(title.not_dim()), area);
    let [_, first, second] = Layout::vertical([Length(1), Fill(1), Fill(1)]).areas(area);
    let in_doubt =
        matches!(&picture.latest, Some((_, Some(knowledge))) if knowledge.not_known.is_some());
    let styles =
        [Style::new().green(), if in_doubt { Style::new().yellow() } else { Style::new().green() }];
    for ((area, (label, text)), style) in [first, second].into_iter().zip(halves).zip(styles) {
        labelled(frame, area, Span::styled(label, style.bold()), vec![text.into()]);
    }
}

fn draw_keys(frame: &mut Frame, area: Rect, picture: &Picture) {
    let [plain, broken] = Layout::vertical([Fill(1), Fill(2)]).areas(area);
    let resizes = [
        key("←↑↓→", "as it should go"),
        key("0", "to 0x0"),
        key(ORDER, "or place an order"),
        key("q", "quit"),
    ];
    labelled(frame, plain, "Resize".dim(), vec![resizes.concat().into()]);

    let faults = FAULTS.map(|(letter, how, _)| key(letter, how));
    let victims = picture.status.as_ref().map_or(0, |status| status.actors.len()) + 1;
    let kills = key(format!("1-{victims}"), "kill");
    let lines =
        vec![[&faults[..3], &[kills]].concat().concat().into(), faults[3..].concat().into()];
    labelled(frame, broken, "…and also".dim(), lines);
}

fn labelled(frame: &mut Frame, area: Rect, label: Span, lines: Vec<Line>) {
    let [left, right] =
        Layout::horizontal([Length(LABEL), Fill(1)]).areas(area.inner(Margin::new(1, 0)));
    frame.render_widget(label, left);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: true }), right);
}
