//! Kills a runtime at each step of a confined worker's first connection to a host.
//!
//! The host is a server of the harness's own. At the moment that a connection reaches it, it reads
//! the home. The attempt must be in the journal by then, and under the root, which is written only
//! after the journal's sync. The next runtime must then see the connection through, once.

pub mod dialer;
pub mod runtime;

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use futures_util::StreamExt;
use stepin::{Confinement, Support, Verify};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::Command;

use self::runtime::Step;
use super::at_once;
use super::orphans::Orphans;
use crate::accounts::journal::{EFFECT_ATTEMPT, RawJournal, root};
use crate::accounts::read_files;
use crate::checkers::{Breaches, Violation};
use crate::patience::within;
use crate::tally::Tally;

pub async fn run() -> Result<Tally> {
    ensure!(Support::at_best().level > Confinement::None, "this machine cannot confine a worker");
    let (_orphans, mut tally) = (Orphans::adopt()?, Tally::default());
    let each = Step::value_variants().iter().flat_map(|step| [(*step, true), (*step, false)]);
    let mut runs = at_once(each.map(async |(step, allowed)| {
        let mut found = Vec::new();
        // Each time that the connection passes this step.
        loop {
            let trial = trial(step, found.len(), allowed).await;
            let is_last = !matches!(trial, Ok((true, _)));
            found.push(trial);
            if is_last {
                return (step, allowed, found);
            }
        }
    }));
    while let Some((step, allowed, found)) = runs.next().await {
        let kills = found.len() - 1;
        let run = format!("{step:?}, {}", if allowed { "by the terms" } else { "by a person" });
        println!("{run}: {kills} kills");
        tally.add("kills", kills);
        tally.judge(&run, (kills > 0).then(Vec::new).context("the step was never reached"));
        found
            .into_iter()
            .for_each(|trial| tally.judge(&run, trial.map(|(_, violations)| violations)));
    }
    Ok(tally)
}

/// Says whether the runtime was killed at that step, or only afterwards.
async fn trial(step: Step, skip: usize, allowed: bool) -> Result<(bool, Vec<Violation>)> {
    let directory = tempfile::tempdir()?;
    let (home, origin) = (directory.path().join("home"), TcpListener::bind("127.0.0.2:0").await?);
    std::fs::create_dir(directory.path().join("work"))?;
    let runtime = || {
        let mut command = Command::new("/proc/self/exe");
        command.arg("connector").arg(&home).env("HOME", directory.path()).kill_on_drop(true);
        command
    };
    let (step, address) =
        (step.to_possible_value().context("no name")?, origin.local_addr()?.to_string());
    let runtimes = async {
        let mut first = runtime();
        first.args(["--origin", &address, "--step", step.get_name(), "--skip", &skip.to_string()]);
        let mut first =
            first.args(allowed.then_some("--allowed")).stdout(Stdio::piped()).spawn()?;
        let said =
            BufReader::new(first.stdout.take().context("no pipe")?).lines().next_line().await?;
        first.kill().await?;
        ensure!(runtime().status().await?.success(), "the next runtime did not see it through");
        Ok(said.context("the runtime ended by itself")? == "caught")
    };
    let (mut early, mut arrivals) = (Breaches::default(), 0);
    let serving = async {
        loop {
            let mut client = BufReader::new(origin.accept().await?.0);
            early.require(is_durable(&home), || {
                "a connection came before its attempt was durable".into()
            });
            arrivals += 1;
            client.read_line(&mut String::new()).await?;
            client.write_all(b"thanks\n").await?;
        }
    };
    let was_caught = tokio::select! {
        caught = within("the connection", runtimes) => caught.flatten(),
        failed = serving => failed,
    }?;
    let (mut once, mut verified) = (Breaches::default(), Breaches::default());
    once.require(arrivals == 1, || format!("the host was reached {arrivals} times"));
    let flaw = Verify::new(&home).run().flaw;
    verified.require(flaw.is_none(), || format!("{flaw:?}"));
    Ok((
        was_caught,
        early
            .under("attempt-first")
            .chain(once.under("never-repeat"))
            .chain(verified.under("verify"))
            .collect(),
    ))
}

fn is_durable(home: &Path) -> bool {
    let files = read_files(home);
    let signed = root(&files)["seq"].as_u64().unwrap_or(0);
    RawJournal::read(&files).of_kind(EFFECT_ATTEMPT).any(|attempt| attempt.seq <= signed)
}
