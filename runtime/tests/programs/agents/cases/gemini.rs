//! What is particular to Gemini CLI.

use crate::agents::{AgentTests, agent_tests};

pub const TESTS: AgentTests = agent_tests![];
