//! Each participant, killed in each phase of an act.

use stepin::faults::Point;
use stepin::records::Body;
use stepin::{Answer, Happened, Name, Outcome, Participant, Query, Refusal};

use self::Heard::*;
use self::Phase::*;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Phase {
    Binding,
    BeforeAdmit,
    DecidingAttempt,
    AppendingAttempt,
    BeforeSend,
    Sending,
    BeforeSettle,
    DecidingOutcome,
    AppendingOutcome,
    BeforeReply,
}

/// Each phase, its point, and how often an act has passed that point by then.
const PHASES: [(Phase, Point, u64); 10] = [
    (Binding, Point::Binding, 0),
    (BeforeAdmit, Point::BeforeAdmit, 0),
    (DecidingAttempt, Point::Deciding, 0),
    (AppendingAttempt, Point::Appending, 0),
    (BeforeSend, Point::BeforeSend, 0),
    (Sending, Point::Sending, 0),
    (BeforeSettle, Point::BeforeSettle, 0),
    (DecidingOutcome, Point::Deciding, 1),
    (AppendingOutcome, Point::Appending, 1),
    (BeforeReply, Point::BeforeReply, 0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Heard {
    NothingSent,
    /// The attempt may have been appended, and no witness could say.
    Unsure,
    Settled(Outcome),
    Unrecorded,
}

const APPLIED: Heard = Settled(Outcome::Applied);
const REFUSED: Heard = Settled(Outcome::Refused);
const INDETERMINATE: Heard = Settled(Outcome::Indeterminate);

fn heard(answer: &Result<Answer, Refusal>) -> Heard {
    match answer {
        Err(refusal) if refusal.happened == Happened::Nothing && refusal.retryable => NothingSent,
        Err(refusal) if refusal.requires_human && !refusal.retryable => Unsure,
        Ok(Answer::Settled(outcome)) => Settled(outcome.outcome),
        Ok(Answer::Unrecorded { measured, .. }) if measured.outcome == Outcome::Applied => {
            Unrecorded
        }
        other => panic!("no kill explains {other:?}"),
    }
}

/// Where the act races with the restart, `allowed` gives more than one answer.
fn kill_in_each_phase(victim: Participant, allowed: fn(Phase) -> &'static [Heard]) {
    for (phase, point, skip) in PHASES {
        in_world(async |rig| {
            let worker = rig.cat("agent").await;
            let caller = rig.world().person();
            let kill = rig.probe.on(point).skip(skip).kill(victim.clone());
            let answer = caller.shape(worker.aim(), WIDE).await;
            let heard = heard(&answer);
            let case = format!("{phase:?}: {answer:?}");
            assert!(kill.has_fired() && allowed(phase).contains(&heard), "{case}");
            let terminal = Participant::Terminal(worker.name.clone());
            let last_back = if victim == Participant::Terminals { &terminal } else { &victim };
            until(async || rig.restarts(last_back).await == 1).await;

            let attempts = Query::newest().kind("terminal-intervention-attempt");
            let stories = rig.person.stories(attempts).await.unwrap().items;
            let outcome = |record: &stepin::Record| match &*record.body {
                Body::InterventionOutcome(outcome) => Some(outcome.outcome),
                _ => None,
            };
            let ledger: Vec<_> =
                stories.iter().map(|story| story.records.iter().find_map(outcome)).collect();
            let size = rig.size("agent").await;
            match heard {
                NothingSent | Unsure => assert_eq!((ledger, size), (vec![], FIRST), "{case}"),
                Unrecorded => assert_eq!((ledger, size), (vec![None], WIDE), "{case}"),
                Settled(outcome) => {
                    assert_eq!(ledger, [Some(outcome)], "{case}");
                    let untrue = if size == WIDE { REFUSED } else { APPLIED };
                    assert_ne!(heard, untrue, "{case}");
                }
            }

            applied(caller.shape(worker.aim(), TALL).await);
            let coordinator = rig.restarts(&Participant::Coordinator).await;
            assert_eq!(coordinator, u64::from(victim == Participant::Coordinator), "{case}");
        });
    }
}

#[test]
fn the_peer_registry() {
    kill_in_each_phase(Participant::Peers, |phase| match phase {
        Binding | BeforeAdmit | DecidingAttempt => &[NothingSent],
        _ => &[APPLIED],
    });
}

#[test]
fn the_coordinator() {
    kill_in_each_phase(Participant::Coordinator, |phase| match phase {
        DecidingAttempt => &[NothingSent],
        DecidingOutcome => &[Unrecorded],
        _ => &[APPLIED],
    });
}

#[test]
fn receipts() {
    kill_in_each_phase(Participant::Receipts, |phase| match phase {
        // The question to the witness may reach the actor that is dying.
        AppendingAttempt => &[NothingSent, Unsure],
        AppendingOutcome => &[Unrecorded],
        _ => &[APPLIED],
    });
}

#[test]
fn a_terminal() {
    kill_in_each_phase(Participant::Terminal(Name::new("agent").unwrap()), |phase| match phase {
        Binding | BeforeAdmit | DecidingAttempt => &[APPLIED, REFUSED],
        AppendingAttempt | BeforeSend => &[REFUSED],
        Sending => &[INDETERMINATE],
        _ => &[APPLIED],
    });
}

#[test]
fn the_terminals_supervisor() {
    // Its children die a moment after it.
    kill_in_each_phase(Participant::Terminals, |phase| {
        if phase <= Sending { &[APPLIED, REFUSED, INDETERMINATE] } else { &[APPLIED] }
    });
}
