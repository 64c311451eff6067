//! The real agent programs in workers, with a scripted model and no network.

mod activity;
mod asking;
mod cases;
mod drivers;
mod http;
mod lab;
mod model;
mod offline;
mod outcomes;
mod overview;
mod resume;
mod scrollback;
mod services;
mod sessions;
mod steps;

use crate::harness::{Program, Test};

pub const PROGRAMS: &[Program] = &[offline::OFFLINE];

const FILES: &[AgentTests] = &[
    activity::TESTS,
    asking::TESTS,
    outcomes::TESTS,
    overview::TESTS,
    resume::TESTS,
    scrollback::TESTS,
    sessions::TESTS,
    cases::claude_code::TESTS,
    cases::codex::TESTS,
    cases::gemini::TESTS,
    cases::opencode::TESTS,
];

pub fn tests() -> impl Iterator<Item = &'static [Test]> {
    FILES.iter().copied().flatten().copied().flatten().copied()
}

/// A file's tests: by function, then by program, then by level.
type AgentTests = &'static [&'static [&'static [Test]]];

/// Lists each `fn(&Lab)` once for each of its programs at each of its levels:
/// `agent_tests![one: each at [full, basic], another: [codex, gemini] at [full]]`.
macro_rules! agent_tests {
    ($($name:ident: $agents:tt at $levels:tt),* $(,)?) => {
        &[$(agent_tests!(@agents $name $agents $levels)),*]
    };
    (@agents $name:ident each $levels:tt) => {
        agent_tests!(@agents $name [claude_code, codex, gemini, opencode] $levels)
    };
    (@agents $name:ident [$($agent:ident),+] $levels:tt) => {
        &[$(agent_tests!(@levels $name $agent $levels)),+]
    };
    (@levels $name:ident $agent:ident [$($level:ident),+]) => {
        &[$(agent_tests!(@level $name $agent $level)),+]
    };
    (@level $name:ident $agent:ident full) => { agent_tests!(@one $name $agent "full" Full FULL) };
    (@level $name:ident $agent:ident basic) => { agent_tests!(@one $name $agent "basic" Basic BASIC) };
    (@one $name:ident $agent:ident $level:literal $machine:ident $need:ident) => {{
        use $crate::agents::{lab::Lab, offline};
        const PATH: &str =
            concat!(module_path!(), "::", stringify!($name), "::", stringify!($agent), "::", $level);
        $crate::harness::Test {
            path: PATH,
            needs: &[offline::NAMESPACE, $crate::sites::$need],
            run: || offline::run(PATH, || {
                $name(&Lab::new($crate::agents::drivers::$agent::AGENT, $crate::sites::Machine::$machine))
            }),
        }
    }};
}
use agent_tests;
