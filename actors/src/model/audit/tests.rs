use jiff::Timestamp;

use super::{Audit, Breach};
use crate::model::approval::Class;
use crate::model::records::*;
use crate::model::{Code, Digest, EffectRef, Incarnation, PublicKey, WorldRef};

/// Audits a ledger of `format` that holds one approved effect, and its outcome.
fn audit(format: u32, executor: Executor, verdict: Verdict) -> Result<(), Breach> {
    let (actor, invocation_id) = ("agent".parse().unwrap(), "id".parse().unwrap());
    let of = Invocation { effect_ref: EffectRef::mint(1, 1), actor, invocation_id };
    let (payload_hash, display_hash) = (Digest::of(b"payload"), Digest::of(b"text"));
    let person = Decider::Person { control_peer_ref: None, label: None };
    let records = [
        Body::WorldCreated(WorldCreated {
            format,
            world_ref: WorldRef::mint(1),
            world_generation: 1,
            world_incarnation: Incarnation::mint(1),
            public_key: PublicKey([0; 32]),
            mark_threshold: 1,
        }),
        Body::EffectRequest(EffectRequest {
            of: of.clone(),
            target: None,
            class: Class::Other,
            executor,
            payload_hash,
            asked: None,
            text_version: 1,
            display_hash,
            claim_hash: None,
            expires_at: Timestamp::MAX,
            boot: None,
            may_have_run: false,
            contested: false,
            tool_call: false,
            shadowed_by: Vec::new(),
        }),
        Body::EffectDecision(EffectDecision {
            of: of.clone(),
            decision: Ruling::Approved,
            decided_by: person.clone(),
            display_hash,
            reason_hash: None,
        }),
        Body::EffectAttempt(EffectAttempt {
            of: of.clone(),
            payload_hash,
            display_hash,
            decided_by: person,
            authority_epoch: 0,
            checked_at: Timestamp::UNIX_EPOCH,
            executor,
            report_due: None,
            spent_as: None,
            committed: false,
        }),
        Body::EffectReceipt(EffectReceipt::new(of, verdict, None)),
    ];
    let mut audit = Audit::default();
    records.iter().try_for_each(|record| audit.take(record))
}

#[test]
fn an_embedder_attests_only_its_own_acts_and_only_from_format_2() {
    let misattested = Err("an outcome is not one that its attester can give for that executor");
    let timed_out = Verdict::Indeterminate(Attester::Runtime, Reason::TimedOut);
    assert_eq!(audit(2, Executor::Embedder, timed_out), Ok(()));
    for verdict in [
        Verdict::Applied(Attester::Embedder),
        Verdict::Refused(Attester::Embedder, Code::NotPerformed),
        Verdict::Indeterminate(Attester::Embedder, Reason::EmbedderUnsure),
    ] {
        assert_eq!(audit(2, Executor::Embedder, verdict), Ok(()));
        assert_eq!(
            audit(1, Executor::Embedder, verdict),
            Err("format 1 has no effects that an embedder performs")
        );
        assert_eq!(audit(1, Executor::Runtime, verdict), misattested);
        assert_eq!(audit(2, Executor::Runtime, verdict), misattested);
    }
    for verdict in [
        Verdict::Applied(Attester::Runtime),
        Verdict::Applied(Attester::Agent),
        Verdict::Refused(Attester::Embedder, Code::WorkerFrozen),
        Verdict::Indeterminate(Attester::Embedder, Reason::TimedOut),
        Verdict::Indeterminate(Attester::Runtime, Reason::EmbedderUnsure),
    ] {
        assert_eq!(audit(2, Executor::Embedder, verdict), misattested, "{verdict:?}");
    }
}
