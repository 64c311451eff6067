//! What a host tells its runtime unasked, heard at its socket.

use std::time::{Duration, Instant};

use stepin_host::Launcher;
use stepin_host::protocol::frame::{self, MAX_FRAME};
use stepin_host::protocol::{
    Act, Ask, Attachment, Event, Hello, Program, Reply, Request, Size, Start, Status, UNRECORDED,
    Welcome,
};
use stepin_host::sys::identity::Mark;
use stepin_host::sys::socket;
use tokio::net::UnixStream;
use tokio::time::timeout;

const GAP: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(30);

/// A runtime's link to a host whose shell runs each line that is typed.
struct Shell {
    stream: UnixStream,
    basis: Attachment,
    launcher: Launcher,
    _directory: tempfile::TempDir,
}

impl Shell {
    async fn start() -> Self {
        let (launcher, directory) = (Launcher::in_process(), tempfile::tempdir().unwrap());
        let path = directory.path().join("host.sock");
        launcher.launch(&path, Mark::for_new_world(), "shell").await.unwrap();
        let greet = async |hello| {
            let mut stream = socket::connect(&path).await.unwrap();
            frame::write(&mut stream, &hello).await.unwrap();
            (frame::read::<Welcome>(&mut stream, MAX_FRAME).await.unwrap(), stream)
        };
        let script = r#"title() { printf '\033]2;%s\007' "$1"; }
            while read -r line; do eval "$line"; done"#;
        let program = Program {
            argv: ["/bin/sh", "-c", script].map(Into::into).into(),
            called: None,
            directory: directory.path().into(),
            environment: Vec::new(),
            umask: None,
            open_files: None,
        };
        let start = Start {
            agent: None,
            caller: Default::default(),
            scrollback: Default::default(),
            program,
            size: Size::default(),
            await_viewer: false,
            policy: None,
            private: Vec::new(),
        };
        assert!(matches!(greet(Hello::Start(start.into())).await.0, Welcome::Started));
        let (Welcome::Attached(attached), stream) = greet(Hello::Runtime).await else {
            panic!("the host took no runtime")
        };
        Self { stream, basis: attached.attachment, launcher, _directory: directory }
    }

    async fn ask(&mut self, ask: Ask) {
        frame::write(&mut self.stream, &Request { id: 1, ask }).await.unwrap();
    }

    async fn act(&mut self, act: Act) {
        self.ask(Ask::Act { seq: UNRECORDED, basis: self.basis.clone(), act }).await;
    }

    async fn run(&mut self, line: &str) {
        self.act(Act::Send(format!("{line}\n").into())).await;
    }

    async fn next(&mut self) -> Event {
        timeout(PATIENCE, frame::read(&mut self.stream, MAX_FRAME)).await.unwrap().unwrap()
    }

    async fn next_change(&mut self) -> Status {
        loop {
            if let Event::Changed(status) = self.next().await {
                return status;
            }
        }
    }
}

#[tokio::test]
async fn a_bell_is_told_at_once_and_so_is_typing_that_clears_it() {
    let mut shell = Shell::start().await;
    shell.run(r"printf '\007'").await;
    // `Bell` is never delayed, so a status that comes before it was not either.
    let mut told = Vec::new();
    loop {
        match shell.next().await {
            Event::Changed(status) => told.push(status.bell),
            Event::Bell(_) => break,
            _ => {}
        }
    }
    assert_eq!(told, [true]);
    shell.run(":").await;
    assert!(!shell.next_change().await.bell);
    shell.launcher.release().await;
}

#[tokio::test]
async fn a_flood_of_titles_is_told_seldom_and_its_last_is_not_lost() {
    let (mut shell, began) = (Shell::start().await, Instant::now());
    shell.run("n=0; while [ $n -lt 20000 ]; do n=$((n + 1)); title $n; done").await;
    let mut earlier = 0;
    while shell.next_change().await.title != "20000" {
        earlier += 1;
    }
    assert!(GAP * earlier <= began.elapsed(), "{earlier} in {:?}", began.elapsed());

    shell.run("title 20000; echo output").await;
    assert!(timeout(2 * GAP, shell.next_change()).await.is_err(), "nothing has changed");
    shell.launcher.release().await;
}

/// Has `act` come while a second title is most likely held back, and checks each message against
/// those before it, until both have been told.
async fn agrees_with_what_came_before(act: Act) {
    let mut shell = Shell::start().await;
    shell.run("title 1").await;
    assert_eq!(shell.next_change().await.title, "1");
    shell.run("title 2").await;
    shell.ask(Ask::Status).await;
    let mut act = Some(act);
    let (mut title, mut frozen, mut exit, mut is_pushed) = (String::new(), false, None, false);
    while !is_pushed || !frozen && exit.is_none() {
        match shell.next().await {
            Event::Wanted(wanted) => panic!("nothing connects, yet it wants {wanted:?}"),
            Event::Frozen(now) => frozen = now,
            Event::Exited(end) => exit = Some(end),
            Event::Changed(status) => {
                assert_eq!((&*status.title, status.frozen, status.exit), ("2", frozen, exit));
                (title, is_pushed) = (status.title, true);
            }
            Event::Reply(_, Reply::Status(status)) if status.title == "2" => {
                shell.act(act.take().unwrap()).await;
            }
            Event::Reply(_, Reply::Status(status)) => {
                assert!(title <= status.title, "{} was told after {title}", status.title);
                shell.ask(Ask::Status).await;
            }
            Event::Reply(..) | Event::Bell(_) => {}
        }
    }
    shell.launcher.release().await;
}

#[tokio::test]
async fn a_change_that_was_held_back_agrees_with_a_freeze() {
    agrees_with_what_came_before(Act::Freeze).await;
}

#[tokio::test]
async fn a_change_that_was_held_back_agrees_with_an_exit() {
    agrees_with_what_came_before(Act::Stop { grace_ms: 0 }).await;
}
