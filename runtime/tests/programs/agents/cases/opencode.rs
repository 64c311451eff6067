//! What is particular to opencode.

use crate::agents::{AgentTests, agent_tests};

pub const TESTS: AgentTests = agent_tests![];
