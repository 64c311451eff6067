//! An embedder's viewer on a real terminal, with no loop of the embedder's own.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

use nix::pty::openpty;
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use stepin::attach::Viewing;
use stepin::viewer::{ViewerEnd, ViewerOptions};
use stepin::{Exit, Query, Size};

use crate::support::*;

/// Attaches a raw terminal of this size, and gives the end at which a person types.
async fn attach(rig: &Rig, size: Size) -> (Viewing, File) {
    let pty = openpty(None, None).unwrap();
    let mut modes = tcgetattr(&pty.slave).unwrap();
    cfmakeraw(&mut modes);
    tcsetattr(&pty.slave, SetArg::TCSANOW, &modes).unwrap();
    let options =
        ViewerOptions { writer: true, terminal: true, size: Some(size), detach_key: None };
    let terminal = pty.slave.as_fd();
    let viewing = Viewing::start(&rig.person, "agent", options, terminal, terminal).await;
    (viewing.unwrap(), pty.master.into())
}

/// Each intervention that the agent can see, and then its outcome.
async fn on_record(rig: &Rig) -> Vec<String> {
    let inbox = rig.world().agent("agent").unwrap().inbox(Query::oldest()).await.unwrap();
    let word = |view: serde_json::Value| {
        view["intervention"].as_str().or(view["outcome"].as_str()).map(String::from)
    };
    inbox.items.iter().filter_map(|record| word(json(&record.json))).collect()
}

#[test]
fn keys_are_a_drive_and_a_change_of_the_window_is_a_shape() {
    in_world(async |rig| {
        rig.sh("agent", r#"echo ready; read line; echo "got $line"; cat"#).await;
        let (viewing, mut keyboard) = attach(rig, FIRST).await;

        viewing.window_changed(WIDE);
        until(async || on_record(rig).await == ["SHAPE", "APPLIED"]).await;
        assert_eq!(rig.size("agent").await, WIDE);

        keyboard.write_all(b"hello\r").unwrap();
        rig.shows("agent", "got hello").await;
        let last = viewing.detach().await;
        assert_eq!((last.end, last.keys_lost), (Some(ViewerEnd::Detached), false));
        until(async || on_record(rig).await == ["SHAPE", "APPLIED", "DRIVE", "APPLIED"]).await;
    });
}

#[test]
fn a_writer_gives_the_worker_its_size_and_learns_how_the_program_ended() {
    in_world(async |rig| {
        rig.sh("agent", "echo ready; read status; exit $status").await;
        let (viewing, mut keyboard) = attach(rig, TALL).await;
        assert_eq!(rig.size("agent").await, TALL);

        keyboard.write_all(b"7\r").unwrap();
        assert_eq!(viewing.ended().await.end, Some(ViewerEnd::Exited(Exit::Code(7))));
    });
}
