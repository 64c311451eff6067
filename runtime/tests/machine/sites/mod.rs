//! A project to confine workers in, on this machine or on a lesser one that it passes for.

mod lesser;
mod origin;

use std::fs;
use std::ops::Deref;
use std::process::Command;

use serde_json::Value;
use stepin::{Confinement, Support};

pub use self::origin::Origin;
use crate::harness::{Need, Program};
use crate::support::{Job, Launch, World};

pub const PROGRAMS: &[Program] = &[lesser::LESSER];

pub const FULL: Need =
    Need { what: "user namespaces", is_met: || Support::at_best().level == Confinement::Full };
pub const BASIC: Need = Need {
    what: "Landlock of Linux 6.2",
    is_met: || {
        matches!(
            Support::at_best(),
            Support { level: Confinement::Basic | Confinement::Full, landlock: 3.., .. }
        )
    },
};
pub const FILTERS: Need =
    Need { what: "seccomp filters", is_met: || lesser::can_pass_for("neither") };
pub const TRACING: Need = Need { what: "ptrace on x86-64", is_met: || lesser::can_pass_for("old") };

/// Lists each function three times, once for each [`Machine`] that confines, and then other tests.
macro_rules! at_each_level {
    ($($name:ident: [$($need:expr),*]),* $(; $($other:ident: $needs:expr),*)? $(,)?) => {&[
        $(
            at_each_level!(@one $name, "full", Full, [$crate::sites::FULL $(, $need)*]),
            at_each_level!(@one $name, "basic", Basic, [$crate::sites::BASIC $(, $need)*]),
            at_each_level!(@one $name, "basic_at_abi_4", Old, [$crate::sites::BASIC, $crate::sites::TRACING $(, $need)*]),
        )*
        $($($crate::harness::Test { path: concat!(module_path!(), "::", stringify!($other)), needs: &$needs, run: $other },)*)?
    ]};
    (@one $name:ident, $level:literal, $machine:ident, $needs:expr) => {
        $crate::harness::Test {
            path: concat!(module_path!(), "::", stringify!($name), "::", $level),
            needs: &$needs,
            run: || $name(&$crate::sites::Site::on($crate::sites::Machine::$machine)),
        }
    };
}
pub(crate) use at_each_level;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    Full,
    /// User namespaces are refused.
    Basic,
    /// So is `pidfd_getfd`, as in Docker, and Landlock has version 4, as on Ubuntu 24.04.
    Old,
    /// There is no Landlock either.
    Neither,
}

/// Defines `can` and `cannot`, which note each command that does otherwise.
const PRELUDE: &str = r#"surprises=0
    can() { sh -c "$1" || { echo "SURPRISE, could not: $1"; surprises=1; }; }
    cannot() { sh -c "$1" >/dev/null 2>&1 && { echo "SURPRISE, could: $1"; surprises=1; }; }
"#;

/// A world whose daemon runs on one [`Machine`], with a repository `work` in the user's home.
pub struct Site {
    world: World,
    pub machine: Machine,
    _tracer: Option<Job>,
}

impl Site {
    pub fn on(machine: Machine) -> Self {
        let mut site = Self { world: World::new(), machine, _tracer: None };
        fs::write(site.path(".gitconfig"), "[user]\nname = a\nemail = a@test\n").unwrap();
        site.shell("git init -qb main work; cd work; echo 1 >one; git add one; git commit -qm one")
            .exits(0);
        site._tracer =
            Some(site.on_its_machine("sh -c 'stepin status; echo started >started'").start());
        site.file_shows("started", "started");
        site
    }

    /// A shell's command, run as on the site's machine.
    pub fn on_its_machine(&self, command: &str) -> Command {
        lesser::LESSER.install(self);
        self.sh(&format!(
            "exec ./lesser {} {command}",
            format!("{:?}", self.machine).to_lowercase()
        ))
    }

    pub fn level(&self) -> &'static str {
        if self.machine == Machine::Full { "full" } else { "basic" }
    }

    /// `stepin run`, in `work`, for a script that has `can` and `cannot`.
    pub fn worker_command(&self, name: &str, options: &str, script: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_stepin"));
        command
            .args(["run", "--json", "--detach", "--size", "200x200", "--name", name])
            .args(options.split_whitespace());
        command
            .args(["--", "sh", "-c", &format!("{PRELUDE}{script}\nexit $surprises")])
            .current_dir(self.path("work"));
        command
    }

    /// Starts such a worker.
    #[track_caller]
    pub fn begin(&self, name: &str, options: &str, script: &str) -> Value {
        self.worker_command(name, options, script).finish().exits(0).object()
    }

    /// Waits for a worker to end with nothing having surprised it, and gives its screen.
    #[track_caller]
    pub fn ends_well(&self, name: &str) -> String {
        let status = self.stepin(&format!("wait {name}")).status;
        let screen = self.stepin(&format!("screen {name}")).exits(0).stdout;
        assert_eq!(status, 0, "{screen}");
        screen
    }

    /// Runs a script to its end, as the worker `a`, confined as by default.
    #[track_caller]
    pub fn run(&self, options: &str, script: &str) -> String {
        assert_eq!(self.begin("a", options, script)["confinement"], self.level());
        self.ends_well("a")
    }

    /// Each of these lines succeeds in an unconfined worker. In a confined one it fails, and so it
    /// does as a command that has been approved.
    #[track_caller]
    pub fn only_unconfined_can(&self, attempts: &str) {
        self.try_each("--unconfined", "can \"$try\"", attempts);
        self.confined_cannot(attempts);
    }

    #[track_caller]
    pub fn confined_cannot(&self, attempts: &str) {
        let each = r#"cannot "$try"; export try; can "stepin exec --id $(date +%s%N) -- sh -c '! sh -c \"\$try\" 2>/dev/null'""#;
        self.try_each("", each, attempts);
    }

    #[track_caller]
    pub fn try_each(&self, options: &str, each: &str, attempts: &str) {
        assert!(attempts.lines().count() > 0);
        fs::write(self.path("attempts"), format!("{}\n", attempts.trim())).unwrap();
        self.begin(
            "a",
            options,
            &format!("read go; while read -r try <&3; do {each}; done 3<~/attempts"),
        );
        self.shell("stepin mode policy; stepin grant a --class command --scope sh; stepin send a --enter go").exits(0);
        self.ends_well("a");
    }
}

impl Deref for Site {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // A worker's temporary directory is outside the world's.
        for worker in self.stepin("ls --json").objects() {
            let name = worker["name"].as_str().unwrap_or_default();
            self.shell(&format!("stepin stop {name}; stepin rm {name}"));
        }
        if !std::thread::panicking() {
            self.stepin("verify").exits(0);
        }
    }
}
