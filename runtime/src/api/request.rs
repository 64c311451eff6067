//! What a request is, and the one way by which each is answered.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::caller::{Audience, Caller, noted, shown_to};
use super::handles::{Person, Reader};
use crate::{Refusal, Subscription};

/// What a declaration says of a request or a topic.
pub trait Declared: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Who may make it.
    type Caller: Caller;
    /// Its reply, or each item of its subscription.
    type Reply: Serialize + DeserializeOwned + Send + 'static;
    /// Its name on the socket.
    const NAME: &'static str;
    /// The `stepin` command that makes it, which a refusal names.
    const COMMAND: &'static str;
    /// Whether it may change anything, so that a lost reply leaves it open whether it did.
    const CHANGES: bool;
}

/// A request with one reply.
pub trait Request: Declared {
    #[doc(hidden)]
    fn handle(
        self,
        caller: &Self::Caller,
    ) -> impl Future<Output = Result<Self::Reply, Refusal>> + Send;
}

/// A request for a snapshot, and then for each change.
pub trait Topic: Declared {
    #[doc(hidden)]
    fn begin(self, caller: &Self::Caller) -> Result<Subscription<Self::Reply>, Refusal>;

    /// Makes it the request that goes on after `item`, for when a connection is lost. A topic whose
    /// snapshot tells all has nothing to do.
    fn resume_after(&mut self, _item: &Self::Reply) {}
}

/// Whatever can make the requests of a `C`: that handle, or a [`Client`](crate::rpc::Client).
pub trait Calls<C: Caller>: Sync {
    /// Makes one request, once.
    fn call<R: Request<Caller = C>>(
        &self,
        request: R,
    ) -> impl Future<Output = Result<R::Reply, Refusal>> + Send;
}

/// Does something with whichever request has a name.
pub(crate) trait Visitor {
    type Output;

    fn request<R: Request>(self) -> Self::Output;
    fn topic<T: Topic>(self) -> Self::Output;
}

impl<C: Caller> Calls<C> for C {
    async fn call<R: Request<Caller = C>>(&self, request: R) -> Result<R::Reply, Refusal> {
        answer(self, request).await
    }
}

impl Calls<Reader> for Person {
    async fn call<R: Request<Caller = Reader>>(&self, request: R) -> Result<R::Reply, Refusal> {
        answer(&**self, request).await
    }
}

pub(crate) async fn answer<R: Request>(
    caller: &R::Caller,
    request: R,
) -> Result<R::Reply, Refusal> {
    // A read that fails is its caller's affair. A signature that fails may be a forgery.
    let is_notable = R::CHANGES || R::Caller::AUDIENCE == Audience::Anyone;
    request.handle(caller).await.map_err(|refusal| {
        if is_notable { noted(caller, R::COMMAND, refusal) } else { shown_to::<R::Caller>(refusal) }
    })
}

pub(crate) fn follow<T: Topic>(caller: &T::Caller, topic: T) -> Subscription<T::Reply> {
    let items = stream::iter([topic.begin(caller)]).try_flatten();
    Subscription::new(items.map(|item| item.map_err(shown_to::<T::Caller>)))
}
