//! Whole commands with a warm daemon, each beside what it should be compared with. It needs tmux.

mod support;

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use stepin::requests::{FreezeWorkers, ListRecords, ThawWorkers};
use stepin::{Outcome, Query, Swept};

use self::support::{Daemon, Fallible, HOOK_INPUT, STEPIN, Samples, run};

const PHASE: Duration = Duration::from_secs(1);
const CALLS: usize = 300;

fn p50_ms(mut command: impl FnMut(u32) -> Command) -> f64 {
    Samples::take_blocking(PHASE, |nth| run(&mut command(nth))).p50_ms()
}

fn command(program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

fn beside_tmux(daemon: &Daemon) -> Fallible<Value> {
    let socket = daemon.0.path().join("tmux").display().to_string();
    let tmux = |arguments: &[&str]| {
        command("tmux", &[&["-S", &socket, "-f", "/dev/null"], arguments].concat())
    };
    let stepin = |arguments: &[&str]| {
        let mut command = command(STEPIN, arguments);
        command.env("STEPIN_HOME", daemon.0.path());
        command
    };
    run(&mut tmux(&["new-session", "-d", "-s", "cat", "cat"]));
    daemon.workers(1, &["cat"])?;
    let cols = |nth: u32| (80 + nth % 100).to_string();
    let figures = json!({
        "ls_ms": p50_ms(|_| stepin(&["ls"])),
        "tmux_ls_ms": p50_ms(|_| tmux(&["list-sessions"])),
        "resize_ms": p50_ms(|nth| stepin(&["resize", "cat", "40", &cols(nth)])),
        "tmux_resize_ms": p50_ms(|nth| tmux(&["resize-window", "-y", "40", "-x", &cols(nth)])),
        "send_ms": p50_ms(|_| stepin(&["send", "cat", "x", "--enter"])),
        "tmux_send_ms": p50_ms(|_| tmux(&["send-keys", "x", "Enter"])),
        "screen_ms": p50_ms(|_| stepin(&["screen", "cat"])),
        "tmux_screen_ms": p50_ms(|_| tmux(&["capture-pane", "-p"])),
        "log_ms": p50_ms(|_| stepin(&["log"])),
    });
    run(&mut tmux(&["kill-server"]));
    Ok(figures)
}

/// This same program, run as a worker.
fn as_an_agent(directory: &Path) -> Fallible {
    // A line comes once the grant is made.
    std::io::stdin().read_line(&mut String::new())?;
    let input = directory.join("hook-input");
    fs::write(&input, HOOK_INPUT)?;
    let fed = |mut command: Command| {
        command.stdin(File::open(&input).unwrap());
        command
    };
    let figures = json!({
        "true_ms": p50_ms(|_| fed(command("/bin/true", &[]))),
        "hook_ms": p50_ms(|_| fed(command(STEPIN, &["hook", "claude-code"]))),
        "granted_exec_ms": p50_ms(|nth| command(STEPIN, &["exec", "--id", &nth.to_string(), "--", "true"])),
        "recorded_call_ms": recorded_calls(directory),
    });
    Ok(fs::write(directory.join("figures"), figures.to_string())?)
}

/// The three runs of Claude Code's hook around one call under `--auto`, with a new payload each time.
/// It waits for the first two, which are what the call takes longer by.
fn recorded_calls(directory: &Path) -> Value {
    let events = ["PreToolUse", "PostToolUse", "PostToolBatch"];
    let (mut each, input) = (events.map(|_| Samples::default()), directory.join("hook-input"));
    let mut whole = Samples::default();
    for nth in 0..CALLS {
        let mut event = json!({
            "session_id": "s", "cwd": "/project", "tool_use_id": format!("call-{nth}"),
            "tool_name": "Bash", "tool_input": { "command": format!("make part-{nth}") },
            "tool_calls": [{ "tool_use_id": format!("call-{nth}") }],
        });
        for (name, samples) in events.iter().zip(&mut each) {
            event["hook_event_name"] = (*name).into();
            fs::write(&input, event.to_string()).unwrap();
            let mut hook = command(STEPIN, &["hook", "claude-code", "--launch", "auto"]);
            let began = Instant::now();
            run(hook.stdin(File::open(&input).unwrap()));
            samples.0.push(began.elapsed());
        }
        whole.0.push(each[..2].iter().map(|samples| samples.0[nth]).sum());
    }
    json!({ "p50": whole.p50_ms(), "by_hook": each.map(|samples| samples.p50_ms()) })
}

fn inside_a_worker(daemon: &Daemon) -> Fallible<Value> {
    let directory = tempfile::tempdir_in(".")?;
    let this = std::env::current_exe()?;
    daemon.run(&["mode", "policy"]);

    let user_home = tempfile::tempdir()?;
    daemon.run_as_an_agent(
        &user_home,
        &["--name", "agent", &this.to_string_lossy(), "agent", &directory.path().to_string_lossy()],
    );
    daemon.run(&["grant", "agent", "--class", "command", "--scope", "true", "--budget", "1000000"]);
    daemon.run(&["send", "agent", "granted", "--enter"]);
    daemon.run(&["wait", "agent"]);
    let ends =
        daemon.client().call(&ListRecords { query: Query::newest().kind("tool-call-end@1") })?;
    assert!(ends.total == CALLS as u64 && ends.items.iter().all(|it| it.line.contains("done")));
    Ok(serde_json::from_slice(&fs::read(directory.path().join("figures"))?)?)
}

/// Freezing 100 workers, beside a plain loop that signals as many programs and polls.
fn freezing() -> Fallible<Value> {
    let daemon = Daemon::start()?;
    daemon.workers(100, &["cat"])?;
    // These are no workers, since a host continues a program that is stopped behind its back.
    let cats = (0..100).map(|_| Command::new("cat").stdin(Stdio::piped()).spawn());
    let cats: Vec<_> = cats.collect::<Result<_, _>>()?;
    let pids: Vec<_> = cats.iter().map(Child::id).collect();
    let signal_all =
        |signal| pids.iter().try_for_each(|pid| kill(Pid::from_raw(*pid as i32), signal));
    let mut client = daemon.client();
    let mut frozen = Samples::default();
    let mut looped = Samples::default();
    for _ in 0..21 {
        let began = Instant::now();
        let swept: Vec<Swept> = client.call(&FreezeWorkers { worker: None })?;
        frozen.0.push(began.elapsed());
        assert!(swept.iter().all(|swept| {
            swept.answer.as_ref().is_ok_and(|answer| answer.outcome() == Outcome::Applied)
        }));
        client.call(&ThawWorkers { worker: None })?;

        let began = Instant::now();
        signal_all(Signal::SIGSTOP)?;
        for pid in &pids {
            while !fs::read_to_string(format!("/proc/{pid}/stat"))?.contains(") T ") {}
        }
        looped.0.push(began.elapsed());
        signal_all(Signal::SIGCONT)?;
    }
    Ok(json!({ "freeze_100_ms": frozen.p50_ms(), "plain_loop_ms": looped.p50_ms() }))
}

fn main() -> Fallible {
    if let [_, role, directory] = &std::env::args().collect::<Vec<_>>()[..]
        && role == "agent"
    {
        return as_an_agent(Path::new(directory));
    }
    let _project = support::enter_a_project()?;
    let daemon = Daemon::start()?;
    let parts = [beside_tmux(&daemon)?, inside_a_worker(&daemon)?, freezing()?];
    println!(
        "{}",
        parts
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .map(|(name, figure)| (name, figure.clone()))
            .collect::<Value>()
    );
    Ok(())
}
