//! Lets a worker at `basic` open the terminals that it makes, and no others.
//!
//! Landlock could only allow all of `/dev/pts`, where the person's own keystrokes can be read.

use std::ffi::CStr;
use std::fs;
use std::io;

use nix::libc;
use rustix::fs::{Mode, OFlags};

use crate::sys::notification::{Answer, Call, member};

/// Decides a call that opens the path in the argument at `nth`. All else is left to Landlock.
pub(super) fn open(call: &Call, nth: usize) -> io::Result<Answer> {
    let own = || {
        let (bytes, flags) = (call.read(nth, 24).ok()?, call.int(nth + 1));
        let path = CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?;
        let number = path.strip_prefix("/dev/pts/")?.parse::<u32>().ok()?.to_string();
        let holds_its_master = || {
            let open = fs::read_dir(call.proc("fdinfo")).into_iter().flatten().flatten();
            let mut about = open.filter_map(|it| fs::read_to_string(it.path()).ok());
            about.any(|it| member(&it, "tty-index") == Some(&number))
        };
        holds_its_master().then_some(())?;
        let how = OFlags::from_bits_truncate((flags & libc::O_NONBLOCK) as _);
        let how = how | OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = rustix::fs::open(path, how, Mode::empty()).ok()?;
        // The number could have gone to another's terminal before that, and cannot while it is
        // open.
        holds_its_master().then_some(Answer::Descriptor { file, flags })
    };
    Ok(own().unwrap_or(Answer::Proceed))
}
