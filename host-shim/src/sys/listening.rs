//! The sockets that listen in this network namespace, as `sock_diag` lists them.
//!
//! `/proc/net` would not do: it has no socket's file, and walks every connection of the machine.

use std::io;
use std::net::{IpAddr, SocketAddr};

use nix::libc;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const BY_FAMILY: u16 = 20;
const LISTENING: u32 = 1 << 10;
/// The length of a message's header.
const HEADER: usize = 16;

/// What a listening socket can be reached by.
#[derive(Debug, PartialEq)]
pub(crate) enum ReachedBy {
    Address(SocketAddr),
    /// The low half of its file's inode number.
    File(u32),
    /// With its leading zero, and the type of socket. Each type has names of its own.
    AbstractName(Vec<u8>, u8),
}

/// The inode number of each socket that listens at `place`.
pub(crate) fn listeners(place: &ReachedBy) -> io::Result<Vec<u32>> {
    let mut found = Vec::new();
    if let ReachedBy::Address(to) = place {
        for family in [libc::AF_INET, libc::AF_INET6] {
            dump(&request(family, libc::IPPROTO_TCP, [0; 12]), |socket| {
                found.extend(word(socket, 68).filter(|_| takes(socket, *to) == Some(true)));
            })?;
        }
        return Ok(found);
    }
    let name_and_file = 0b11;
    // A `unix_diag_msg` has its type at 1, its inode at 4, and attributes from 16.
    dump(&request(libc::AF_UNIX, 0, [0, name_and_file, 0, 0]), |socket| {
        for attribute in attributes(socket, 16) {
            let is_there = match (half(attribute, 2), place) {
                (Some(0), ReachedBy::AbstractName(name, sort)) => {
                    attribute[4..] == name[..] && socket[1] == *sort
                }
                (Some(1), ReachedBy::File(inode)) => word(attribute, 4) == Some(*inode),
                _ => false,
            };
            found.extend(word(socket, 4).filter(|_| is_there));
        }
    })?;
    Ok(found)
}

/// Whether the listener that an `inet_diag_msg` tells of could take a connection to `to`. That has
/// its family at 0, its port at 4, its address at 8, its inode at 68, and attributes from 72.
fn takes(socket: &[u8], to: SocketAddr) -> Option<bool> {
    const ONLY_V6: u16 = 11;
    let bound = match i32::from(*socket.first()?) {
        libc::AF_INET => IpAddr::from(*socket.get(8..)?.first_chunk::<4>()?),
        _ => IpAddr::from(*socket.get(8..)?.first_chunk::<16>()?).to_canonical(),
    };
    let is_dual =
        || attributes(socket, 72).any(|it| half(it, 2) == Some(ONLY_V6) && it.get(4) == Some(&0));
    let wanted = match to.ip() {
        IpAddr::V4(any) if any.is_unspecified() => std::net::Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(any) if any.is_unspecified() => std::net::Ipv6Addr::LOCALHOST.into(),
        address => address,
    };
    let takes_any = bound.is_unspecified() && (bound.is_ipv4() == wanted.is_ipv4() || is_dual());
    Some(socket.get(4..6)? == to.port().to_be_bytes() && (bound == wanted || takes_any))
}

fn attributes(message: &[u8], from: usize) -> impl Iterator<Item = &[u8]> {
    items(message.get(from..).unwrap_or_default(), |it| half(it, 0).map(u32::from))
}

fn request<const N: usize>(family: i32, protocol: i32, rest: [u32; N]) -> Vec<u8> {
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let mut bytes = ((HEADER + 8 + 4 * N) as u32).to_ne_bytes().to_vec();
    bytes.extend([BY_FAMILY, flags, 0, 0, 0, 0].into_iter().flat_map(u16::to_ne_bytes));
    bytes.extend([family as u8, protocol as u8, 0, 0]);
    bytes.extend([LISTENING].into_iter().chain(rest).flat_map(u32::to_ne_bytes));
    bytes
}

/// Gives the body of each message of the answer to `each`.
fn dump(request: &[u8], mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel =
        rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
    rustix::net::send(&kernel, request, SendFlags::empty())?;
    let mut buffer = vec![0; 32 << 10];
    loop {
        let (length, _) = rustix::net::recv(&kernel, &mut buffer[..], RecvFlags::empty())?;
        for message in items(&buffer[..length], |it| word(it, 0)) {
            match (half(message, 4), word(message, HEADER)) {
                (Some(BY_FAMILY), _) => each(&message[HEADER..]),
                // The last message has a status.
                (_, Some(0) | None) => return Ok(()),
                (_, Some(error)) => return Err(io::Error::from_raw_os_error(-(error as i32))),
            }
        }
    }
}

/// Splits messages or attributes, each of which begins with its length and is padded to a word.
fn items(mut bytes: &[u8], length: fn(&[u8]) -> Option<u32>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let item = bytes.get(..length(bytes).filter(|length| *length >= 4)? as usize)?;
        bytes = bytes.get(item.len().next_multiple_of(4)..).unwrap_or_default();
        Some(item)
    })
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn half(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::os::fd::AsFd;
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::net::{SocketAddr, UnixListener};

    use super::*;

    #[test]
    fn each_sort_of_listener_is_found_by_its_place() {
        let inode = |socket: &dyn AsFd| vec![rustix::fs::fstat(socket).unwrap().st_ino as u32];
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let at = |ip: [u8; 4]| ReachedBy::Address((ip, tcp.local_addr().unwrap().port()).into());
        assert_eq!(listeners(&at([127, 0, 0, 1])).unwrap(), inode(&tcp));
        assert!(!listeners(&at([127, 0, 0, 2])).unwrap().contains(&inode(&tcp)[0]));

        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let by_path = UnixListener::bind(&path).unwrap();
        let file = ReachedBy::File(path.metadata().unwrap().ino() as u32);
        assert!(listeners(&file).unwrap().contains(&inode(&by_path)[0]));

        let name = path.into_os_string().into_encoded_bytes();
        let by_name =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let named = |sort| ReachedBy::AbstractName([&[0], &name[..]].concat(), sort as u8);
        assert_eq!(listeners(&named(libc::SOCK_STREAM)).unwrap(), inode(&by_name));
        assert_eq!(listeners(&named(libc::SOCK_SEQPACKET)).unwrap().len(), 0);
    }
}
