//! The sockets that listen in this network namespace, as `sock_diag` lists them.
//!
//! `/proc/net` would not do: it has no socket's file, and walks every connection of the machine.

use std::io;

use nix::libc;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const BY_FAMILY: u16 = 20;
const LISTENING: u32 = 1 << 10;
/// The length of a message's header.
const HEADER: usize = 16;

/// What a listening socket can be reached by.
#[derive(Debug, PartialEq)]
pub(crate) enum ReachedBy {
    Port(u16),
    /// The low half of its file's inode number.
    File(u32),
    /// With its leading zero.
    AbstractName(Vec<u8>),
}

/// The inode number of each socket that listens at `place`.
pub(crate) fn listeners(place: &ReachedBy) -> io::Result<Vec<u32>> {
    let mut found = Vec::new();
    if let ReachedBy::Port(port) = place {
        for family in [libc::AF_INET, libc::AF_INET6] {
            let request = request(family, libc::IPPROTO_TCP, [0; 12]);
            // An `inet_diag_msg` has its own port at 4, and its inode at 68.
            dump(&request, |socket| {
                found.extend(word(socket, 68).filter(|_| socket[4..6] == port.to_be_bytes()));
            })?;
        }
        return Ok(found);
    }
    let name_and_file = 0b11;
    // A `unix_diag_msg` has its inode at 4, and attributes from 16.
    dump(&request(libc::AF_UNIX, 0, [0, name_and_file, 0, 0]), |socket| {
        let attributes =
            items(socket.get(16..).unwrap_or_default(), |it| half(it, 0).map(u32::from));
        for attribute in attributes {
            let is_there = match (half(attribute, 2), place) {
                (Some(0), ReachedBy::AbstractName(name)) => attribute[4..] == name[..],
                (Some(1), ReachedBy::File(inode)) => word(attribute, 4) == Some(*inode),
                _ => false,
            };
            found.extend(word(socket, 4).filter(|_| is_there));
        }
    })?;
    Ok(found)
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
        let port = ReachedBy::Port(tcp.local_addr().unwrap().port());
        assert!(listeners(&port).unwrap().contains(&inode(&tcp)[0]));

        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("socket");
        let by_path = UnixListener::bind(&path).unwrap();
        let file = ReachedBy::File(path.metadata().unwrap().ino() as u32);
        assert!(listeners(&file).unwrap().contains(&inode(&by_path)[0]));

        let name = path.into_os_string().into_encoded_bytes();
        let by_name =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
        let name = ReachedBy::AbstractName([&[0], &name[..]].concat());
        assert_eq!(listeners(&name).unwrap(), inode(&by_name));
    }
}
