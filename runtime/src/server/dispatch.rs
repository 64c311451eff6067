//! Turns each call into the method that an embedder would call.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use stepin_actors::orchestration::Context;

use super::wire::{AgentCall, Located, PersonCall, Reading};
use crate::{Agent, Aim, Page, Person, Query, Reader, Refusal};

pub(super) type Json = Box<RawValue>;

pub(super) async fn reading(reader: &Reader, call: Reading) -> Result<Json, Refusal> {
    match call {
        Reading::Records { query, wait } => {
            json(page(reader.context(), query, wait, |query| reader.records(query)).await?)
        }
        Reading::Stories(query) => json(reader.stories(query).await?),
        Reading::Story(reference) => json(reader.story(reference).await?),
        Reading::Unresolved(query) => json(reader.unresolved(query).await?),
        Reading::Workers => json(reader.workers().await),
        Reading::Locate(name) => {
            let (socket, _) = reader.context().host_socket(&name)?;
            json(Located { worker: reader.worker(&name).await?, socket: socket.into() })
        }
        Reading::Screen(worker) => json(reader.screen(&worker).await?),
        Reading::Wait(worker) => json(reader.wait(&worker).await?),
        Reading::Export(directory) => json(reader.export(directory.as_path()).await?),
        Reading::RepairPlan => json(reader.repair_plan().await?),
        Reading::Status => json(reader.status().await?),
    }
}

pub(super) async fn person(person: &Person, call: PersonCall) -> Result<Json, Refusal> {
    match call {
        PersonCall::Run(run) => json(person.run(*run).await?),
        PersonCall::Restart { worker, like } => json(person.restart_like(&worker, *like).await?),
        PersonCall::Remove(worker) => json(person.remove(&worker).await?),
        PersonCall::Intervene { worker, generation, id, deed } => {
            // A worker that is not listed has no generation, but a spent id still gets its answer.
            let current =
                || person.context().host_socket(&worker).map_or(0, |(_, generation)| generation);
            let aim = id
                .into_iter()
                .fold(Aim::new(&worker, generation.unwrap_or_else(current)), Aim::with_id);
            json(person.intervene(aim, deed).await?)
        }
        PersonCall::StopUnrecorded(worker) => json(person.stop_unrecorded(&worker).await?),
        PersonCall::Acknowledge(Some(references)) => json(person.acknowledge(references).await?),
        PersonCall::Forget(what) => json(person.forget(what).await?),
        PersonCall::Prune(age) => json(person.prune(age).await?),
        PersonCall::Repair => json(person.repair().await?),
        PersonCall::Acknowledge(None) => json(person.acknowledge_all().await?),
    }
}

pub(super) async fn agent(agent: &Agent, call: AgentCall) -> Result<Json, Refusal> {
    match call {
        AgentCall::Page { side, query, wait } => {
            json(page(agent.context(), query, wait, |query| agent.page(side, query)).await?)
        }
    }
}

/// A page, and with `wait`, the first from there on that has something on it.
async fn page<T, F: Future<Output = Result<Page<T>, Refusal>>>(
    context: &Context,
    mut query: Query,
    wait: bool,
    fetch: impl Fn(Query) -> F,
) -> Result<Page<T>, Refusal> {
    loop {
        let page = fetch(query.clone()).await?;
        if !wait || !page.items.is_empty() {
            return Ok(page);
        }
        context.grown_past(page.as_of.0).await?;
        (query, _) = query.onward(&page);
    }
}

fn json(answer: impl Serialize) -> Result<Json, Refusal> {
    Ok(to_raw_value(&answer).expect("answers serialise"))
}
