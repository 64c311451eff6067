//! Makes the sockets that a worker may not make itself, and gets hold of the one that it connects.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Weak;

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{setsockopt, sockopt::BindToDevice};
use parking_lot::Mutex;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, socketpair};

use super::filter::SOCKET_TYPE;
use crate::sys::keeper::Keeper;
use crate::sys::notification::{Answer, Call, can_take_descriptors};

/// Sockets that were made and not yet connected, and those that just were.
const MAX_REMEMBERED: usize = 128;

pub(super) enum Sockets {
    /// At `full`, where each must be made in the worker's own network.
    InNamespace(Weak<Keeper>),
    /// At `basic`.
    Here,
    /// The same, where no descriptor can be taken from the worker. By inode number, a copy of each
    /// new socket, which is given up once that has been connected.
    Remembered(Mutex<VecDeque<(u32, Option<OwnedFd>)>>),
}

/// The socket of a call to `connect`.
pub(super) struct CallersSocket {
    pub socket: OwnedFd,
    /// If the caller's own is out of reach, its flags. This one then takes its place.
    replaces: Option<i32>,
}

impl Sockets {
    pub fn for_basic() -> Self {
        can_take_descriptors().map_or_else(|_| Self::Remembered(Mutex::default()), |()| Self::Here)
    }

    /// Answers `socket`. For datagrams between processes it gives the nearest sort that must
    /// connect.
    pub fn make(&self, call: &Call) -> io::Result<Answer> {
        let (family, flags) = (call.int(0), call.int(1));
        let sort = match (family, flags & SOCKET_TYPE, call.int(2)) {
            (libc::AF_UNIX, ..) => SocketType::SEQPACKET,
            (_, libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => SocketType::STREAM,
            _ => return Err(Errno::EPROTONOSUPPORT.into()),
        };
        let file = self.in_its_network(move || new_socket(family, sort, flags))?;
        self.remember(&file, true)?;
        Ok(Answer::Descriptor { file, flags })
    }

    /// Answers `socketpair` in the same way.
    pub fn make_pair(&self, call: &Call) -> io::Result<Answer> {
        let (flags, sort) = (call.int(1), SocketType::SEQPACKET);
        let make = move || Ok(socketpair(AddressFamily::UNIX, sort, socket_flags(flags), None)?);
        let (one, other) = self.in_its_network(make)?;
        let pair = [call.give(one, flags, None)?, call.give(other, flags, None)?];
        call.write(3, pair.map(i32::to_ne_bytes).as_flattened())?;
        Ok(Answer::Done)
    }

    /// Lets go of the socket of a call to `bind` or `listen`. A copy would keep its port taken.
    pub fn forget(&self, call: &Call) {
        if let (Self::Remembered(all), Ok(inode)) = (self, call.socket_inode(0)) {
            all.lock().retain(|(it, _)| *it != inode);
        }
    }

    /// The socket with which `call` connects to an address of this family.
    pub fn of(&self, call: &Call, family: i32) -> io::Result<CallersSocket> {
        let Self::Remembered(all) = self else {
            return Ok(CallersSocket { socket: call.descriptor(0)?, replaces: None });
        };
        let inode = call.socket_inode(0)?;
        match all.lock().iter().find(|(it, _)| *it == inode) {
            Some((_, Some(copy))) => {
                Ok(CallersSocket { socket: copy.try_clone()?, replaces: None })
            }
            // Some programs call again, to learn how the first call went.
            Some((_, None)) => Err(Errno::EISCONN.into()),
            None => {
                let flags = call.flags_of(0)?;
                let socket = new_socket(family, SocketType::STREAM, flags)?;
                Ok(CallersSocket { socket, replaces: Some(flags) })
            }
        }
    }

    /// Leaves the caller with `connected`, whose connection is made or under way.
    pub fn hand_back(&self, call: &Call, connected: CallersSocket) -> io::Result<()> {
        self.remember(&connected.socket, false)?;
        let give = |flags| call.give(&connected.socket, flags, Some(call.int(0)));
        connected.replaces.map(give).transpose().map(drop)
    }

    fn remember(&self, socket: &OwnedFd, with_a_copy: bool) -> io::Result<()> {
        let Self::Remembered(all) = self else { return Ok(()) };
        let (inode, mut all) = (rustix::fs::fstat(socket)?.st_ino as u32, all.lock());
        all.retain(|(it, _)| *it != inode);
        all.truncate(MAX_REMEMBERED - 1);
        all.push_front((inode, with_a_copy.then(|| socket.try_clone()).transpose()?));
        Ok(())
    }

    fn in_its_network<T: Send + 'static>(
        &self,
        make: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        match self {
            Self::InNamespace(keeper) => keeper.upgrade().ok_or(Errno::ESRCH)?.run(make),
            Self::Here | Self::Remembered(_) => make(),
        }
    }
}

fn new_socket(family: i32, sort: SocketType, flags: i32) -> io::Result<OwnedFd> {
    let socket =
        socket_with(AddressFamily::from_raw(family as _), sort, socket_flags(flags), None)?;
    if family != libc::AF_UNIX {
        // Only a capability undoes this, so no server of the worker's is open to the network.
        setsockopt(&socket, BindToDevice, &"lo".into())?;
    }
    Ok(socket)
}

fn socket_flags(flags: i32) -> SocketFlags {
    SocketFlags::from_bits_truncate((flags & libc::SOCK_NONBLOCK) as _) | SocketFlags::CLOEXEC
}
