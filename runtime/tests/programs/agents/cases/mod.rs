//! What is particular to each program: its ways round hooks, its settings and its sign-in.

pub mod claude_code;
pub mod codex;
pub mod gemini;
pub mod opencode;
