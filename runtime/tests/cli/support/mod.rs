//! A private world for each test, and the means to run commands in it and wait for what they do.

mod family;
mod freezes;
mod inside;
mod job;
mod processes;
mod puppet;
mod repository;
mod shop;
mod terminal;
mod waiting;
mod window;
mod world;

pub use self::freezes::{applies, keeps_its_jobs, states};
pub use self::inside::Inside;
pub use self::job::{Job, Launch};
pub use self::processes::{block, is_alive, kill, pid, signal, state, status_figure};
pub use self::puppet::Puppet;
pub use self::repository::WORKTREES;
pub use self::shop::Shop;
pub use self::terminal::Terminal;
pub use self::waiting::{PATIENCE, eventually, until, until_shown};
pub use self::window::Window;
pub use self::world::{World, reference};
