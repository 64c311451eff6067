//! Questions for a world at rest. Its answers are held against the journal's bytes.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use stepin::{Aim, Page, Query, Record, Ref, Refusal, Size, World};

use super::{Breaches, Violation};
use crate::accounts::journal::{
    ACKNOWLEDGEMENT, ATTEMPT, OUTCOME, OVERDUE, RECONCILIATION, REQUEST, RawJournal, RawRecord,
    RecordedAct,
};
use crate::accounts::{Evidence, Tenures};

/// Small, so that a short history takes several pages.
const PAGE: usize = 7;

/// Asks every question. The world must be at rest.
pub async fn question(world: &World, evidence: &Evidence) -> Result<Vec<Violation>> {
    let journal = &evidence.journal;
    let peers = old_peer_ids(world, journal).await?.under("old-peer-id");
    let inbox = agents_can_learn(world, evidence).await?.under("agent-can-learn");
    let listed = unresolved(world, journal).await?.under("unresolved-list");
    let read = readers_see_the_journal(world, journal).await?.under("readers-see-the-journal");
    Ok(peers.chain(inbox).chain(listed).chain(read).collect())
}

/// Each index gives the journal's own lines: all of them, by worker, by kind and by story.
async fn readers_see_the_journal(world: &World, journal: &RawJournal) -> Result<Breaches> {
    let (mut breaches, reader, acts) = (Breaches::default(), world.reader(), journal.acts());
    let about = |entry: &RawRecord, name: &str| {
        ["/target_actor", "/actor", "/worker"].iter().any(|at| entry.text(at) == name)
    };
    let mut views = vec![(Query::oldest(), journal.entries.iter().collect::<Vec<_>>())];
    views.push((Query::oldest().kind(OUTCOME), journal.of_kind(OUTCOME).collect()));
    for name in reader.workers().await.unwrap().iter().map(|worker| worker.name.as_str()) {
        let own = journal.entries.iter().filter(|entry| about(entry, name));
        views.push((Query::oldest().worker(name), own.collect()));
    }
    let lines = |records: &[Record]| -> Vec<String> {
        // An observation may have been appended since the journal was read.
        let known = records.iter().filter(|record| journal.get(record.seq).is_some());
        known.map(|record| record.line.clone()).collect()
    };
    for (query, held) in views {
        let shown = every_page(query.clone(), async |query| reader.records(query).await).await?;
        let agrees = lines(&shown).iter().eq(held.iter().map(|entry| &entry.line));
        breaches.require(agrees, || format!("{query:?} does not give the journal's lines"));
    }
    let query = Query::oldest().kind(ATTEMPT);
    let stories = every_page(query, async |query| reader.stories(query).await).await?;
    let held = acts.iter().map(|act| act.records().map(|e| e.line.clone()).collect::<Vec<_>>());
    let agrees = stories.iter().map(|story| lines(&story.records)).eq(held);
    breaches.require(agrees, || "the stories are not the journal's".into());
    Ok(breaches)
}

/// Law 6: a peer's id or label from the ledger resolves to nothing, in any call that takes an id.
async fn old_peer_ids(world: &World, journal: &RawJournal) -> Result<Breaches> {
    let (mut breaches, person) = (Breaches::default(), world.person());
    // A sentinel has no connection, and so no peer.
    let by_person = |attempt: &&RawRecord| attempt.text("/initiator/kind") != "sentinel";
    let attempts: Vec<_> = journal.of_kind(ATTEMPT).filter(by_person).collect();
    for attempt in attempts.first().into_iter().chain(attempts.last()) {
        for id in [attempt.text("/initiator/control_peer_ref"), attempt.label()] {
            let (named, size) = (Aim::new(id, 1), Size::new(30, 100));
            // No run has generation 0, so only a recorded id could get an answer.
            let keyed = Aim::new(attempt.text("/target_actor"), 0).with_id(id);
            let is_new = |refusal: Refusal| refusal.code != stepin::Code::InvocationConflict;
            let about = Query::newest().worker(id);
            let finds_nothing = [
                ("worker", person.worker(id).await.is_err()),
                ("screen", person.screen(id).await.is_err()),
                ("wait", person.wait(id).await.is_err()),
                ("restart", person.restart(id).await.is_err()),
                ("remove", person.remove(id).await.is_err()),
                ("shape", person.shape(named.clone(), size).await.is_err()),
                ("drive", person.drive(named.clone(), "").await.is_err()),
                ("span", person.span(named.clone(), 1).await.is_err()),
                ("stop", person.stop(named).await.is_err()),
                ("stop_unrecorded", person.stop_unrecorded(id).await.is_err()),
                ("forget", person.forget(id).await.is_err()),
                ("with_id", person.shape(keyed, size).await.is_err_and(is_new)),
                ("story or acknowledge", id.parse::<Ref>().is_err()),
                ("records", person.records(about.clone()).await?.total == 0),
                ("stories", person.stories(about.clone()).await?.total == 0),
                ("unresolved", person.unresolved(about).await?.total == 0),
                ("kind", person.records(Query::newest().kind(id)).await.is_err()),
                ("before", person.records(Query::newest().before(id)).await.is_err()),
                ("after", person.records(Query::newest().after(id)).await.is_err()),
                ("inbox", world.agent(id)?.inbox(Query::newest()).await?.total == 0),
            ];
            for (call, nothing) in finds_nothing {
                breaches.require(nothing, || format!("{call} resolves {id}"));
            }
        }
    }
    Ok(breaches)
}

/// Law 7: an agent's inbox pages through all that was done to it, and never says who asked.
/// It holds nothing of an earlier agent of its name, and nor do its receipts.
async fn agents_can_learn(world: &World, evidence: &Evidence) -> Result<Breaches> {
    let (journal, tenures) = (&evidence.journal, Tenures::of(evidence));
    let (mut breaches, acts) = (Breaches::default(), journal.acts());
    for name in world.reader().workers().await.unwrap().iter().map(|worker| worker.name.as_str()) {
        let agent = world.agent(name)?;
        let inbox = every_page(Query::oldest(), async |query| agent.inbox(query).await).await?;
        let since = tenures.began(name, u64::MAX).unwrap_or(0);
        let is_own = |act: &&RecordedAct| act.target().0 == name && act.attempt.seq > since;
        let own: BTreeSet<_> =
            acts.iter().filter(is_own).flat_map(RecordedAct::records).map(|it| it.seq).collect();
        // An observation may have been appended since the journal was read.
        let shown =
            inbox.iter().map(|record| record.id.0).filter(|seq| journal.get(*seq).is_some());
        breaches.require(shown.eq(own), || format!("the inbox of {name} is not its records"));
        let receipts =
            every_page(Query::oldest(), async |query| agent.receipts(query).await).await?;
        let asked =
            journal.of_kind(REQUEST).filter(|it| it.text("/actor") == name && it.seq > since);
        let asked: HashSet<_> = asked.map(|request| request.text("/effect_ref")).collect();
        let mut shown = receipts.iter().filter_map(|record| journal.get(record.id.0));
        breaches.require(shown.all(|entry| asked.contains(entry.text("/effect_ref"))), || {
            format!("the receipts of {name} hold an earlier agent's")
        });
        let tells = inbox.iter().any(|r| r.json.contains("\"pc-") || r.json.contains("\"caller-"));
        breaches.require(!tells, || format!("the inbox of {name} says who asked"));
    }
    Ok(breaches)
}

/// Laws 2 and 5: every unknown act is listed as such until a person acknowledges or reconciles it.
async fn unresolved(world: &World, journal: &RawJournal) -> Result<Breaches> {
    let (mut breaches, reader, mut acts) = (Breaches::default(), world.reader(), journal.acts());
    let stories = every_page(Query::oldest(), async |query| reader.unresolved(query).await).await?;
    acts.retain(|act| act.is_unknown() && act.all(ACKNOWLEDGEMENT).next().is_none());
    let is_open = |effect: &RecordedAct| {
        let awaits_report = effect.attempt.json.get("report_due").is_some()
            && effect.outcome() == "alone"
            && effect.all(OVERDUE).next().is_none();
        effect.is_unknown() && !awaits_report && effect.all(RECONCILIATION).next().is_none()
    };
    acts.extend(journal.effects().into_iter().filter(is_open));
    // An effect's story begins with its request.
    let lead = |act: &RecordedAct| {
        let reference = act.attempt.json.get("effect_ref");
        let is_own = |entry: &&RawRecord| entry.json.get("effect_ref") == reference;
        reference.and_then(|_| journal.entries.iter().find(is_own)).unwrap_or(act.attempt).seq
    };
    let mut held: Vec<_> = acts.iter().map(lead).collect();
    held.sort_unstable();
    let listed: Vec<_> = stories.iter().map(|story| story.lead().seq).collect();
    breaches.require(listed == held, || format!("{listed:?} are listed, and {held:?} are unknown"));
    Ok(breaches)
}

/// What `fetch` gives from the oldest page to the newest.
async fn every_page<T>(
    query: Query,
    fetch: impl AsyncFn(Query) -> Result<Page<T>, Refusal>,
) -> Result<Vec<T>> {
    let (mut items, mut next) = (Vec::new(), Some(query.limit(PAGE)));
    while let Some(query) = next {
        let page = fetch(query.clone()).await?;
        next = query.next(&page).map(|next| next.limit(PAGE.max(items.len())));
        items.extend(page.items);
    }
    Ok(items)
}
