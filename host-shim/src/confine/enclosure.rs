//! All that confines one worker, from before its program starts until its last process has ended.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::OwnedFd;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;

use seccompiler::BpfProgram;
use tokio::task::JoinSet;

use super::own_listeners::OwnListeners;
use super::paths::paths;
use super::placeholders::{HeldPlace, hold_places};
use super::protect::Cover;
use super::routes::Routes;
use super::sockets::Sockets;
use super::supervisor::Supervisor;
use super::{filter, protect, ruleset, view};
use crate::protocol::{Bytes, Confinement, Policy, Program};
use crate::proxy::{Entrance, Gate, Proxy, Upstream, publish};
use crate::sys::aside::aside;
use crate::sys::keeper::Keeper;
use crate::sys::network::raise_loopback;
use crate::sys::restrictions::{Restrictions, landlock_version};
use crate::sys::tree::ProcessTree;

const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
/// Its own servers, and the ports that a person has allowed, are reached directly.
const DIRECT: &str = "localhost,127.0.0.1,::1";

pub(crate) struct Enclosure {
    walls: Walls,
    supervisor: Arc<Supervisor>,
    /// Each variable that differs inside: its name, the person's value, and the worker's.
    variables: Vec<(Bytes, Option<Bytes>, Option<Bytes>)>,
    network: JoinSet<()>,
}

/// What the kernel enforces.
struct Walls {
    keeper: Option<Arc<Keeper>>,
    landlock: Option<Arc<OwnedFd>>,
    filter: Arc<BpfProgram>,
    /// The protected paths that were covered at the start.
    covered: Vec<Cover>,
    places: Vec<HeldPlace>,
    /// systemd deletes old files from `/tmp`, but none in a directory that is locked.
    _scratch: File,
}

impl Enclosure {
    /// For a worker whose terminal is `terminal`, and whose `program` has the person's environment.
    pub async fn build(
        policy: Policy,
        terminal: PathBuf,
        program: &Program,
        tree: Arc<ProcessTree>,
    ) -> io::Result<Self> {
        let build = move || {
            let published = listen_at(&policy.published)?;
            io::Result::Ok((Walls::build(&policy, &terminal)?, published, policy))
        };
        let ((walls, listener), published, policy) = aside(build).await??;
        tree.set_keeper(walls.keeper.as_ref().map(|keeper| keeper.pid()));

        let is_shared = walls.keeper.is_none();
        let entrance =
            Arc::new(Entrance::new(listener.local_addr()?, is_shared, policy.hosts.clone()));
        let mut network = JoinSet::new();
        let proxy = Proxy { entrance: entrance.clone(), upstream: Upstream::of(program) };
        network.spawn(proxy.serve(for_tokio(listener)?));
        // At `basic` the worker listens there itself, and these only showed that it can.
        if let Some(keeper) = &walls.keeper {
            for listener in published {
                let port = listener.local_addr()?.port();
                network.spawn(publish(for_tokio(listener)?, port, keeper.clone()));
            }
        }

        let url = format!("http://{}", entrance.address);
        let to_proxy =
            PROXY_VARIABLES.map(|name| (name, &*url)).into_iter().chain([("no_proxy", DIRECT)]);
        let to_proxy = to_proxy.flat_map(|(name, value)| {
            [name.into(), name.to_ascii_uppercase()].map(|name| (name.into(), Some(value.into())))
        });
        let variables =
            policy.variables.iter().cloned().chain(to_proxy).map(|(name, inside): (Bytes, _)| {
                let outside = program.variable(name.as_os_str()).map(Bytes::from);
                (name, outside, inside)
            });
        let own = if is_shared {
            let writable =
                paths(&policy.writable).chain([policy.scratch.as_path(), Path::new("/dev/shm")]);
            OwnListeners::Sockets(Default::default(), writable.map(Path::to_owned).collect())
        } else {
            OwnListeners::Files(Default::default())
        };
        let sockets = walls
            .keeper
            .as_ref()
            .map_or_else(Sockets::for_basic, |it| Sockets::InNamespace(Arc::downgrade(it)));
        let (runtime, program) = (policy.socket.as_path().into(), OnceLock::new());
        let supervisor = Arc::new(Supervisor {
            routes: Routes { sockets, own, entrance, runtime, program },
            tree,
        });
        Ok(Self { walls, supervisor, variables: variables.collect(), network })
    }

    /// Readies `program` to run inside: wherever it has the person's environment, it gets the
    /// worker's. Gives what its process must give up.
    pub fn admit(&self, program: &mut Program) -> io::Result<Restrictions> {
        for (name, outside, inside) in &self.variables {
            let own = program.variable(name.as_os_str());
            if own.is_none() || own == outside.as_ref().map(Bytes::as_os_str) {
                program.remove_variable(name);
                program.environment.extend(inside.clone().map(|value| (name.clone(), value)));
            }
        }
        let Walls { keeper, landlock, filter, .. } = &self.walls;
        let seccomp = Some((filter.clone(), self.supervisor.await_process()?));
        Ok(Restrictions { namespaces: keeper.clone(), landlock: landlock.clone(), seccomp })
    }

    /// Waits until its ports are free, and its placeholders gone.
    pub async fn close(mut self) {
        self.network.shutdown().await;
        let places = std::mem::take(&mut self.walls.places);
        places.iter().for_each(HeldPlace::give_up);
        // Closing a removed file is what frees it, and nobody need wait for that.
        let _ = thread::Builder::new().spawn(move || drop(places));
    }

    pub fn note_program(&self, pid: u32) {
        let _ = self.supervisor.routes.program.set(pid);
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.supervisor.routes.entrance.gate
    }

    pub fn covered(&self) -> Vec<Bytes> {
        self.walls.covered.iter().map(|it| it.path.clone()).collect()
    }

    /// Covers again each protected path that has lost its cover, and gives those that had not.
    pub fn renew_covers(&self) -> impl Future<Output = Vec<Bytes>> + use<> {
        let (keeper, covered) = (self.walls.keeper.clone(), self.walls.covered.clone());
        async {
            let Some(keeper) = keeper else { return Vec::new() };
            let renew = move || keeper.run(move || Ok(protect::renew(&covered)));
            aside(renew).await.flatten().unwrap_or_default()
        }
    }
}

impl Drop for Enclosure {
    fn drop(&mut self) {
        self.supervisor.tree.set_keeper(None);
    }
}

impl Walls {
    /// Gives the proxy's listener too. It blocks.
    fn build(policy: &Policy, terminal: &Path) -> io::Result<(Self, TcpListener)> {
        let scopes_signals = landlock_version() >= ruleset::SIGNALS_SINCE;
        let filter =
            filter::compile(policy.level, scopes_signals).map_err(io::Error::other)?.into();
        let _scratch = File::open(policy.scratch.as_path())?;
        _scratch.try_lock_shared()?;
        let (keeper, landlock, covered, places) = Default::default();
        let walls = Self { keeper, landlock, filter, covered, places, _scratch };
        if policy.level != Confinement::Full {
            let landlock = Some(ruleset::for_worker(policy, terminal)?.into());
            return Ok((Self { landlock, ..walls }, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?));
        }
        let (keeper, places) = thread::scope(|scope| {
            let places = thread::Builder::new().spawn_scoped(scope, || hold_places(policy));
            (
                Keeper::start(),
                places.map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic))),
            )
        });
        let (keeper, places) = (keeper?, places?);
        let (policy, terminal) = (policy.clone(), terminal.to_owned());
        let (covered, listener) = keeper.run(move || {
            raise_loopback(std::os::unix::net::UnixDatagram::unbound()?)?;
            Ok((view::build(&policy, &terminal)?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?))
        })?;
        Ok((Self { keeper: Some(keeper.into()), covered, places, ..walls }, listener))
    }
}

fn listen_at(ports: &[u16]) -> io::Result<Vec<TcpListener>> {
    let mut listeners = Vec::new();
    for port in ports {
        // A browser may take `localhost` for either, and a machine may lack the second.
        let second = TcpListener::bind((Ipv6Addr::LOCALHOST, *port));
        let is_missing = second.as_ref().is_err_and(|it| it.kind() != io::ErrorKind::AddrInUse);
        for bound in [TcpListener::bind((Ipv4Addr::LOCALHOST, *port))]
            .into_iter()
            .chain((!is_missing).then_some(second))
        {
            listeners.push(bound.map_err(|error| {
                io::Error::other(format!("port {port} cannot be published: {error}"))
            })?);
        }
    }
    Ok(listeners)
}

fn for_tokio(listener: TcpListener) -> io::Result<tokio::net::TcpListener> {
    listener.set_nonblocking(true)?;
    // A flood of connections is then refused by name, and not left to time out.
    rustix::net::listen(&listener, i32::MAX)?;
    tokio::net::TcpListener::from_std(listener)
}
