//! The overview and a switch between workers, among 200 of which ten flood. It needs tmux.

mod support;

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::{Winsize, openpty};
use serde_json::{Value, json};
use stepin::requests::GetStatus;

use self::support::{Daemon, Fallible, STEPIN, Samples, number_argument, run};

const ROWS: u16 = 60;
const COLS: u16 = 200;
const FLOODS: usize = 10;
const ROUNDS: usize = 100;
const FLOOD: &str =
    r"exec yes $(printf '\033[32mINFO\033[0m a line of a log, as a build prints them')";
const NEXT: &str = "\x1b[15;2~";

/// Fills the screen, ends in its name, and says to stepin whatever comes through a pipe of that name.
fn agent_script(name: &str) -> String {
    format!(
        r#"seq -f 'line %g of what an agent has printed' 500; printf 'this is {name}'; mkfifo {name}
        while read -r event <>{name}; do
            echo "{{\"hook_event_name\":\"$event\"}}" | stepin hook claude-code --launch record >/dev/null
        done"#
    )
}

/// A command in a terminal whose screen can be read.
struct Window {
    child: Child,
    master: File,
    model: vt100::Parser,
}

impl Window {
    fn open(daemon: &Daemon, command: &[&str]) -> Fallible<Self> {
        let pty =
            openpty(&Winsize { ws_row: ROWS, ws_col: COLS, ws_xpixel: 0, ws_ypixel: 0 }, None)?;
        let mut shell = Command::new("setsid");
        shell
            .arg("--ctty")
            .args(command)
            .env("STEPIN_HOME", daemon.0.path())
            .env("TERM", "xterm-256color");
        shell.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?).stderr(pty.slave);
        let model = vt100::Parser::new(ROWS.try_into()?, COLS.try_into()?, 0);
        Ok(Self { child: shell.spawn()?, master: pty.master.into(), model })
    }

    /// Takes what comes within this many milliseconds, and gives when it came.
    fn read(&mut self, patience: u16) -> Option<Instant> {
        let mut buffer = [0; 1 << 16];
        poll(&mut [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)], patience)
            .ok()
            .filter(|it| *it > 0)?;
        let (length, at) = (self.master.read(&mut buffer).ok()?, Instant::now());
        self.model.process(&buffer[..length]);
        Some(at)
    }

    /// When the bytes came that made it show `wanted`.
    fn shows(&mut self, wanted: &str) -> Instant {
        let mut at = Instant::now();
        while !self.model.screen().contents().replace('\n', " ").contains(wanted) {
            at = self
                .read(20_000)
                .unwrap_or_else(|| panic!("no {wanted}:\n{}", self.model.screen().contents()));
        }
        at
    }

    /// Does `act` again and again, at a person's pace, and times each until what it gives is shown.
    fn time(&mut self, mut act: impl FnMut(usize, &mut File) -> String) -> Value {
        let mut samples = Samples::default();
        for nth in 0..ROUNDS {
            let rested = Instant::now() + Duration::from_millis(50 + nth as u64 * 7 % 40);
            while Instant::now() < rested {
                self.read(5);
            }
            let began = Instant::now();
            let wanted = act(nth, &mut self.master);
            samples.0.push(self.shows(&wanted) - began);
        }
        json!({ "p50": samples.percentile_ms(50), "p95": samples.percentile_ms(95) })
    }

    fn time_switches(&mut self) -> Value {
        self.shows("this is x");
        self.time(|nth, keys| {
            keys.write_all(NEXT.as_bytes()).unwrap();
            ["this is y", "this is x"][nth % 2].into()
        })
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn say(agent: &str, event: &str) {
    while fs::symlink_metadata(agent).is_err() {
        sleep(Duration::from_millis(10));
    }
    fs::write(agent, format!("{event}\n")).unwrap();
}

/// The time that all of a process's threads have run.
fn cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let ran = |thread: fs::DirEntry| {
        fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse().ok()
    };
    threads.filter_map(ran).map(Duration::from_nanos).sum()
}

fn in_tmux(daemon: &Daemon, idle: usize, floods: usize) -> Fallible<Value> {
    let socket = daemon.0.path().join(format!("tmux-{floods}")).display().to_string();
    let base = ["tmux", "-S", &socket, "-f", "/dev/null"];
    let tmux = |arguments: &[&str]| run(Command::new("tmux").args(&base[1..]).args(arguments));
    let (rows, cols) = (ROWS.to_string(), COLS.to_string());
    let agent = |name| {
        format!("seq -f 'line %g of what an agent has printed' 500; printf 'this is {name}'; cat")
    };
    tmux(&["new-session", "-d", "-s", "two", "-x", &cols, "-y", &rows, &agent("x")]);
    tmux(&[
        "new-window",
        "-d",
        &agent("y"),
        ";",
        "set",
        "-g",
        "status",
        "off",
        ";",
        "bind",
        "-n",
        "S-F5",
        "next-window",
    ]);
    for script in std::iter::repeat_n("cat", idle).chain(std::iter::repeat_n(FLOOD, floods)) {
        tmux(&["new-session", "-d", script]);
    }
    let figures =
        Window::open(daemon, &[&base[..], &["attach", "-t", "two"]].concat())?.time_switches();
    tmux(&["kill-server"]);
    Ok(figures)
}

fn switches(daemon: &Daemon) -> Fallible<Value> {
    ["x", "y"].into_iter().for_each(|agent| say(agent, "StopFailure"));
    ["x", "y"].into_iter().for_each(|agent| daemon.run(&["wait", agent, "--until", "waiting"]));
    let mut window = Window::open(daemon, &[STEPIN, "attach", "x"])?;
    window.shows("y wants");
    Ok(window.time_switches())
}

fn main() -> Fallible {
    let (_project, daemon) = (support::enter_a_project()?, Daemon::start()?);
    let idle = number_argument().unwrap_or(200) as usize - FLOODS - 2;
    let size = format!("--size={ROWS}x{COLS}");
    daemon.workers(idle, &["sh", "-c", "exec cat"])?;
    let user_home = tempfile::tempdir()?;
    for name in ["x", "y"] {
        daemon.run_as_an_agent(&user_home, &[&size, "-n", name, "sh", "-c", &agent_script(name)]);
    }
    let mut figures = json!({});
    {
        let mut window = Window::open(&daemon, &[STEPIN])?;
        window.shows("❯");
        while window.read(3000).is_some() {}
        let pids = [window.child.id(), daemon.client().call(&GetStatus {})?.pid];
        let before = pids.map(cpu_time);
        sleep(Duration::from_secs(10));
        let used = pids.into_iter().zip(before).map(|(pid, it)| cpu_time(pid).saturating_sub(it));
        figures["idle_cpu_ms_in_10_s"] = used.map(support::ms).collect();
    }
    figures["quiet_switch_ms"] = switches(&daemon)?;
    figures["quiet_tmux_switch_ms"] = in_tmux(&daemon, idle + FLOODS, 0)?;

    for nth in 0..FLOODS {
        daemon.run(&["run", "-d", &size, "-n", &format!("flood-{nth}"), "sh", "-c", FLOOD]);
    }
    figures["switch_ms"] = switches(&daemon)?;
    ["x", "y"].into_iter().for_each(|agent| say(agent, "SessionEnd"));
    {
        let mut window = Window::open(&daemon, &[STEPIN])?;
        window.shows("  flood-9");
        window.master.write_all(b"\x1b[H")?;
        window.shows("❯ flood-0");
        // The selection stays among those that flood.
        figures["key_ms"] = window.time(|nth, keys| {
            keys.write_all([b"j", b"k"][nth % 2]).unwrap();
            ["❯ flood-1", "❯ flood-0"][nth % 2].into()
        });
        figures["activity_ms"] = window.time(|nth, _| {
            say("x", ["StopFailure", "UserPromptSubmit"][nth % 2]);
            ["1 needs you", "workers "][nth % 2].into()
        });
    }
    for nth in 0..FLOODS {
        daemon.run(&["stop", &format!("flood-{nth}")]);
    }
    figures["tmux_switch_ms"] = in_tmux(&daemon, idle, FLOODS)?;
    println!("{figures}");
    Ok(())
}
