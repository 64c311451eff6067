//! The stream that every subscription is.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};

use crate::ledger::Page;
use crate::model::{Code, Refusal};
use crate::otp::Work;

/// A [`Stream`] of what happens in a world. A refusal is its last item, as when the world stops.
///
/// Cancelling the wait for an item loses nothing.
#[must_use = "a subscription does nothing until it is read"]
pub struct Subscription<T>(BoxStream<'static, Result<T, Refusal>>);

/// What a subscriber knows so far, and how it learns more.
pub(super) trait Follower: Send + 'static {
    type Item: Send + 'static;

    /// Waits for something to happen, and gives the items that tell of it, which may be none.
    /// `None` ends the subscription.
    fn step(&mut self) -> impl Future<Output = Result<Option<Vec<Self::Item>>, Refusal>> + Send;
}

impl<T: Send + 'static> Subscription<T> {
    /// Any stream, as a subscription.
    pub fn new(items: impl Stream<Item = Result<T, Refusal>> + Send + 'static) -> Self {
        Self(items.fuse().boxed())
    }

    /// The next item, waiting for one if need be. Past the last, it is refused as
    /// `request-invalid`.
    pub async fn recv(&mut self) -> Result<T, Refusal> {
        let ended = || Refusal::new(Code::RequestInvalid, "the subscription has ended");
        self.next().await.unwrap_or_else(|| Err(ended()))
    }

    pub(super) fn of(follower: impl Follower<Item = T>, work: &Work) -> Self {
        let steps = stream::try_unfold((follower, work.clone()), async |(mut follower, work)| {
            let items = work.until_halted(follower.step()).await??;
            Ok::<_, Refusal>(items.map(|items| (stream::iter(items).map(Ok), (follower, work))))
        });
        Self::new(steps.try_flatten())
    }
}

impl<T: Send + 'static> Subscription<Page<T>> {
    /// The records on its pages, one by one.
    pub fn items(self) -> Subscription<T> {
        Subscription::new(self.map_ok(|page| stream::iter(page.items).map(Ok)).try_flatten())
    }
}

impl<T> Stream for Subscription<T> {
    type Item = Result<T, Refusal>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}
