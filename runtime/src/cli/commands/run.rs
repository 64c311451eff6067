//! `run`: starts a worker, and attaches to it.

use std::ffi::OsString;
use std::io::IsTerminal;

use clap::Args;
use stepin::agents::{ADAPTERS, Adapter, adapter};
use stepin::records::{Mode, Oversight};
use stepin::requests::{GetAuthority, GetBoundary, StartWorker};
use stepin::words::{listed, short_path};
use stepin::{Boundary, Bytes, Size, Terms, escape, is_credential};

use super::limits::remark_on_limits;
use super::terms::{PresetArgs, TermsArgs};
use crate::cli::client::session::Session;
use crate::cli::config::Config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{Output, path_in_words};
use crate::cli::screens::attach::{self, AttachAs, Attaching};

#[derive(Args)]
pub struct RunArgs {
    /// The worker's name, by default the program's, with a number if that is taken
    #[arg(long, short)]
    name: Option<String>,
    /// Start it, print its name, and do not attach
    #[arg(long, short)]
    detach: bool,
    /// Start it in a git worktree of its own, on BRANCH or on a new branch with its name
    #[arg(long, value_name = "BRANCH", num_args = 0..=1, require_equals = true)]
    worktree: Option<Option<String>>,
    /// The terminal's size until your window changes, by default this terminal's or 24x80
    #[arg(long, value_name = "ROWSxCOLS")]
    size: Option<Size>,
    /// Give it all your rights. It can then pass for you, and approve its own requests
    #[arg(long, conflicts_with_all = ["confine", "TermsArgs", "publish", "auto"])]
    unconfined: bool,
    /// Confine it even if config.toml has `confine = false`, as each of the terms does
    #[arg(long)]
    confine: bool,
    /// Let the agent's program call its tools unasked. Only crossing the boundary asks
    #[arg(long, conflicts_with = "gate")]
    auto: bool,
    /// Have each tool call that may change something decided, by you or by a grant
    #[arg(long)]
    gate: bool,
    /// The agent's program, if CMD is a wrapper or a shell that starts it
    #[arg(long, value_name = "NAME", value_parser = parse_agent)]
    agent: Option<&'static dyn Adapter>,
    #[command(flatten)]
    presets: PresetArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub(super) command: Vec<OsString>,
    #[command(flatten)]
    terms: TermsArgs,
    /// A port of its own that you can reach at localhost
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    publish: Vec<u16>,
}

impl RunArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?;
        // A mistake in the settings must not come to light once the program is running.
        let config = Config::load(&session.home)?;
        let terms = Terms { published: self.publish.into_iter().collect(), ..self.terms.terms()? };
        let is_confined =
            self.confine || terms != Terms::default() || config.confines() && !self.unconfined;
        let mut run = stepin::Run::new(self.command)
            .size(self.size.or_else(attach::window_size).unwrap_or_default());
        run = if is_confined { run.allow(terms) } else { run.unconfined() };
        if let Some(name) = self.name {
            run = run.name(name);
        }
        if let Some(branch) = &self.worktree {
            run = run.worktree(branch.as_deref());
        }
        if let Some(adapter) = self.agent {
            run = run.agent(adapter.name());
        }
        run = run.oversight(match (self.auto, self.gate) {
            (true, _) => Oversight::Auto,
            (_, true) => Oversight::Gate,
            _ => Oversight::Record,
        });
        let raises_the_mode = !self.presets.preset.is_empty()
            && session.call(GetAuthority {})?.mode == Mode::HumanGated;
        run = self.presets.preset.into_iter().fold(run, stepin::Run::preset);
        let worker = session
            .call(StartWorker { run: if self.detach { run } else { run.await_viewer() } })?;
        // It runs by now, so nothing here may fail the command.
        remark_on_limits(&worker, out);
        if raises_the_mode {
            out.remark("The mode is now policy, in which grants count, also other agents'.");
        }
        if (is_confined || worker.agent_program.is_some() || self.worktree.is_some())
            && let Ok(boundary) = session.call(GetBoundary { worker: worker.name.to_string() })
        {
            if let Some(worktree) = boundary.worktree.as_ref().filter(|_| self.worktree.is_some()) {
                let (directory, branch) =
                    (short_path(&boundary.directory), escape(&worktree.branch));
                out.remark(format_args!(
                    "{} is on the branch {branch}, in {directory}.",
                    worker.name
                ));
            }
            remark_on(&boundary, out);
        }
        if self.detach {
            out.either(&worker, &worker.name)?;
            return Ok(ExitAs::Done);
        }
        let role = AttachAs::Starter { keeps_size: self.size.is_some() };
        Attaching { session, config, role }.attach(worker.name.as_str(), out)
    }
}

fn parse_agent(name: &str) -> Result<&'static dyn Adapter, String> {
    let known = || listed(ADAPTERS.iter().map(|adapter| adapter.name()));
    adapter(name).ok_or_else(|| format!("there are adapters for {}", known()))
}

/// Says what a person would not expect of it.
fn remark_on(boundary: &Boundary, out: &mut Output) {
    boundary.remarks.iter().for_each(|remark| out.remark(escape(remark)));
    let Some(terms) = &boundary.terms else { return };
    if !boundary.can_write_its_directory() {
        out.remark(format_args!(
            "It cannot write to {}, which is shared, or holds your home, credentials or stepin's own \
             files. Start it in a project's directory.",
            path_in_words(&boundary.directory)
        ));
    }
    let is_passed = |name: &Bytes| terms.passed.contains(name);
    let credentials = std::env::vars_os().filter(|(name, value)| is_credential(name, value));
    // A key agent's socket is out of reach whatever the variable says.
    let names = credentials
        .map(|(name, _)| Bytes::from(name))
        .filter(|it| !is_passed(it) && !it.0.ends_with(b"_SOCK"));
    let names: Vec<_> = names.map(|name| path_in_words(&name)).collect();
    if !names.is_empty() && std::io::stderr().is_terminal() {
        out.remark(format_args!(
            "It does not inherit {}. --pass-env NAME passes one.",
            listed(names)
        ));
    }
}
