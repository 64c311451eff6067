//! Following the ledger. It is only a cursor that pages on, so it gives what paging gives, and a
//! slow subscriber misses nothing.

use tokio::sync::watch;

use super::stream::Follower;
use crate::ledger::{Ledger, Page, Query};
use crate::model::records::Body;
use crate::model::{Name, RecordId, Refusal};
use crate::participants::SharedLedger;

pub(super) struct Records<F> {
    ledger: SharedLedger,
    read: F,
    query: Query,
    /// The ledger's last record that may match.
    head: watch::Receiver<u64>,
    position: Position,
    /// The world's generation, in which `position` counts.
    generation: Option<u64>,
}

#[derive(Clone, Copy)]
enum Position {
    /// Nothing has been read, and the ledger ended here when the subscription began.
    Start(u64),
    /// More pages follow this record.
    Behind(u64),
    /// Everything up to this record has been read.
    CaughtUp(u64),
}

impl<F> Records<F> {
    /// With an `actor`, it wakes only for records that may be that one's.
    pub fn new(ledger: &SharedLedger, actor: Option<&Name>, query: Query, read: F) -> Self {
        let (head, position) = (ledger.watch(actor), Position::Start(ledger.head()));
        Self { ledger: ledger.clone(), read, query, head, position, generation: generation(ledger) }
    }

    fn is_repaired(&self) -> bool {
        generation(&self.ledger) != self.generation
    }

    /// A repair numbers its records again from the last that it kept, so the cursor goes back to
    /// there.
    async fn rewind(&mut self) -> Result<(), Refusal> {
        let before = std::mem::replace(&mut self.generation, generation(&self.ledger));
        let repairs = |ledger: &Ledger| ledger.records(&Query::newest().kind("world-repaired"));
        let kept = self.ledger.read(repairs).await?.items.into_iter().find_map(|record| {
            let Body::WorldRepaired(repair) = &*record.body else { return None };
            (Some(repair.world_generation) > before).then_some(record.seq - 1)
        });
        let kept = kept.unwrap_or(0);
        self.position = match self.position {
            Position::Start(head) => Position::Start(head.min(kept)),
            Position::Behind(read) | Position::CaughtUp(read) => {
                self.query = self.query.clone().after(RecordId(read.min(kept)));
                Position::Behind(read.min(kept))
            }
        };
        Ok(())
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
        while let Position::CaughtUp(read) = self.position
            && *self.head.borrow_and_update() <= read
            && !self.is_repaired()
        {
            let _ = self.head.changed().await;
        }
        let mut page = (self.read)(self.query.clone()).await;
        // The snapshot is of the moment of subscribing, however much later it is read.
        if let Position::Start(head) = self.position
            && page.as_ref().is_ok_and(|page| head < page.as_of.0)
            && let Some(query) = self.query.as_of(head)
        {
            page = (self.read)(query).await.map(|page| Page { as_of: RecordId(head), ..page });
        }
        if self.is_repaired() {
            return self.rewind().await.map(|()| Some(Vec::new()));
        }
        let page = page?;
        // The first page is the snapshot, even if it is empty.
        let is_first = matches!(self.position, Position::Start(_));
        let (onward, caught_up) = self.query.onward(&page);
        self.query = onward;
        self.position = match caught_up {
            Some(RecordId(read)) => Position::CaughtUp(read),
            None => Position::Behind(page.next_cursor.unwrap_or(page.as_of).0),
        };
        Ok(Some((is_first || !page.items.is_empty()).then_some(page).into_iter().collect()))
    }
}

fn generation(ledger: &Ledger) -> Option<u64> {
    ledger.state(|state| state.world.as_ref().map(|world| world.world_generation))
}
