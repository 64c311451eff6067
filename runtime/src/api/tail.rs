//! The live tail.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use stepin_actors::orchestration::Context;

use crate::{Name, Page, Query, RecordId, Refusal};

type Fetching<T> = BoxFuture<'static, Result<Page<T>, Refusal>>;

/// Records as they become durable.
///
/// It is only a cursor that pages on, so it gives what paging gives, and a slow one misses nothing
/// and holds nothing up.
pub struct Tail<T> {
    context: Arc<Context>,
    /// The agent whose records these are, if they are one's.
    actor: Option<Name>,
    fetch: Box<dyn Fn(Query) -> Fetching<T> + Send + Sync>,
    query: Query,
    /// Set once everything up to this record has been fetched.
    caught_up: Option<RecordId>,
    ready: VecDeque<T>,
}

impl<T> Tail<T> {
    pub(super) fn new(
        context: Arc<Context>,
        actor: Option<Name>,
        query: Query,
        fetch: impl Fn(Query) -> Fetching<T> + Send + Sync + 'static,
    ) -> Self {
        Self {
            context,
            actor,
            fetch: Box::new(fetch),
            query,
            caught_up: None,
            ready: VecDeque::new(),
        }
    }

    /// The next record, waiting for one if need be. Neither an error nor cancelling loses its
    /// place.
    pub async fn next(&mut self) -> Result<T, Refusal> {
        loop {
            if let Some(item) = self.ready.pop_front() {
                return Ok(item);
            }
            if let Some(RecordId(seq)) = self.caught_up {
                self.context.grown_past(seq, self.actor.as_ref()).await?;
            }
            let page = (self.fetch)(self.query.clone()).await?;
            (self.query, self.caught_up) = self.query.onward(&page);
            self.ready = page.items.into();
        }
    }
}
