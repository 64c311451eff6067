//! Addresses and sockets, beyond what the standard library has.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc;

/// Sorts a name's addresses into those that anyone can reach, and the local ones.
pub fn public_and_local(
    addresses: impl IntoIterator<Item = SocketAddr>,
) -> (Vec<SocketAddr>, Vec<SocketAddr>) {
    let (public, mut local): (_, Vec<_>) = addresses.into_iter().partition(|it| !is_local(it.ip()));
    // A name server may give them in any order, and a person is asked about the first.
    local.sort();
    (public, local)
}

/// Whether `address` is this machine's, or is reached only from its own network.
fn is_local(address: IpAddr) -> bool {
    let (is_private, any) = match address.to_canonical() {
        IpAddr::V4(v4) => {
            // 100.64.0.0/10 is for carriers' and private overlay networks.
            let is_reserved = matches!(v4.octets(), [0, ..] | [100, 64..=127, ..]);
            let is_private = v4.is_private() || v4.is_link_local() || is_reserved;
            (is_private || v4.is_loopback(), IpAddr::from(Ipv4Addr::UNSPECIFIED))
        }
        IpAddr::V6(v6) => {
            let is_private = v6.is_unique_local() || v6.is_unicast_link_local();
            (is_private || v6.is_loopback() || v6.is_unspecified(), Ipv6Addr::UNSPECIFIED.into())
        }
    };
    // Connecting such a socket sends nothing, and only picks the address to send from.
    let source = || {
        let socket = UdpSocket::bind((any, 0))?;
        socket.connect((address.to_canonical(), 1))?;
        socket.local_addr()
    };
    is_private || source().is_ok_and(|source| source.ip() == address.to_canonical())
}

/// Connects to an address as a program wrote it, of whatever family.
pub(crate) fn connect_raw(socket: impl AsFd, address: &[u8]) -> io::Result<()> {
    let (socket, length) = (socket.as_fd().as_raw_fd(), address.len() as libc::socklen_t);
    // SAFETY: the kernel copies `length` bytes, whatever their alignment.
    Errno::result(unsafe { libc::connect(socket, address.as_ptr().cast(), length) })?;
    Ok(())
}

/// Brings up the loopback interface of the network namespace that `socket` is in.
pub(crate) fn raise_loopback(socket: impl AsFd) -> io::Result<()> {
    // SAFETY: a zeroed `ifreq` is valid, and the call only reads it.
    Errno::result(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_fd().as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    })?;
    Ok(())
}

/// The file that a Unix socket is bound to. It takes power over the socket's network namespace.
pub(crate) fn bound_file(socket: impl AsFd) -> io::Result<OwnedFd> {
    const SIOCUNIXFILE: libc::Ioctl = 0x89e0;
    // SAFETY: the call takes no pointer, and returns a new descriptor that nothing else owns.
    unsafe {
        let file = Errno::result(libc::ioctl(socket.as_fd().as_raw_fd(), SIOCUNIXFILE, 0usize))?;
        Ok(OwnedFd::from_raw_fd(file))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn local_addresses_are_known_in_each_spelling() {
        let is_local = |text: &str| super::is_local(text.parse().unwrap());
        let local = "127.9.9.9 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.100.0.1 \
                     :: ::1 fe80::1 fd00::1 ::ffff:10.0.0.1";
        assert_eq!(local.split(' ').find(|address| !is_local(address)), None);
        assert_eq!(["203.0.113.77", "2001:db8::77"].map(is_local), [false; 2]);
    }
}
