//! A viewer that a person's handle keeps going in the background.

use std::os::fd::BorrowedFd;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::driver::ViewerDriver;
use super::size::{Fit, fit_before_repaint};
use crate::viewer::{ViewerOptions, ViewerState};
use crate::{Person, Refusal, Size};

/// An attached viewer. Its keys reach the program under a recorded DRIVE, and each change of its
/// window is a SHAPE. Dropping it detaches.
pub struct Viewing {
    window: watch::Sender<Option<Size>>,
    leave: CancellationToken,
    last_state: Shared<BoxFuture<'static, ViewerState>>,
}

impl Viewing {
    /// Attaches as [`Person::attach`] does. A writer that has a size gives it to the worker first.
    pub async fn start(
        person: &Person,
        worker: &str,
        options: ViewerOptions,
        keys: BorrowedFd<'_>,
        output: BorrowedFd<'_>,
    ) -> Result<Self, Refusal> {
        let (person, worker) = (person.clone(), person.worker(worker).await?);
        let size = options.size.map(Size::clamped);
        if let Some(size) = size.filter(|_| options.writer) {
            fit_before_repaint(&person, &worker, size).await;
        }
        let viewer = person.attach(worker.name.as_str(), options, keys, output).await?;
        let (window, leave) = (watch::Sender::new(size), CancellationToken::new());
        let (sizes, asked_to_leave) = (window.subscribe(), leave.clone().cancelled_owned());
        let task = tokio::spawn(async move {
            let driver = ViewerDriver {
                person: &person,
                worker: &worker,
                viewer: &viewer,
                window: sizes,
                fit: Fit::Always,
                host_is_silent: watch::channel(false).1,
                on_notice: |_| {},
            };
            driver.run(asked_to_leave).await.0
        });
        // A task that dies drops its viewer, and the default state says that the end is unknown.
        let last_state = task.map(Result::unwrap_or_default).boxed().shared();
        Ok(Self { window, leave, last_state })
    }

    /// Says that the viewer's window has this size now. Of changes that come quickly, some are
    /// skipped, but never the last.
    pub fn window_changed(&self, size: Size) {
        self.window.send_replace(Some(size.clamped()));
    }

    /// Waits until the host has let go of the descriptors, and gives the viewer's last state.
    ///
    /// Its `end` says why, and is `None` if the host died or did not answer. Its `undo` is what to
    /// write to a terminal, to take back the modes that the program has set.
    pub async fn ended(&self) -> ViewerState {
        self.last_state.clone().await
    }

    /// Leaves the worker running, waits briefly for the last DRIVE to be settled, and gives what
    /// [`Self::ended`] does.
    pub async fn detach(&self) -> ViewerState {
        self.leave.cancel();
        self.ended().await
    }
}

impl Drop for Viewing {
    fn drop(&mut self) {
        self.leave.cancel();
    }
}
