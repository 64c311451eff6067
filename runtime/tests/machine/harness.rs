//! Tests that say what they need of the machine, and small programs for them to run.

use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use stepin::{Confinement, Support};

use crate::support::World;

/// Something that not every machine gives a test.
pub struct Need {
    /// Completes "needs ...".
    pub what: &'static str,
    /// Asked before any test runs. To try a call that changes its caller, run a [`Program`].
    pub is_met: fn() -> bool,
}

pub const ROOT: Need = Need { what: "root", is_met: || nix::unistd::geteuid().is_root() };

pub const CONFINEMENT: Need = Need {
    what: "a level of confinement",
    is_met: || Support::at_best().level > Confinement::None,
};

pub struct Test {
    pub path: &'static str,
    pub needs: &'static [Need],
    pub run: fn(),
}

/// Lists a file's tests, each with its needs: `tests![a_function: [ROOT, CONFINEMENT], another:
/// []]`.
macro_rules! tests {
    ($($name:ident: $needs:expr),* $(,)?) => {
        &[$($crate::harness::Test {
            path: concat!(module_path!(), "::", stringify!($name)),
            needs: &$needs,
            run: $name,
        }),*]
    };
}
pub(crate) use tests;

impl Test {
    fn trial(&self) -> Trial {
        let (_binary, name) = self.path.split_once("::").unwrap();
        let run = self.run;
        let trial = Trial::test(name, move || {
            run();
            Ok(())
        });
        match self.needs.iter().find(|need| !(need.is_met)()) {
            Some(need) => trial.with_kind(format!("needs {}", need.what)).with_ignored_flag(true),
            None => trial,
        }
    }
}

/// What the test binary does, on its only thread, when it is run under this name.
pub struct Program {
    pub name: &'static str,
    /// Is given the arguments after the name. It succeeds by returning.
    pub main: fn(&[String]),
}

impl Program {
    /// Puts it in the world's directory, where scripts run it as `./NAME`, and gives its path.
    pub fn install(&self, world: &World) -> PathBuf {
        let path = world.path(self.name);
        if !path.exists() {
            symlink(env::current_exe().unwrap(), &path).unwrap();
        }
        path
    }
}

/// Runs the program that this process is named for, or else the tests.
pub fn main(tests: &[&[Test]], programs: &[&[Program]]) -> ExitCode {
    let arguments: Vec<_> = env::args().collect();
    let is_named = |program: &&Program| Path::new(&arguments[0]).ends_with(program.name);
    if let Some(program) = programs.iter().copied().flatten().find(is_named) {
        (program.main)(&arguments[1..]);
        return ExitCode::SUCCESS;
    }
    let trials = tests.iter().copied().flatten().map(Test::trial).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
