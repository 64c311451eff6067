//! One client: who it is, and its calls, one after another.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use stepin_actors::model::AgentId;
use stepin_actors::orchestration::{Context, Listening};
use stepin_host::frame::{self, FrameError, MAX_MESSAGE};
use stepin_host::sys::identity::{Caller, Lineage, peer_pid};
use stepin_host::sys::socket;
use tokio::io::{AsyncBufReadExt, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::admission::{Admission, Place, Share};
use super::dispatch::{self, Json};
use super::wire::{AgentCall, Call, Envelope, Job, PROTOCOL, Response};
use crate::{Agent, Code, Component, Council, Person, Progress, Refusal};

enum Who {
    Person(Person),
    /// Which worker's it is is asked at each call, since hosts are adopted after a start.
    Marked(Lineage),
}

struct Connection {
    context: Arc<Context>,
    who: Who,
    reader: BufReader<socket::Connection>,
    writer: socket::Connection,
    /// Held until a client that asked to go ahead has left, and so has acted on its answer.
    listening: Option<Listening>,
}

pub(super) async fn serve(
    mut stream: UnixStream,
    context: Arc<Context>,
    admission: Arc<Admission>,
) {
    match admit(&stream, &context, &admission) {
        Ok((who, _place)) => {
            let Ok(writer) = socket::Connection::new(stream) else { return };
            let reader = BufReader::with_capacity(1024, writer.clone());
            let mut connection = Connection { context, who, reader, writer, listening: None };
            while connection.serve_call().await.is_some() {}
        }
        Err(refusal) => {
            context.note_refusal("connect", None, &refusal);
            send(&mut stream, Response::Refused(refusal)).await;
        }
    }
}

/// Asks the kernel who the client is, and gives it a place if there is one.
fn admit(
    stream: &UnixStream,
    context: &Arc<Context>,
    admission: &Arc<Admission>,
) -> Result<(Who, Place), Refusal> {
    let mut shares = vec![Share::Process(peer_pid(stream).unwrap_or(0)), Share::Everyone];
    let who = match context.mark().identify(stream) {
        Caller::Person => Who::Person(Person::new(context.clone(), None)),
        Caller::NotPerson(lineage) => {
            shares.extend([
                Share::Agent(context.worker_of(&lineage).map(|agent| agent.name)),
                Share::AllAgents,
            ]);
            Who::Marked(lineage)
        }
        Caller::OtherUser => {
            let refusal = Refusal::new(Code::HomeUnusable, "this daemon is another user's");
            return Err(refusal.by(Component::Server));
        }
    };
    Ok((who, admission.admit(shares)?))
}

impl Connection {
    /// Serves one call. `None` ends the connection.
    async fn serve_call(&mut self) -> Option<()> {
        // A client may be idle for as long as it likes, but not in the middle of a frame.
        let next = self.context.halted().run_until_cancelled(self.reader.fill_buf());
        next.await?.ok()?.first()?;
        let call = self.read_call().await;
        let agent = self.agent().await;
        match call {
            Ok(call) => self.respond(agent, call).await,
            Err(refusal) => {
                self.context.note_refusal("connect", agent.as_ref().map(|it| &it.name), &refusal);
                send(&mut self.writer, Response::Refused(refusal)).await;
                None
            }
        }
    }

    /// Sends a call's progress, and signs of life, and then its answer.
    async fn respond(&mut self, agent: Option<AgentId>, call: Call) -> Option<()> {
        if let (Some(agent), Call::Agent(AgentCall::Effect(job))) = (&agent, &call)
            && matches!(**job, Job::Request(_))
        {
            self.listening = Some(self.context.listening(&agent.name));
        }
        let pulse = self.context.deadlines().client / 10;
        let is_effect = matches!(call, Call::Agent(AgentCall::Effect(_)));
        let (progress, mut progressed) = is_effect.then(|| mpsc::channel(4)).unzip();
        let mut answer = pin!(answer(&self.context, &self.who, agent, call, progress));
        let mut watching = true;
        let answer = loop {
            let next_progress = OptionFuture::from(progressed.as_mut().map(mpsc::Receiver::recv));
            let interim = tokio::select! {
                biased;
                Some(Some(progress)) = next_progress => Response::Progress(progress),
                answer = &mut answer => break answer,
                () = sleep(pulse) => Response::Working,
                // A client that has only stopped writing still reads, so try it with a write.
                _ = self.reader.fill_buf(), if watching => {
                    watching = false;
                    Response::Working
                }
            };
            send(&mut self.writer, interim).await?;
        };
        while let Some(Ok(progress)) = progressed.as_mut().map(mpsc::Receiver::try_recv) {
            send(&mut self.writer, Response::Progress(progress)).await?;
        }
        send(&mut self.writer, answer.map_or_else(Response::Refused, Response::Done)).await
    }

    async fn read_call(&mut self) -> Result<Call, Refusal> {
        let read = frame::read(&mut self.reader, MAX_MESSAGE);
        let read = timeout(self.context.deadlines().participant, read).await;
        let stalled = |_| Refusal::new(Code::FrameInvalid, "the rest of a frame did not arrive");
        let invalid = |error: FrameError| Refusal::new(Code::FrameInvalid, error.to_string());
        let Envelope::<Json> { protocol, call } = read.map_err(stalled)?.map_err(invalid)?;
        let incompatible = |what: &str| {
            let message = format!("this daemon, version {}, {what}", env!("CARGO_PKG_VERSION"));
            Refusal::new(Code::ProtocolIncompatible, message)
        };
        if protocol != PROTOCOL {
            let cure =
                if protocol < PROTOCOL { ": it is older, so run that command again" } else { "" };
            let what =
                format!("speaks protocol {PROTOCOL}, and the client speaks {protocol}{cure}");
            return Err(incompatible(&what));
        }
        serde_json::from_str(call.get()).map_err(|_| incompatible("does not know that call"))
    }

    async fn agent(&self) -> Option<AgentId> {
        match &self.who {
            Who::Person(_) => None,
            Who::Marked(lineage) => self.context.await_worker_of(lineage).await,
        }
    }
}

async fn send(to: &mut (impl AsyncWrite + Unpin), response: Response<Json>) -> Option<()> {
    frame::write(to, &response).await.ok()
}

async fn answer(
    context: &Arc<Context>,
    who: &Who,
    agent: Option<AgentId>,
    call: Call,
    progress: Option<mpsc::Sender<Progress>>,
) -> Result<Json, Refusal> {
    let name = call.name();
    let actor = agent.as_ref().map(|agent| agent.name.clone());
    let refusal = match (who, call, agent) {
        (Who::Person(person), Call::Read(call), _) => return dispatch::reading(person, call).await,
        (Who::Person(person), Call::Person(call), _) => {
            return dispatch::person(person, call).await;
        }
        (_, Call::Agent(call), Some(agent)) => {
            let agent = Agent::new(context.clone(), agent.name, agent.worker_ref);
            let agent = progress.map(|progress| agent.watched(progress)).unwrap_or(agent);
            return dispatch::agent(&agent, call).await;
        }
        (_, Call::Council(call), _) => {
            return dispatch::council(&Council::new(context.clone(), actor), call).await;
        }
        // An installed hook asks this around every tool call of an agent that is no worker.
        (Who::Person(_), Call::Agent(AgentCall::News | AgentCall::Report(_)), None) => {
            return Err(Code::NotAWorker.into());
        }
        (_, Call::Agent(_), None) => Refusal::from(Code::NotAWorker),
        (
            Who::Marked(Lineage { doubt: Some(doubt), .. }),
            Call::Read(_) | Call::Person(_),
            None,
        ) => {
            let message = format!("`stepin {name}` is for a person, but {doubt}");
            Refusal::new(Code::CallerUnidentified, message)
        }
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
