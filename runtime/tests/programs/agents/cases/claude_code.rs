//! What is particular to Claude Code.

use crate::agents::{AgentTests, agent_tests};

pub const TESTS: AgentTests = agent_tests![];
