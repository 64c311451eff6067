//! `stepin demo`, as a newcomer meets it: the real binary, piped and on a real terminal.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use stepin::{Aim, Outcome, Person, Query, Run, Size, World};
use tempfile::TempDir;
use tokio::time::{Instant, interval};

const STEPIN: &str = env!("CARGO_BIN_EXE_stepin");
const NOTHING: [PathBuf; 0] = [];

/// The demo, with `scratch` as its directory, also for temporary files.
fn demo(scratch: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(STEPIN);
    command.arg("demo").args(arguments).current_dir(scratch).env("TMPDIR", scratch.path());
    command
}

/// Whatever is in `scratch`, and the processes that work there.
fn left_in(scratch: &TempDir) -> Vec<PathBuf> {
    let list = |path: &Path| fs::read_dir(path).unwrap().flatten().map(|entry| entry.path());
    let here = scratch.path().canonicalize().unwrap();
    let works_here =
        |process: &PathBuf| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == here);
    list(&here).chain(list(Path::new("/proc")).filter(works_here)).collect()
}

/// Text on one line, however it was wrapped and aligned.
fn flowed(text: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(text.as_ref()).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn without_a_terminal_the_tour_shows_each_sort_of_answer_and_leaves_nothing() {
    let scratch = TempDir::new().unwrap();
    let Output { status, stdout, stderr } = demo(&scratch, &[]).output().unwrap();
    assert_eq!((status.code(), flowed(stderr)), (Some(0), String::new()));
    let told = flowed(stdout);
    let mut rest = told.as_str();
    for words in [
        "I am 30 rows by 100 columns. SIGWINCH so far: 1",
        "SHAPE 30x100 APPLIED",
        "SHAPE 0x0 REFUSED",
        "SHAPE 40x120 INDETERMINATE",
        "A later look saw 40x120",
        "Nothing was sent",
        "The ledger holds a lone attempt at 50x132",
        "The approval is for one run of sh -c 'echo one kettle >> orders'",
        "INDETERMINATE: the host did not reply in time. The shop's book holds 1 order.",
        "Refused as invocation-requires-reconciliation. The shop's book holds 1 order.",
        "the signed finding, completed, and runs nothing. The shop's book holds 1 order.",
        "observation 40x120",
        "1 restart",
        "3 interventions",
    ] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in {told}")).1;
    }
    assert_eq!(left_in(&scratch), NOTHING);
}

#[tokio::test]
async fn a_kept_home_is_a_whole_world_and_is_never_used_twice() {
    let scratch = TempDir::new().unwrap();
    let tour = || demo(&scratch, &["--script", "--keep", "home", "--", "cat"]).output().unwrap();
    assert!(tour().status.success());
    let again = tour();
    assert_eq!(again.status.code(), Some(1));
    assert!(flowed(again.stderr).contains("new or empty"));

    let world = World::builder(scratch.path().join("home")).confine(false).start().await.unwrap();
    let status = world.reader().status().await.unwrap();
    let reader = world.reader();
    assert_eq!((status.sealed, status.unresolved), (false, 3));
    let runs = reader.records(Query::newest().kind("worker-started")).await.unwrap();
    assert_eq!((runs.total, reader.worker("agent").await.unwrap().status), (1, Some(143)));
    world.shutdown().await;
}

#[test]
fn a_closed_pipe_is_quiet_a_missing_program_is_named_and_neither_leaves_anything() {
    let scratch = TempDir::new().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = demo(&scratch, &["--script"]).stdout(writer).output().unwrap();
    assert_eq!((unread.status.code(), flowed(unread.stderr)), (Some(0), String::new()));

    let missing = demo(&scratch, &["--", "no-such-program"]).output().unwrap();
    assert_eq!(missing.status.code(), Some(1));
    assert!(flowed(missing.stderr).contains("program-not-started"));
    assert_eq!(left_in(&scratch), NOTHING);
}

/// A person at a terminal in which the demo runs. A world of the test's own provides it.
struct Seat {
    world: World,
    person: Person,
    aim: Aim,
    scratch: TempDir,
    _home: TempDir,
}

impl Seat {
    async fn take() -> Self {
        let script = r#"before=$(stty -g); "$0" demo; status=$?
            [ "$(stty -g)" = "$before" ] && echo "restored, status $status""#;
        let (home, scratch) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let world = World::builder(&home).confine(false).start().await.unwrap();
        let run = Run::new(["sh", "-c", script, STEPIN]).name("seat").directory(&scratch);
        let person = world.person();
        let aim = person.run(run.env("TMPDIR", scratch.path())).await.unwrap().aim();
        let seat = Self { world, person, aim, scratch, _home: home };
        seat.sees(&["Start here", "SIGWINCH so far: 0"]).await;
        assert!(left_in(&seat.scratch).len() > 3);
        seat
    }

    async fn press(&self, keys: &str) {
        assert_eq!(
            self.person.drive(self.aim.clone(), keys).await.unwrap().outcome(),
            Outcome::Applied
        );
    }

    async fn resize(&self, rows: u32, cols: u32) {
        let answer = self.person.shape(self.aim.clone(), Size::new(rows, cols)).await.unwrap();
        assert_eq!(answer.outcome(), Outcome::Applied);
    }

    async fn sees(&self, wanted: &[&str]) -> String {
        let began = Instant::now();
        let mut pace = interval(Duration::from_millis(10));
        loop {
            pace.tick().await;
            let screen = self.person.screen("seat").await.unwrap();
            if wanted.iter().all(|words| flowed(&screen).contains(words)) {
                return screen;
            }
            assert!(began.elapsed() < Duration::from_secs(30), "no {wanted:?} in\n{screen}");
        }
    }

    async fn leaves_with(self, status: u8) {
        self.person.wait("seat").await.unwrap();
        assert_eq!(self.sees(&[]).await.trim(), format!("restored, status {status}"));
        assert_eq!(left_in(&self.scratch), NOTHING);
        self.world.shutdown().await;
    }
}

#[tokio::test]
async fn each_key_does_what_it_says_and_the_screen_tells_what_is_known() {
    let seat = Seat::take().await;
    let steps: [(&str, &[&str]); 17] = [
        ("\x1b[C", &["I am 4 rows by 34 columns", "SHAPE 4x34 APPLIED", "5 outcome APPLIED"]),
        ("0", &["SHAPE 0x0 REFUSED", "Nothing is in doubt"]),
        ("s", &["SHAPE 4x37 INDETERMINATE", "A later look saw 4x37", "1 unresolved"]),
        ("l", &["SHAPE 4x40 INDETERMINATE", "The size matches", "by 40 columns"]),
        ("c", &["SHAPE 4x43 INDETERMINATE", "The size differs", "by 40 columns"]),
        ("a", &["Nothing was sent", "ledger-indeterminate"]),
        ("o", &["SHAPE 4x43 UNRESOLVED", "APPLIED was measured", "by 43 columns"]),
        ("1", &["SHAPE 4x46 UNRESOLVED", "APPLIED was measured", "receipts 1"]),
        ("2", &["unknown-peer", "peers 1"]),
        ("3", &["Nothing was sent", "coordinator 1"]),
        ("5", &["SHAPE 4x28 INDETERMINATE", "A later look saw 4x46", "terminal agent 1"]),
        ("6", &["SHAPE 4x28 UNRESOLVED", "ended before it had an outcome", "by 28 columns"]),
        ("4", &["terminals 1", "terminal agent 2"]),
        ("e", &["1 of 4", "The approval is for one run"]),
        ("e", &["2 of 4", "Known INDETERMINATE", "1 order"]),
        ("e", &["3 of 4", "invocation-requires-reconciliation", "1 order"]),
        ("e", &["4 of 4", "signed finding, completed", "1 order"]),
    ];
    for (key, wanted) in steps {
        seat.press(key).await;
        seat.sees(wanted).await;
    }
    seat.press("q").await;
    seat.leaves_with(0).await;
}

#[tokio::test]
async fn it_bears_mashed_keys_at_any_size_and_quits_in_the_middle_of_an_act() {
    let seat = Seat::take().await;
    for (rows, cols, words) in
        [(1, 1, "q"), (70, 250, "carries one act"), (5, 30, "wants 80x24"), (24, 80, "Supervision")]
    {
        seat.resize(rows, cols).await;
        seat.press(&"3\x1b[A49c1é\x1b[D5\x01o62a0".repeat(20)).await;
        seat.sees(&[words]).await;
    }
    seat.press("ssss\x03").await;
    seat.leaves_with(0).await;
}

#[tokio::test]
async fn a_signal_gives_the_terminal_back_and_leaves_nothing() {
    for signal in [Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT] {
        let seat = Seat::take().await;
        let is_demo = |process: &&PathBuf| {
            fs::read_to_string(process.join("comm")).is_ok_and(|name| name == "stepin\n")
        };
        let found = left_in(&seat.scratch);
        let pid = found.iter().find(is_demo).unwrap().file_name().unwrap().to_str().unwrap();
        seat.press("s").await;
        seat.sees(&["and stall the host"]).await;
        kill(Pid::from_raw(pid.parse().unwrap()), signal).unwrap();
        seat.leaves_with(128 + signal as u8).await;
    }
}
