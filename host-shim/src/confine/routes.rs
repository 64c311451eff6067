//! Decides where a worker may connect, and makes the connection for it.
//!
//! An address lies in the worker's memory, where another of its threads could change it after any
//! check. So it is copied, and the connection is made from the copy.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use nix::errno::Errno;
use nix::libc;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType, sockopt};

use super::own_listeners::OwnListeners;
use super::sockets::{CallersSocket, Sockets};
use crate::proxy::{Entrance, Expected};
use crate::sys::identity::label_for_worker;
use crate::sys::listening::{ReachedBy, listeners};
use crate::sys::network::connect_raw;
use crate::sys::notification::{Answer, Call};

/// Those of this machine at which a worker at `basic` can reach its own servers. Others can be led
/// elsewhere with no listener, as Docker's name server is.
const OWN: [IpAddr; 5] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    // Debian gives the machine's name this one.
    IpAddr::V4(Ipv4Addr::new(127, 0, 1, 1)),
    IpAddr::V4(Ipv4Addr::UNSPECIFIED),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::UNSPECIFIED),
];

pub(super) struct Routes {
    pub sockets: Sockets,
    pub own: OwnListeners,
    pub entrance: Arc<Entrance>,
    /// Where the runtime listens.
    pub runtime: PathBuf,
    /// The worker's program, by which the runtime knows it.
    pub program: OnceLock<u32>,
}

/// A connection that has been allowed.
pub(super) struct Connection {
    callers: CallersSocket,
    route: Route,
}

enum Route {
    AsWritten(Vec<u8>),
    File(OwnedFd),
    Runtime,
    Proxy(Expected),
}

impl Routes {
    /// Decides a call to `connect`.
    pub fn allow(&self, call: &Call) -> io::Result<Connection> {
        let length = usize::try_from(call.int(2))
            .ok()
            .filter(|it| *it <= size_of::<libc::sockaddr_storage>());
        let address = call.read(1, length.ok_or(Errno::EINVAL)?)?;
        let (family, rest) = address.split_first_chunk().ok_or(Errno::EINVAL)?;
        let family = i32::from(u16::from_ne_bytes(*family));
        let callers = self.sockets.of(call, family)?;
        let route = match (family, rest) {
            (libc::AF_UNIX, [1..=255, ..]) => {
                let path = rest.split(|byte| *byte == 0).next().unwrap_or_default();
                self.route_to_path(call, Path::new(OsStr::from_bytes(path)))?
            }
            // At `full` these lead into the worker's own network.
            (libc::AF_UNIX, _) if self.entrance.is_shared => {
                let sort = sockopt::socket_type(&callers.socket)?.as_raw() as u8;
                self.route_if_own(&ReachedBy::AbstractName(rest.into(), sort), address)?
            }
            (libc::AF_INET | libc::AF_INET6, _) => {
                self.route_to_port(socket_address(family, rest).ok_or(Errno::EINVAL)?, address)?
            }
            _ => Route::AsWritten(address),
        };
        Ok(Connection { callers, route })
    }

    /// Makes the connection. It blocks if the caller would have.
    pub fn connect(&self, call: &Call, connection: Connection) -> io::Result<Answer> {
        let Connection { callers, route } = connection;
        let socket = &callers.socket;
        let to_file = |file: OwnedFd| {
            let address = SocketAddrUnix::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
            Ok(rustix::net::connect(socket, &address)?)
        };
        let connected = match route {
            Route::AsWritten(address) => connect_raw(socket, &address),
            Route::File(file) => to_file(file),
            Route::Runtime => {
                label_for_worker(socket, *self.program.wait())?;
                to_file(rustix::fs::open(
                    &self.runtime,
                    OFlags::PATH | OFlags::CLOEXEC,
                    Mode::empty(),
                )?)
            }
            Route::Proxy(to) => self.connect_to_proxy(socket, to),
        };
        if is_under_way(&connected) {
            self.sockets.hand_back(call, callers)?;
        }
        connected.map(|()| Answer::Done)
    }

    fn route_to_path(&self, call: &Call, path: &Path) -> io::Result<Route> {
        let is_runtimes = || {
            let directory = open_as(call, &Path::new(".").join(path.parent()?)).ok()?;
            let directory =
                fs::read_link(format!("/proc/self/fd/{}", directory.as_raw_fd())).ok()?;
            Some(directory == self.runtime.parent()?)
        };
        if path.file_name() == self.runtime.file_name() && is_runtimes() == Some(true) {
            return Ok(Route::Runtime);
        }
        let file = open_as(call, path)?;
        if self.own.has_file(&file)? {
            return Ok(Route::File(file));
        }
        // A program deletes a socket that refuses it, as left behind. So a live one must not.
        let place = ReachedBy::File(rustix::fs::fstat(file)?.st_ino as u32);
        let is_dead = listeners(&place).is_ok_and(|found| found.is_empty());
        Err(if is_dead { Errno::ECONNREFUSED } else { Errno::EACCES }.into())
    }

    fn route_to_port(&self, to: SocketAddr, written: Vec<u8>) -> io::Result<Route> {
        if let Some(allowed) = self.entrance.allowed_at(to).filter(|_| to.ip().is_loopback()) {
            Ok(Route::Proxy(Expected::Direct(allowed)))
        } else if !self.entrance.is_shared {
            Ok(Route::AsWritten(written))
        } else if to == self.entrance.address {
            Ok(Route::Proxy(Expected::Asking))
        } else if OWN.contains(&to.ip()) {
            self.route_if_own(&ReachedBy::Address(to), written)
        } else {
            Err(Errno::ENETUNREACH.into())
        }
    }

    fn route_if_own(&self, place: &ReachedBy, written: Vec<u8>) -> io::Result<Route> {
        if self.own.has(place)? {
            Ok(Route::AsWritten(written))
        } else {
            Err(Errno::ECONNREFUSED.into())
        }
    }

    /// The proxy knows a connection by where it comes from, and is told of that first.
    fn connect_to_proxy(&self, socket: &OwnedFd, to: Expected) -> io::Result<()> {
        let is_v6 = sockopt::socket_domain(socket)? == AddressFamily::INET6;
        let loopback = Ipv4Addr::LOCALHOST;
        let at = |port| {
            SocketAddr::new(
                if is_v6 { loopback.to_ipv6_mapped().into() } else { loopback.into() },
                port,
            )
        };
        let connect = || Ok(rustix::net::connect(socket, &at(self.entrance.address.port()))?);
        if sockopt::socket_type(socket)? != SocketType::STREAM {
            return Err(Errno::ECONNREFUSED.into());
        } else if rustix::net::getpeername(socket).is_ok() {
            // Some programs call again, to learn how the first call went.
            return connect();
        }
        // The caller may have bound it already.
        let _ = rustix::net::bind(socket, &at(0));
        let from = SocketAddr::try_from(rustix::net::getsockname(socket)?)?;
        let from = SocketAddr::new(loopback.into(), from.port());
        self.entrance.expect(from, to);
        let connected = connect();
        if !is_under_way(&connected) {
            self.entrance.take(from);
        }
        connected
    }
}

impl Connection {
    /// Whether making it could take long, as it does while a server's queue is full.
    pub fn may_block(&self, entrance: &Entrance) -> bool {
        let is_to_proxy = match &self.route {
            Route::Proxy(_) => true,
            Route::AsWritten(address) => {
                address.get(2..4) == Some(&entrance.address.port().to_be_bytes())
            }
            Route::File(_) | Route::Runtime => false,
        };
        !is_to_proxy
            && rustix::fs::fcntl_getfl(&self.callers.socket)
                .is_ok_and(|it| !it.contains(OFlags::NONBLOCK))
    }
}

fn is_under_way(connected: &io::Result<()>) -> bool {
    let error = connected.as_ref().err().map(io::Error::raw_os_error);
    matches!(error, None | Some(Some(libc::EINPROGRESS | libc::EALREADY)))
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`, after its family.
fn socket_address(family: i32, bytes: &[u8]) -> Option<SocketAddr> {
    let (port, rest) = bytes.split_first_chunk()?;
    let address = match family {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        _ => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_be_bytes(*port)))
}

/// Finds `path` as the caller would. Any mistake in that is harmless: what is found is checked.
fn open_as(call: &Call, path: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let open = |path: PathBuf| rustix::fs::open(path, flags, Mode::empty());
    Ok(match path.strip_prefix("/proc/self") {
        Ok(rest) => open(call.proc("").join(rest)),
        Err(_) if path.is_relative() => open(call.proc("cwd").join(path)),
        Err(_) => rustix::fs::openat2(
            open(call.proc("root"))?,
            path,
            flags,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        ),
    }?)
}
