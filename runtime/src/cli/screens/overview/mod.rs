//! The overview: every worker in a list, and beside it the one that is selected.
//!
//! | File | Job |
//! |---|---|
//! | `event_loop` | brings keys and news to the state, and has it drawn |
//! | `state` | what is selected and shown |
//! | `keys` | what each key does. Those of a request go to `review`'s own state. |
//! | `feeds`, `work` | fetch what the pane shows, and each worker's branch |
//! | `errands` | carry out what changes something |
//! | `line` | a line that is being typed |
//! | `draw` | the picture |

mod draw;
mod errands;
mod event_loop;
mod feeds;
mod keys;
mod line;
mod state;
mod work;

pub use self::event_loop::{Departure, Overview};
pub use self::state::Arrival;
