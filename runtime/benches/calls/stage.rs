//! A world that has been in use, and the things that calls use up.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::try_join_all;
use serde_json::json;
use stepin::records::Mode;
use stepin::{
    Account, Agent, Class, Granting, Launcher, Notice, Outcome, Person, Proposal, Query, Refusal,
    RequestInfo, Run, SecretKey, Shown, Signer, WorkerInfo, World,
};
use tempfile::TempDir;

use crate::HOUR;
use crate::support::{Fallible, STEPIN, nth_size};

pub const AGENT: &str = "agent";
/// A worker that takes any input, and shows none.
pub const SINK: &str = "sink";

// What each step of the scale adds. That comes to about 1,000 records.
const WORKERS: u64 = 2;
const RESIZES_OF_EACH: u32 = 150;
const EFFECTS: u64 = 100;
const WAITING_FOR_EACH: u64 = 5;
const TEXT_LINES: u64 = 200;

pub struct Stage {
    pub world: World,
    pub person: Person,
    pub agent: Agent,
    pub signer: Signer,
    /// The working directory of the commands.
    pub files: TempDir,
    /// The input of each call that takes one: 10 KB for each step of the scale.
    pub text: String,
    /// A server on loopback that takes any body.
    pub url: String,
    ids: AtomicU64,
    _home: TempDir,
}

impl Stage {
    pub async fn build(scale: u64) -> Fallible<Self> {
        stepin_host::sys::process::set_open_files(u64::MAX)?;
        let home = tempfile::tempdir()?;
        let world = World::builder(&home).launcher(Launcher::process(STEPIN)).start().await?;
        tokio::spawn(stepin::serve(&world)?);
        let line = |nth| format!("{nth:8}: the quick brown fox jumps over a lazy dog\n");
        let stage = Self {
            person: world.person(),
            agent: world.agent(AGENT)?,
            signer: Signer { name: "signer".parse()?, key: SecretKey::generate()? },
            files: tempfile::tempdir()?,
            text: (0..scale * TEXT_LINES).map(line).collect(),
            url: serve_http()?,
            ids: AtomicU64::new(0),
            world,
            _home: home,
        };
        stage.write("key", &stage.signer.key.file_contents())?;

        Ok(stage)
    }

    /// An id that has not been used.
    pub fn id(&self) -> String {
        format!("id-{}", self.ids.fetch_add(1, Ordering::Relaxed))
    }

    pub fn write(&self, name: &str, contents: &str) -> std::io::Result<()> {
        std::fs::write(self.files.path().join(name), contents)
    }

    pub async fn resize(&self, worker: &WorkerInfo, times: u32) -> Result<(), Refusal> {
        for nth in 0..times {
            let answer = self.person.shape(worker.aim(), nth_size(nth)).await?;
            assert_eq!(answer.outcome(), Outcome::Applied);
        }
        Ok(())
    }

    /// A new id, and a new payload that a grant allows. That is in the file `payload` too.
    pub fn granted_payload(&self) -> Result<(String, String), Refusal> {
        let id = self.id();
        let payload = json!({ "tool": "note", "input": [id, self.text] }).to_string();
        self.write("payload", &payload).expect("the directory takes files");
        Ok((id, payload))
    }

    /// The id of an effect that awaits its report.
    pub async fn gone_ahead(&self) -> Result<String, Refusal> {
        let id = self.id();
        let payload = json!({ "tool": "note", "input": id }).to_string();
        self.agent.request(Proposal::new(&id, payload)).await.map(|_| id)
    }

    /// A request that awaits a decision.
    pub async fn waiting_request(&self) -> Result<RequestInfo, Refusal> {
        let (id, mut notices) = (self.id(), self.person.notices());
        let payload = json!({ "file": format!("/{id}"), "content": self.text }).to_string();
        let agent = self.world.agent(&id)?;
        let asking = tokio::spawn(async move { agent.request(Proposal::new(id, payload)).await });
        loop {
            if let Ok(Notice::Request { reference, .. }) = notices.recv().await {
                asking.abort();
                return Ok(self.person.show(reference).await?.request);
            }
        }
    }

    /// An effect whose outcome is unknown.
    pub async fn unknown_effect(&self) -> Result<Shown, Refusal> {
        let account = Account::new(self.gone_ahead().await?, Outcome::Indeterminate);
        self.agent.report(account).await?;
        let newest = self.person.records(Query::newest().worker(AGENT).limit(1)).await?;
        self.person.show(newest.items[0].body.invocation().expect("an effect").effect_ref).await
    }

    /// Ends every worker, and the world.
    pub async fn strike(self) -> Fallible {
        for worker in self.person.workers().await.unwrap() {
            let _ = self.person.stop(worker.aim()).await?;
            self.person.remove(worker.name.as_str()).await?;
        }
        self.world.shutdown().await;
        Ok(())
    }

    /// Makes the history, and leaves requests waiting with their callers. The agent's worker must
    /// be there, since a later one would inherit none of it.
    pub async fn live(&self, scale: u64) -> Fallible {
        self.person.set_mode(Mode::Policy, 0).await?;
        let granting = Granting::new([AGENT], u32::MAX.into(), HOUR)
            .scope(Class::Other, "note")
            .scope(Class::Command, "head")
            .scope(Class::Http, &self.url);
        self.person.grant(granting).await?;

        let sink = || Run::new(["sh", "-c", "stty raw -echo; exec cat >/dev/null"]);
        let mut workers = vec![self.person.run(sink().name(SINK)).await?];
        for _ in 1..scale * WORKERS {
            workers.push(self.person.run(sink()).await?);
        }
        let effects = async |_| {
            for _ in 0..EFFECTS {
                self.agent.report(Account::new(self.gone_ahead().await?, Outcome::Applied)).await?;
            }
            Ok(())
        };
        tokio::try_join!(
            try_join_all(workers.iter().map(|worker| self.resize(worker, RESIZES_OF_EACH))),
            try_join_all((0..scale).map(effects)),
        )?;

        let mut notices = self.person.notices();
        for worker in &workers {
            for _ in 0..WAITING_FOR_EACH {
                let agent = self.world.agent(worker.name.as_str())?;
                let id = self.id();
                let payload = json!({ "command": format!("deploy {id}") }).to_string();
                tokio::spawn(async move { agent.request(Proposal::new(id, payload)).await });
                notices.recv().await?;
            }
        }
        Ok(())
    }
}

/// Gives the server's URL.
fn serve_http() -> Fallible<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    std::thread::spawn(move || {
        listener.incoming().flatten().try_for_each(|peer| answer(&peer).ok())
    });
    Ok(url)
}

fn answer(mut peer: &TcpStream) -> Fallible {
    let (mut request, mut length) = (BufReader::new(peer), 0);
    for line in (&mut request).lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some(value) = line.to_ascii_lowercase().strip_prefix("content-length: ") {
            length = value.parse()?;
        }
    }
    std::io::copy(&mut request.take(length), &mut std::io::sink())?;
    Ok(peer.write_all(b"HTTP/1.1 204 No Content\r\n\r\n")?)
}
