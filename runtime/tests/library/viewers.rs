//! An embedder's viewers, with sizes and descriptors that no terminal has.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use stepin::viewer::{ViewerAsk, ViewerOptions};
use stepin::{Code, Size};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::support::*;

#[test]
fn a_viewer_of_any_size_is_shown_its_notice() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let ((keys, _typist), (shown, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
        let size = Some(Size::new(24, 70_000));
        let options = ViewerOptions { terminal: true, size, ..ViewerOptions::default() };
        let viewer = rig.person.attach("agent", options, keys.as_fd(), output.as_fd()).await;
        let viewer = viewer.unwrap();
        drop(output);
        let mut shown = pipe::Receiver::from_owned_fd(OwnedFd::from(shown)).unwrap();
        let mut all = Vec::new();
        for notice in ["first", "second"] {
            viewer.ask(ViewerAsk::Notice(Some(notice.into()))).await;
            while !String::from_utf8_lossy(&all).contains(notice) {
                assert!(shown.read_buf(&mut all).await.unwrap() > 0, "the host has let go");
            }
            viewer.ask(ViewerAsk::Resized(Size::new(u32::MAX, u32::MAX))).await;
        }
        rig.applies(worker.aim(), WIDE).await;
    });
}

#[test]
fn a_viewer_on_a_plain_file_is_refused_with_the_cause() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let (file, (keys, output)) = (tempfile::tempfile().unwrap(), io::pipe().unwrap());
        for (keys, output) in [(keys.as_fd(), file.as_fd()), (file.as_fd(), output.as_fd())] {
            let attached = rig.person.attach("agent", ViewerOptions::default(), keys, output).await;
            let refusal = turned_away(attached, Code::TerminalNotAttached);
            assert!(refusal.to_string().contains("a terminal, a pipe or a socket"), "{refusal}");
        }
        rig.applies(worker.aim(), WIDE).await;
    });
}
