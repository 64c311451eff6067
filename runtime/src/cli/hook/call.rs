//! One run of the hook: report, then hear the news, then gate.
//!
//! Both programs run the tool if their hook fails, so here a failure is an answer like any other.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use stepin::server::{AgentCall, Client};
use stepin::{Code, News, Refusal, Reported};

use super::input::{self, Event, Input};
use super::reply::{self, Block, Verdict};
use super::{DECLARED_TIMEOUT, Options, PATIENCE, Program, gate, tools};
use crate::cli::config::{self, Config};
use crate::cli::session::is_in_a_worker;
use crate::cli::waiting;

const USUAL_DEADLINE: Duration = Duration::from_secs(600);

pub struct Call {
    program: Program,
    options: Options,
    /// The monotonic clock runs on while a process is stopped.
    began: Instant,
    deadline: OnceCell<Duration>,
    event: Event,
    /// Until the input says otherwise, it may be a call that must not run undecided.
    must_decide: bool,
    in_worker: bool,
    news: News,
    client: Option<Client>,
}

impl Call {
    pub fn new(program: Program, options: Options) -> Self {
        Self {
            program,
            options,
            began: Instant::now(),
            deadline: OnceCell::new(),
            event: Event::PreToolUse,
            must_decide: options.gate,
            in_worker: is_in_a_worker(),
            news: News::default(),
            client: None,
        }
    }

    /// Answers on standard output, and gives the exit status.
    pub fn run(mut self) -> u8 {
        let crashed = |_| Err(Refusal::new(Code::RequestInvalid, "the hook crashed"));
        let verdict = match catch_unwind(AssertUnwindSafe(|| self.work())).unwrap_or_else(crashed) {
            Ok(verdict) => verdict,
            Err(refusal) if self.must_decide && self.in_worker => {
                Verdict::Block(Block::Refused(refusal))
            }
            Err(_) => Verdict::None,
        };
        let status = reply::print(self.program, self.event, &verdict, &self.news);
        // A freeze holds off while this connection is open, so it is left for the exit to close.
        std::mem::forget(self.client);
        status
    }

    fn work(&mut self) -> Result<Verdict, Refusal> {
        let patience = self.options.deadline.map_or(PATIENCE, |limit| limit.min(PATIENCE));
        let bytes = input::read(self.began + patience);
        let parsed = bytes.as_deref().map_err(Refusal::clone).and_then(Input::parse);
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
        let is_gated = self.options.gate && tools::is_gated(self.program, &input);
        self.event = input.hook_event_name;
        self.must_decide = is_gated && self.event == Event::PreToolUse;
        if self.event == Event::Other {
            return Ok(Verdict::None);
        }

        let is_hurried = self.must_decide && self.in_worker;
        self.connect(if is_hurried { patience.min(self.deadline()) } else { patience })?;
        if is_gated && let Some(account) = tools::account(&input) {
            // A call that ran before the gate was on has nothing to be reported against.
            let _ = self.call::<Reported>(AgentCall::Report(account));
        }
        self.hear()?;
        if !self.must_decide {
            return Ok(Verdict::None);
        }
        let id = tools::id(&input)?;
        let payload = tools::payload(self.program, &input)?;
        let (began, deadline) = (self.began, self.deadline());
        gate::decide(self.client()?, &id, &payload, began, deadline)
    }

    fn connect(&mut self, patience: Duration) -> Result<(), Refusal> {
        let away = |_| Refusal::new(Code::DaemonUnavailable, "the daemon is not running");
        let client = Client::connect_until(&config::home()?, Instant::now() + patience);
        self.client = Some(client.map_err(away)?);
        Ok(())
    }

    fn client(&mut self) -> Result<&mut Client, Refusal> {
        Ok(self.client.as_mut().ok_or(Code::DaemonUnavailable)?)
    }

    fn call<T: DeserializeOwned>(&mut self, call: AgentCall) -> Result<T, Refusal> {
        let home = config::home()?;
        waiting::call(self.client()?, &home, &call.into(), |_| ControlFlow::Continue(()))
    }

    fn hear(&mut self) -> Result<(), Refusal> {
        self.news = self.call(AgentCall::News)?;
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
