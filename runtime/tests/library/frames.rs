//! What a real host does with what arrives at its socket.

use stepin::Size;
use stepin_host::protocol::frame::{self, FrameError, MAX_FRAME};
use stepin_host::protocol::{Act, Ask, Attachment, Event, Hello, Refused, Reply, Request, Welcome};
use stepin_host::sys::socket;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

use crate::support::*;

/// Each bad frame, and the words that name it.
fn bad_frames() -> [(Vec<u8>, &'static str); 5] {
    [
        ((MAX_FRAME as u32 + 1).to_be_bytes().into(), "the limit is"),
        (b"\0\0".into(), "middle of a frame"),
        (b"\0\0\0\x09\"run".into(), "middle of a frame"),
        (b"\0\0\0\x03\xff{]".into(), "not the expected JSON"),
        (frame::encode(&["JSON", "of another sort"]), "not the expected JSON"),
    ]
}

async fn connect(rig: &Rig) -> UnixStream {
    let mut files = rig.files("hosts").into_iter();
    let path = files.find(|file| file.extension().is_some_and(|end| end == "sock")).unwrap();
    socket::connect(&path).await.unwrap()
}

async fn attach(rig: &Rig) -> (UnixStream, Attachment) {
    let mut stream = connect(rig).await;
    frame::write(&mut stream, &Hello::Runtime).await.unwrap();
    match frame::read(&mut stream, MAX_FRAME).await.unwrap() {
        Welcome::Attached(attached) => (stream, attached.attachment),
        other => panic!("{other:?}"),
    }
}

async fn last_words(stream: &mut UnixStream, bytes: &[u8]) -> Result<Welcome, FrameError> {
    stream.write_all(bytes).await.unwrap();
    stream.shutdown().await.unwrap();
    frame::read(stream, MAX_FRAME).await
}

#[test]
fn a_bad_hello_is_named_and_disturbs_nobody() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let _silent = connect(rig).await;
        for (bytes, words) in bad_frames() {
            let reply = last_words(&mut connect(rig).await, &bytes).await;
            let Ok(Welcome::Refused(why)) = reply else { panic!("{reply:?}") };
            assert!(why.starts_with("frame-invalid") && why.contains(words), "{why}");
            rig.applies(worker.aim(), WIDE).await;
        }
    });
}

#[test]
fn a_bad_request_ends_its_link_and_not_the_host() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        rig.shutdown().await;
        for (bytes, _) in bad_frames() {
            let reply = last_words(&mut attach(rig).await.0, &bytes).await;
            assert!(matches!(reply, Err(FrameError::Closed)), "{reply:?}");
        }
        rig.start().await;
        rig.applies(worker.aim(), WIDE).await;
    });
}

#[test]
fn the_host_itself_refuses_what_is_overtaken_stale_or_degenerate() {
    in_world(async |rig| {
        rig.cat("agent").await;
        rig.shutdown().await;
        let (_, older) = attach(rig).await;
        let (mut stream, basis) = attach(rig).await;
        let mut resize = async |seq, basis: &Attachment, size| {
            let ask = Ask::Act { seq, basis: basis.clone(), act: Act::Resize(size) };
            frame::write(&mut stream, &Request { id: seq, ask }).await.unwrap();
            match frame::read(&mut stream, MAX_FRAME).await.unwrap() {
                Event::Reply(id, Reply::Resized(size)) if id == seq => Ok(size),
                Event::Reply(id, Reply::Refused(refused)) if id == seq => Err(refused),
                other => panic!("{other:?}"),
            }
        };
        assert_eq!(resize(10, &basis, WIDE).await, Ok(WIDE));
        assert_eq!(resize(9, &basis, TALL).await, Err(Refused::Superseded));
        assert_eq!(resize(11, &older, TALL).await, Err(Refused::AttachmentStale));
        assert_eq!(resize(12, &basis, Size::new(65536, 80)).await, Err(Refused::Degenerate));

        rig.start().await;
        assert_eq!(rig.size("agent").await, WIDE);
    });
}
