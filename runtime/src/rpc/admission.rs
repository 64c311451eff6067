//! Bounds on connections, so that no client can take the server from the others. Each call that is
//! open beside another on one connection counts as a connection too.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use stepin_host::sys::process::open_files;

use crate::{Code, Name, Refusal};

const PER_PROCESS: usize = 128;
const PER_AGENT: usize = 256;

/// Something that connections are counted against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Share {
    Process(u32),
    /// One agent, or else all the processes that are neither a person's nor a known worker's.
    Agent(Option<Name>),
    AllAgents,
    Everyone,
}

pub(super) struct ConnectionLimits {
    open: Mutex<HashMap<Share, usize>>,
    capacity: usize,
}

/// One connection's part of its shares. Dropping it frees that.
pub(super) struct Admitted(Arc<ConnectionLimits>, Vec<Share>);

impl ConnectionLimits {
    pub fn new() -> Self {
        // The other descriptors are for the ledger and the links to hosts.
        Self {
            open: Mutex::default(),
            capacity: (open_files().unwrap_or(1024) / 2).min(4096) as usize,
        }
    }

    pub fn admit(self: &Arc<Self>, shares: &[Share]) -> Result<Admitted, Refusal> {
        let mut open = self.open.lock();
        for share in shares {
            let (limit, whose) = match share {
                Share::Process(_) => (PER_PROCESS, "one process"),
                Share::Agent(_) => (PER_AGENT, "one agent"),
                // People must get in however many agents are waiting.
                Share::AllAgents => (self.capacity * 3 / 4, "agents"),
                Share::Everyone => (self.capacity, "clients"),
            };
            if open.get(share).is_some_and(|count| *count >= limit) {
                return Err(Refusal::new(
                    Code::Overloaded,
                    format!("{whose} may have {limit} connections or calls at once"),
                ));
            }
        }
        shares.iter().for_each(|share| *open.entry(share.clone()).or_default() += 1);
        Ok(Admitted(self.clone(), shares.into()))
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        let mut open = self.0.open.lock();
        for share in &self.1 {
            if let Some(count @ 2..) = open.remove(share) {
                open.insert(share.clone(), count - 1);
            }
        }
    }
}
