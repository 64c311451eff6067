//! What the property test can do.

use proptest::prelude::*;
use proptest::sample::select;
use stepin::faults::Point::{self, *};

use crate::faults::traps::{Blow, Fault};

pub const CALLERS: usize = 3;
pub const WORKERS: [&str; 2] = ["ada", "bo"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Shape,
    Drive,
    Degenerate,
    Stop,
}

/// An act, before the state is known that it will meet.
#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub caller: usize,
    pub worker: usize,
    /// Whether it is aimed at the generation before the current one.
    pub stale: bool,
    pub kind: Kind,
    pub id: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Victim {
    Receipts,
    Peers,
    Coordinator,
    Terminals,
    Terminal(usize),
    Monitor,
    Observer,
    Expiry,
    Latches,
    Lifecycle,
    Sockets,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Act(Wish),
    /// The fault is left out if the act would never reach it.
    Struck(Wish, Fault),
    /// Begins an act and stalls it at a point, while later steps go on.
    Hold(Wish, Point),
    Release,
    /// Runs a worker's next generation.
    Run(usize),
    Disconnect(usize),
    Kill(Victim),
    Crash,
    Acknowledge,
}

fn wish() -> impl Strategy<Value = Wish> {
    use Kind::*;
    let kind = select(&[Shape, Shape, Shape, Drive, Drive, Drive, Degenerate, Stop][..]);
    let stale = prop::bool::weighted(0.08);
    let id = prop::option::weighted(0.4, 0..4u8);
    (0..CALLERS, 0..WORKERS.len(), stale, kind, id)
        .prop_map(|(caller, worker, stale, kind, id)| Wish { caller, worker, stale, kind, id })
}

fn fault() -> impl Strategy<Value = Fault> {
    use Blow::*;
    use Fault::*;
    let blow = || {
        let all = [WriteFails, DiskFull, WriteTorn, SyncFails, CoordinatorDies, ReceiptsDies];
        select(all.to_vec())
    };
    let point = || select(&[BeforeAdmit, BeforeSend, BeforeSettle, BeforeReply][..]);
    let others = [Attempt(RootFails), TerminalDies, LinkReplaced, RequestFails, ReplyFails];
    prop_oneof![
        2 => blow().prop_map(Attempt),
        2 => blow().prop_map(Outcome),
        1 => point().prop_map(BracketDies),
        1 => point().prop_map(RuntimeDies),
        3 => select(others.to_vec()),
    ]
}

pub fn strategy() -> impl Strategy<Value = Vec<Step>> {
    use Victim::*;
    let point = select(&[BeforeAdmit, BeforeSend, BeforeSend, BeforeSettle][..]);
    let victim = select(&[Receipts, Peers, Coordinator, Terminals, Terminal(0), Terminal(1)][..]);
    let bystander = select(&[Monitor, Observer, Expiry, Latches, Lifecycle, Sockets][..]);
    let step = prop_oneof![
        6 => wish().prop_map(Step::Act),
        8 => (wish(), fault()).prop_map(|(wish, fault)| Step::Struck(wish, fault)),
        3 => (wish(), point).prop_map(|(wish, point)| Step::Hold(wish, point)),
        3 => Just(Step::Release),
        3 => (0..WORKERS.len()).prop_map(Step::Run),
        1 => (0..CALLERS).prop_map(Step::Disconnect),
        3 => victim.prop_map(Step::Kill),
        1 => bystander.prop_map(Step::Kill),
        1 => Just(Step::Crash),
        1 => Just(Step::Acknowledge),
    ];
    prop::collection::vec(step, 1..32)
}
