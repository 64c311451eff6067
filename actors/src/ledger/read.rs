//! Reading records by way of the indexes, and noticing when those are wrong.

use std::collections::HashSet;
use std::sync::Arc;

use super::Ledger;
use super::index::{Facet, List, Stale};
use super::lookup::Lookup;
use super::query::{Page, Query, Story};
use super::recover::Indexes;

use crate::model::records::{Body, Record};
use crate::model::{
    Code, Component, Digest, Key, Name, Recalled, Recipe, Ref, RefPrefix, Refusal, Side, State,
    state,
};

/// An owned [`Recalled`].
type Records = Vec<(u64, Arc<Body>)>;

/// The stories that a decision needs, as they stood at one record.
#[derive(Default)]
pub struct Recollection {
    /// That record, and the world's generation there.
    pub as_of: (u64, Option<u64>),
    /// Each story, with its key.
    pub stories: Vec<(Key, Records)>,
}

impl Recollection {
    /// The story under `key`, which is empty if it was not asked for.
    pub fn story(&self, key: &Key) -> &Recalled {
        self.stories.iter().find(|(own, _)| own == key).map_or(&[], |(_, story)| story)
    }
}

impl Ledger {
    /// A page of records.
    pub fn records(&self, query: &Query) -> Result<Page<Record>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(query.worker.clone(), query.kind.map_or(Facet::All, Facet::kind));
        self.read(|lookup| {
            let list = lookup.listing(list.clone())?;
            lookup.page(&list, 0, &query)
        })
    }

    /// A page of the records that `actor` may read on one side. Those of an earlier agent of its
    /// name are not among them.
    pub fn records_for(
        &self,
        actor: &Name,
        side: Side,
        query: &Query,
    ) -> Result<Page<Record>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(Some(actor.clone()), Facet::side(side));
        self.read(|lookup| {
            let (since, list) = lookup.look(|view| {
                (
                    view.state.workers.get(actor).map_or(0, |worker| worker.since),
                    view.index.in_memory(list.clone()),
                )
            })?;
            let mut page = lookup.page(&list.open()?, since, &query)?;
            lookup.drop_older_stories(&mut page, since)?;
            Ok(page)
        })
    }

    /// A `seq` that no record about `worker` is past, if that can be said without the disk.
    pub fn latest_for(&self, worker: &Name) -> Option<u64> {
        let view = self.view.read();
        let latest = view.index.newest_in_memory(&List::Of(Some(worker.clone()), Facet::All));
        (!self.is_retired()).then(|| latest.unwrap_or(view.head.seq - view.index.unflushed))
    }

    /// A page of stories. With a kind, each record of that kind gives its whole story.
    pub fn stories(&self, query: &Query) -> Result<Page<Story>, Refusal> {
        let query = query.check(self.head())?;
        let list = List::Of(query.worker.clone(), query.kind.map_or(Facet::Leads, Facet::kind));
        self.read(|lookup| {
            let list = lookup.listing(list.clone())?;
            let page = lookup.page(&list, 0, &query)?;
            lookup.complete(page)
        })
    }

    /// How a run was launched.
    pub(crate) fn recipe_at(&self, command_hash: Digest) -> Result<Recipe, Refusal> {
        let stored = self.payloads().get(command_hash)?;
        serde_json::from_slice(&stored).map_err(|_| Code::PayloadMissing.into())
    }

    /// A page of the acts that are unresolved: the effects whose outcome is unknown, and what
    /// `open` picks from the state, by first record and worker.
    pub fn unresolved(
        &self,
        query: &Query,
        open: impl Fn(&State) -> Vec<(u64, Name)>,
    ) -> Result<Page<Story>, Refusal> {
        let query = query.check(self.head())?;
        self.read(|lookup| {
            let leads = lookup.unresolved(query.worker.as_ref(), &open)?;
            let page = lookup.page_of(&leads, &query)?;
            lookup.complete(page)
        })
    }

    /// The payloads of every effect or call that has begun, has no known outcome, and that no
    /// person has dealt with.
    pub fn unresolved_payloads(&self) -> Result<HashSet<Digest>, Refusal> {
        let open = |state: &State| {
            state
                .effects
                .open()
                .map(|effect| (effect.seq, effect.request.of.actor.clone()))
                .collect()
        };
        let (mut payloads, mut next) =
            (HashSet::new(), Some(Query::oldest().limit(Query::MAX_PAGE)));
        while let Some(query) = next {
            let page = self.unresolved(&query, open)?;
            next = query.next(&page);
            for story in &page.items {
                payloads.extend(story.lead().body.payloads());
                payloads.extend(story.effect().iter().flat_map(state::Effect::payloads));
            }
        }
        Ok(payloads)
    }

    /// The newest references that begin with `prefix`, as many as a page holds by default.
    pub fn references(&self, prefix: &RefPrefix) -> Result<Vec<Ref>, Refusal> {
        self.read(|lookup| lookup.references(prefix, Query::WINDOW))
    }

    /// The records of one story, or none.
    pub fn story(&self, key: &Key) -> Result<Vec<Record>, Refusal> {
        self.read(|lookup| lookup.story(key))
    }

    /// The highest generation that a worker of this name has had, or 0 if none has run.
    pub fn last_generation(&self, name: &Name) -> Result<u64, Refusal> {
        let key = Key::Run(name.clone());
        Ok(state::last_generation(self.recall(std::slice::from_ref(&key))?.story(&key)))
    }

    /// The stories under `keys`, for a decision.
    pub fn recall(&self, keys: &[Key]) -> Result<Recollection, Refusal> {
        self.read(|lookup| {
            let generation = lookup
                .look(|view| view.state.world.as_ref().map(|world| world.world_generation))?;
            let stories = keys.iter().map(|key| Ok((key.clone(), recalled(lookup.story(key)?))));
            let stories = stories.collect::<Result<_, Stale>>()?;
            Ok(Recollection { as_of: (lookup.head(), generation), stories })
        })
    }

    /// Runs `read`. If the indexes fail it, makes them again, and runs it once more.
    fn read<T>(&self, read: impl Fn(&mut Lookup<'_>) -> Result<T, Stale>) -> Result<T, Refusal> {
        let unavailable =
            |why: &str| Refusal::new(Code::ParticipantUnavailable, why).by(Component::Receipts);
        let mut rebuilt = false;
        loop {
            let build = self.view.read().index.pages.build;
            if self.is_retired() {
                return Err(unavailable("the world has stopped"));
            }
            let stale = match read(&mut Lookup::new(self, build)) {
                Ok(answer) => return Ok(answer),
                Err(stale) if rebuilt => {
                    return Err(unavailable("the ledger cannot be read").with_detail(stale));
                }
                Err(stale) => stale,
            };

            let mut writer = self.writer.lock();
            if writer.lock.is_some() && self.view.read().index.pages.build == build {
                tracing::warn!(%stale, "rebuilding the indexes");
                self.recover(&mut writer, Indexes::Rebuild).map_err(|fault| {
                    unavailable("the indexes cannot be rebuilt").with_detail(fault)
                })?;
            }
            rebuilt = true;
        }
    }
}

fn recalled(records: Vec<Record>) -> Records {
    records.into_iter().map(|record| (record.seq, record.body)).collect()
}
