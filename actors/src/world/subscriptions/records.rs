//! Following the ledger. It is only a cursor that pages on, so it gives what paging gives, and a
//! slow subscriber misses nothing.

use tokio::sync::watch;

use super::stream::Follower;
use crate::ledger::{Page, Query};
use crate::model::{RecordId, Refusal};

pub(super) struct Records<F> {
    read: F,
    query: Query,
    /// The ledger's last record that may match.
    head: watch::Receiver<u64>,
    /// Set while everything up to this record has been read.
    caught_up: Option<RecordId>,
    is_first: bool,
}

impl<F> Records<F> {
    pub fn new(query: Query, head: watch::Receiver<u64>, read: F) -> Self {
        Self { read, query, head, caught_up: None, is_first: true }
    }
}

impl<T, F, R> Follower for Records<F>
where
    T: Send + 'static,
    F: Fn(Query) -> R + Send + 'static,
    R: Future<Output = Result<Page<T>, Refusal>> + Send,
{
    type Item = Page<T>;

    async fn step(&mut self) -> Result<Option<Vec<Page<T>>>, Refusal> {
        if let Some(RecordId(seq)) = self.caught_up {
            let _ = self.head.wait_for(|head| *head > seq).await;
        }
        let page = (self.read)(self.query.clone()).await?;
        (self.query, self.caught_up) = self.query.onward(&page);
        // The first page is the snapshot, even if it is empty.
        let tells = std::mem::take(&mut self.is_first) || !page.items.is_empty();
        Ok(Some(tells.then_some(page).into_iter().collect()))
    }
}
