//! Keeps one worker's acts in ledger order on their way to its host.

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// What an act leaves to the one behind it: nothing, or the wait that it did not finish.
struct Baton(Option<oneshot::Receiver<Baton>>);

#[derive(Default)]
pub(crate) struct SendOrder(Mutex<Option<oneshot::Receiver<Baton>>>);

/// A place in the order. Dropping it, however that comes about, lets the next act go once all the
/// earlier ones have.
pub(crate) struct Turn {
    ahead: Option<oneshot::Receiver<Baton>>,
    behind: Option<oneshot::Sender<Baton>>,
}

impl SendOrder {
    pub fn join(&self) -> Turn {
        let (behind, last) = oneshot::channel();
        Turn { ahead: self.0.lock().replace(last), behind: Some(behind) }
    }
}

impl Turn {
    pub async fn come(&mut self) {
        while let Some(ahead) = &mut self.ahead {
            self.ahead = ahead.await.ok().and_then(|baton| baton.0);
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Finished turns are shed here, so that a run of refused acts builds no chain.
        while let Some(Ok(baton)) = self.ahead.as_mut().map(oneshot::Receiver::try_recv) {
            self.ahead = baton.0;
        }
        let _ = self.behind.take().map(|behind| behind.send(Baton(self.ahead.take())));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_dead_turn_lets_nobody_overtake_the_one_ahead_of_it() {
        let order = SendOrder::default();
        let (mut first, second, mut third) = (order.join(), order.join(), order.join());
        assert!(first.come().now_or_never().is_some());
        drop(second);
        assert!(third.come().now_or_never().is_none());
        drop(first);
        assert!(third.come().now_or_never().is_some());
    }
}
