//! The live tail.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use stepin_actors::orchestration::Context;

use crate::{Page, Query, RecordId, Refusal};

type Fetch<T> = Box<dyn Fn(Query) -> BoxFuture<'static, Result<Page<T>, Refusal>> + Send + Sync>;

/// Records as they become durable.
///
/// It is only a cursor that pages on, so it gives what paging gives, and a slow one misses nothing
/// and holds nothing up.
pub struct Tail<T> {
    context: Arc<Context>,
    fetch: Fetch<T>,
    query: Query,
    /// Set once everything up to this record has been fetched.
    caught_up: Option<RecordId>,
    ready: VecDeque<T>,
}

impl<T> Tail<T> {
    pub(super) fn new(
        context: Arc<Context>,
        query: Query,
        fetch: impl Fn(Query) -> BoxFuture<'static, Result<Page<T>, Refusal>> + Send + Sync + 'static,
    ) -> Self {
        Self { context, fetch: Box::new(fetch), query, caught_up: None, ready: VecDeque::new() }
    }

    /// The next record, waiting for one if need be. Neither an error nor cancelling loses its place.
    pub async fn next(&mut self) -> Result<T, Refusal> {
        loop {
            if let Some(item) = self.ready.pop_front() {
                return Ok(item);
            }
            if let Some(RecordId(seq)) = self.caught_up {
                self.context.grown_past(seq).await?;
            }
            let page = (self.fetch)(self.query.clone()).await?;
            (self.query, self.caught_up) = self.query.onward(&page);
            self.ready = page.items.into();
        }
    }
}
