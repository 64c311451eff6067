//! One client: who it is, and its calls, one after another.

use std::pin::pin;
use std::sync::Arc;

use serde_json::value::RawValue;
use stepin_actors::orchestration::{Context, Listening};
use stepin_host::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::identity::{Caller, Lineage, peer_pid};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::admission::{Admission, Share};
use super::dispatch::{self, Json};
use super::wire::{AgentCall, Call, Envelope, Job, PROTOCOL, Response};
use crate::{Agent, Code, Component, Council, Name, Person, Progress, Refusal};

enum Who {
    Person(Person),
    /// Which worker's it is is asked at each call, since hosts are adopted after a start.
    Marked(Lineage),
}

struct Connection {
    context: Arc<Context>,
    who: Who,
    reader: BufReader<OwnedReadHalf>,
    writer: OwnedWriteHalf,
    /// Held until a client that asked to go ahead has left, and so has acted on its answer.
    listening: Option<Listening>,
}

pub(super) async fn serve(
    mut stream: UnixStream,
    context: Arc<Context>,
    admission: Arc<Admission>,
) {
    let mut shares = vec![Share::Process(peer_pid(&stream).unwrap_or(0)), Share::Everyone];
    let who = match context.mark().identify(&stream) {
        Caller::Person => Ok(Who::Person(Person::new(context.clone(), None))),
        Caller::NotPerson(lineage) => {
            shares.extend([Share::Agent(context.worker_of(&lineage)), Share::AllAgents]);
            Ok(Who::Marked(lineage))
        }
        Caller::OtherUser => {
            Err(Refusal::new(Code::HomeUnusable, "this daemon is another user's")
                .by(Component::Server))
        }
    };
    match who.and_then(|who| Ok((who, admission.admit(shares)?))) {
        Ok((who, _place)) => {
            let (reader, writer) = stream.into_split();
            let mut connection = Connection {
                context,
                who,
                reader: BufReader::with_capacity(1024, reader),
                writer,
                listening: None,
            };
            while connection.serve_call().await.is_some() {}
        }
        Err(refusal) => {
            context.note_refusal("connect", None, &refusal);
            let _ = frame::write(&mut stream, &Response::<()>::Refused(refusal)).await;
        }
    }
}

impl Connection {
    /// Serves one call. `None` ends the connection.
    async fn serve_call(&mut self) -> Option<()> {
        // A client may be idle for as long as it likes, but not in the middle of a frame.
        tokio::select! {
            biased;
            bytes = self.reader.fill_buf() => bytes.ok().filter(|bytes| !bytes.is_empty()).map(drop)?,
            () = self.context.halted() => return None,
        }
        let call = match self.read_call().await {
            Ok(call) => call,
            Err(refusal) => {
                self.context.note_refusal("connect", self.actor().await.as_ref(), &refusal);
                let _ = frame::write(&mut self.writer, &Response::<()>::Refused(refusal)).await;
                return None;
            }
        };
        let (actor, pulse) = (self.actor().await, self.context.deadlines().client / 10);
        if let (Some(actor), Call::Agent(AgentCall::Effect(job))) = (&actor, &call)
            && matches!(**job, Job::Request(_))
        {
            self.listening = Some(self.context.listening(actor));
        }
        let (progress, mut progressed) = mpsc::channel(4);
        let mut answer = pin!(answer(&self.context, &self.who, actor, call, progress));
        let mut watching = true;
        let response = loop {
            tokio::select! {
                biased;
                Some(progress) = progressed.recv() => frame::write(&mut self.writer, &Response::<()>::Progress(progress)).await.ok()?,
                answer = &mut answer => break answer.map_or_else(Response::Refused, Response::Done),
                () = sleep(pulse) => frame::write(&mut self.writer, &Response::<()>::Working).await.ok()?,
                // A client that has only stopped writing still reads, so try it with a write.
                _ = self.reader.fill_buf(), if watching => {
                    watching = false;
                    frame::write(&mut self.writer, &Response::<()>::Working).await.ok()?;
                }
            }
        };
        while let Ok(progress) = progressed.try_recv() {
            frame::write(&mut self.writer, &Response::<()>::Progress(progress)).await.ok()?;
        }
        frame::write(&mut self.writer, &response).await.ok()
    }

    async fn read_call(&mut self) -> Result<Call, Refusal> {
        let invalid = |error: FrameError| Refusal::new(Code::FrameInvalid, error.to_string());
        let read = timeout(
            self.context.deadlines().participant,
            frame::read(&mut self.reader, MAX_MESSAGE),
        )
        .await;
        let stalled = || Refusal::new(Code::FrameInvalid, "the rest of a frame did not arrive");
        let Envelope::<Box<RawValue>> { protocol, call } =
            read.map_err(|_| stalled())?.map_err(invalid)?;
        let incompatible = |what| {
            Refusal::new(
                Code::ProtocolIncompatible,
                format!("this daemon, version {}, {what}", env!("CARGO_PKG_VERSION")),
            )
        };
        if protocol != PROTOCOL {
            return Err(incompatible(format!(
                "speaks protocol {PROTOCOL}, and the client speaks {protocol}"
            )));
        }
        serde_json::from_str(call.get()).map_err(|_| incompatible("does not know that call".into()))
    }

    async fn actor(&self) -> Option<Name> {
        match &self.who {
            Who::Person(_) => None,
            Who::Marked(lineage) => self.context.await_worker_of(lineage).await,
        }
    }
}

async fn answer(
    context: &Arc<Context>,
    who: &Who,
    actor: Option<Name>,
    call: Call,
    progress: mpsc::Sender<Progress>,
) -> Result<Json, Refusal> {
    let name = call.name();
    let refusal = match (who, call, &actor) {
        (Who::Person(person), Call::Read(call), _) => return dispatch::reading(person, call).await,
        (Who::Person(person), Call::Person(call), _) => {
            return dispatch::person(person, call).await;
        }
        (_, Call::Agent(call), Some(actor)) => {
            return dispatch::agent(
                &Agent::new(context.clone(), actor.clone()).watched(progress),
                call,
            )
            .await;
        }
        (_, Call::Council(call), _) => {
            return dispatch::council(&Council::new(context.clone(), actor), call).await;
        }
        // An installed hook asks this around every tool call of an agent that is no worker.
        (Who::Person(_), Call::Agent(AgentCall::News | AgentCall::Report(_)), None) => {
            return Err(Code::NotAWorker.into());
        }
        (_, Call::Agent(_), None) => Refusal::from(Code::NotAWorker),
        (Who::Marked(_), Call::Read(_) | Call::Person(_), _) => {
            let place =
                actor.as_ref().map_or("a worker".into(), |actor| format!("the worker {actor}"));
            Refusal::new(
                Code::HumanConsentRequired,
                format!("`stepin {name}` is for a person, and was run inside {place}"),
            )
        }
    };
    context.note_refusal(name, actor.as_ref(), &refusal);
    Err(refusal)
}
