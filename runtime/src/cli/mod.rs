//! The commands, and what each outcome means as an exit status.

mod attach;
mod completions;
mod config;
mod council;
mod daemon;
mod deciding;
mod demo;
mod done;
mod effects;
mod evidence;
mod freeze;
mod fullscreen;
mod grants;
mod help;
mod hook;
mod hosts;
mod inbox;
mod input;
mod intervene;
mod log;
mod man;
mod mode;
mod notify;
mod output;
mod processes;
mod review;
mod session;
mod status;
mod timeline;
mod waiting;
mod workers;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use stepin::server::Side;
use stepin::{Code, Happened, Refusal};

use self::output::Output;

/// Supervises AI agents' terminals, and keeps an honest record of each time a person steps in
#[derive(Parser)]
#[command(name = "stepin", version, max_term_width = 100)]
struct Cli {
    /// Print one JSON object per line
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Play with a private world: resize, break things, and read the record
    Demo(demo::Demo),
    /// Start a program as a worker, and attach to it
    Run(workers::Run),
    /// Sit at a worker's terminal. Ctrl-\ detaches
    Attach(attach::Attach),
    /// List the workers, and which of them want attention
    #[command(alias = "list")]
    Ls,
    /// Show what has been done, and what became of it
    Log(log::Log),
    /// End a worker's whole process tree
    Stop(intervene::Stop),
    /// Print a worker's screen as text
    Screen(workers::Named),
    /// Wait for a worker to end, and exit with its status
    Wait(workers::Named),
    /// Type into a worker's terminal
    Send(intervene::Send),
    /// Resize a worker's terminal
    Resize(intervene::Resize),
    /// Run an ended worker's command again
    Restart(workers::Named),
    /// Take an ended worker off the list, but not out of history
    Rm(workers::Named),
    /// Take interventions off the unresolved list
    Ack(intervene::Ack),
    /// Show the daemon, the ledger and recent refusals
    Status,
    /// Show each request as it comes, and ask
    Review,
    /// List the requests that await a decision
    Pending,
    /// Show a request's exact text, or what became of an effect
    Show(deciding::Show),
    /// Approve a request, once
    Approve(deciding::Approve),
    /// Deny a request
    Deny(deciding::Deny),
    /// Record what you found of an effect whose outcome is unknown
    Reconcile(deciding::Reconcile),
    /// Hold workers still, and void their grants and approvals
    Freeze(freeze::Freeze),
    /// Let frozen workers go on
    Thaw(freeze::Thaw),
    /// Show or set what, besides a person, can allow an effect
    Mode(mode::SetMode),
    /// Let agents act within a scope, a budget and a time
    Grant(grants::Grant),
    /// List the grants, and what shadow grants would have allowed
    Grants,
    /// Take grants back
    Revoke(grants::Revoke),
    /// Enrol, list or remove the seats of a quorum
    #[command(subcommand)]
    Seat(council::Seat),
    /// As a seat, see requests and vote on them
    Vote(council::Vote),
    /// Enrol a sentinel, or signal as one
    #[command(subcommand)]
    Sentinel(council::Sentinel),
    /// Make a key for a seat or a sentinel
    Keygen(council::Keygen),
    /// Ask to run a command, and run it at most once
    Exec(effects::Exec),
    /// Ask to send an HTTP request, and send it at most once
    Http(effects::Http),
    /// Ask, with JSON on standard input, to do something yourself
    Request(effects::Request),
    /// Say what became of what you did yourself
    Report(effects::Report),
    /// Show this agent's own effects
    Receipts(inbox::Inbox),
    /// Check the home or an export, with no daemon
    Verify(evidence::Verify),
    /// Write the evidence out, for someone else to verify
    Export(evidence::Export),
    /// Print the public key that signs the ledger
    Key,
    /// Leave a sealed world for a new generation
    Repair(evidence::Repair),
    /// Delete the payloads of one effect
    Forget(evidence::Forget),
    /// Delete old payloads
    Prune(evidence::Prune),
    /// Show what people have done to this agent
    Inbox(inbox::Inbox),
    /// Run, stop or restart the daemon. Workers keep running
    #[command(subcommand)]
    Daemon(daemon::Daemon),
    /// Tell Claude Code or Codex what people did, and gate its tool calls
    #[command(subcommand)]
    Hook(hook::HookArgs),
    /// Print completions for a shell
    Completions(completions::Completions),
    /// Write the manual pages into a directory
    Man(man::Man),
}

/// How a command ended, short of an error.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Done,
    Refused,
    /// Indeterminate, unrecorded or reconciled.
    Unknown,
    /// The status of the program that the command stood for.
    Program(u8),
}

type Ended = anyhow::Result<Exit>;

pub fn main() -> ExitCode {
    if let Some(status) = hook::run_if_plain() {
        return status.into();
    }
    let Cli { json, command } = match help::parse() {
        Ok(cli) => cli,
        Err(status) => return status.into(),
    };
    let mut out = Output::new(json);
    // These pass on a program's status, so their own must be ones that programs rarely use.
    let passes_status = matches!(
        command,
        Command::Run(_) | Command::Attach(_) | Command::Wait(_) | Command::Exec(_)
    );
    let only_prints = command.only_prints();
    let exit = match command.run(&mut out) {
        Ok(exit) => exit,
        // It was cut short, and what it had yet to do is not known.
        Err(error) if out.failed_with(&error) && !only_prints => Exit::Unknown,
        Err(error) if out.failed_with(&error) => Exit::Done,
        Err(error) => report(error, &mut out),
    };
    ExitCode::from(match (exit.despite(out.finish(), &mut out), passes_status) {
        (Exit::Done, _) => 0,
        (Exit::Program(status), _) => status,
        (Exit::Refused, false) => 1,
        (Exit::Unknown, false) => 3,
        (Exit::Unknown, true) => 124,
        (Exit::Refused, true) => 125,
    })
}

impl Command {
    /// Whether nothing is left undone if it ends once its output has no reader.
    fn only_prints(&self) -> bool {
        use Command::*;
        matches!(
            self,
            Demo(_)
                | Ls
                | Log(_)
                | Screen(_)
                | Status
                | Pending
                | Show(_)
                | Grants
                | Vote(_)
                | Receipts(_)
                | Inbox(_)
                | Completions(_)
        )
    }

    fn run(self, out: &mut Output) -> Ended {
        match self {
            Self::Demo(demo) => demo.run(out),
            Self::Run(run) => run.run(out),
            Self::Attach(attach) => attach.run(out),
            Self::Ls => workers::list(out),
            Self::Log(log) => log.run(out),
            Self::Stop(stop) => stop.run(out),
            Self::Screen(worker) => worker.screen(out),
            Self::Wait(worker) => worker.wait(out),
            Self::Send(send) => send.run(out),
            Self::Resize(resize) => resize.run(out),
            Self::Restart(worker) => worker.restart(out),
            Self::Rm(worker) => worker.remove(out),
            Self::Ack(ack) => ack.run(out),
            Self::Status => status::show(out),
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
            Self::Receipts(receipts) => receipts.run(Side::Effect, out),
            Self::Verify(verify) => verify.run(out),
            Self::Export(export) => export.run(out),
            Self::Key => evidence::key(out),
            Self::Repair(repair) => repair.run(out),
            Self::Forget(forget) => forget.run(out),
            Self::Prune(prune) => prune.run(out),
            Self::Inbox(inbox) => inbox.run(Side::Intervention, out),
            Self::Daemon(daemon) => daemon.run(out),
            Self::Hook(hook) => hook.run(out),
            Self::Completions(completions) => completions.run(out),
            Self::Man(man) => man.run(out),
        }
    }
}

impl Exit {
    /// The command has run by now, so a failure to say so must pass for neither a refusal nor a
    /// success. A reader that has left has had all that it wanted.
    fn despite(self, printed: io::Result<()>, out: &mut Output) -> Self {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                out.complain_of(&error);
                if matches!(self, Self::Done | Self::Program(0)) { Self::Unknown } else { self }
            }
            _ => self,
        }
    }
}

fn report(error: anyhow::Error, out: &mut Output) -> Exit {
    let invalid = |error| Refusal::new(Code::RequestInvalid, format!("{error:#}"));
    let refusal = done::qualify(error.downcast().unwrap_or_else(invalid));
    out.refusal(&refusal);
    if refusal.happened == Happened::Nothing { Exit::Refused } else { Exit::Unknown }
}
