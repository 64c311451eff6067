//! What this command has done so far.
//!
//! Every refusal leaves through [`qualify`], and every call to the daemon that changes something
//! is noted. So no command, however many steps it has, says "Nothing was done" after its first.

use std::sync::OnceLock;

use stepin::{Happened, Refusal};

static DONE: OnceLock<String> = OnceLock::new();

/// Notes a change, in words that ", but" can follow. The first is the one that is told.
pub fn note(what: impl FnOnce() -> String) {
    DONE.get_or_init(what);
}

/// A step's refusal, as the refusal of the whole command.
pub fn qualify(refusal: Refusal) -> Refusal {
    match DONE.get() {
        Some(done) if refusal.happened == Happened::Nothing => refusal.after(done),
        _ => refusal,
    }
}
