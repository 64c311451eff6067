//! Waiting for what another process does.

use std::time::{Duration, Instant};

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Looks until `look` succeeds. If it never does, fails with what it last saw.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let (began, mut pause) = (Instant::now(), Duration::from_millis(1));
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) if began.elapsed() > PATIENCE => panic!("gave up waiting: {seen}"),
            Err(_) => std::thread::sleep(pause),
        }
        pause = (pause * 3 / 2).min(Duration::from_millis(40));
    }
}

/// Waits until `holds` does.
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(|| holds().then_some(()).ok_or_else(|| format!("until {what}")));
}

/// Waits until what `read` gives contains `wanted`, and gives all of it.
#[track_caller]
pub fn until_shown(wanted: &str, mut read: impl FnMut() -> String) -> String {
    eventually(|| match read() {
        text if text.contains(wanted) => Ok(text),
        text => {
            let tail = &text[text.floor_char_boundary(text.len().saturating_sub(2000))..];
            Err(format!("no {wanted:?} in {tail:?}"))
        }
    })
}
