//! One run of the hook: report, then hear the news, then gate.
//!
//! The programs run the tool if their hook fails, so here a failure is an answer like any other.

use std::cell::OnceCell;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use clap::Args;

use stepin::agents::{Adapter, Block, DECLARED_TIMEOUT, GateDecision, HookEvent, HookReply};
use stepin::requests::{GiveAccount, TakeNews};
use stepin::rpc::BlockingClient;
use stepin::{Code, News, Refusal, Request};

use super::gate::{self, PATIENCE};
use super::stdin;
use crate::cli::client::waiting::{Awaited, explaining};
use crate::cli::config::{self, Config};
use crate::cli::input::parse_time;
use crate::cli::processes::is_in_a_worker;

const USUAL_DEADLINE: Duration = Duration::from_secs(600);

#[derive(Args, Clone, Copy, Default)]
pub struct GateArgs {
    /// Also send tool calls for approval
    #[arg(long)]
    pub gate: bool,
    /// Block a call that has no decision after this long [default: hook_deadline, or 10m]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub deadline: Option<Duration>,
}

pub struct HookRun {
    adapter: &'static dyn Adapter,
    options: GateArgs,
    /// On the monotonic clock, so that time spent frozen counts, as it does for the program.
    began: Instant,
    deadline: OnceCell<Duration>,
    event: HookEvent,
    /// Until the input says otherwise, it may be a call that must not run undecided.
    must_decide: bool,
    in_worker: bool,
    news: News,
    client: Option<BlockingClient>,
}

impl HookRun {
    pub fn new(adapter: &'static dyn Adapter, options: GateArgs) -> Self {
        Self {
            adapter,
            options,
            began: Instant::now(),
            deadline: OnceCell::new(),
            event: HookEvent::PreToolUse,
            must_decide: options.gate,
            in_worker: is_in_a_worker(),
            news: News::default(),
            client: None,
        }
    }

    /// Answers on standard output, and gives the exit status.
    pub fn run(mut self) -> u8 {
        let crashed = |_| Err(Refusal::new(Code::RequestInvalid, "the hook crashed"));
        let decision = match catch_unwind(AssertUnwindSafe(|| self.work())).unwrap_or_else(crashed)
        {
            Ok(decision) => decision,
            Err(refusal) if self.must_decide && self.in_worker => {
                GateDecision::Block(Block::Refused(refusal))
            }
            Err(_) => GateDecision::Abstain,
        };
        let status = print(self.adapter.reply(self.event, &decision, &self.news));
        // A freeze holds off while this connection is open, so it is left for the exit to close.
        std::mem::forget(self.client);
        status
    }

    fn work(&mut self) -> Result<GateDecision, Refusal> {
        let patience = self.options.deadline.map_or(PATIENCE, |limit| limit.min(PATIENCE));
        let bytes = stdin::read(self.began + patience);
        let parsed =
            bytes.as_deref().map_err(Refusal::clone).and_then(|bytes| self.adapter.read(bytes));
        let input = match parsed {
            Ok(input) => input,
            Err(refusal) => {
                if self.must_decide {
                    // Only to learn whether this is a worker, and to have news for the denial.
                    let _ = self.connect(patience).and_then(|()| self.hear());
                }
                return Err(refusal);
            }
        };
        let is_gated = self.options.gate && self.adapter.is_gated(&input);
        self.event = input.event;
        self.must_decide = is_gated && self.event == HookEvent::PreToolUse;
        if self.event == HookEvent::Other {
            return Ok(GateDecision::Abstain);
        }

        let is_hurried = self.must_decide && self.in_worker;
        self.connect(if is_hurried { patience.min(self.deadline()) } else { patience })?;
        if is_gated && let Some(account) = self.adapter.account(&input) {
            // A call that ran before the gate was on has nothing to be reported against.
            let _ = self.call(GiveAccount { account });
        }
        self.hear()?;
        if !self.must_decide {
            return Ok(GateDecision::Abstain);
        }
        let id = input.call_id()?;
        let proposal = self.adapter.proposal(&input)?;
        let (began, deadline) = (self.began, self.deadline());
        gate::decide(self.client()?, &id, proposal, began, deadline)
    }

    fn connect(&mut self, patience: Duration) -> Result<(), Refusal> {
        let away = |_| Refusal::new(Code::DaemonUnavailable, "the daemon is not running");
        let client = BlockingClient::connect_until(&config::home()?, Instant::now() + patience);
        self.client = Some(client.map_err(away)?);
        Ok(())
    }

    fn client(&mut self) -> Result<&mut BlockingClient, Refusal> {
        Ok(self.client.as_mut().ok_or(Code::DaemonUnavailable)?)
    }

    fn call<R: Request>(&mut self, request: R) -> Result<R::Reply, Refusal> {
        let home = config::home()?;
        let watch = explaining::<R, _>(&home, &Awaited::Daemon, |_| ControlFlow::Continue(()));
        self.client()?.call_watching(&request, watch)
    }

    fn hear(&mut self) -> Result<(), Refusal> {
        self.news = self.call(TakeNews {})?;
        self.in_worker = true;
        Ok(())
    }

    fn deadline(&self) -> Duration {
        let configured = || Some(Config::load(&config::home().ok()?).ok()?.hook_deadline?.0);
        *self.deadline.get_or_init(|| {
            let wanted = self.options.deadline.or_else(configured).unwrap_or(USUAL_DEADLINE);
            wanted.min(DECLARED_TIMEOUT / 2)
        })
    }
}

/// Gives the exit status.
fn print(reply: HookReply) -> u8 {
    match (io::stdout().write_all(reply.stdout.as_bytes()), reply.fallback) {
        (Err(_), Some((status, reason))) => {
            let _ = writeln!(io::stderr(), "{reason}");
            status
        }
        _ => 0,
    }
}
