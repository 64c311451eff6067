//! Turns each call into the method that an embedder would call.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use stepin_actors::orchestration::Context;

use super::wire::{AgentCall, CouncilCall, Located, PersonCall, Reading};
use crate::{Agent, Aim, Council, Name, Page, Person, Query, Reader, Refusal};

pub(super) type Json = Box<RawValue>;

pub(super) async fn reading(reader: &Reader, call: Reading) -> Result<Json, Refusal> {
    match call {
        Reading::Records { query, wait } => {
            json(page(reader.context(), None, query, wait, |query| reader.records(query)).await?)
        }
        Reading::Stories(query) => json(reader.stories(query).await?),
        Reading::Story(reference) => json(reader.story(reference).await?),
        Reading::Unresolved(query) => json(reader.unresolved(query).await?),
        Reading::Workers => json(reader.workers().await),
        Reading::Locate(name) => {
            let socket = reader.context().host_socket(&name)?;
            json(Located { worker: reader.worker(&name).await?, socket: socket.into() })
        }
        Reading::Screen(worker) => json(reader.screen(&worker).await?),
        Reading::Wait(worker) => json(reader.wait(&worker).await?),
        Reading::Export(directory) => json(reader.export(directory.as_path()).await?),
        Reading::RepairPlan => json(reader.repair_plan().await?),
        Reading::Pending => json(reader.pending().await?),
        Reading::Show(reference) => json(reader.show(reference).await?),
        Reading::Authority => json(reader.authority()),
        Reading::Grants => json(reader.grants().await?),
        Reading::MayStop => json(()),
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
            let current = || person.context().generation_of(&worker).unwrap_or(0);
            let aim = Aim::new(&worker, generation.unwrap_or_else(current));
            let aim = id.into_iter().fold(aim, Aim::with_id);
            json(person.intervene(aim, deed).await?)
        }
        PersonCall::StopUnrecorded(worker) => json(person.stop_unrecorded(&worker).await?),
        PersonCall::Acknowledge(Some(references)) => json(person.acknowledge(references).await?),
        PersonCall::Acknowledge(None) => json(person.acknowledge_all().await?),
        PersonCall::Forget(what) => json(person.forget(what).await?),
        PersonCall::Prune(age) => json(person.prune(age).await?),
        PersonCall::Repair => json(person.repair().await?),
        PersonCall::Approve { reference, hash } => json(person.approve(reference, hash).await?),
        PersonCall::Deny { reference, reason } => {
            json(person.deny(reference, reason.as_deref()).await?)
        }
        PersonCall::Reconcile { reference, findings } => {
            json(person.reconcile(reference, findings).await?)
        }
        PersonCall::Freeze { worker, unrecorded: false } => {
            json(person.freeze(worker.as_deref()).await?)
        }
        PersonCall::Freeze { worker, unrecorded: true } => {
            json(person.freeze_unrecorded(worker.as_deref()).await?)
        }
        PersonCall::Thaw(worker) => json(person.thaw(worker.as_deref()).await?),
        PersonCall::SetMode { mode, epoch } => json(person.set_mode(mode, epoch).await?),
        PersonCall::Grant(granting) => json(person.grant(granting).await?),
        PersonCall::Revoke(which) => json(person.revoke_these(which).await?),
        PersonCall::Enrol { role, name, member } => json(person.enrol(role, name, member).await?),
    }
}

pub(super) async fn agent(agent: &Agent, call: AgentCall) -> Result<Json, Refusal> {
    match call {
        AgentCall::Effect(job) => json(agent.effect(*job).await?),
        AgentCall::Report(account) => json(agent.report(account).await?),
        AgentCall::CloseOutput(id, stream) => {
            json(agent.context().close_output(agent.name(), &id, stream).await)
        }
        AgentCall::News => json(agent.news().await?),
        AgentCall::Page { side, query, wait } => {
            let fetch = |query| agent.page(side, query);
            json(page(agent.context(), Some(agent.name()), query, wait, fetch).await?)
        }
    }
}

pub(super) async fn council(council: &Council, call: CouncilCall) -> Result<Json, Refusal> {
    match call {
        CouncilCall::Seal(signer) => json(council.signing_context(&signer)?),
        CouncilCall::Pending { seat, docket } => json(council.pending(&seat, &docket).await?),
        CouncilCall::Show { seat, docket, reference } => {
            json(council.show(&seat, &docket, reference).await?)
        }
        CouncilCall::Vote(vote) => json(council.vote(vote).await?),
        CouncilCall::Red(red) => json(council.red(red).await?),
        CouncilCall::Green(green) => json(council.green(green).await?),
    }
}

/// A page, and with `wait`, the first from there on that has something on it.
async fn page<T, F: Future<Output = Result<Page<T>, Refusal>>>(
    context: &Context,
    actor: Option<&Name>,
    mut query: Query,
    wait: bool,
    fetch: impl Fn(Query) -> F,
) -> Result<Page<T>, Refusal> {
    loop {
        let page = fetch(query.clone()).await?;
        if !wait || !page.items.is_empty() {
            return Ok(page);
        }
        context.grown_past(page.as_of.0, actor).await?;
        (query, _) = query.onward(&page);
    }
}

fn json(answer: impl Serialize) -> Result<Json, Refusal> {
    Ok(to_raw_value(&answer).expect("answers serialise"))
}
