//! What a story is about, by its first record.

use super::phrases::{counted, listed, oversight_in_words, roughly};
use crate::records::{
    Body, CallMade, EffectRequest, End, Granted, InitiatorKind, InterventionAttempt,
};
use crate::{Confinement, Exit};

pub enum Lead<'a> {
    Intervention(&'a InterventionAttempt),
    Effect(&'a EffectRequest),
    Call(&'a CallMade),
    /// Something that has no outcome: what it is, and a note on it.
    Event(String, String),
}

pub fn of(body: &Body) -> Lead<'_> {
    let (what, note) = match body {
        Body::InterventionAttempt(attempt) => return Lead::Intervention(attempt),
        Body::EffectRequest(request) => return Lead::Effect(request),
        Body::CallMade(made) => return Lead::Call(made),
        Body::CallGap(gap) => {
            ("gap", format!("{} about its tool calls got lost", counted(gap.lost, "message")))
        }
        Body::Conversation(said) => match &said.conversation {
            Some(id) => ("conversation", id.to_string()),
            None => ("conversation", "left behind".into()),
        },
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
            let confined = match (start.launch.confined, start.launch.confinement) {
                (false, _) => ", unconfined".into(),
                (true, Confinement::None) => ", confined".into(),
                (true, level) => format!(", {level} confinement"),
            };
            let program = start
                .launch
                .agent_program
                .as_ref()
                .map(|it| format!(", {} with {}", it.name, oversight_in_words(it.oversight)));
            let (generation, program) =
                (start.launch.worker_generation, program.unwrap_or_default());
            ("run", format!("generation {generation}{confined}{program}"))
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
        Body::Granted(granted @ Granted { budget, class, actors, grant_ref, shadow, .. }) => (
            if *shadow { "shadow grant" } else { "grant" },
            format!(
                "{} of class {class} to {}; {grant_ref}",
                if granted.is_for_life() { "any number".into() } else { budget.to_string() },
                listed(actors)
            ),
        ),
        Body::Revoked(revoked) => (
            if revoked.initiator.is_some() { "grant revoked" } else { "grant cleared away" },
            revoked.grant_ref.to_string(),
        ),
        Body::Frozen(latch) => match &latch.red {
            Some(red) => ("frozen", format!("on the RED of {}", red.sentinel)),
            None if latch.initiator.kind == InitiatorKind::Boundary => {
                ("frozen", "a protected path has changed".into())
            }
            None => ("frozen", String::new()),
        },
        Body::Thawed(_) => ("thawed", String::new()),
        Body::Green(green) => ("GREEN", format!("from {}", green.sentinel)),
        Body::Enrolment(enrolment) => {
            let change = if enrolment.member.is_some() { "enrolled" } else { "removed" };
            return Lead::Event(format!("{} {change}", enrolment.role), enrolment.name.to_string());
        }
        // These follow an attempt or a request, and have no words of their own.
        Body::CallEnded(_)
        | Body::CallAcknowledgement(_)
        | Body::InterventionOutcome(_)
        | Body::InterventionObservation(_)
        | Body::InterventionAcknowledgement(_)
        | Body::EffectVote(_)
        | Body::EffectDecision(_)
        | Body::EffectLapse(_)
        | Body::EffectAttempt(_)
        | Body::EffectReceipt(_)
        | Body::EffectOverdue(_)
        | Body::EffectObservation(_)
        | Body::EffectReconciliation(_) => (body.kind(), String::new()),
    };
    Lead::Event(what.into(), note)
}
