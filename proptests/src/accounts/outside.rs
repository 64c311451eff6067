//! What effects really did. A command, an HTTP server, an agent and an embedder each add a line to
//! one file.
//!
//! None of them knows an id when it sees it again, so whatever runs twice is there twice.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use stepin::{Exec, Http, Measurement, OwnAct, Proposal};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use super::call::LoggedCall;
use super::id;
use super::way::{Way, mark};

/// An effect under one of these ids goes wrong by itself. This one finds no program or server.
pub const ABSENT: &str = "absent";
/// It acts, and then its process is killed, its connection closed, or its code panics.
pub const DIES: &str = "dies";
/// It acts, and its response is cut short.
pub const CUT: &str = "cut";
/// It acts, and outlasts its timeout.
pub const HANGS: &str = "hangs";

/// Carries what is no part of a request's payload: the mark, and the number of the call.
/// A grant reaches only requests whose headers it knows.
const HEADER: &str = "authorization";
const TIMEOUT: std::time::Duration = std::time::Duration::from_secs(1);
const SCRIPT: &str = r#"echo "$MARK $CALL" >>"${0%/*}/runs"
case $2 in *.dies) kill -KILL $$ ;; *.hangs) exec sleep 10 ;; esac
printf %s "$MARK"
"#;

/// That an effect ran, and for which call.
#[derive(Clone, Debug)]
pub struct Ran {
    pub mark: String,
    pub call: u64,
}

/// What an effect's payload names. Several ids can share it.
fn subject(call: &LoggedCall) -> String {
    mark(&call.request.worker, id::subject(call.request.id()))
}

fn payload(call: &LoggedCall, in_scope: bool) -> String {
    serde_json::json!({ "tool": area(in_scope), "input": subject(call) }).to_string()
}

fn line(call: &LoggedCall) -> String {
    format!("{} {}", call.request.mark(), call.number)
}

/// The word that puts an effect within the scope of grants, or one that merely begins the same.
fn area(in_scope: bool) -> &'static str {
    if in_scope { "shop" } else { "shopping" }
}

/// The directory where all this is, by which any process finds it.
#[derive(Clone)]
pub struct Outside(pub PathBuf);

impl Outside {
    /// Sets it up. The server ends when the set is dropped.
    pub fn open(directory: &Path) -> Result<(Self, JoinSet<()>)> {
        let (outside, mut server) = (Self(directory.into()), JoinSet::new());
        let bind = |name: &str| {
            let socket = TcpSocket::new_v4()?;
            socket.bind(([127, 0, 0, 1], 0).into())?;
            fs::write(directory.join(name), format!("http://{}", socket.local_addr()?))?;
            anyhow::Ok(socket)
        };
        // A port that is held and not listened on refuses, and cannot be anyone else's.
        let listener = bind("server")?.listen(64)?;
        let deaf = bind(ABSENT)?;
        fs::write(directory.join("act"), SCRIPT)?;
        server.spawn(outside.clone().serve(listener, deaf));
        Ok((outside, server))
    }

    pub fn runs(&self) -> Vec<Ran> {
        let ran = |line: &str| {
            let (mark, call) = line.split_once(' ').unwrap_or((line, ""));
            Ran { mark: mark.into(), call: call.parse().unwrap_or(u64::MAX) }
        };
        self.read("runs").lines().map(ran).collect()
    }

    /// Carries out an agent's own effect.
    pub fn act(&self, call: &LoggedCall) {
        self.append(&line(call));
    }

    pub fn exec(&self, call: &LoggedCall, in_scope: bool) -> Exec {
        let id = call.request.id();
        let program = if id == ABSENT { self.0.join(ABSENT) } else { "sh".into() };
        let argv = [program, self.0.join("act"), area(in_scope).into(), subject(call).into()];
        let exec = Exec::new(id, argv).directory(&self.0);
        let exec = exec.env("MARK", call.request.mark()).env("CALL", call.number.to_string());
        if id == HANGS { exec.timeout(TIMEOUT) } else { exec }
    }

    pub fn http(&self, call: &LoggedCall, in_scope: bool) -> Http {
        let id = call.request.id();
        let origin = self.read(if id == ABSENT { ABSENT } else { "server" });
        let url = format!("{origin}/{}/{}", area(in_scope), subject(call));
        let http = Http::new(id, "POST", url).secret_header(HEADER, "RAN", line(call));
        if id == HANGS { http.timeout(TIMEOUT) } else { http }
    }

    pub fn proposal(call: &LoggedCall, in_scope: bool) -> Proposal {
        let id = call.request.id();
        let proposal = Proposal::new(id, payload(call, in_scope));
        if id::is_retry(id) { proposal.or_same_payload() } else { proposal }
    }

    pub fn own_act(&self, call: &LoggedCall, in_scope: bool) -> OwnAct {
        let (id, outside, performed) = (call.request.id(), self.clone(), call.clone());
        let act = OwnAct::new(id, payload(call, in_scope), |_| outside.perform(performed));
        if id == HANGS { act.timeout(TIMEOUT) } else { act }
    }

    /// The scope of a grant for effects of this way.
    pub fn scope(&self, way: Way) -> String {
        let area = area(true);
        match way {
            Way::Exec => format!("sh {} {area}", self.0.join("act").display()),
            Way::Http => format!("{}/{area}", self.read("server")),
            Way::Own | Way::Embedder => area.into(),
        }
    }

    async fn perform(self, call: LoggedCall) -> Measurement {
        if call.request.id() == ABSENT {
            return Measurement::refused("there is no such service");
        }
        self.act(&call);
        match call.request.id() {
            // Unlike `panic!`, this prints nothing.
            DIES => std::panic::resume_unwind(Box::new("it dies")),
            CUT => Measurement::unknown("the response was cut short"),
            HANGS => std::future::pending().await,
            _ => Measurement::applied().output(call.request.mark()),
        }
    }

    fn append(&self, line: &str) {
        let file = File::options().create(true).append(true).open(self.0.join("runs"));
        // A failure means that the run is over, and its directory gone.
        let _ = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap_or_default()
    }

    async fn serve(self, listener: TcpListener, _deaf: TcpSocket) {
        let mut exchanges = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            exchanges.spawn(self.clone().answer(BufReader::new(stream)));
        }
    }

    async fn answer(self, mut stream: BufReader<TcpStream>) -> Option<()> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|length| *length > 0)?;
        }
        let line = head.lines().find_map(|line| line.strip_prefix(HEADER)?.strip_prefix(": "))?;
        self.append(line);
        let (mark, _) = line.split_once(' ')?;
        let length = match mark.split_once('.')?.1 {
            DIES => return None,
            HANGS => std::future::pending().await,
            id => mark.len() + usize::from(id == CUT),
        };
        let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{mark}");
        stream.write_all(response.as_bytes()).await.ok()
    }
}
