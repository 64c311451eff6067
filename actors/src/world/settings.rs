//! How to start a world.

use std::sync::Arc;

use stepin_host::Launcher;
use stepin_host::protocol::Scrollback;

use crate::acts::Validity;
use crate::boundary::Outfitter;
use crate::ledger::Options;
use crate::otp::RestartLimit;
use crate::participants::{Deadlines, HostLink, Probe};

/// How to start a world.
#[derive(Clone)]
pub struct Settings {
    /// Its ledger.
    pub ledger: Options,
    /// Where its hosts run.
    pub launcher: Launcher,
    /// Whether a run that does not say is confined.
    pub confines: bool,
    /// How much of its output each new worker keeps.
    pub scrollback: Scrollback,
    /// What knows agents' programs.
    pub outfitter: Option<Arc<dyn Outfitter>>,
    /// Its deadlines.
    pub deadlines: Deadlines,
    /// How long its requests hold good.
    pub validity: Validity,
    /// When its supervisors give up.
    pub restart_limit: RestartLimit,
    /// Faults in its actors.
    pub probe: Option<Arc<dyn Probe>>,
    /// Faults between it and its hosts.
    pub link: Option<Arc<dyn HostLink>>,
}
