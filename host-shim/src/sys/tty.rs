//! The size of a terminal.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use nix::libc;

use super::size::{Pixels, Size};

mod ioctl {
    use nix::libc;
    nix::ioctl_read_bad!(get_window, libc::TIOCGWINSZ, libc::winsize);
    nix::ioctl_write_ptr_bad!(set_window, libc::TIOCSWINSZ, libc::winsize);
}

/// The size of `terminal`, which may be 0x0.
pub fn size(terminal: impl AsFd) -> io::Result<Size> {
    let window = window(terminal)?;
    Ok(Size::new(window.ws_row.into(), window.ws_col.into()))
}

/// How large the cells of `terminal` are, if it is one and says.
pub fn pixels(terminal: impl AsFd) -> Option<Pixels> {
    let libc::winsize { ws_row, ws_col, ws_xpixel, ws_ypixel } = window(terminal).ok()?;
    Pixels::new(Size::new(ws_row.into(), ws_col.into()), ws_ypixel.into(), ws_xpixel.into())
}

/// Sets the size of `terminal`. If that changes it, the kernel sends SIGWINCH.
pub fn set_size(terminal: impl AsFd, size: Size) -> io::Result<()> {
    set_window(terminal, size, None)
}

/// The same, with its size in pixels.
pub(crate) fn set_window(
    terminal: impl AsFd,
    size: Size,
    pixels: Option<Pixels>,
) -> io::Result<()> {
    let narrow = |n: u32| u16::try_from(n).map_err(io::Error::other);
    let ws_row = narrow(size.rows)?;
    let ws_col = narrow(size.cols)?;
    let (ws_ypixel, ws_xpixel) = pixels.map_or((0, 0), |pixels| pixels.across(size));
    let window = libc::winsize { ws_row, ws_col, ws_xpixel, ws_ypixel };
    // SAFETY: the descriptor is open, and `window` is what this request reads.
    unsafe { ioctl::set_window(terminal.as_fd().as_raw_fd(), &raw const window) }?;
    Ok(())
}

fn window(terminal: impl AsFd) -> io::Result<libc::winsize> {
    let mut window = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the descriptor is open, and `window` is what this request writes to.
    unsafe { ioctl::get_window(terminal.as_fd().as_raw_fd(), &raw mut window) }?;
    Ok(window)
}
