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
    /// The ledger's last record when the subscription began, until its first page has been read.
    began_at: Option<u64>,
}

impl<F> Records<F> {
    pub fn new(query: Query, began_at: u64, head: watch::Receiver<u64>, read: F) -> Self {
        Self { read, query, head, caught_up: None, began_at: Some(began_at) }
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
        let mut page = (self.read)(self.query.clone()).await?;
        // The snapshot is of the moment of subscribing, however much later it is read.
        if let Some(began_at) = self.began_at.filter(|began_at| *began_at < page.as_of.0)
            && let Some(query) = self.query.as_of(began_at)
        {
            page = Page { as_of: RecordId(began_at), ..(self.read)(query).await? };
        }
        (self.query, self.caught_up) = self.query.onward(&page);
        // The first page is the snapshot, even if it is empty.
        let tells = self.began_at.take().is_some() || !page.items.is_empty();
        Ok(Some(tells.then_some(page).into_iter().collect()))
    }
}
