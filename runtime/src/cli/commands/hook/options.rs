//! How a hook was set up: by an adapter for one launch, or by `hook install`.

use std::env;
use std::time::Duration;

use clap::Args;
use stepin::agents::{Adapter, HOOKS_VARIABLE};
use stepin::records::Oversight;
use stepin::{AgentEvent, Confinement};

use crate::cli::input::{parse_time, parse_word};

#[derive(Args, Clone, Copy, Default)]
pub struct HookOptions {
    /// Also send tool calls for approval
    #[arg(long)]
    pub gate: bool,
    /// Block a call that has no decision after this long [default: hook_deadline, or 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub deadline: Option<Duration>,
    /// The way of running, if this hook is a launch's
    #[arg(long, hide = true, value_parser = parse_word::<Oversight>)]
    pub launch: Option<Oversight>,
    /// That launch's level of confinement
    #[arg(long, hide = true, value_parser = parse_word::<Confinement>)]
    pub level: Option<Confinement>,
}

impl HookOptions {
    pub fn oversight(&self) -> Oversight {
        self.launch.unwrap_or(if self.gate { Oversight::Gate } else { Oversight::Record })
    }

    /// Whether it is an installed hook, and the launch's own does all that it would.
    pub fn is_superseded(&self, adapter: &dyn Adapter) -> bool {
        let launch = env::var(HOOKS_VARIABLE).unwrap_or_default();
        let way = launch.strip_prefix(adapter.name()).map(str::trim);
        self.launch.is_none()
            && way.is_some_and(|way| !self.gate || parse_word(way) == Ok(Oversight::Gate))
    }

    /// What such a hook says of these events.
    pub fn telling(&self, mut events: Vec<AgentEvent>) -> Vec<AgentEvent> {
        match self.launch {
            Some(Oversight::Gate) => events.insert(0, AgentEvent::CheckedIn),
            Some(_) => {}
            // An installed hook has too few events to say what its program is doing.
            None => events.retain(|event| {
                !matches!(
                    event,
                    AgentEvent::Prompted | AgentEvent::Doing(_) | AgentEvent::Conversation(_)
                )
            }),
        }
        events
    }
}
