//! The files as a worker sees them at `full`: the machine's own, read-only, under a few layers.
//!
//! All of it runs in the worker's keeper, before its program exists.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType, Mode, OFlags, readlinkat, symlinkat};

use super::paths::{about, paths};
use super::protect::{self, Cover};
use crate::protocol::Policy;
use crate::sys::mounts::{Mount, locate};

/// Those that ordinary programs use.
pub(super) const DEVICES: [&str; 6] = ["null", "zero", "full", "tty", "random", "urandom"];
const TEMPORARY: [(&str, &str); 2] = [("/tmp", "tmp"), ("/var/tmp", "var")];
/// Root could change the kernel through these, with no capability.
const KERNEL_SETTINGS: [&str; 6] = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi"];

enum Layer {
    /// A tree that was made while the machine's could still be written.
    Ready(Mount),
    /// The machine's own, read-only.
    Real(OwnedFd),
    Empty,
    /// This directory's entries, but for the hidden ones. A cover over one of those would be lost
    /// when it is replaced outside, and needs it to exist.
    Sieve(OwnedFd),
    Link(&'static str),
}

/// By path, so each comes after those that it lies in.
type Layers = BTreeMap<PathBuf, Layer>;

/// Builds the view for a worker whose own terminal is `terminal`. Gives the protected paths that
/// it has covered.
pub(super) fn build(policy: &Policy, terminal: &Path) -> io::Result<Vec<Cover>> {
    let root = Mount::root()?;
    root.isolate()?;
    let (mut layers, hidden) = (Layers::new(), BTreeSet::from_iter(paths(&policy.hidden)));
    add_devices(&mut layers, terminal)?;
    add_writable(&mut layers, policy)?;
    add_readable(&mut layers, policy, &hidden)?;
    add_hidden(&mut layers, policy, &hidden)?;
    layers.insert("/proc".into(), Layer::Ready(processes()?));
    protect::pin_directories(policy)?;
    root.shut()?;

    let mut to_shut = Vec::new();
    for (path, layer) in &layers {
        let is_left_out = |entry: &Path| layers.contains_key(entry) || hidden.contains(entry);
        to_shut.extend(attach(path, layer, is_left_out).map_err(about(path))?);
    }
    to_shut.iter().try_for_each(Mount::make_read_only)?;
    if nix::unistd::geteuid().is_root() {
        let settings = KERNEL_SETTINGS.map(|name| locate(&Path::new("/proc").join(name)));
        settings.into_iter().flatten().try_for_each(|place| protect::cover(&place))?;
    }
    protect::cover_all(policy)
}

/// A `/proc` with the worker's processes alone. The keeper is left out, since it shares the host's
/// memory.
pub(super) fn processes() -> io::Result<Mount> {
    Mount::new("proc", &[("hidepid", "ptraceable")])
}

fn add_devices(layers: &mut Layers, terminal: &Path) -> io::Result<()> {
    let dev = Path::new("/dev");
    layers.insert(dev.into(), Layer::Empty);
    // Its terminal is not among those that it makes itself, and `ttyname` finds it under this name.
    let devices = DEVICES.map(|name| (name, dev.join(name))).into_iter();
    for (name, real) in devices.chain([("console", terminal.into())]) {
        let device = Mount::copy(locate(&real).map_err(about(&real))?)?;
        device.make_read_only()?;
        layers.insert(dev.join(name), Layer::Ready(device));
    }
    let terminals = Mount::new("devpts", &[("ptmxmode", "0666"), ("mode", "0620")])?;
    let others = [
        ("pts", Layer::Ready(terminals)),
        ("shm", Layer::Ready(Mount::new("tmpfs", &[])?)),
        ("ptmx", Layer::Link("pts/ptmx")),
        ("fd", Layer::Link("/proc/self/fd")),
        ("stdin", Layer::Link("fd/0")),
        ("stdout", Layer::Link("fd/1")),
        ("stderr", Layer::Link("fd/2")),
    ];
    layers.extend(others.map(|(name, layer)| (dev.join(name), layer)));
    Ok(())
}

fn add_writable(layers: &mut Layers, policy: &Policy) -> io::Result<()> {
    let scratch = policy.scratch.as_path();
    for (path, name) in TEMPORARY {
        if let Ok(path) = fs::canonicalize(path) {
            let own = directory(&scratch.join(name))?;
            fs::set_permissions(scratch.join(name), fs::Permissions::from_mode(0o1777))?;
            layers.insert(path, Layer::Ready(Mount::copy(own)?));
        }
    }
    for (nth, cache) in paths(&policy.caches).enumerate() {
        let changes = scratch.join(format!("cache-{nth}"));
        layers.insert(
            cache.into(),
            Layer::Ready(private_copy(cache, &changes).map_err(about(cache))?),
        );
    }
    // The worker has terminals of its own.
    for path in paths(&policy.writable).filter(|path| *path != Path::new("/dev/pts")) {
        layers.insert(path.into(), Layer::Ready(Mount::copy(locate(path).map_err(about(path))?)?));
    }
    Ok(())
}

/// A cache whose `changes` are kept apart. It begins empty where no overlay can be had.
fn private_copy(cache: &Path, changes: &Path) -> io::Result<Mount> {
    if cache.is_file() {
        return Mount::copy(File::create(changes)?);
    }
    let upper = directory(changes)?;
    let overlay = || {
        let (lower, work) = (locate(cache)?, directory(&changes.with_extension("work"))?);
        let [lower, upper, work] =
            [&lower, &upper, &work].map(|it| format!("/proc/self/fd/{}", it.as_raw_fd()));
        let layers = [("lowerdir", &*lower), ("upperdir", &upper), ("workdir", &work)];
        // `volatile` keeps its end from syncing the whole disk.
        Mount::new("overlay", &[&layers[..], &[("userxattr", ""), ("volatile", "")]].concat())
    };
    overlay().or_else(|_| Mount::copy(&upper))
}

fn add_readable(layers: &mut Layers, policy: &Policy, hidden: &BTreeSet<&Path>) -> io::Result<()> {
    for path in paths(&policy.readable) {
        let is_out_of_sight = is_private(path) || path.ancestors().any(|it| hidden.contains(it));
        let is_writable = paths(&policy.writable).any(|it| path.starts_with(it));
        let Some(Ok(real)) = (is_out_of_sight && !is_writable).then(|| path.canonicalize()) else {
            continue;
        };
        // The covers that come next know a hidden path only by its own name.
        let shows = |it: &Path| {
            if real == path { it == path } else { it.starts_with(&real) || real.starts_with(it) }
        };
        if !hidden.iter().copied().any(shows) {
            layers.entry(path.into()).or_insert(Layer::Real(locate(&real).map_err(about(path))?));
        }
    }
    Ok(())
}

fn add_hidden(layers: &mut Layers, policy: &Policy, all: &BTreeSet<&Path>) -> io::Result<()> {
    let home = policy.user_home.as_ref().map(|it| it.as_path()).filter(|it| it.parent().is_some());
    let is_in_home = |path: &&Path| {
        home.is_some_and(|home| path.starts_with(home))
            && !paths(&policy.caches).any(|it| path.starts_with(it))
    };
    let (mut outer, mut directories) = (None, HashMap::new());
    for hidden in all.iter().copied() {
        if outer.is_some_and(|it| hidden.starts_with(it)) {
            continue;
        }
        outer = Some(hidden);
        let around = hidden.ancestors().skip(1).find(|it| {
            *directories.entry(it.as_os_str()).or_insert_with(|| it.is_dir())
                || layers.contains_key(*it)
        });
        if let Some(around) = around.filter(is_in_home) {
            if !matches!(layers.get(around), Some(Layer::Sieve(_) | Layer::Ready(_))) {
                layers.insert(around.into(), Layer::Sieve(locate(around).map_err(about(around))?));
            }
        } else if let Ok(found) = hidden.symlink_metadata() {
            let cover = if found.is_dir() {
                Layer::Empty
            } else {
                Layer::Real(locate(Path::new("/dev/null"))?)
            };
            layers.insert(hidden.into(), cover);
        }
    }
    // A client looks at the socket's directory. Only the supervisor finds the socket there.
    layers.extend(policy.socket.as_path().parent().map(|home| (home.into(), Layer::Empty)));
    Ok(())
}

fn is_private(path: &Path) -> bool {
    TEMPORARY.iter().map(|(it, _)| *it).chain(["/dev"]).any(|it| path.starts_with(it))
}

/// Gives a mount that is to be read-only once those within it have their places.
fn attach(
    path: &Path,
    layer: &Layer,
    is_left_out: impl Fn(&Path) -> bool,
) -> io::Result<Option<Mount>> {
    let empty = || {
        let empty = Mount::new("tmpfs", &[("mode", "0755")])?;
        put(&empty, path).map(|()| empty)
    };
    match layer {
        Layer::Ready(mount) => put(mount, path)?,
        Layer::Real(place) => put(&Mount::copy(place)?, path)?,
        Layer::Link(target) => symlink(target, path)?,
        Layer::Empty => return empty().map(Some),
        Layer::Sieve(real) => {
            let sieve = empty()?;
            let listed =
                rustix::fs::openat(real, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
            for entry in Dir::new(listed)? {
                let entry = entry?;
                let name = Path::new(OsStr::from_bytes(entry.file_name().to_bytes()));
                if name.file_name().is_none() || is_left_out(&path.join(name)) {
                    continue;
                } else if entry.file_type() == FileType::Symlink {
                    let _ = readlinkat(real, name, [])
                        .and_then(|target| symlinkat(target, &sieve, name));
                // One that has just been removed is simply not there.
                } else if let Ok(real) = Mount::copy_entry(real, name) {
                    make_place(&sieve, name, &real)?;
                    real.attach_at(&sieve, name)?;
                }
            }
            return Ok(Some(sieve));
        }
    }
    Ok(None)
}

fn put(mount: &Mount, path: &Path) -> io::Result<()> {
    let place = locate(path).or_else(|_| {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        make_place(rustix::fs::CWD, path, mount)?;
        locate(path)
    });
    mount.attach(place?)
}

/// Makes an empty file or directory for `mount` to lie on.
fn make_place(directory: impl AsFd, name: &Path, mount: &Mount) -> io::Result<()> {
    Ok(match FileType::from_raw_mode(rustix::fs::fstat(mount)?.st_mode) {
        FileType::Directory => rustix::fs::mkdirat(directory, name, Mode::RWXU),
        _ => rustix::fs::mknodat(directory, name, FileType::RegularFile, Mode::empty(), 0),
    }?)
}

fn directory(path: &Path) -> io::Result<OwnedFd> {
    fs::create_dir_all(path)?;
    locate(path)
}
