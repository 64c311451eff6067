//! Who may make a request, and how much of a refusal each is shown.

use std::sync::Arc;

use stepin_actors::model::AgentId;
use stepin_actors::world::Services;
use tokio::sync::mpsc;

use super::handles::{Agent, Council, Person, Reader};
use crate::{Name, Progress, Refusal};

/// Whom the socket gives a handle to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A process that is no worker's.
    Person,
    /// A worker's process, for that worker alone.
    Agent,
    /// Either, since a signature proves each request.
    Anyone,
}

/// What the server has learnt of the client of one call, from the kernel alone.
pub struct Credentials {
    pub(crate) world: Arc<Services>,
    pub(crate) person: Option<Person>,
    pub(crate) agent: Option<AgentId>,
    pub(crate) progress: Option<mpsc::Sender<Progress>>,
}

/// A handle, as the maker of requests.
pub trait Caller: Clone + Send + Sync + 'static {
    /// Who may have it.
    const AUDIENCE: Audience;

    /// The handle that a client has a right to, if it has.
    #[doc(hidden)]
    fn of(credentials: Credentials) -> Option<Self>;

    /// Its world, and the agent that holds it if one does.
    #[doc(hidden)]
    fn holder(&self) -> (&Services, Option<&Name>);
}

/// A refusal as a caller of this sort may see it. A path in it is for a person alone.
pub(super) fn shown_to<C: Caller>(refusal: Refusal) -> Refusal {
    if C::AUDIENCE == Audience::Person { refusal } else { refusal.without_detail() }
}

/// Keeps a refusal whole for the world's status, and gives what its caller may see.
pub(super) fn noted<C: Caller>(caller: &C, command: &str, refusal: Refusal) -> Refusal {
    let (world, actor) = caller.holder();
    world.refusals.note(command, actor, &refusal);
    shown_to::<C>(refusal)
}

impl Caller for Reader {
    const AUDIENCE: Audience = Audience::Person;

    fn of(Credentials { world, person, .. }: Credentials) -> Option<Self> {
        person.map(|_| Self { world })
    }

    fn holder(&self) -> (&Services, Option<&Name>) {
        (&self.world, None)
    }
}

impl Caller for Person {
    const AUDIENCE: Audience = Audience::Person;

    fn of(credentials: Credentials) -> Option<Self> {
        credentials.person
    }

    fn holder(&self) -> (&Services, Option<&Name>) {
        (&self.world, None)
    }
}

impl Caller for Agent {
    const AUDIENCE: Audience = Audience::Agent;

    fn of(Credentials { world, agent, progress, .. }: Credentials) -> Option<Self> {
        agent.map(|AgentId { name, worker_ref }| Self { world, name, worker_ref, progress })
    }

    fn holder(&self) -> (&Services, Option<&Name>) {
        (&self.world, Some(&self.name))
    }
}

impl Caller for Council {
    const AUDIENCE: Audience = Audience::Anyone;

    fn of(Credentials { world, agent, .. }: Credentials) -> Option<Self> {
        Some(Self { world, bearer: agent.map(|agent| agent.name) })
    }

    fn holder(&self) -> (&Services, Option<&Name>) {
        (&self.world, self.bearer.as_ref())
    }
}
