//! The faults that can strike one act.

use stepin::faults::Point;

/// What keeps a record from being appended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blow {
    WriteFails,
    DiskFull,
    WriteTorn,
    /// The record reads back all the same.
    SyncFails,
    /// Only an attempt with a caller's id waits for the root.
    RootFails,
    CoordinatorDies,
    ReceiptsDies,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Attempt(Blow),
    Outcome(Blow),
    BracketDies(Point),
    RuntimeDies(Point),
    /// While it holds the request.
    TerminalDies,
    /// Between the attempt and the send.
    LinkReplaced,
    RequestFails,
    /// It is held until the caller has been answered.
    RequestLate,
    ReplyFails,
    ReplyLost,
}
