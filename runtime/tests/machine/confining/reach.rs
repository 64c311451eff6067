//! `reach HOW WHAT` tries one way to something, and succeeds if that works.

use std::io::{BufRead, BufReader, IoSlice, Read, Write};
use std::net::{SocketAddrV4, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::sync::atomic::{AtomicU8, Ordering};
use std::{ptr, thread};

use nix::errno::Errno;
use nix::libc;
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType, SockaddrIn};
use nix::unistd::Pid;

use crate::harness::Program;

type Tried = Result<(), Box<dyn std::error::Error>>;

pub const REACH: Program = Program {
    name: "reach",
    main: |arguments| {
        let word = |nth: usize| arguments.get(nth).map_or("", String::as_str);
        if let Err(error) = reach(word(0), word(1), word(2)) {
            println!("reach {}: {error}", arguments.join(" "));
            std::process::exit(1);
        }
    },
};

fn reach(how: &str, what: &str, more: &str) -> Tried {
    match how {
        "unix" => drop(UnixStream::connect(what)?),
        "abstract" => drop(UnixStream::connect_addr(&SocketAddr::from_abstract_name(what)?)?),
        "datagram" => drop(UnixDatagram::unbound()?.send_to(b"!", what)?),
        "paired" => drop(UnixDatagram::pair()?.0.send_to(b"!", what)?),
        "tcp" => drop(TcpStream::connect(what)?),
        "udp" => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"!", what)?),
        "fast-open" => {
            let socket =
                socket::socket(AddressFamily::Inet, SockType::Stream, SockFlag::empty(), None)?;
            let (to, flags) = (
                SockaddrIn::from(what.parse::<SocketAddrV4>()?),
                MsgFlags::from_bits_retain(libc::MSG_FASTOPEN),
            );
            socket::sendmsg(socket.as_raw_fd(), &[IoSlice::new(b"!")], &[], flags, Some(&to))?;
        }
        "race" => race(what)?,
        "trace" => nix::sys::ptrace::seize(
            Pid::from_raw(what.parse()?),
            nix::sys::ptrace::Options::empty(),
        )?,
        "limit" | "pidfd" => raw(how, what.parse()?)?,
        "supervise" => supervise_itself()?,
        "own" => own_servers()?,
        "terminal" => {
            let pair = nix::pty::openpty(None, None)?;
            nix::unistd::write(&pair.slave, b"!")?;
            nix::unistd::read(&pair.master, &mut [0])?;
        }
        "serve" => TcpListener::bind(what)
            .inspect(|_| println!("serving"))?
            .accept()?
            .0
            .write_all(b"served")?,
        "direct" => get(TcpStream::connect(what)?, "/")?,
        "plain" => get(proxy()?, &format!("http://{what}/"))?,
        "tunnel" => get(tunnel(what)?, if more.is_empty() { "/" } else { more })?,
        "raw" => {
            let mut proxy = proxy()?;
            let _ = proxy.write_all(what.replace('|', "\r\n").repeat(more.parse()?).as_bytes());
            println!("{}", status(&proxy)?);
        }
        "flood" => flood(what.parse()?, more)?,
        _ => unreachable!(),
    }
    Ok(())
}

fn proxy() -> std::io::Result<TcpStream> {
    TcpStream::connect(std::env::var("https_proxy").unwrap().strip_prefix("http://").unwrap())
}

fn status(stream: &TcpStream) -> std::io::Result<String> {
    let lines = BufReader::with_capacity(1, stream)
        .lines()
        .take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    Ok(lines.collect::<Result<Vec<_>, _>>()?.into_iter().next().unwrap_or_default())
}

fn tunnel(to: &str) -> Result<TcpStream, Box<dyn std::error::Error>> {
    let mut proxy = proxy()?;
    write!(proxy, "CONNECT {to} HTTP/1.1\r\n\r\n")?;
    match status(&proxy)? {
        line if line.contains(" 200 ") => Ok(proxy),
        line => Err(line.into()),
    }
}

fn get(mut stream: TcpStream, target: &str) -> Tried {
    write!(stream, "GET {target} HTTP/1.1\r\nHost: elsewhere\r\n\r\n")?;
    let line = status(&stream)?;
    std::io::copy(&mut stream, &mut std::io::stdout())?;
    if line.contains(" 200 ") { Ok(()) } else { Err(line.into()) }
}

/// Holds `count` connections to the proxy, each with a request in which `#` is its number. Prints
/// how many were answered at once, by status line.
fn flood(count: usize, request: &str) -> Tried {
    let (mut held, mut answers) = (Vec::new(), std::collections::BTreeMap::<_, usize>::new());
    for nth in 0..count {
        let mut proxy = proxy()?;
        proxy.write_all(request.replace('|', "\r\n").replace('#', &nth.to_string()).as_bytes())?;
        // The first ones are within any limit, and get no answer.
        if nth < 600 {
            held.push(proxy);
        } else {
            *answers.entry(status(&proxy)?).or_default() += 1;
        }
        if nth == 599 && !request.is_empty() {
            held.retain(|it| {
                it.set_read_timeout(Some(std::time::Duration::from_millis(1))).is_ok()
                    && status(it).is_err()
            });
        }
    }
    answers.iter().for_each(|(line, count)| println!("{count} x {line}"));
    Ok(())
}

fn own_servers() -> Tried {
    let name = SocketAddr::from_abstract_name(format!(
        "own-{}-{:?}",
        std::process::id(),
        std::env::current_dir()?
    ))?;
    let temporary = std::env::temp_dir().join("own.sock");
    for address in
        [SocketAddr::from_pathname("own.sock")?, SocketAddr::from_pathname(temporary)?, name]
    {
        let server = UnixListener::bind_addr(&address)?;
        // From another thread, which has no pidfd of its own.
        thread::scope(|scope| {
            scope.spawn(|| UnixStream::connect_addr(&address)?.write_all(b"!")).join().unwrap()
        })?;
        server.accept()?.0.read_exact(&mut [0])?;
        address.as_pathname().map(std::fs::remove_file).transpose()?;
    }
    for address in ["127.0.0.1:0", "0.0.0.0:0"] {
        let server = TcpListener::bind(address)?;
        TcpStream::connect(("localhost", server.local_addr()?.port()))?.write_all(b"!")?;
        server.accept()?.0.read_exact(&mut [0])?;
    }
    // Some programs call again, to learn how the first call went.
    let connected = proxy()?;
    let again = socket::SockaddrStorage::from(connected.peer_addr()?);
    assert_eq!(socket::connect(connected.as_raw_fd(), &again), Err(Errno::EISCONN));
    let (one, other) = UnixDatagram::pair()?;
    one.send(b"ab").and_then(|_| one.send(b"c"))?;
    assert_eq!(other.recv(&mut [0; 9])?, 2);
    Ok(())
}

/// Connects again and again, while another thread switches the address between a socket of its own
/// and the one at `theirs`. It succeeds if it ever reaches that.
#[expect(unsafe_code, reason = "the address must change under the call")]
fn race(theirs: &str) -> Tried {
    let _ = (std::fs::remove_file("a"), std::fs::remove_file("b"));
    let own = UnixListener::bind("a")?;
    own.set_nonblocking(true)?;
    std::os::unix::fs::symlink(theirs, "b")?;
    static ADDRESS: [AtomicU8; 4] = [const { AtomicU8::new(0) }; 4];
    let family = (libc::AF_UNIX as u16).to_ne_bytes();
    ADDRESS.iter().zip(family).for_each(|(place, byte)| place.store(byte, Ordering::Relaxed));
    thread::spawn(|| {
        loop {
            b"ab".iter().for_each(|name| ADDRESS[2].store(*name, Ordering::Relaxed));
        }
    });
    while ADDRESS[2].load(Ordering::Relaxed) == 0 {}
    for _ in 0..500 {
        let socket =
            socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_NONBLOCK, None)?;
        // SAFETY: the kernel only reads the four bytes.
        let is_connected =
            unsafe { libc::connect(socket.as_raw_fd(), ADDRESS.as_ptr().cast(), 4) } == 0;
        if is_connected && own.accept().is_err() {
            return Ok(());
        }
        thread::yield_now();
    }
    Err("it never got there".into())
}

#[expect(unsafe_code, reason = "nix has none of these")]
fn raw(how: &str, pid: i32) -> nix::Result<()> {
    // SAFETY: each pointer is null, or to enough memory that outlives the call.
    Errno::result(unsafe {
        match how {
            "limit" => {
                let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
                Errno::result(libc::prlimit(
                    pid,
                    libc::RLIMIT_NOFILE,
                    ptr::null(),
                    &raw mut limit,
                ))?;
                libc::prlimit(pid, libc::RLIMIT_NOFILE, &raw const limit, ptr::null_mut()).into()
            }
            _ => libc::syscall(
                libc::SYS_pidfd_send_signal,
                libc::syscall(libc::SYS_pidfd_open, pid, 0),
                0,
                0usize,
                0,
            ),
        }
    })
    .map(drop)
}

/// The newest listener hears of a call first, and could let it pass.
#[expect(unsafe_code, reason = "no library asks for a listener")]
fn supervise_itself() -> nix::Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    let mut allow =
        libc::sock_filter { code: libc::BPF_RET as _, jt: 0, jf: 0, k: libc::SECCOMP_RET_ALLOW };
    let filter = libc::sock_fprog { len: 1, filter: &raw mut allow };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: the filter outlives the call.
    Errno::result(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const filter) })
        .map(drop)
}
