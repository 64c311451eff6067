//! A terminal's end of one link to its host, on which one request is written at a time.

use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use ractor::ActorRef;
use stepin_host::LinkWriter;
use stepin_host::protocol::{Ask, Reply, Request, frame};
use tokio::io::AsyncWriteExt;

use crate::otp::LinkedTask;
use crate::participants::Passage;
use crate::participants::workers::{Asker, TerminalMessage, Turn, Waiters};

/// Dropping it tells everyone who waits that the link is lost.
pub(super) struct Link {
    /// Which of its terminal's links it is.
    pub nth: u64,
    waiters: Waiters,
    /// It is away while a write goes on.
    writer: Option<LinkWriter>,
    slow_write: Option<LinkedTask>,
}

impl Link {
    pub fn new(nth: u64, writer: LinkWriter) -> Self {
        Self { nth, waiters: Waiters::default(), writer: Some(writer), slow_write: None }
    }

    pub fn is_writing(&self) -> bool {
        self.writer.is_none()
    }

    /// Writes `ask` once `fate` lets it pass, and gives the writer back if that worked. A write
    /// that would wait goes on in a task, which sends `terminal` the same as
    /// [`TerminalMessage::Written`].
    pub fn write(
        &mut self,
        ask: Ask,
        turn: Option<Turn>,
        asker: Asker,
        fate: impl Future<Output = Passage> + Send + 'static,
        terminal: &ActorRef<TerminalMessage>,
    ) -> Poll<Option<LinkWriter>> {
        let mut writer = self.writer.take().expect("one write at a time");
        let request = Request { id: self.waiters.expect(&ask, asker), ask };
        let mut write = async move {
            let is_written = match fate.await {
                Passage::Pass => frame::write(&mut writer, &request).await.is_ok(),
                Passage::Lose => true,
                Passage::Break => false,
            };
            if !is_written {
                // The host may have part of a frame, so the link cannot be used again.
                let _ = writer.shutdown().await;
            }
            drop(turn);
            is_written.then_some(writer)
        }
        .boxed();
        let written = write.poll_unpin(&mut Context::from_waker(Waker::noop()));
        if written.is_pending() {
            let (nth, told) = (self.nth, terminal.clone());
            let finish = async move {
                let _ = told.send_message(TerminalMessage::Written(nth, write.await));
                Ok(())
            };
            self.slow_write = Some(LinkedTask::spawn(terminal.clone(), finish));
        }
        written
    }

    /// The link after a write has ended, unless that failed.
    pub fn written(self, writer: Option<LinkWriter>) -> Option<Self> {
        if writer.is_none() {
            self.waiters.fail();
            return None;
        }
        Some(Self { writer, slow_write: None, ..self })
    }

    pub fn deliver(&mut self, id: u64, reply: Reply) {
        self.waiters.deliver(id, reply);
    }
}
