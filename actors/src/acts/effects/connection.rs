//! A confined worker's connections to one place, as an effect. What is carried out is the opening
//! of the way. The connections themselves are the worker's.

use stepin_host::protocol::{Act, Destination, Pass, Reply};

use super::sink::Ending;
use crate::acts::bracket::Permit;
use crate::acts::host_call::{HostCall, INVALID_REPLY};
use crate::model::Terms;
use crate::model::commands::Go;
use crate::model::records::{Attester, Decider, Verdict};
use crate::participants::{Deadlines, WorkerList};

/// A request that stepin makes in a worker's name.
pub struct Connection {
    pub(super) id: String,
    pub(super) destination: Destination,
    /// The terms or the settings, if they allow it.
    pub(super) standing: Option<Decider>,
    /// What its host is told. `None` if it is the runtime that connects, for `stepin http`.
    pub(super) pass: Option<Pass>,
}

impl Connection {
    pub(super) fn new(
        id: String,
        destination: Destination,
        launch: &Terms,
        settings: &Terms,
    ) -> Self {
        let by = [(launch, Decider::Terms), (settings, Decider::Settings)];
        let standing =
            by.into_iter().find(|(terms, _)| terms.allow(&destination)).map(|(_, it)| it);
        let pass = Pass {
            outlasts_a_freeze: standing == Some(Decider::Terms),
            may_be_local: launch.name(&destination)
                || standing == Some(Decider::Settings) && settings.name(&destination),
        };
        Self { id, destination, standing, pass: Some(pass) }
    }

    /// Whether it needs no decision.
    pub(crate) fn is_allowed(&self) -> bool {
        self.standing.is_some()
    }
}

pub(super) async fn open(
    workers: &WorkerList,
    deadlines: &Deadlines,
    permit: &Permit<'_, Go>,
    (destination, pass): (&Destination, Option<Pass>),
) -> Ending {
    let opened = async {
        let Some(pass) = pass else { return Ok(Attester::Runtime) };
        match HostCall::for_effect(workers, deadlines, permit, Act::Open(destination.clone(), pass))
            .await?
            .0
            .reply()
            .await?
        {
            Reply::Decided => Ok(Attester::Host),
            _ => Err(INVALID_REPLY),
        }
    };
    opened.await.map_or_else(|verdict| verdict, Verdict::Applied).into()
}
