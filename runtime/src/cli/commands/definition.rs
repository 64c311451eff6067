//! Every command: its name, its line of help, and what runs it.

use clap::{CommandFactory, Parser, Subcommand};

use super::{
    ack, attach, completions, daemon, deciding, demo, diff, doctor, effects, evidence, freeze,
    grants, hook, inbox, intervene, log, man, mcp, mode, project, remove, restart, review, run,
    screen, send, signers, status, stop, wait, worker_list,
};
use crate::cli::exit::Ended;
use crate::cli::print::output::Output;

/// What follows the main help, and the main manual page.
pub const AFTER: &str = "\
    State lives in $STEPIN_HOME, by default $XDG_STATE_HOME/stepin or ~/.local/state/stepin.\n\
    Exit status: 0 done, 1 refused, 2 usage, 3 unknown. Commands that pass on a program's status \
    use 125 for refused and 124 for unknown.";

/// Supervises AI agents' terminals, and keeps an honest record of each time a person steps in
#[derive(Parser)]
#[command(name = "stepin", version, max_term_width = 100)]
pub struct Cli {
    /// Print one JSON object per line
    #[arg(long, global = true)]
    pub json: bool,

    #[command(subcommand)]
    pub command: Option<CliCommand>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CliCommand {
    /// Play with a private world: resize, break things, and read the record
    Demo(demo::DemoArgs),
    /// See all workers at once, and go to each. This is what `stepin` alone does
    Overview,
    /// Start a program as a confined worker, and attach to it
    Run(run::RunArgs),
    /// Sit at a worker's terminal. Ctrl-\ detaches
    Attach(attach::AttachArgs),
    /// List the workers, and which of them want attention
    #[command(alias = "list")]
    Ls,
    /// Show what has been done, and what became of it
    Log(log::LogArgs),
    /// Show a worker's work: what it has committed, changed and added
    Diff(diff::DiffArgs),
    /// End workers' whole process trees
    Stop(stop::StopArgs),
    /// Print a worker's screen as text
    Screen(screen::ScreenArgs),
    /// Wait for a worker to end and exit with its status, or for an agent's activity
    Wait(wait::WaitArgs),
    /// Type into a worker's terminal
    Send(send::SendArgs),
    /// Resize a worker's terminal
    Resize(intervene::ResizeArgs),
    /// Run ended workers again. An agent continues its conversation
    Restart(restart::RestartArgs),
    /// Take ended workers off the list, with worktrees that hold no work
    Rm(remove::RemoveArgs),
    /// Take interventions and tool calls off the unresolved list
    Ack(ack::AckArgs),
    /// Show the daemon, the ledger and recent refusals
    Status,
    /// Show how far this machine confines a worker, and how to take that further
    Doctor,
    /// Show or change what confined workers may do in this project
    Project(project::ProjectArgs),
    /// Show each request as it comes, and ask
    Review,
    /// List the requests that await a decision
    Pending,
    /// Show a request's exact text, or what became of an effect
    Show(deciding::ShowArgs),
    /// Approve a request, once
    Approve(deciding::ApproveArgs),
    /// Deny a request
    Deny(deciding::DenyArgs),
    /// Record what you found of an effect whose outcome is unknown
    Reconcile(deciding::ReconcileArgs),
    /// Hold workers still, and void their grants and approvals
    Freeze(freeze::FreezeArgs),
    /// Let frozen workers go on
    Thaw(freeze::ThawArgs),
    /// Show or set what, besides a person, can allow an effect
    Mode(mode::ModeArgs),
    /// Let agents act within a scope, a budget and a time
    Grant(grants::GrantArgs),
    /// List the grants, and what shadow grants would have allowed
    Grants,
    /// Take grants back
    Revoke(grants::RevokeArgs),
    /// Enrol, list or remove the seats of a quorum
    #[command(subcommand)]
    Seat(signers::SeatArgs),
    /// As a seat, see requests and vote on them
    Vote(signers::VoteArgs),
    /// Enrol a sentinel, or signal as one
    #[command(subcommand)]
    Sentinel(signers::SentinelArgs),
    /// Make a key for a seat or a sentinel
    Keygen(signers::KeygenArgs),
    /// Ask to run a command, and run it at most once
    Exec(effects::ExecArgs),
    /// Ask to send an HTTP request, and send it at most once
    Http(effects::HttpArgs),
    /// Ask, with JSON on standard input, to do something yourself
    Request(effects::RequestArgs),
    /// Say what became of what you did yourself
    Report(effects::ReportArgs),
    /// Show this agent's own effects
    Receipts(inbox::InboxArgs),
    /// Serve exec, http, inbox and receipts as MCP tools, on standard input and output
    Mcp,
    /// Check the home or an export, with no daemon
    Verify(evidence::VerifyArgs),
    /// Write the evidence out, for someone else to verify
    Export(evidence::ExportArgs),
    /// Print the public key that signs the ledger
    Key,
    /// Leave a sealed world for a new generation
    Repair(evidence::RepairArgs),
    /// Delete the payloads of one effect
    Forget(evidence::ForgetArgs),
    /// Delete old payloads
    Prune(evidence::PruneArgs),
    /// Show what people have done to this agent
    Inbox(inbox::InboxArgs),
    /// Run, stop or restart the daemon. Workers keep running
    #[command(subcommand)]
    Daemon(daemon::DaemonArgs),
    /// Hooks for a Claude Code or Codex that `run` did not start itself
    #[command(subcommand)]
    Hook(hook::HookArgs),
    /// Print completions for a shell
    Completions(completions::CompletionsArgs),
    /// Write the manual pages into a directory
    Man(man::ManArgs),
}

impl CliCommand {
    /// Whether it exits with a program's status. Its own must then be ones that programs rarely
    /// use.
    pub fn passes_status(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Attach(_) | Self::Wait(_) | Self::Exec(_))
    }

    /// Whether it only prints, so that nothing is left undone if its output loses its reader.
    pub fn only_prints(&self) -> bool {
        use CliCommand::*;
        matches!(
            self,
            Demo(_)
                | Ls
                | Log(_)
                | Diff(_)
                | Screen(_)
                | Status
                | Doctor
                | Pending
                | Show(_)
                | Grants
                | Vote(_)
                | Receipts(_)
                | Inbox(_)
                | Completions(_)
        )
    }

    pub fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Demo(demo) => demo.run(out),
            Self::Overview => attach::overview(out),
            Self::Run(run) => run.run(out),
            Self::Attach(attach) => attach.run(out),
            Self::Ls => worker_list::list(out),
            Self::Log(log) => log.run(out),
            Self::Stop(stop) => stop.run(out),
            Self::Screen(screen) => screen.run(out),
            Self::Wait(wait) => wait.run(out),
            Self::Send(send) => send.run(out),
            Self::Resize(resize) => resize.run(out),
            Self::Restart(restart) => restart.run(out),
            Self::Rm(remove) => remove.run(out),
            Self::Diff(diff) => diff.run(out),
            Self::Ack(ack) => ack.run(out),
            Self::Status => status::show(out),
            Self::Doctor => doctor::run(out),
            Self::Project(project) => project.run(out),
            Self::Review => review::run(out),
            Self::Pending => deciding::pending(out),
            Self::Show(show) => show.run(out),
            Self::Approve(approve) => approve.run(out),
            Self::Deny(deny) => deny.run(out),
            Self::Reconcile(reconcile) => reconcile.run(out),
            Self::Freeze(freeze) => freeze.run(out),
            Self::Thaw(thaw) => thaw.run(out),
            Self::Mode(mode) => mode.run(out),
            Self::Grant(grant) => grant.run(out),
            Self::Grants => grants::list(out),
            Self::Revoke(revoke) => revoke.run(out),
            Self::Seat(seat) => seat.run(out),
            Self::Vote(vote) => vote.run(out),
            Self::Sentinel(sentinel) => sentinel.run(out),
            Self::Keygen(keygen) => keygen.run(out),
            Self::Exec(exec) => exec.run(out),
            Self::Http(http) => http.run(out),
            Self::Request(request) => request.run(out),
            Self::Report(report) => report.run(out),
            Self::Receipts(receipts) => receipts.receipts(out),
            Self::Mcp => mcp::serve(),
            Self::Verify(verify) => verify.run(out),
            Self::Export(export) => export.run(out),
            Self::Key => evidence::key(out),
            Self::Repair(repair) => repair.run(out),
            Self::Forget(forget) => forget.run(out),
            Self::Prune(prune) => prune.run(out),
            Self::Inbox(inbox) => inbox.inbox(out),
            Self::Daemon(daemon) => daemon.run(out),
            Self::Hook(hook) => hook.run(out),
            Self::Completions(completions) => completions.run(Cli::command(), out),
            Self::Man(man) => man.run(Cli::command().after_help(AFTER), out),
        }
    }
}
