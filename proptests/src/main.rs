//! The crash-injection harness of stepin. `docs/guarantees.md` says what it shows.
//!
//! ```text
//! workloads, model ── calls ──▶ a real world ◀── faults
//!                                    │
//!                                 accounts ──▶ checkers
//! ```

mod accounts;
mod caller;
mod checkers;
mod faults;
mod model;
mod patience;
mod rig;
mod tally;
mod workloads;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use self::accounts::witness;
use self::tally::Tally;
use self::workloads::power::PowerTarget;
use self::workloads::soak::{repairer, victim};
use self::workloads::{
    authority, connections, cuts, homes, index, power, scenes, soak, subscribers,
};

/// Tries to break stepin's laws. Exits with 1 if it does.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// End with the counts as one line of JSON
    #[arg(long, global = true)]
    json: bool,
    /// Decides every random choice [default: a random one]
    #[arg(long, global = true)]
    seed: Option<u64>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Workload(Workload),
    #[command(flatten)]
    Subprocess(Subprocess),
}

#[derive(Subcommand)]
enum Workload {
    /// Make the eleven cuts, for SHAPE, DRIVE, STOP and each sort of effect
    Cuts,
    /// Make every sort of call, reuse names, ids and payloads and move the clock, on a failing disk
    Scenes {
        /// How many sorts of failure to try at each call: the root, a sync, and three of a write
        #[arg(long, default_value_t = 5)]
        blows: usize,
    },
    /// SIGKILL a runtime at each step of a confined worker's first connection to a host
    Connections,
    /// Remove, replace and rename each entry of a live home, and copy an older ledger back
    Homes {
        /// Make only one change in this many
        #[arg(long, default_value = "1")]
        one_in: NonZeroUsize,
    },
    /// SIGKILL a runtime under load, again and again, while its hosts live on
    Soak {
        /// Stop after this long [default: 10, unless --kills is given]
        #[arg(long)]
        seconds: Option<u64>,
        /// Stop after this many kills
        #[arg(long)]
        kills: Option<usize>,
    },
    /// Cut the power at every storage call of a workload, and again during its recovery
    PowerCuts {
        /// Runs of the ledger alone
        #[arg(long, default_value_t = 2000)]
        ledger_runs: usize,
        /// Runs of a damaged ledger's repair
        #[arg(long, default_value_t = 500)]
        repair_runs: usize,
        /// Runs of a whole world, with its hosts and witnesses
        #[arg(long, default_value_t = 200)]
        world_runs: usize,
    },
    /// Damage index/ in every way, and ask everything again
    IndexFaults {
        /// Worlds, each of which suffers every fault
        #[arg(long, default_value_t = 10)]
        worlds: usize,
        /// Single bits to flip in the larger indexes of a ledger alone
        #[arg(long, default_value_t = 200)]
        flips: usize,
    },
    /// Decide effects and change authority at random, under kills, storage faults and crashes
    Authority {
        /// Worlds, each of which crashes three times
        #[arg(long, default_value_t = 20)]
        worlds: usize,
    },
    /// Kill every actor, at rest and at work, while subscribers of each sort follow the world
    Subscribers {
        /// Stop after this many worlds [default: 10, unless --seconds is given]
        #[arg(long)]
        worlds: Option<NonZeroUsize>,
        /// Begin no world after this long
        #[arg(long)]
        seconds: Option<u64>,
    },
    /// Compare random interleavings with the reference model
    Model {
        /// Lists of steps to try
        #[arg(long, default_value_t = 200)]
        cases: u32,
    },
}

// The processes that the harness starts for itself.
#[derive(Subcommand)]
enum Subprocess {
    #[command(hide = true)]
    Witness { socket: PathBuf, label: String },
    #[command(hide = true)]
    Victim(victim::VictimArguments),
    #[command(hide = true)]
    Dialer { origin: String },
    #[command(hide = true)]
    Connector(connections::runtime::Arguments),
    #[command(hide = true)]
    Repairer { home: PathBuf, shifts: String },
}

fn main() -> Result<ExitCode> {
    stepin::run_if_host();
    let Arguments { command, json, seed } = Arguments::parse();
    let mut tally = match command {
        Command::Workload(workload) => {
            workload.run(seed.unwrap_or_else(|| fastrand::u64(..1 << 32)))?
        }
        Command::Subprocess(child) => return child.run().map(|()| ExitCode::SUCCESS),
    };
    tally.add("violations", tally.violations.len());
    let counts = tally.counts.iter().map(|(name, count)| format!("{name} {count}"));
    if json {
        println!("{}", serde_json::to_string(&tally.counts)?);
    } else {
        println!("{}", counts.collect::<Vec<_>>().join(", "));
    }
    Ok(if tally.violations.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Workload {
    fn run(self, seed: u64) -> Result<Tally> {
        if !matches!(self, Self::Cuts | Self::Connections | Self::Scenes { .. }) {
            eprintln!("seed {seed}");
        }
        match self {
            Self::Cuts => block_on(cuts::run()),
            Self::Connections => block_on(connections::run())?,
            Self::Scenes { blows } => block_on(scenes::run(blows)),
            Self::Homes { one_in } => block_on(homes::run(one_in.get(), seed)),
            Self::Soak { seconds, kills } => {
                let seconds = seconds.unwrap_or(if kills.is_some() { u64::MAX } else { 10 });
                block_on(soak::run(Duration::from_secs(seconds), kills.unwrap_or(usize::MAX), seed))
            }
            Self::PowerCuts { ledger_runs, repair_runs, world_runs } => block_on(async {
                let mut tally = Tally::default();
                power::run(PowerTarget::Ledger, ledger_runs, seed, &mut tally).await;
                power::run(PowerTarget::Repair, repair_runs, seed, &mut tally).await;
                power::run(PowerTarget::World, world_runs, seed, &mut tally).await;
                tally
            }),
            Self::IndexFaults { worlds, flips } => block_on(index::run(worlds, flips, seed)),
            Self::Authority { worlds } => block_on(authority::run(worlds, seed)),
            Self::Subscribers { worlds, seconds } => {
                let worlds = worlds.map_or(seconds.map_or(10, |_| usize::MAX), NonZeroUsize::get);
                let time = seconds.map_or(Duration::MAX, Duration::from_secs);
                block_on(subscribers::run(worlds, time, seed))
            }
            Self::Model { cases } => Ok(model::run(&Runtime::new()?, cases, seed)),
        }
    }
}

impl Subprocess {
    fn run(self) -> Result<()> {
        match self {
            Self::Witness { socket, label } => witness::testify(&socket, label),
            Self::Victim(arguments) => block_on(victim::run(arguments))?,
            Self::Dialer { origin } => connections::dialer::dial(&origin),
            Self::Connector(arguments) => block_on(connections::runtime::run(arguments))?,
            Self::Repairer { home, shifts } => block_on(repairer::run(&home, &shifts))?,
        }
    }
}

/// Runs `work`. An interrupt drops it, which ends its hosts and deletes its homes.
fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = Runtime::new()?;
    let done = runtime.block_on(async {
        let mut terminated = signal(SignalKind::terminate())?;
        tokio::select! {
            done = work => Ok(done),
            _ = tokio::signal::ctrl_c() => bail!("interrupted"),
            _ = terminated.recv() => bail!("terminated"),
        }
    });
    // A thread that the product has left hanging must not hide the report.
    runtime.shutdown_timeout(Duration::from_secs(1));
    done
}
