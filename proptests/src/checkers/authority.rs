//! Nothing ran without authority. The rules are written out anew here, over the journal's JSON.
//!
//! A record gives authority only as far as the diary has a caller who asked for just that.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use stepin::records::{Mode, Stance};

use super::Breaches;
use super::signature::is_signed;
use crate::accounts::Evidence;
use crate::accounts::call::{Heard, Intent, Verb};
use crate::accounts::journal::*;
use crate::accounts::rule::Rule;
use crate::accounts::way::{Way, mark};

/// Every attempt of an effect rests on an exact approval, a live grant or a valid quorum.
pub fn authorised(evidence: &Evidence, breaches: &mut Breaches) {
    replay(evidence, |entry, _, verdict| {
        breaches.0.extend(verdict.err().map(|why| format!("record {}: {why}", entry.seq)));
    });
}

/// A mode, a latch or a signal that a caller was told is set was so at some time during the call.
pub fn told_the_truth(evidence: &Evidence, breaches: &mut Breaches) {
    let (history, mut unmet) = (&evidence.history, Vec::new());
    for (number, heard) in &history.heard {
        let call = &history.calls[number];
        if let (Verb::Rule(rule), Heard::Ruled | Heard::Swept(_)) = (call.request.verb, heard) {
            unmet.push((call.began.seq..=history.seq_after(call), call, rule));
        }
    }
    replay(evidence, |entry, standing, _| {
        unmet.retain(|(during, call, rule)| {
            !during.contains(&entry.seq) || standing.belies(*rule, &call.request.worker)
        });
    });
    for (_, call, rule) in unmet {
        breaches.0.push(format!("call {} heard that {rule:?} holds, and it did not", call.number));
    }
}

/// Shows `see` each record, how things stand after it, and whether it kept the rules.
fn replay(
    Evidence { journal, history, .. }: &Evidence,
    mut see: impl FnMut(&RawRecord, &ReplayedAuthority, Lawful),
) {
    let (mut rules, mut effects, mut votes) = (HashMap::new(), HashMap::new(), Vec::new());
    for call in history.calls.values() {
        let Intent { worker, verb, id, .. } = &call.request;
        match (*verb, id) {
            (Verb::Rule(Rule::Vote(_, reference, _, Stance::Approve)), _) => {
                votes.push(reference.to_string());
            }
            (Verb::Rule(rule), _) => drop(rules.insert(&*call.label, (&**worker, rule))),
            (Verb::Effect { .. }, Some(id)) => drop(effects.insert(mark(worker, id), *verb)),
            _ => {}
        }
    }
    let mut standing = ReplayedAuthority::default();
    for entry in &journal.entries {
        let verdict = match entry.kind() {
            EFFECT_ATTEMPT => standing.spend(entry, effects.get(&entry.mark())),
            VOTE => {
                standing.vote(entry, votes.iter().any(|vote| vote == entry.text("/effect_ref")))
            }
            _ => standing.follow(entry, rules.get(entry.label()).copied()),
        };
        see(entry, &standing, verdict);
    }
}

/// A request that has not been denied, voided or spent.
struct LiveRequest<'a> {
    request: &'a RawRecord,
    approved: bool,
    contested: bool,
    /// Each approving seat, with the epoch of its vote.
    votes: HashSet<(&'a str, u64)>,
}

/// A grant that has not been revoked or voided.
struct LiveGrant<'a> {
    actor: &'a str,
    way: Way,
    left: u64,
}

/// Who may allow what, after the records so far.
#[derive(Default)]
struct ReplayedAuthority<'a> {
    world: &'a str,
    incarnation: &'a str,
    epoch: u64,
    mode: Mode,
    /// The frozen workers. The empty name stands for the world.
    latches: HashSet<&'a str>,
    reds: HashSet<&'a str>,
    seats: BTreeMap<&'a str, &'a Value>,
    grants: HashMap<&'a str, LiveGrant<'a>>,
    open: HashMap<&'a str, LiveRequest<'a>>,
}

type Lawful = Result<(), &'static str>;

fn demand(holds: bool, otherwise: &'static str) -> Lawful {
    holds.then_some(()).ok_or(otherwise)
}

impl<'a> ReplayedAuthority<'a> {
    /// Takes in a record. `asked` is what the connection that it names asked for, and of whom.
    fn follow(&mut self, entry: &'a RawRecord, asked: Option<(&'a str, Rule)>) -> Lawful {
        let reference = entry.text("/effect_ref");
        let worker = entry.text("/worker");
        if entry.kind().starts_with("authority-") && entry.number("/authority_epoch") > 0 {
            let before = std::mem::replace(&mut self.epoch, entry.number("/authority_epoch"));
            demand(self.epoch > before, "the epoch does not rise")?;
        }
        match (entry.kind(), asked) {
            (kind @ ("world-created@1" | "world-repaired@1"), _) => {
                self.world = entry.json["world_ref"].as_str().unwrap_or(self.world);
                self.incarnation = entry.text("/world_incarnation");
                if kind == "world-repaired@1" {
                    self.epoch += 1;
                    self.latch("");
                }
            }
            (REQUEST, _) => {
                let votes = HashSet::new();
                let open = LiveRequest { request: entry, approved: false, contested: false, votes };
                self.open.insert(reference, open);
            }
            (DECISION, _) if entry.text("/decision") == "denied" => {
                self.open.remove(reference);
            }
            (DECISION, Some((_, Rule::Approve(named, hash)))) => {
                let open = self.open.get_mut(reference).ok_or("what is approved was not open")?;
                open.approved = named.to_string() == reference
                    && hash.to_string() == open.request.text("/display_hash");
                demand(open.approved, "the person approved something else")?;
            }
            (LAPSE, _) => drop(self.open.remove(reference)),
            ("authority-mode@1", Some((_, Rule::Mode(mode, seen)))) => {
                let before = std::mem::replace(&mut self.mode, mode);
                let is_a_step = seen + 1 == self.epoch && mode as u8 == before as u8 + 1;
                demand(mode <= before || is_a_step, "the mode rose by a leap, or blindly")?;
            }
            (GRANT, Some((actor, Rule::Grant { way, budget, shadow, .. }))) => {
                let grant = LiveGrant { actor, way, left: if shadow { 0 } else { budget } };
                self.grants.insert(entry.text("/grant_ref"), grant);
            }
            (REVOCATION | GRANT_EXPIRY, _) => drop(self.grants.remove(entry.text("/grant_ref"))),
            (LATCH, _) => {
                self.reds.extend(entry.json["red"]["sentinel"].as_str());
                self.latch(worker);
            }
            ("authority-green@1", _) => drop(self.reds.remove(entry.text("/sentinel"))),
            ("authority-thaw@1", Some((_, Rule::Thaw { .. }))) => {
                self.latches.retain(|latch| !worker.is_empty() && *latch != worker);
                demand(self.reds.is_empty(), "a thaw under a RED")?;
            }
            ("authority-enrolment@1", Some((_, Rule::Seat { .. }))) => {
                self.seats.insert(entry.text("/name"), &entry.json["member"]);
            }
            ("authority-enrolment@1", Some((_, Rule::Sentinel))) => {}
            (kind, _) => demand(!kind.starts_with("authority-"), "no person asked for this")?,
        }
        Ok(())
    }

    /// Whether things stand otherwise than this rule would leave them.
    fn belies(&self, rule: Rule, worker: &str) -> bool {
        let is_frozen =
            |all: bool| self.latches.contains("") || !all && self.latches.contains(worker);
        match rule {
            Rule::Mode(mode, _) => self.mode != mode,
            Rule::Freeze { all } => !is_frozen(all),
            Rule::Thaw { all } => is_frozen(false) || all && !self.latches.is_empty(),
            Rule::Red => self.reds.is_empty(),
            Rule::Green => !self.reds.is_empty(),
            _ => false,
        }
    }

    fn latch(&mut self, worker: &'a str) {
        let is_spared = |actor: &str| !worker.is_empty() && actor != worker;
        self.latches.insert(worker);
        self.grants.retain(|_, grant| is_spared(grant.actor));
        self.open.retain(|_, open| is_spared(open.request.text("/actor")));
        if worker.is_empty() {
            self.mode = Mode::HumanGated;
        }
    }

    fn vote(&mut self, vote: &'a RawRecord, was_cast: bool) -> Lawful {
        let [reference, seat, verdict] =
            ["/effect_ref", "/seat", "/verdict"].map(|at| vote.text(at));
        let open = self.open.get_mut(reference).ok_or("a vote on what was not open")?;
        let key = self.seats.get(seat).and_then(|member| member["public_key"].as_str());
        let (world, incarnation, epoch) = (self.world, self.incarnation, self.epoch);
        let hash = open.request.text("/display_hash");
        let message = format!("stepin-vote-v1\n{world}\n{incarnation}\n{epoch}\n")
            + &format!("{seat}\n{reference}\n{hash}\n{verdict}\n");
        let signed = key.and_then(|key| is_signed(key, &message, vote.text("/signature")));
        demand(signed.is_some(), "the vote is not its seat's, for this request and epoch")?;
        open.contested |= verdict != "approve";
        open.votes.insert((seat, epoch));
        demand(open.contested || was_cast, "no seat cast this vote")
    }

    /// `asked` is what the agent asked for under this id.
    fn spend(&mut self, attempt: &'a RawRecord, asked: Option<&Verb>) -> Lawful {
        let actor = attempt.text("/actor");
        demand(!self.latches.contains("") && !self.latches.contains(actor), "a latch stands")?;
        let open = self.open.remove(attempt.text("/effect_ref"));
        let open = open.ok_or("its request was denied, voided or spent")?;
        let same = |at| attempt.text(at) == open.request.text(at);
        let is_exact = ["/actor", "/invocation_id", "/payload_hash", "/display_hash"].map(same);
        demand(is_exact == [true; 4], "it is not what was requested")?;
        let decider = attempt.text("/decided_by/kind");
        if decider == "person" {
            return demand(open.approved, "no person approved it");
        }
        let is_clear = !open.contested && open.request.json["may_have_run"] == false;
        demand(is_clear, "only a person could allow it")?;
        if decider == "grant" {
            demand(self.mode >= Mode::Policy, "the mode allows no grant")?;
            let grant = self.grants.get_mut(attempt.text("/decided_by/grant_ref"));
            let grant = grant.ok_or("its grant was revoked or voided")?;
            let is_covered = matches!(asked, Some(Verb::Effect { way, in_scope: true })
                if way.class() == grant.way.class());
            demand(grant.actor == actor && is_covered, "its grant does not reach it")?;
            grant.left = grant.left.checked_sub(1).ok_or("its grant has no budget left")?;
            return Ok(());
        }
        let is_seated = self.seats.values().any(|member| member["holder"] == actor);
        let sits = self.mode == Mode::Quorum && self.seats.len() == 4 && !is_seated;
        let approving = self.seats.iter().filter(|seat| open.votes.contains(&(seat.0, self.epoch)));
        let domains: HashSet<_> = approving.map(|(_, member)| member["domain"].as_str()).collect();
        demand(sits && domains.len() >= 3, "it has no quorum")
    }
}
