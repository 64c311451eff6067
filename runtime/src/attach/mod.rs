//! Attaches a viewer to a worker, and keeps it going.
//!
//! The worker's host reads the viewer's keys and writes its output by itself. Two things need a
//! record first, and so must be asked of the world: a *span*, which lets keys through, and a
//! resize. [`Viewing`] asks for both, in the background:
//!
//! ```no_run
//! # use std::os::fd::BorrowedFd;
//! # use stepin::attach::Viewing;
//! # use stepin::viewer::ViewerOptions;
//! # use stepin::{Person, Refusal, Size};
//! # async fn view(person: Person, keys: BorrowedFd<'_>, output: BorrowedFd<'_>) -> Result<(), Refusal> {
//! let size = Some(Size::new(24, 80));
//! let options = ViewerOptions { writer: true, terminal: true, size, detach_key: None };
//! let viewing = Viewing::start(&person, "agent", options, keys, output).await?;
//! viewing.window_changed(Size::new(40, 120));
//! let end = viewing.detach().await.end;
//! # Ok(())
//! # }
//! ```
//!
//! A client with no [`Person`](crate::Person), such as the `stepin` command, runs a
//! [`ViewerDriver`] over its [`Client`](crate::rpc::Client). Raw mode, signals and job control are
//! always the caller's.

mod driver;
mod keys;
mod retry;
mod size;
mod viewing;

pub use self::driver::ViewerDriver;
pub use self::keys::Blocked;
pub use self::size::{Fit, fit_before_repaint};
pub use self::viewing::Viewing;
