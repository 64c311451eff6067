//! What each agent may read of the ledger, and how far it has been told the news.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::news::{self, News};
use crate::ledger::{Ledger, Page, Query};
use crate::model::view::{AgentRecord, agent_view};
use crate::model::{Digest, Name, Ref, Refusal, Side};
use crate::participants::SharedLedger;
use crate::participants::coordinator::InFlight;

/// A cursor with no news behind it is written once in so many records.
const KEPT_EVERY: u64 = 256;

/// Gives agents their own records, in the agent's view.
pub struct Inboxes {
    ledger: SharedLedger,
    in_flight: InFlight,
    /// Each is empty until it has been read from its file.
    cursors: Mutex<HashMap<Name, Arc<tokio::sync::Mutex<Option<Cursor>>>>>,
}

/// How far an agent has been told.
#[derive(Clone, Default)]
struct Cursor {
    /// The last record that was looked at.
    through: u64,
    /// The acts up to there that were under way. Each is news if it never gets an outcome.
    withheld: Vec<Ref>,
}

impl Inboxes {
    pub(crate) fn new(ledger: SharedLedger, in_flight: InFlight) -> Self {
        Self { ledger, in_flight, cursors: Mutex::default() }
    }

    /// A page of what people did to `actor`, or of its own effects.
    pub async fn page(
        &self,
        actor: &Name,
        side: Side,
        query: Query,
    ) -> Result<Page<AgentRecord>, Refusal> {
        let actor = actor.clone();
        let read = move |ledger: &Ledger| {
            Ok(ledger.records_for(&actor, side, &query)?.map(|record| agent_view(&record)))
        };
        self.ledger.read(read).await
    }

    /// What `actor` has not been told. Each thing is given to one caller only.
    pub async fn news(&self, actor: &Name) -> Result<News, Refusal> {
        let cursor = self.cursors.lock().entry(actor.clone()).or_default().clone();
        let mut cursor = cursor.lock().await;
        let head = self.ledger.head();
        let (latest, in_flight) = (self.ledger.latest_for(actor), self.in_flight.all());
        let is_current = |Cursor { through, withheld }: &Cursor| {
            latest.is_some_and(|latest| latest <= *through)
                && *through <= head
                && withheld.iter().all(|act| in_flight.contains(act))
        };
        if cursor.as_ref().is_some_and(is_current) {
            return Ok(News::default());
        }
        let (actor, known) = (actor.clone(), cursor.clone());
        let gather = move |ledger: &Ledger| {
            let file = cursor_file(ledger, &actor);
            let before = known.or_else(|| Cursor::read(&file)).unwrap_or_default();
            let mut records = news::lone_attempts(ledger, &actor, &before.withheld)?;
            records.extend(news::unheard(ledger, &actor, before.through.min(head), head)?);
            let (news, withheld) = news::select(ledger, records, &in_flight);
            let cursor = Cursor { through: head, withheld };
            // A hook waits for this after each call. Left behind, the file only costs a longer read.
            let is_far_on = head / KEPT_EVERY != before.through / KEPT_EVERY;
            if is_far_on || news != News::default() || cursor.withheld != before.withheld {
                cursor.write(&file);
            }
            Ok((news, cursor))
        };
        let (news, moved) = self.ledger.change(gather).await?;
        *cursor = Some(moved);
        Ok(news)
    }

    /// Forgets how far the agent of a removed worker had been told.
    pub(crate) async fn forget(&self, actor: &Name) {
        self.cursors.lock().remove(actor);
        let file = cursor_file(&self.ledger, actor);
        let _ = tokio::task::spawn_blocking(|| std::fs::remove_file(file)).await;
    }
}

impl Cursor {
    /// It is kept as a number and the references, with spaces between.
    fn read(file: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let mut words = text.split(' ');
        Some(Self {
            through: words.next()?.parse().ok()?,
            withheld: words.flat_map(str::parse).collect(),
        })
    }

    /// If this is lost the agent hears something twice, which is no reason to wait for a sync.
    fn write(&self, file: &Path) {
        let withheld: String = self.withheld.iter().map(|it| format!(" {it}")).collect();
        let _ = std::fs::write(file, format!("{}{withheld}", self.through));
    }
}

fn cursor_file(ledger: &Ledger, actor: &Name) -> PathBuf {
    ledger.home().hosts().join(format!("heard-{:.32}", Digest::of(actor.as_str().as_bytes())))
}
