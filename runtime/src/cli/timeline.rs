//! Says in one line what a story is, and what is known of it.

use anstyle::Style;
use jiff::Timestamp;
use stepin::records::{
    Attester, Body, Decider, EffectRequest, End, Granted, InterventionAttempt, InterventionOutcome,
    Reason, Ruling,
};
use stepin::{Exit, Outcome, Reach, Story};

use super::output::{BAD, Cell, DIM, DOUBT, GOOD, PLAIN, counted, listed, roughly};

/// A story, for a person.
pub struct Line {
    pub at: Timestamp,
    /// The worker, or nothing.
    pub worker: String,
    /// What was done or asked for.
    pub what: String,
    /// What became of it, in a word, or nothing.
    pub verdict: Cell,
    /// Whatever else is worth a glance.
    pub note: String,
}

pub fn describe(story: &Story) -> Line {
    let lead = story.lead();
    let (what, (verdict, note)) = match &*lead.body {
        Body::InterventionAttempt(attempt) => {
            let size = attempt.request.size().map(|size| format!(" {size}")).unwrap_or_default();
            (format!("{}{size}", attempt.intervention), intervention(attempt, story))
        }
        Body::EffectRequest(request) => (request.class.as_str().into(), effect(request, story)),
        body => {
            let (what, note) = event(body);
            (what, ((PLAIN, String::new()), note))
        }
    };
    let worker = lead.body.subject().worker.map(ToString::to_string).unwrap_or_default();
    Line { at: lead.at, worker, what, verdict, note }
}

/// What an outcome says besides its one word.
pub fn outcome_note(outcome: &InterventionOutcome) -> String {
    let typed = outcome.bytes_at_most.map(|bytes| {
        match outcome.foreground.as_deref().unwrap_or_default() {
            [] => format!("up to {bytes} bytes"),
            names => format!("up to {bytes} bytes into {}", listed(names)),
        }
    });
    let notes = [
        outcome.refused_as.map(|code| code.to_string()),
        outcome.reason.map(reason_in_words),
        typed,
        (outcome.reach == Some(Reach::Session)).then(|| "its session only".into()),
    ];
    join(notes.into_iter().flatten())
}

pub fn reason_in_words(reason: Reason) -> String {
    match reason {
        Reason::HostWriteFailed => "the write to the host failed",
        Reason::HostLinkLost => "the link to the host ended",
        Reason::HostTimeout => "the host did not reply in time",
        Reason::ParticipantIndeterminate => "the terminal actor failed while sending",
        Reason::InputPartial => "the terminal took only a part",
        Reason::LineTooLong => "a line was past 4,095 bytes",
        Reason::Signalled => "a signal ended it",
        Reason::TimedOut => "it ran out of time",
        Reason::ResponseCut => "the connection ended before the response did",
        Reason::AgentUnsure => "the agent does not know",
        Reason::NotConfirmed => "not every process was seen to obey",
        other => return other.to_string(),
    }
    .into()
}

pub fn style_of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Applied => GOOD,
        Outcome::Refused => BAD,
        Outcome::Indeterminate => DOUBT,
    }
}

/// What a record that has no verdict is, and a note on it.
fn event(body: &Body) -> (String, String) {
    let (what, note) = match body {
        Body::WorldCreated(world) => ("world created", world.world_ref.to_string()),
        Body::WorldRepaired(world) => (
            "world repaired",
            format!("generation {} follows record {}", world.world_generation, world.follows.seq),
        ),
        Body::WorldUpgraded(world) => ("world upgraded", format!("to format {}", world.format)),
        Body::ClockChanged(changed) => match changed.set_back_ms / 1000 {
            0 => ("clock noted", "no deadline moved by as much as a second".into()),
            seconds => {
                ("clock set back", format!("by {}, and so was each deadline", roughly(seconds)))
            }
        },
        Body::GrantExpired(expired) => ("grant expired", expired.grant_ref.to_string()),
        Body::TailSetAside(tail) => {
            ("torn tail set aside", format!("{} bytes that were never acknowledged", tail.bytes))
        }
        Body::PayloadsForgotten(gone) => {
            ("payloads deleted", counted(gone.payload_hashes.len() as u64, "payload"))
        }
        Body::WorkerStartAttempt(start) => {
            let confined = if start.launch.confined { ", confined" } else { "" };
            ("run", format!("generation {}{confined}", start.launch.worker_generation))
        }
        Body::WorkerStarted(_) => ("started", String::new()),
        Body::WorkerEnded(ended) => match ended.end {
            End::Exited(Exit::Code(code)) => ("exited", format!("status {code}")),
            End::Exited(Exit::Signal(signal)) => ("exited", format!("signal {signal}")),
            End::Lost => ("lost", "its host cannot be reached, and nobody saw it end".into()),
            End::NotStarted => ("not started", String::new()),
        },
        Body::WorkerRemoved(_) => ("removed", String::new()),
        Body::ModeSet(set) => ("mode", set.mode.to_string()),
        Body::Granted(Granted { budget, class, actors, grant_ref, shadow, .. }) => (
            if *shadow { "shadow grant" } else { "grant" },
            format!("{budget} of class {class} to {}; {grant_ref}", listed(actors)),
        ),
        Body::Revoked(revoked) => (
            if revoked.initiator.is_some() { "grant revoked" } else { "grant cleared away" },
            revoked.grant_ref.to_string(),
        ),
        Body::Frozen(latch) => match &latch.red {
            Some(red) => ("frozen", format!("on the RED of {}", red.sentinel)),
            None => ("frozen", String::new()),
        },
        Body::Thawed(_) => ("thawed", String::new()),
        Body::Green(green) => ("GREEN", format!("from {}", green.sentinel)),
        Body::Enrolment(enrolment) => {
            let change = if enrolment.member.is_some() { "enrolled" } else { "removed" };
            return (format!("{} {change}", enrolment.role), enrolment.name.to_string());
        }
        other => (other.kind(), String::new()),
    };
    (what.into(), note)
}

/// An intervention's verdict and note.
fn intervention(attempt: &InterventionAttempt, story: &Story) -> (Cell, String) {
    let mut verdict =
        if story.in_flight { (DIM, "under way".into()) } else { (DOUBT, "UNRESOLVED".into()) };
    let mut notes =
        vec![if story.in_flight { String::new() } else { "no outcome was recorded".into() }];
    let mut open = !story.in_flight;
    for record in &story.records[1..] {
        match &*record.body {
            Body::InterventionOutcome(outcome) => {
                verdict = (style_of(outcome.outcome), outcome.outcome.to_string());
                notes[0] = outcome_note(outcome);
                open = outcome.outcome == Outcome::Indeterminate;
            }
            Body::InterventionObservation(seen) => {
                notes.push(format!("later seen at {}x{}", seen.rows, seen.cols));
            }
            _ => {
                notes.push("acknowledged".into());
                open = false;
            }
        }
    }
    notes.extend(attempt.caller_id.as_ref().map(|id| format!("id {id}")));
    notes.extend(attempt.initiator.label.as_ref().map(|label| format!("by {label}")));
    notes.extend(open.then(|| attempt.intervention_ref.to_string()));
    (verdict, join(notes))
}

/// An effect's verdict and note.
fn effect(request: &EffectRequest, story: &Story) -> (Cell, String) {
    let now = Timestamp::now();
    let waiting = |word: &str| {
        if now < request.expires_at { (DOUBT, word.into()) } else { (DIM, "expired".into()) }
    };
    let mut verdict = waiting("pending");
    let mut notes = vec![format!("id {}", request.of.invocation_id)];
    for record in &story.records[1..] {
        match &*record.body {
            Body::EffectVote(vote) => notes.push(format!("{}: {}", vote.seat, vote.verdict)),
            Body::EffectDecision(decided) => {
                verdict = if decided.decision == Ruling::Denied {
                    (BAD, "denied".into())
                } else {
                    waiting("approved")
                };
                notes.push(match &decided.decided_by {
                    Decider::Person { .. } => "decided by a person".into(),
                    Decider::Grant { grant_ref } => format!("under {grant_ref}"),
                    Decider::Quorum { .. } => "by quorum".into(),
                });
            }
            Body::EffectLapse(lapse) => verdict = (DIM, lapse.why.to_string()),
            Body::EffectAttempt(attempt) if story.in_flight || attempt.report_due > Some(now) => {
                verdict = (DIM, "under way".into());
            }
            Body::EffectAttempt(_) | Body::EffectOverdue(_) => {
                verdict = (DOUBT, "UNRESOLVED".into());
            }
            Body::EffectReceipt(receipt) => {
                verdict = (style_of(receipt.outcome), receipt.outcome.to_string());
                notes.extend(receipt.status.map(|status| format!("status {status}")));
                let refused_as = receipt.refused_as.map(|code| code.to_string());
                notes.extend(refused_as.or(receipt.reason.map(reason_in_words)));
                if receipt.attested_by == Attester::Agent {
                    notes.push("by its own report".into());
                }
            }
            Body::EffectObservation(late) => {
                notes.push(format!("reported late as {}", late.outcome));
            }
            Body::EffectReconciliation(found) => {
                notes.push(format!("a person found: {}", found.finding));
            }
            _ => {}
        }
    }
    notes.push(request.of.effect_ref.to_string());
    (verdict, join(notes))
}

fn join(notes: impl IntoIterator<Item = String>) -> String {
    notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")
}
