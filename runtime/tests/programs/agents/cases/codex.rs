//! What is particular to Codex.

use crate::agents::{AgentTests, agent_tests};

pub const TESTS: AgentTests = agent_tests![];
