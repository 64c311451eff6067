//! `daemon.log`. A thread of its own writes it, so a disk that stalls costs lines and no time.
//!
//! Only stepin's own events are logged, and none of them holds what was typed or shown.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use stepin_actors::ledger::OpenHome;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::cli::config::LogLevel;

/// The log moves to `daemon.log.1` at this size.
const LOG_BYTES: usize = 1 << 20;
const LINES_QUEUED: usize = 1024;
/// How long the last lines get to reach the file.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// The open log. Dropping it writes the lines that are still queued.
pub struct DaemonLog {
    lines: Lines,
    closed: Receiver<()>,
}

/// The queue of lines to the writing thread. Sending `None` ends that thread.
#[derive(Clone)]
struct Lines(SyncSender<Option<Vec<u8>>>);

pub fn keep(directory: OpenHome, level: LogLevel) -> anyhow::Result<DaemonLog> {
    let level =
        [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE][level as usize];
    let (lines, queue) = mpsc::sync_channel::<Option<Vec<u8>>>(LINES_QUEUED);
    let (open, closed) = mpsc::channel();
    thread::Builder::new().name("stepin-log".into()).spawn(move || {
        let _open = open;
        let limit = ContentLimit::BytesSurpassed(LOG_BYTES);
        let path = directory.by_descriptor().log();
        let mut file = FileRotate::new(path, AppendCount::new(1), limit, Compression::None, None);
        queue.iter().map_while(|line| line).for_each(|line| drop(file.write_all(&line)));
    })?;

    let (lines, writer) = (Lines(lines.clone()), Lines(lines));
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(move || writer.clone())
        .log_internal_errors(false);
    let log = tracing_subscriber::registry()
        .with(Targets::new().with_target("stepin", level))
        .with(layer);
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = ?panic.location(), "a panic")));
    tracing::subscriber::set_global_default(log)?;
    Ok(DaemonLog { lines, closed })
}

impl Drop for DaemonLog {
    fn drop(&mut self) {
        let _ = self.lines.0.try_send(None);
        let _ = self.closed.recv_timeout(CLOSING_TIME);
    }
}

impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Some(line.into()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
