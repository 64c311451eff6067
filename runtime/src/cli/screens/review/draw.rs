//! The picture: the queue, what stands outside the text, the text, and the keys.

use std::collections::HashSet;
use std::time::Instant;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Wrap};
use stepin::words::counted;
use stepin::{Class, Holds, RequestInfo, escape};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::arming::NotYet;
use super::pager::fitting;
use super::state::{Current, Review, ReviewStep};
use crate::cli::print::output::time_left;
use crate::cli::print::request::warnings;
use crate::cli::screens::fullscreen::key;

const LABEL: usize = 17;
const CLAIM_ROWS: usize = 2;

pub fn everything(frame: &mut Frame, state: &mut Review, now: Instant) {
    let area = frame.area();
    let listed =
        if state.queue.len() > 1 { state.queue.len().min((area.height / 6).into()) } else { 0 };
    let about =
        state.current.as_ref().map(|current| about(current, area.width)).unwrap_or_default();
    let lines = status_lines(state, now, area.width);
    // What went wrong must be seen to its end. Wrapping at words may take one more row.
    let rows = |line: &Line| line.width().div_ceil(usize::from(area.width).max(1));
    let told = state.notice.as_ref().and(lines.first()).map_or(0, rows);
    let told = if told > 1 { told as u16 + 1 } else { 2 };
    let heights = [1, listed, about.len()].map(|height| Length(height as u16));
    let [title, list, above, text, status, keys] =
        Layout::vertical(heights.into_iter().chain([Fill(1), Length(told), Length(1)])).areas(area);
    frame.render_widget(heading(state, now), title);
    frame.render_widget(Paragraph::new(queue(state, listed)), list);
    frame.render_widget(Paragraph::new(about), above);
    draw_text(frame, text, state);
    frame.render_widget(
        Paragraph::new(status_lines(state, now, area.width)).wrap(Wrap { trim: true }),
        status,
    );
    frame.render_widget(offered_keys(state, now), keys);
}

fn heading(state: &Review, now: Instant) -> Line<'static> {
    let agents: HashSet<_> = state.queue.iter().map(|request| &request.actor).collect();
    let words = match (&state.away, state.queue.len()) {
        (Some(why), _) => format!(" Waiting for the daemon: {why}").yellow(),
        _ if state.is_kept_waiting(now) => {
            " The daemon has not answered yet. Ctrl-C twice leaves.".yellow()
        }
        (None, 0) => Span::default(),
        (None, length) => {
            let place = state.place().map(|place| format!("{} of ", place + 1)).unwrap_or_default();
            let all = counted(length as u64, "request");
            let agents = counted(agents.len() as u64, "agent");
            format!(" {place}{all} from {agents}").into()
        }
    };
    Line::from(vec![" stepin review ".bold().reversed(), words])
}

/// The part of the queue that is around the request in hand.
fn queue(state: &Review, rows: usize) -> Vec<Line<'static>> {
    let place = state.place();
    let first = place.unwrap_or(0).saturating_sub(rows / 2).min(state.queue.len() - rows);
    let shown = &state.queue[first..first + rows];
    let width = shown.iter().map(|request| request.actor.as_str().len()).max().unwrap_or(0).min(24);
    let line = |(request, nth): (&RequestInfo, usize)| {
        let actor = request.actor.as_str();
        let left = time_left(request.expires_at);
        let words =
            format!("{actor:width$.width$}  {:11}  {left:>3}  {}", request.class, request.summary);
        Line::from(if place == Some(nth) {
            format!("> {words}").bold()
        } else {
            format!("  {words}").dim()
        })
    };
    shown.iter().zip(first..).map(line).collect()
}

/// Who asks, the warnings, and the agent's claim. None of it is what is approved.
fn about(Current { request, details, .. }: &Current, width: u16) -> Vec<Line<'static>> {
    let labelled = |label: &str, words: Span<'static>| {
        Line::from(vec![format!("{label:LABEL$}").dim(), words])
    };
    let mut asker = labelled("asked by", request.actor.to_string().bold());
    asker.push_span(format!(", expires in {}, id {}", time_left(request.expires_at), request.id));
    let mut lines = vec![asker];
    lines.extend(
        warnings(request).into_iter().map(|words| labelled("beware", words.yellow().bold())),
    );
    let claims = details.iter().flat_map(|details| {
        [("agent's summary", &details.claim.summary), ("agent's reason", &details.claim.reason)]
    });
    let room = usize::from(width).saturating_sub(LABEL + 1).max(1);
    for (label, claim) in claims {
        let escaped = claim.as_deref().map(escape).unwrap_or_default();
        let mut rest = escaped.as_str();
        for nth in 1..=CLAIM_ROWS {
            let row;
            (row, rest) = rest.split_at(fitting(rest, room));
            let cut = if nth == CLAIM_ROWS && !rest.is_empty() { "…" } else { "" };
            let line = labelled(if nth == 1 { label } else { "" }, format!("{row}{cut}").italic());
            lines.extend((!row.is_empty()).then_some(line));
        }
    }
    lines
}

fn draw_text(frame: &mut Frame, area: Rect, state: &mut Review) {
    let mut rules =
        Block::new().borders(Borders::TOP | Borders::BOTTOM).border_style(Style::new().dim());
    let inside = rules.inner(area);
    match &mut state.current {
        None => {
            frame.render_widget("No request is waiting. Each will show here as it comes.", inside);
        }
        Some(current) => {
            let title = match current.step {
                ReviewStep::Granting(..) => "── The grant ".into(),
                _ => format!(
                    "── {}, display hash {:.8} ",
                    current.request.reference, current.request.display_hash
                ),
            };
            rules = rules.title(title);
            match current.pager() {
                None => frame.render_widget("Reading…".dim(), inside),
                Some(pager) => {
                    pager.draw(frame, inside);
                    if let Some(position) = pager.position() {
                        rules = rules
                            .title_bottom(Line::from(format!(" {position} ──")).right_aligned());
                    }
                }
            }
        }
    }
    frame.render_widget(rules, area);
}

fn status_lines(state: &Review, now: Instant, width: u16) -> Vec<Line<'static>> {
    if let Some(Current { step: ReviewStep::Denying(reason), .. }) = &state.current {
        let room = usize::from(width).saturating_sub(1);
        let typed = Line::from(vec![tail(&escape(reason), room).to_owned().into(), "_".bold()]);
        return vec!["Reason for the agent, if any:".bold().into(), typed];
    }
    let is_open = state.current.as_ref().is_some_and(|current| current.details.is_some());
    let hint = match state.arming.hold(now).filter(|_| is_open) {
        Some(NotYet::Unread) => Some("y works once you have seen the end: Space pages, End jumps."),
        Some(NotYet::Noise) => Some("Keys were ignored. y works after 2 s without any."),
        Some(NotYet::Fresh) | None => None,
    };
    let notice =
        state.notice.clone().map(|notice| notice.map_or_else(Stylize::yellow, Stylize::green));
    notice.into_iter().chain(hint.map(Stylize::dim)).map(Line::from).collect()
}

/// As much of the end of `text` as fits in one row.
fn tail(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let is_past = |(_, grapheme): &(usize, &str)| {
        used += grapheme.width();
        used > columns
    };
    let past = text.grapheme_indices(true).rfind(is_past);
    past.map_or(text, |(at, grapheme)| &text[at + grapheme.len()..])
}

fn offered_keys(state: &Review, now: Instant) -> Line<'static> {
    let yes = |does| match state.arming.hold(now) {
        None => key("y", does),
        Some(_) => ["y".dim(), " not yet   ".dim()],
    };
    let keys = match &state.current {
        None => vec![key("q", "quit")],
        Some(Current { step: ReviewStep::Denying(_), .. }) => {
            vec![key("Enter", "deny"), key("Esc", "back")]
        }
        Some(Current { step: ReviewStep::Granting(offer, _), .. }) => {
            let does =
                if offer.raises_the_mode() { "grant, and set the mode to policy" } else { "grant" };
            vec![yes(does), key("Esc", "back"), key("q", "quit")]
        }
        Some(Current { step: ReviewStep::Keeping(holds), .. }) => {
            let does = match holds {
                Holds::InProject => "allow it for good, to every worker in this project",
                Holds::Everywhere => "allow it for good, to every worker in every project",
            };
            vec![yes(does), key("Esc", "back"), key("q", "quit")]
        }
        Some(current) if current.request.class == Class::Network => vec![
            yes("this worker"),
            key("p", "this project"),
            key("e", "everywhere"),
            key("n", "deny"),
            key("s", "skip"),
            key("q", "quit"),
        ],
        Some(_) => vec![
            yes("approve"),
            key("n", "deny"),
            key("s", "skip"),
            key("g", "grant repeats"),
            key("↑↓ Space", "scroll"),
            key("q", "quit"),
        ],
    };
    Line::from(keys.concat())
}

#[cfg(test)]
mod tests {
    use super::tail;

    #[test]
    fn a_tail_is_the_whole_characters_that_fit() {
        assert_eq!(tail("abc", 3), "abc");
        assert_eq!(tail("abc", 2), "bc");
        assert_eq!(tail("a日本", 3), "本");
        assert_eq!(tail("abc", 0), "");
    }
}
