//! A model on loopback that does what a test's scripts say.
//!
//! Each script has a prompt of its own, and a conversation follows the script whose prompt it was
//! given last. So several workers can share one model, and a resumed one goes on where it was.

mod wire;

use std::collections::VecDeque;
use std::io::BufReader;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use serde_json::{Value, json};

use self::wire::{Reply, Wire, text_of};
use super::http::{self, Request, Response};
use super::steps::{Call, Step};
use crate::support::until;

/// What the model says at the end of a turn.
pub const FINISHED: &str = "That is all.";

pub struct Model {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    requests: Mutex<Vec<Request>>,
    scripts: Mutex<Vec<Progress>>,
    released: Condvar,
}

#[derive(Default)]
struct Progress {
    steps: VecDeque<Step<Call>>,
    requests: Vec<(Wire, Value)>,
    is_held: bool,
    has_ended: bool,
}

impl Model {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let server = shared.clone();
        let address = http::serve(move |client| {
            server.answer(&Request::read(&mut BufReader::new(&client))?).send(&client)
        });
        Self { address, shared }
    }

    pub fn script(&self, steps: impl IntoIterator<Item = Step<Call>>) -> Script {
        let mut scripts = self.shared.scripts.lock();
        scripts.push(Progress { steps: steps.into_iter().collect(), ..Progress::default() });
        let nth = scripts.len() - 1;
        Script { prompt: prompt(nth), nth, shared: self.shared.clone() }
    }

    /// The model, for a mock that serves it under another name.
    pub fn answerer(&self) -> impl Fn(&Request) -> Response + use<> {
        let shared = self.shared.clone();
        move |request| shared.answer(request)
    }

    /// Every request so far, those for side errands too.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }
}

fn prompt(nth: usize) -> String {
    format!("Follow plan {nth}.")
}

impl Shared {
    fn answer(&self, request: &Request) -> Response {
        self.requests.lock().push(request.clone());
        let Some(wire) = Wire::of(request) else { return Response::json(404, &json!({})) };
        let body = request.json();
        let script = self.script_of(wire, &body).filter(|_| !wire.is_side_errand(&body));
        let reply =
            script.map_or(Reply::Text(FINISHED.into()), |nth| self.next_reply(nth, wire, &body));
        wire.respond(request, reply)
    }

    fn script_of(&self, wire: Wire, body: &Value) -> Option<usize> {
        let from_user = wire.conversation(body).iter().filter(|item| item["role"] == "user");
        let said: String = from_user.map(text_of).collect();
        let given = |nth| Some((said.rfind(&prompt(nth))?, nth));
        (0..self.scripts.lock().len()).filter_map(given).max().map(|(_, nth)| nth)
    }

    fn next_reply(&self, nth: usize, wire: Wire, body: &Value) -> Reply {
        let mut scripts = self.scripts.lock();
        scripts[nth].requests.push((wire, body.clone()));
        let count = scripts[nth].requests.len();
        loop {
            let script = &mut scripts[nth];
            // A program that has asked again has given up on this request.
            if script.requests.len() > count {
                return Reply::Text(FINISHED.into());
            }
            match script.steps.front().cloned() {
                Some(Step::Hold) => {
                    script.is_held = true;
                    self.released.wait(&mut scripts);
                }
                Some(Step::Calls(calls)) => {
                    script.steps.pop_front();
                    return Reply::Calls(calls);
                }
                Some(Step::Fail(status)) => {
                    script.has_ended = true;
                    return Reply::Error(status);
                }
                Some(Step::Say(text)) => {
                    script.has_ended = true;
                    return Reply::Text(text);
                }
                Some(Step::Finish) | None => {
                    script.has_ended = script.steps.pop_front().is_none();
                    return Reply::Text(FINISHED.into());
                }
            }
        }
    }
}

/// A test's handle on one of its scripts.
pub struct Script {
    /// Starts the script, when a program is given it.
    pub prompt: String,
    nth: usize,
    shared: Arc<Shared>,
}

impl Script {
    /// The body of each request for one of its steps.
    pub fn requests(&self) -> Vec<Value> {
        self.look(|script| script.requests.iter().map(|(_, body)| body.clone()).collect())
    }

    /// All the text in the latest of those, the system's prompt too, but not its list of tools.
    pub fn told(&self) -> String {
        let mut latest = self.requests().pop().expect("the script has not begun");
        latest["tools"].take();
        text_of(&latest)
    }

    /// What the model has been told of each call since the prompt.
    pub fn results(&self) -> Vec<String> {
        let latest = self.look(|script| script.requests.last().cloned());
        let (wire, body) = latest.expect("the script has not begun");
        let items = wire.conversation(&body).iter();
        let since = items.skip_while(|item| !text_of(item).contains(&self.prompt)).skip(1);
        since.flat_map(|item| wire.results(item)).map(text_of).collect()
    }

    /// Whether the model has sent its last reply.
    pub fn has_ended(&self) -> bool {
        self.look(|script| script.has_ended)
    }

    pub fn is_held(&self) -> bool {
        self.look(|script| script.is_held)
    }

    /// Waits until the program has come to a [`Step::Hold`].
    #[track_caller]
    pub fn holds(&self) {
        until("the model holds a reply", || self.is_held());
    }

    /// Waits likewise, and lets the model go on.
    #[track_caller]
    pub fn release(&self) {
        self.holds();
        self.look(|script| {
            script.is_held = false;
            script.steps.pop_front();
        });
        self.shared.released.notify_all();
    }

    fn look<T>(&self, at: impl FnOnce(&mut Progress) -> T) -> T {
        at(&mut self.shared.scripts.lock()[self.nth])
    }
}
