//! Says in one line what a story is, and what is known of it.

use anstyle::Style;
use jiff::Timestamp;
use stepin::records::{
    Attester, Body, Decider, EffectRequest, End, InterventionAttempt, InterventionOutcome, Reason,
    Ruling,
};
use stepin::{Exit, Outcome, Reach, Story};

use super::output::{BAD, DIM, DOUBT, GOOD, PLAIN, counted};

/// A story, for a person.
pub struct Line {
    pub at: Timestamp,
    /// The worker, or nothing.
    pub worker: String,
    /// What was done or asked for.
    pub what: String,
    /// What became of it, in a word, or nothing.
    pub verdict: (Style, String),
    /// Whatever else is worth a glance.
    pub note: String,
}

pub fn describe(story: &Story) -> Line {
    let lead = story.lead();
    let worker = lead.body.subject().worker.map(ToString::to_string).unwrap_or_default();
    let line = |what: &str, note: String| Line {
        at: lead.at,
        worker,
        what: what.into(),
        verdict: (PLAIN, String::new()),
        note,
    };
    match &*lead.body {
        Body::InterventionAttempt(attempt) => intervention(attempt, story, line("", String::new())),
        Body::WorldCreated(world) => line("world created", world.world_ref.to_string()),
        Body::WorldRepaired(world) => line(
            "world repaired",
            format!("generation {} follows record {}", world.world_generation, world.follows.seq),
        ),
        Body::TailSetAside(tail) => line(
            "torn tail set aside",
            format!("{} bytes that were never acknowledged", tail.bytes),
        ),
        Body::PayloadsForgotten(gone) => {
            line("payloads deleted", counted(gone.payload_hashes.len() as u64, "payload"))
        }
        Body::WorkerStartAttempt(start) => {
            let confined = if start.launch.confined { ", confined" } else { "" };
            line("run", format!("generation {}{confined}", start.launch.worker_generation))
        }
        Body::WorkerStarted(_) => line("started", String::new()),
        Body::WorkerEnded(ended) => match ended.end {
            End::Exited(Exit::Code(code)) => line("exited", format!("status {code}")),
            End::Exited(Exit::Signal(signal)) => line("exited", format!("signal {signal}")),
            End::Lost => line("lost", "its host is gone, and nobody saw it end".into()),
            End::NotStarted => line("not started", String::new()),
        },
        Body::WorkerRemoved(_) => line("removed", String::new()),
        Body::EffectRequest(request) => {
            effect(request, story, line(request.class.as_str(), String::new()))
        }
        Body::ModeSet(set) => line("mode", set.mode.to_string()),
        Body::Granted(grant) => {
            let actors: Vec<_> = grant.actors.iter().map(stepin::Name::as_str).collect();
            let note = format!(
                "{} of class {} to {}; {}",
                grant.budget,
                grant.class,
                actors.join(", "),
                grant.grant_ref
            );
            line(if grant.shadow { "shadow grant" } else { "grant" }, note)
        }
        Body::Revoked(revoked) => line(
            if revoked.initiator.is_some() { "grant revoked" } else { "grant spent" },
            revoked.grant_ref.to_string(),
        ),
        Body::Frozen(latch) => line(
            "frozen",
            latch
                .red
                .as_ref()
                .map(|red| format!("on the RED of {}", red.sentinel))
                .unwrap_or_default(),
        ),
        Body::Thawed(_) => line("thawed", String::new()),
        Body::Green(green) => line("GREEN", format!("from {}", green.sentinel)),
        Body::Enrolment(enrolment) => {
            let what = format!(
                "{} {}",
                enrolment.role,
                if enrolment.member.is_some() { "enrolled" } else { "removed" }
            );
            line(&what, enrolment.name.to_string())
        }
        other => line(other.kind(), String::new()),
    }
}

fn intervention(attempt: &InterventionAttempt, story: &Story, mut line: Line) -> Line {
    let size = attempt.request.size().map(|size| format!(" {size}")).unwrap_or_default();
    line.what = format!("{}{size}", attempt.intervention);
    line.verdict =
        if story.in_flight { (DIM, "under way".into()) } else { (DOUBT, "UNRESOLVED".into()) };
    let mut notes =
        vec![if story.in_flight { String::new() } else { "no outcome was recorded".into() }];
    let mut open = !story.in_flight;
    for record in &story.records[1..] {
        match &*record.body {
            Body::InterventionOutcome(outcome) => {
                line.verdict = (style_of(outcome.outcome), outcome.outcome.to_string());
                (notes[0], open) =
                    (outcome_note(outcome), outcome.outcome == Outcome::Indeterminate);
            }
            Body::InterventionObservation(seen) => {
                notes.push(format!("later seen at {}x{}", seen.rows, seen.cols))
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
    Line { note: join(notes), ..line }
}

fn effect(request: &EffectRequest, story: &Story, mut line: Line) -> Line {
    let now = Timestamp::now();
    let waiting = |word: &str| {
        if now < request.expires_at { (DOUBT, word.into()) } else { (DIM, "expired".into()) }
    };
    line.verdict = waiting("pending");
    let mut notes = vec![format!("id {}", request.of.invocation_id)];
    for record in &story.records[1..] {
        match &*record.body {
            Body::EffectVote(vote) => notes.push(format!("{}: {}", vote.seat, vote.verdict)),
            Body::EffectDecision(decided) => {
                line.verdict = if decided.decision == Ruling::Denied {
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
            Body::EffectLapse(lapse) => line.verdict = (DIM, lapse.why.to_string()),
            Body::EffectAttempt(attempt) if story.in_flight || attempt.report_due > Some(now) => {
                line.verdict = (DIM, "under way".into())
            }
            Body::EffectAttempt(_) => line.verdict = (DOUBT, "UNRESOLVED".into()),
            Body::EffectReceipt(receipt) => {
                line.verdict = (style_of(receipt.outcome), receipt.outcome.to_string());
                notes.extend(receipt.status.map(|status| format!("status {status}")));
                notes.extend(
                    receipt
                        .refused_as
                        .map(|code| code.to_string())
                        .or(receipt.reason.map(reason_in_words)),
                );
                notes.extend(
                    (receipt.attested_by == Attester::Agent).then(|| "by its own report".into()),
                );
            }
            Body::EffectObservation(late) => {
                notes.push(format!("reported late as {}", late.outcome))
            }
            Body::EffectReconciliation(found) => {
                notes.push(format!("a person found: {}", found.finding))
            }
            _ => {}
        }
    }
    notes.push(request.of.effect_ref.to_string());
    Line { note: join(notes), ..line }
}

/// What an outcome says besides its one word.
pub fn outcome_note(outcome: &InterventionOutcome) -> String {
    let typed = outcome.bytes_at_most.map(|bytes| {
        match outcome.foreground.as_deref().unwrap_or_default() {
            [] => format!("up to {bytes} bytes"),
            names => format!(
                "up to {bytes} bytes into {}",
                names.iter().map(stepin::Name::as_str).collect::<Vec<_>>().join(", ")
            ),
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

fn join(notes: impl IntoIterator<Item = String>) -> String {
    notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ")
}
