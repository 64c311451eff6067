//! Who a client is, by the kernel's word, and what it is told when a request is not for it.

use std::sync::Arc;

use stepin_actors::model::AgentId;
use stepin_actors::world::Services;
use stepin_host::sys::identity::{self, Lineage, peer_pid};
use tokio::net::UnixStream;

use super::admission::Share;
use crate::{Audience, Code, Component, Person, Refusal};

pub(super) enum Identity {
    Person(Person),
    /// Which worker's it is is asked at each call, since hosts are adopted after a start.
    Marked(Lineage),
}

impl Identity {
    /// Gives what its connections count against, too.
    pub fn of(stream: &UnixStream, world: &Arc<Services>) -> Result<(Self, Vec<Share>), Refusal> {
        let mut shares = vec![Share::Process(peer_pid(stream).unwrap_or(0)), Share::Everyone];
        let identity = match world.ledger.mark().identify(stream) {
            identity::Origin::Person => Self::Person(Person::new(world.clone(), None)),
            identity::Origin::NotPerson(lineage) => {
                let agent = world.workers.agent_of(&lineage).map(|agent| agent.name);
                shares.extend([Share::Agent(agent), Share::AllAgents]);
                Self::Marked(lineage)
            }
            identity::Origin::OtherUser => {
                let refusal = Refusal::new(Code::HomeUnusable, "this daemon is another user's");
                return Err(refusal.by(Component::Server));
            }
        };
        Ok((identity, shares))
    }

    pub fn person(&self) -> Option<Person> {
        match self {
            Self::Person(person) => Some(person.clone()),
            Self::Marked(_) => None,
        }
    }

    pub async fn agent(&self, world: &Services) -> Option<AgentId> {
        match self {
            Self::Person(_) => None,
            Self::Marked(lineage) => {
                world.workers.await_agent_of(lineage, world.deadlines.participant).await
            }
        }
    }

    /// The refusal of a `command` that is for `audience`, which this client is not among.
    pub fn turn_away(&self, command: &str, audience: Audience, agent: Option<&AgentId>) -> Refusal {
        let for_a_person =
            |code, why| Refusal::new(code, format!("`stepin {command}` is for a person, {why}"));
        match (self, agent) {
            _ if audience == Audience::Agent => Code::NotAWorker.into(),
            (Self::Marked(Lineage { doubt: Some(doubt), .. }), None) => {
                for_a_person(Code::CallerUnidentified, format!("but {doubt}"))
            }
            _ => {
                let place = agent.map_or("a worker".into(), |it| format!("the worker {}", it.name));
                for_a_person(Code::HumanConsentRequired, format!("and was run inside {place}"))
            }
        }
    }
}
