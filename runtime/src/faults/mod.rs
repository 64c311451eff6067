//! Breaks a world on purpose, at named points.
//!
//! There are three ways in, and each must be handed to the [`Builder`](crate::Builder): a
//! [`Storage`], a [`HostLink`] and a [`Probe`]. On each, `on(point)` begins a [`Trap`], and naming
//! an action arms it. The trap fires once unless told otherwise, and lasts as long as its
//! [`Armed`]. A [`Clock`] is handed over likewise, and is set directly.
//!
//! ```
//! use stepin::faults::{HostLink, LinkPoint};
//! use stepin::{Deadlines, Outcome, Run, Size, World};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let home = tempfile::tempdir()?;
//! let link = HostLink::new();
//! let world = World::builder(&home).confine(false).host_link(link.clone()).start().await?;
//! let person = world.person();
//! let worker = person.run(Run::new(["cat"])).await?;
//!
//! let fault = link.on(LinkPoint::Reply).fail();
//! let answer = person.shape(worker.aim(), Size::new(30, 100)).await?;
//!
//! assert!(fault.has_fired());
//! assert_eq!(answer.outcome(), Outcome::Indeterminate);
//! # world.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod clock;
mod link;
mod probe;
mod storage;
mod trap;

pub use stepin_actors::participants::Point;

pub use self::clock::Clock;
pub use self::link::{HostLink, LinkPoint};
pub use self::probe::Probe;
pub use self::storage::{Storage, StoragePoint};
pub use self::trap::{Armed, Trap};
