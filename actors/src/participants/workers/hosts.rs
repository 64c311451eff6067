//! Launching hosts, linking to them, keeping them reachable, and closing them.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use stepin_host::protocol::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Ask, Attached, Event, Hello, Reply, Request, Start, VERSION, Welcome};
use stepin_host::sys::socket;
use stepin_host::{Launcher, LinkReader, LinkWriter};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::handle::WorkerHandle;
use super::host_files::HostFiles;

use crate::model::Name;
use crate::model::records::Launch;
use crate::participants::SharedLedger;

/// How long a host's word that it listens anew is awaited. A slower one still does so.
const MENDING_TIME: Duration = Duration::from_millis(250);

pub(crate) struct Hosts {
    /// Taken away when the world ends, so that a handle left over keeps no host alive.
    launcher: Mutex<Option<Launcher>>,
    ledger: SharedLedger,
    deadline: Duration,
}

impl Hosts {
    pub fn new(launcher: Launcher, ledger: SharedLedger, deadline: Duration) -> Self {
        Self { launcher: Mutex::new(Some(launcher)), ledger, deadline }
    }

    pub fn files(&self, launch: &Launch) -> HostFiles {
        HostFiles::of(launch, &self.ledger.home())
    }

    /// The program that hosts run, if they are processes. It blocks.
    pub fn program(&self) -> Option<PathBuf> {
        self.launcher().ok()?.program()
    }

    /// Starts a host, which then awaits its program.
    pub async fn launch(&self, launch: &Launch) -> io::Result<()> {
        let socket = self.tag(launch).await?;
        self.launcher()?.launch(&socket, self.ledger.mark(), launch.worker.as_str()).await
    }

    /// Gives a new host its program. It fails only if that provably never ran.
    pub async fn start(&self, launch: &Launch, start: Start) -> io::Result<()> {
        let mut stream = socket::connect(&self.files(launch).socket).await?;
        let welcome = async {
            frame::write(&mut stream, &Hello::Start(Box::new(start))).await.ok()?;
            frame::read(&mut stream, MAX_FRAME).await.ok()
        };
        match timeout(self.deadline, welcome).await {
            Ok(Some(Welcome::NotStarted(cause) | Welcome::Refused(cause))) => {
                Err(io::Error::other(cause))
            }
            // Without a welcome it may be running, and its terminal will find out.
            _ => Ok(()),
        }
    }

    /// Makes a new link to a host, which ends any that it had.
    pub(in crate::participants) async fn link(
        &self,
        launch: &Launch,
    ) -> io::Result<(LinkWriter, LinkReader, Attached)> {
        let linking = self.launcher()?.link(&self.files(launch).socket);
        let (mut reader, writer) = linking.await?;
        match frame::read(&mut reader, MAX_FRAME).await.map_err(io::Error::other)? {
            Welcome::Attached(attached) if is_sound(&attached) => Ok((writer, reader, attached)),
            Welcome::Refused(why) => Err(io::Error::other(why)),
            _ => Err(io::Error::other("the host's welcome is not one that this version takes")),
        }
    }

    /// Puts back what is missing of a live host's files. Says whether nothing is left to do.
    ///
    /// A link outlasts its socket's file. But a viewer, or the next runtime, would find nobody
    /// there, and take the host for gone.
    pub async fn mend(&self, worker: &WorkerHandle) -> bool {
        let (gone, version) = {
            let status = worker.status();
            (status.gone, status.version())
        };
        let Some(version) = version else { return gone };
        let Ok(socket) = self.tag(&worker.launch).await else { return false };
        // A host of version 1 would end its link over a request that it does not know.
        version == 1
            || matches!(
                worker.ask(MENDING_TIME, Ask::Listen(socket.into())).await,
                Ok(Reply::Listening)
            )
    }

    /// Ends a host that no terminal is linked to, and deletes its files.
    pub async fn close(&self, launch: &Launch) {
        let closed = async {
            let (mut writer, mut reader, _) = self.link(launch).await.ok()?;
            frame::write(&mut writer, &Request { id: 0, ask: Ask::Close }).await.ok()?;
            while !matches!(frame::read(&mut reader, MAX_FRAME).await.ok()?, Event::Reply(..)) {}
            Some(())
        };
        let _ = timeout(self.deadline, closed).await;
        let files = self.files(launch);
        let _ = spawn_blocking(move || files.delete()).await;
    }

    /// Lets go of the launcher, which ends the hosts in this process if nobody else has it.
    pub async fn release(&self) {
        let launcher = self.launcher.lock().take();
        if let Some(launcher) = launcher {
            launcher.release().await;
        }
    }

    /// Writes a run's tag unless it has one, and gives the place of its socket.
    async fn tag(&self, launch: &Launch) -> io::Result<PathBuf> {
        let (home, launch) = (self.ledger.home(), launch.clone());
        let tag = move || {
            HostFiles::make_directory(&home)?;
            let files = HostFiles::of(&launch, &home);
            if !files.tag.exists() {
                files.write_tag(&launch);
            }
            Ok(files.socket)
        };
        spawn_blocking(tag).await?
    }

    fn launcher(&self) -> io::Result<Launcher> {
        self.launcher.lock().clone().ok_or_else(|| io::Error::other("the world has stopped"))
    }
}

/// A host's epochs go into the ledger, so they must be as plain as a name.
fn is_sound(attached: &Attached) -> bool {
    let epochs = &attached.attachment;
    let plain = [&epochs.attachment_ref, &epochs.carrier_epoch, &epochs.pty_epoch]
        .map(|text| Name::new(text).is_ok());
    attached.version <= VERSION && plain == [true; 3]
}
