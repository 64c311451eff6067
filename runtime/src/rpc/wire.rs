//! What a client and the server say to each other, in the frames that hosts use too.
//!
//! A client numbers its calls, and may have several open. Each gets any number of items, and then
//! one last word.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use stepin_host::protocol::frame::{self, MAX_MESSAGE};

use crate::{Code, Declared, Refusal};

/// The version of the protocol. The server refuses any other by name.
pub const PROTOCOL: u32 = 2;

/// Every version has `protocol` and `call`, so that each can tell another that it is one.
#[derive(Serialize, Deserialize)]
pub(super) struct Envelope<Body> {
    pub protocol: u32,
    #[serde(default)]
    pub id: u64,
    pub step: Option<Step>,
    pub call: Body,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Step {
    /// Makes the request with this name. With a `window`, the server sends only that many items
    /// ahead, so that a call whose items go unread holds up no other on its connection.
    Open { name: Cow<'static, str>, window: Option<u16> },
    /// Makes room for this many further items.
    More(u16),
    /// Drops the call, as a caller in the library drops its future. An admitted act goes on.
    Cancel,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Response<Item, Reply> {
    /// Calls are still open, so the client's deadline starts anew.
    Working,
    /// An effect's progress, or an item of a subscription.
    Item(u64, Item),
    Done(u64, Reply),
    Failed(u64, Refusal),
    /// Ends the connection. No call that is still unanswered has been begun.
    Refused(Refusal),
    /// Ends the connection over a bad message, while other calls were at work.
    Abandoned(Refusal),
}

/// The frames that open a call.
pub(super) fn open<D: Declared>(
    id: u64,
    call: &D,
    window: Option<u16>,
) -> Result<Vec<u8>, Refusal> {
    let step = Some(Step::Open { name: D::NAME.into(), window });
    let frames = frame::encode(&Envelope { protocol: PROTOCOL, id, step, call });
    // The server would end the connection over it, and every other call with that.
    if frames.len() > MAX_MESSAGE {
        let message = format!("a request to the daemon is at most {} MiB", MAX_MESSAGE >> 20);
        return Err(Refusal::new(Code::InputTooLarge, message));
    }
    Ok(frames)
}

/// The frame of a later step.
pub(super) fn step(id: u64, step: Step) -> Vec<u8> {
    frame::encode(&Envelope { protocol: PROTOCOL, id, step: Some(step), call: () })
}

/// The frames of a call's last word.
pub(super) fn last_word(id: u64, reply: Result<impl Serialize, Refusal>) -> Vec<u8> {
    frame::encode(&match reply {
        Ok(reply) => Response::<(), _>::Done(id, reply),
        Err(refusal) => Response::Failed(id, refusal),
    })
}
