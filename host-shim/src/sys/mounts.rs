//! Mounts, made apart from any path and then attached to one.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::libc;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxAttributes, StatxFlags};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create,
    fsconfig_set_flag, fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

/// A tree of mounts.
pub(crate) struct Mount(OwnedFd);

/// Opens what is at `path` itself. It fails if a link is on the way, which a worker may have put
/// there since the path was checked.
pub(crate) fn locate(path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

/// Whether a read-only mount begins at `place`.
pub(crate) fn is_covered(place: impl AsFd) -> io::Result<bool> {
    let about = rustix::fs::statx(&place, "", AtFlags::EMPTY_PATH, StatxFlags::empty())?;
    let flags = rustix::fs::fstatvfs(place)?.f_flag;
    Ok(about.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)
        && flags.contains(rustix::fs::StatVfsMountFlags::RDONLY))
}

impl Mount {
    /// The whole tree of this process, which is attached already.
    pub fn root() -> io::Result<Self> {
        locate(Path::new("/")).map(Self)
    }

    /// A copy of what is mounted at `place`, and below it.
    pub fn copy(place: impl AsFd) -> io::Result<Self> {
        Self::copy_entry(place, Path::new(""))
    }

    /// [`Self::copy`], for an entry of `directory`.
    pub fn copy_entry(directory: impl AsFd, name: &Path) -> io::Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_EMPTY_PATH
            | OpenTreeFlags::AT_SYMLINK_NOFOLLOW;
        Ok(Self(open_tree(directory, name, flags)?))
    }

    /// A new file system. An option with no value is a flag.
    pub fn new(kind: &str, options: &[(&str, &str)]) -> io::Result<Self> {
        let system = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
        for (name, value) in options {
            match *value {
                "" => fsconfig_set_flag(&system, *name),
                value => fsconfig_set_string(&system, *name, value),
            }?;
        }
        fsconfig_create(&system)?;
        Ok(Self(fsmount(system, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_NOSUID)?))
    }

    /// Puts it over `place`.
    pub fn attach(&self, place: impl AsFd) -> io::Result<()> {
        self.attach_at(place, Path::new(""))
    }

    /// Puts it over an entry of `directory`.
    pub fn attach_at(&self, directory: impl AsFd, name: &Path) -> io::Result<()> {
        let flags =
            MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(move_mount(&self.0, "", directory, name, flags)?)
    }

    /// Keeps what is mounted outside from now on from appearing in it.
    pub fn isolate(&self) -> io::Result<()> {
        self.set(0, libc::MS_PRIVATE as _, libc::AT_RECURSIVE)
    }

    /// Makes all of it read-only, and its devices useless.
    pub fn shut(&self) -> io::Result<()> {
        self.set(libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV, 0, libc::AT_RECURSIVE)
    }

    /// Makes its top mount read-only. A device there can still be written to.
    pub fn make_read_only(&self) -> io::Result<()> {
        self.set(libc::MOUNT_ATTR_RDONLY, 0, 0)
    }

    fn set(&self, attr_set: u64, propagation: u64, flags: libc::c_int) -> io::Result<()> {
        let change = libc::mount_attr { attr_set, attr_clr: 0, propagation, userns_fd: 0 };
        let (mount, flags) = (self.0.as_raw_fd(), flags | libc::AT_EMPTY_PATH);
        // SAFETY: the call only reads the path and `change`, whose size it is given.
        Errno::result(unsafe {
            let (path, size) = (c"".as_ptr(), size_of_val(&change));
            libc::syscall(libc::SYS_mount_setattr, mount, path, flags, &raw const change, size)
        })?;
        Ok(())
    }
}

impl AsFd for Mount {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }
}
