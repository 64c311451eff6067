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

use super::arming::NotYet;
use super::state::{Current, Review, ReviewStep};
use crate::cli::print::output::time_left;
use crate::cli::print::request::warnings;
use crate::cli::screens::fullscreen::{AMBER, key};
use crate::cli::screens::pager::{fitting, tail};

const LABEL: usize = 17;
const CLAIM_ROWS: usize = 2;

pub fn everything(frame: &mut Frame, state: &mut Review, now: Instant) {
    let area = frame.area();
    let listed =
        if state.queue.len() > 1 { state.queue.len().min((area.height / 6).into()) } else { 0 };
    let [title, list, request, keys] =
        Layout::vertical([Length(1), Length(listed as u16), Fill(1), Length(1)]).areas(area);
    frame.render_widget(heading(state, now), title);
    frame.render_widget(Paragraph::new(queue(state, listed)), list);
    in_hand(frame, request, state, now);
    frame.render_widget(offered_keys(state, now), keys);
}

/// The request in hand, and below it what there is to say.
pub fn in_hand(frame: &mut Frame, area: Rect, state: &mut Review, now: Instant) {
    let about =
        state.current.as_ref().map(|current| about(current, area.width)).unwrap_or_default();
    let lines = status_lines(state, now, area.width);
    // What went wrong must be seen to its end. Wrapping at words may take one more row.
    let rows = |line: &Line| line.width().div_ceil(usize::from(area.width).max(1));
    let told = state.notice.as_ref().and(lines.first()).map_or(0, rows);
    let told = if told > 1 { told as u16 + 1 } else { 2 };
    let [above, text, status] =
        Layout::vertical([Length(about.len() as u16), Fill(1), Length(told)]).areas(area);
    frame.render_widget(Paragraph::new(about), above);
    draw_text(frame, text, state);
    frame.render_widget(
        Paragraph::new(status_lines(state, now, area.width)).wrap(Wrap { trim: true }),
        status,
    );
}

fn heading(state: &Review, now: Instant) -> Line<'static> {
    let agents: HashSet<_> = state.queue.iter().map(|request| &request.actor).collect();
    let words = match (&state.away, state.queue.len()) {
        (Some(why), _) => format!(" Waiting for the daemon: {why}").fg(AMBER),
        _ if state.is_kept_waiting(now) => {
            " The daemon has not answered yet. Ctrl-C twice leaves.".fg(AMBER)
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
        warnings(request).into_iter().map(|words| labelled("beware", words.fg(AMBER).bold())),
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
        state.notice.clone().map(|notice| notice.map_or_else(|it| it.fg(AMBER), Stylize::green));
    notice.into_iter().chain(hint.map(Stylize::dim)).map(Line::from).collect()
}

fn offered_keys(state: &Review, now: Instant) -> Line<'static> {
    let mut keys = deciding_keys(state, now);
    match state.current.as_ref().map(|current| (&current.step, current.request.class)) {
        Some((ReviewStep::Denying(_), _)) => return Line::from(keys.concat()),
        Some((ReviewStep::Reading, Class::Network)) => keys.push(key("s", "skip")),
        Some((ReviewStep::Reading, _)) => {
            keys.extend([key("s", "skip"), key("↑↓ Space", "scroll")]);
        }
        _ => {}
    }
    keys.push(key("q", "quit"));
    Line::from(keys.concat())
}

/// The keys that take the request in hand further.
pub fn deciding_keys(state: &Review, now: Instant) -> Vec<[Span<'static>; 2]> {
    let yes = |does| match state.arming.hold(now) {
        None => key("y", does),
        Some(_) => ["y".dim(), " not yet   ".dim()],
    };
    let Some(Current { request, step, .. }) = &state.current else { return Vec::new() };
    let back = key("Esc", "back");
    match step {
        ReviewStep::Denying(_) => vec![key("Enter", "deny"), back],
        ReviewStep::Granting(offer, _) if offer.raises_the_mode() => {
            vec![yes("grant, and set the mode to policy"), back]
        }
        ReviewStep::Granting(..) => vec![yes("grant"), back],
        ReviewStep::Keeping(Holds::InProject) => {
            vec![yes("allow it for good, to every worker in this project"), back]
        }
        ReviewStep::Keeping(Holds::Everywhere) => {
            vec![yes("allow it for good, to every worker in every project"), back]
        }
        ReviewStep::Reading if request.class == Class::Network => vec![
            yes("this worker"),
            key("p", "this project"),
            key("e", "everywhere"),
            key("n", "deny"),
        ],
        ReviewStep::Reading => vec![yes("approve"), key("n", "deny"), key("g", "grant repeats")],
    }
}
