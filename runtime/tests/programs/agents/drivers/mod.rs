//! How tests drive each program.

pub mod agent;
pub mod claude_code;
pub mod codex;
pub mod gemini;
pub mod opencode;
