//! The actors that can be killed.

use stepin::{Name, Participant};

/// Every sort of participant. The terminal is that of `worker`.
pub fn participants(worker: &str) -> [Participant; 15] {
    use Participant::*;
    let terminal = Terminal(Name::new(worker).expect("it is a name"));
    [
        Receipts,
        Peers,
        Coordinator,
        Terminals,
        terminal,
        Monitor,
        Observer,
        Expiry,
        Latches,
        Lifecycle,
        Sockets,
        Connections,
        Watch,
        Attestations,
        SignIns,
    ]
}
