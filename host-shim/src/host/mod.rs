//! The host: one task that owns a PTY, and never waits for any one party.
//!
//! | File | Job |
//! |---|---|
//! | `launcher` | starts a host, as a task or as a process |
//! | `serve` | its loop |
//! | `listener`, `connection` | take connections, and carry their messages |
//! | `requests` | does what each message asks |
//! | `link`, `pacer` | the way back to the runtime |
//! | `processes`, `execute` | signal the worker's processes, and run commands among them |
//! | `boundary` | starts each of those inside the boundary, or outside it |
//! | `relay` | moves bytes between the `terminal` and the `viewers`, keys only within `spans` |
//! | `attention`, `lookout` | notice the bell, the title and an agent's cues |
//! | `suspension` | notices a program that waits for a shell's `fg` |

mod attention;
mod boundary;
mod connection;
mod descriptors;
mod execute;
mod launcher;
mod link;
mod listener;
mod lookout;
mod meter;
mod pacer;
mod processes;
mod relay;
mod requests;
mod serve;
mod spans;
mod suspension;
mod terminal;
mod text;
mod viewer;
mod viewers;
mod watchers;

pub use self::launcher::{Launcher, LinkReader, LinkWriter, run_if_host};
