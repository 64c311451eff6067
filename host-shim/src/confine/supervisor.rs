//! The thread that answers the calls which the filter hands over. Without it they all fail.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::libc;

use super::filter::{OPENING, SIGNALLING};
use super::routes::Routes;
use super::{signals, terminals};
use crate::sys::notification::{Answer, Call, Calls};
use crate::sys::socket::take_descriptors;
use crate::sys::tree::ProcessTree;

/// Each call that may block has a thread, as has each command that runs.
const MAX_THREADS: usize = 512;

pub(super) struct Supervisor {
    pub routes: Routes,
    pub tree: Arc<ProcessTree>,
}

impl Supervisor {
    /// Gives the socket over which one new process is to send its filter's listener. That process
    /// and its descendants are then served until the last has ended.
    pub fn await_process(self: &Arc<Self>) -> io::Result<UnixStream> {
        let ((hear, tell), supervisor) = (UnixStream::pair()?, self.clone());
        thread::Builder::new().spawn(move || {
            let listener = take_descriptors(&hear).into_iter().flatten().next();
            drop(hear);
            listener.into_iter().flat_map(Calls::new).for_each(|call| supervisor.serve(call));
        })?;
        Ok(tell)
    }

    fn serve(self: &Arc<Self>, call: Call) {
        let opening = OPENING.iter().find(|(number, _)| *number == call.number);
        let answer = match (call.number, opening) {
            (libc::SYS_connect, _) => return self.connect(call),
            (libc::SYS_socket, _) => self.routes.sockets.make(&call),
            (libc::SYS_socketpair, _) => self.routes.sockets.make_pair(&call),
            (libc::SYS_bind | libc::SYS_listen, _) => {
                self.routes.sockets.forget(&call);
                if call.number == libc::SYS_listen {
                    // Most sockets have no file to note.
                    let _ = self.routes.own.note(&call);
                }
                Ok(Answer::Proceed)
            }
            (libc::SYS_fcntl, _) => signals::allow(call.int(2), &self.tree),
            (number, _) if SIGNALLING.contains(&number) => signals::allow(call.int(0), &self.tree),
            (_, Some((_, path))) => terminals::open(&call, (*path).into()),
            _ => Err(Errno::ENOSYS.into()),
        };
        call.answer(answer);
    }

    fn connect(self: &Arc<Self>, call: Call) {
        let connection = match self.routes.allow(&call) {
            Ok(connection) => connection,
            Err(error) => return call.answer(Err(error)),
        };
        let (may_block, supervisor) = (connection.may_block(&self.routes.entrance), self.clone());
        let connect = move || {
            let answer = supervisor.routes.connect(&call, connection);
            call.answer(answer);
        };
        if !may_block {
            connect();
        } else if Arc::strong_count(self) <= MAX_THREADS {
            drop(thread::Builder::new().spawn(connect));
        }
    }
}
