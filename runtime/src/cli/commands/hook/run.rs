//! One run of the hook: attest, then hear the news or gate.
//!
//! The programs run the tool if their hook fails, so here a failure is an answer like any other.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

use stepin::agents::{
    Adapter, Block, DECLARED_TIMEOUT, GateDecision, HookEvent, HookReply, Moment, Verdict,
    briefing, context,
};
use stepin::records::Oversight;
use stepin::requests::{Attest, TakeNews};
use stepin::rpc::BlockingClient;
use stepin::{AgentEvent, Attestation, Code, Name, Proposal, Refusal, Request, Spool};

use super::gate::{self, PATIENCE};
use super::options::HookOptions;
use super::stdin;
use crate::cli::client::connecting::{RECONNECT_PAUSE, is_cut_off};
use crate::cli::client::waiting::{Awaited, explaining};
use crate::cli::config::{self, Config};
use crate::cli::processes::{Process, is_in_a_worker};

const USUAL_DEADLINE: Duration = Duration::from_secs(600);
/// How long a call that nobody decides waits for its record. After that the spool takes it.
const GLANCE: Duration = Duration::from_millis(250);

pub struct HookRun {
    adapter: &'static dyn Adapter,
    options: HookOptions,
    /// On the monotonic clock, so that time spent frozen counts, as it does for the program.
    began: Instant,
    event: HookEvent,
    /// Until the input says otherwise, it may be a call that must not run undecided.
    must_decide: bool,
    in_worker: bool,
    told: Vec<String>,
    client: Option<BlockingClient>,
}

impl HookRun {
    pub fn new(adapter: &'static dyn Adapter, options: HookOptions) -> Self {
        Self {
            adapter,
            options,
            began: Instant::now(),
            event: HookEvent::default(),
            must_decide: options.oversight() == Oversight::Gate,
            in_worker: is_in_a_worker(),
            told: Vec::new(),
            client: None,
        }
    }

    /// Answers on standard output, and gives the exit status.
    pub fn run(mut self) -> u8 {
        let crashed = |_| Err(Refusal::new(Code::RequestInvalid, "the hook crashed"));
        let worked = catch_unwind(AssertUnwindSafe(|| self.work())).unwrap_or_else(crashed);
        let decision = match worked {
            _ if !self.in_worker => return 0,
            Ok(decision) => decision,
            Err(refusal) if self.must_decide => GateDecision::Block(Block::Refused(refusal)),
            Err(_) => GateDecision::Abstain,
        };
        let told = (!self.told.is_empty()).then(|| self.told.join("\n\n"));
        let status = print(self.adapter.reply(&self.event, &decision, told.as_deref()));
        // A freeze holds off while this connection is open, so it is left for the exit to close.
        std::mem::forget(self.client);
        status
    }

    fn work(&mut self) -> Result<GateDecision, Refusal> {
        let patience = self.options.deadline.map_or(PATIENCE, |limit| limit.min(PATIENCE));
        let bytes = stdin::read(self.began + patience);
        if self.options.is_superseded(self.adapter) {
            return Ok(GateDecision::Abstain);
        }
        self.event = match bytes.as_ref().map_err(Clone::clone).and_then(|it| self.adapter.read(it))
        {
            Ok(event) => event,
            Err(refusal) if self.must_decide => {
                // Only to learn whether this is a worker.
                let _ = self.attest(Vec::new(), patience);
                return Err(refusal);
            }
            Err(refusal) => {
                let _ = Spool::of_this_worker().map(|spool| spool.note_loss());
                return Err(refusal);
            }
        };
        let (events, verdict) = self.event.under(self.options.oversight());
        let events = self.options.telling(events);
        self.must_decide = matches!(verdict, Verdict::Ask(..));
        match verdict {
            Verdict::Ask(id, proposal) => {
                self.adapter.watch_call(&bytes?).into_iter().for_each(gate::end_once);
                self.ask(&id, &proposal, events, patience)
            }
            Verdict::Given(decision) => {
                let is_rare = matches!(self.event.moment, Moment::Opening | Moment::Prompt);
                let spool = Spool::of_this_worker();
                let is_hurried = !is_rare && spool.is_some();
                if let (Moment::Opening, Some(level)) = (&self.event.moment, self.options.level) {
                    self.told.push(briefing(self.options.oversight(), level));
                }
                let patience = if is_hurried { GLANCE } else { patience };
                match spool.filter(|it| it.suits(&events)) {
                    // The news goes first, so that it does not wait for the daemon's work on these.
                    Some(spool) => {
                        let attestation = Attestation::new(events.clone()).by(Process::callers());
                        if self.event.takes_news() && self.connect(patience).is_ok() {
                            self.take_news();
                        }
                        let _ = spool.leave(attestation).or_else(|_| self.attest(events, patience));
                    }
                    None if events.is_empty() && !self.event.takes_news() => {}
                    None => {
                        if self.attest(events, patience).is_ok() && self.event.takes_news() {
                            self.take_news();
                        }
                    }
                }
                Ok(decision)
            }
        }
    }

    /// Asks again under the same id if the daemon goes away, and is back within `patience`.
    fn ask(
        &mut self,
        id: &Name,
        proposal: &Proposal,
        mut events: Vec<AgentEvent>,
        patience: Duration,
    ) -> Result<GateDecision, Refusal> {
        let deadline = self.deadline();
        let patience = patience.min(deadline);
        let mut last_heard = Instant::now();
        loop {
            // What the daemon does not take goes to the spool, so it is said only once.
            let decided = self.attest(std::mem::take(&mut events), patience).and_then(|()| {
                let client = self.client.as_mut().ok_or(Code::DaemonUnavailable)?;
                let decided = gate::decide(client, id, proposal.clone(), self.began, deadline);
                last_heard = Instant::now();
                decided
            });
            let (Err(refusal) | Ok(GateDecision::Block(Block::Refused(refusal)))) = &decided else {
                return decided;
            };
            let may_return =
                is_cut_off(refusal) && refusal.code != Code::NotAWorker && self.in_worker;
            if !may_return || last_heard.elapsed() >= patience || self.began.elapsed() >= deadline {
                return decided;
            }
            thread::sleep(RECONNECT_PAUSE);
        }
    }

    fn take_news(&mut self) {
        let news = self.call(TakeNews {}).unwrap_or_default();
        self.told.extend(context(&self.event, &news));
    }

    /// Tells the daemon, or else the spool. It fails in that case too.
    fn attest(&mut self, events: Vec<AgentEvent>, patience: Duration) -> Result<(), Refusal> {
        let (spool, has_words) = (Spool::of_this_worker(), !events.is_empty());
        let mut attestation = Attestation::new(events).by(Process::callers());
        spool.iter().for_each(|spool| spool.precede(&mut attestation));
        let request = Attest { attestation };
        let attested = self.connect(patience).and_then(|()| self.call(request.clone()));
        match (&attested, spool) {
            (Ok(()), _) => self.in_worker = true,
            (Err(_), Some(spool)) if has_words => drop(spool.leave(request.attestation)),
            (Err(_), _) => {}
        }
        attested
    }

    fn connect(&mut self, patience: Duration) -> Result<(), Refusal> {
        let away = |_| Refusal::new(Code::DaemonUnavailable, "the daemon is not running");
        let client = BlockingClient::connect_until(&config::home()?, Instant::now() + patience);
        self.client = Some(client.map_err(away)?);
        Ok(())
    }

    fn call<R: Request>(&mut self, request: R) -> Result<R::Reply, Refusal> {
        let home = config::home()?;
        let watch = explaining::<R, _>(&home, &Awaited::Daemon, |_| ControlFlow::Continue(()));
        self.client.as_mut().ok_or(Code::DaemonUnavailable)?.call_watching(&request, watch)
    }

    fn deadline(&self) -> Duration {
        let configured = || Some(Config::load(&config::home().ok()?).ok()?.hook_deadline?.0);
        let wanted = self.options.deadline.or_else(configured).unwrap_or(USUAL_DEADLINE);
        wanted.min(DECLARED_TIMEOUT / 2)
    }
}

/// Gives the exit status.
fn print(reply: HookReply) -> u8 {
    match (io::stdout().write_all(reply.stdout.as_bytes()), reply.fallback) {
        (Err(_), Some(reason)) => {
            let _ = writeln!(io::stderr(), "{reason}");
            HookReply::BLOCKING_STATUS
        }
        _ => 0,
    }
}
