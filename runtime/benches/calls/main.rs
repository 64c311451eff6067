//! Each call, in the library and as a command: `cargo bench -p stepin --bench calls -- SCALE`.
//!
//! Both act on one world, whose history, workers, waiting requests and inputs grow with the scale.

mod stage;
mod stopwatch;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use stepin::records::{Finding, Mode, Stance};
use stepin::{
    Account, Class, Exec, Findings, Granting, Http, Outcome, Page, Query, Refusal, RequestInfo,
    Run, Shown, Size, Verify, WorkerInfo,
};

use self::stage::{AGENT, SINK, Stage};
use self::stopwatch::Stopwatch;
use self::support::{Fallible, number_argument};

const HOUR: Duration = Duration::from_hours(1);

async fn workers(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let person = &stage.person;
    let sink = person.worker(SINK).await?;
    watch.call("ls", async || Ok(person.workers().await.unwrap())).await?;
    watch.call("screen sink", async || person.screen(SINK).await).await?;
    let shape = async |aim| person.shape(aim, Size::new(40, 90)).await;
    watch.call("resize sink 40 90", async || shape(sink.aim()).await).await?;
    let named = async |id| shape(sink.aim().with_id(id)).await;
    let line = |id| format!("resize sink 40 90 --id {id}");
    watch.after("resize --id", async || Ok(stage.id()), named, line).await?;
    stage.write("text", &stage.text)?;
    watch.call("send sink < text", async || person.drive(sink.aim(), &*stage.text).await).await?;

    let run = async |()| person.run(Run::new(["cat"]).name("spare")).await;
    let running = async || run(()).await.or(person.worker("spare").await);
    let stop = async |spare: WorkerInfo| person.stop(spare.aim()).await;
    let ended = async || stop(running().await?).await.map(drop);
    watch.after("run", ended, run, |()| "run --detach --name spare cat".into()).await?;
    watch.after("stop", running, stop, |_| "stop spare".into()).await?;
    let restart = async |()| person.restart("spare").await;
    watch.after("restart", ended, restart, |()| "restart spare".into()).await?;
    let remove = async |()| person.remove("spare").await;
    watch.after("rm", ended, remove, |()| "rm spare".into()).await?;
    person.run(Run::new(["true"]).name("spare")).await?;
    watch.call("wait spare", async || person.wait("spare").await).await
}

async fn history(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let Stage { person, agent, .. } = stage;
    let newest = Query::newest;
    watch.call("log", async || person.stories(newest()).await).await?;
    watch.call("log --json", async || person.records(newest()).await).await?;
    watch.call("log --worker sink", async || person.stories(newest().worker(SINK)).await).await?;
    watch.call("log --unresolved", async || person.unresolved(newest()).await).await?;
    watch
        .call("log --all", async || every_page(async |page| person.stories(page).await).await)
        .await?;
    let records = async |page| person.records(page).await;
    watch.call("log --all --json", async || every_page(records).await).await?;
    watch.call("inbox", async || agent.inbox(newest()).await).await?;
    watch.call("receipts", async || agent.receipts(newest()).await).await?;
    let receipts = async |page| agent.receipts(page).await;
    watch.call("receipts --all", async || every_page(receipts).await).await?;
    stage.write("event", support::HOOK_INPUT)?;
    watch.call("hook claude-code < event", async || agent.news().await).await?;
    watch.call("ack --all", async || person.acknowledge_all().await).await?;
    watch.call("status", async || person.status().await).await
}

async fn every_page<T>(
    fetch: impl AsyncFn(Query) -> Result<Page<T>, Refusal>,
) -> Result<(), Refusal> {
    let mut next = Some(Query::oldest().limit(Query::MAX_PAGE));
    while let Some(query) = next {
        next = query.next(&fetch(query.clone()).await?);
    }
    Ok(())
}

async fn effects(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let agent = &stage.agent;
    let id = async || Ok(stage.id());
    let exec = async |id| agent.exec(Exec::new(id, ["head", "text"]).directory(&stage.files)).await;
    watch.after("exec", id, exec, |id| format!("exec --id {id} -- head text")).await?;
    let post = async |id| agent.http(Http::new(id, "POST", &stage.url).body(&*stage.text)).await;
    watch
        .after("http", id, post, |id| format!("http --id {id} POST {} -d @text", stage.url))
        .await?;
    let request = async |(id, payload)| agent.request(stepin::Proposal::new(id, payload)).await;
    let line = |(id, _)| format!("request --id {id} < payload");
    watch.after("request", async || stage.granted_payload(), request, line).await?;
    let report =
        async |id| agent.report(Account::new(id, Outcome::Applied).output(&*stage.text)).await;
    let line = |id| format!("report --id {id} --output @text");
    watch.after("report", async || stage.gone_ahead().await, report, line).await
}

async fn decisions(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let person = &stage.person;
    let asked = async || stage.waiting_request().await;
    let show = async |it: RequestInfo| person.show(it.reference).await?.text();
    watch.after("show", asked, show, |it| format!("show {}", it.reference)).await?;
    watch.call("pending", async || person.pending().await).await?;
    let approve = async |it: RequestInfo| person.approve(it.reference, it.display_hash).await;
    let line = |it: RequestInfo| format!("approve {} --hash {}", it.reference, it.display_hash);
    watch.after("approve", asked, approve, line).await?;
    let deny = async |it: RequestInfo| person.deny(it.reference, Some("no")).await;
    watch.after("deny", asked, deny, |it| format!("deny {} --reason no", it.reference)).await?;

    let reconcile = async |Shown { request, snapshot, .. }| {
        let (finding, reason) = (Finding::Failed, "seen".into());
        let findings = Findings { snapshot, finding, reason, evidence: Vec::new() };
        person.reconcile(request.reference, findings).await
    };
    let line = |Shown { request: RequestInfo { reference, .. }, snapshot, .. }| {
        format!("reconcile {reference} --snapshot {snapshot} --finding failed --reason seen")
    };
    watch.after("reconcile", async || stage.unknown_effect().await, reconcile, line).await
}

async fn authority(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let Stage { person, agent, signer, .. } = stage;
    let (council, key) = (agent.council(), signer.key.public());
    let granting = || Granting::new([SINK], 100, HOUR).scope(Class::Command, "ls");
    let grant = async || person.grant(granting()).await;
    watch.call("grant sink --class command --scope ls", grant).await?;
    watch.call("grants", async || person.grants().await).await?;
    watch
        .after("revoke", grant, async |_| person.revoke(SINK).await, |_| "revoke sink".into())
        .await?;
    let set_mode =
        async |mode| person.set_mode(mode, person.authority().await.unwrap().epoch).await;
    let raise = async |()| set_mode(Mode::Quorum).await;
    let lowered = async || set_mode(Mode::Policy).await;
    watch.after("mode", lowered, raise, |()| "mode quorum".into()).await?;

    let vacant = async || Ok(person.remove_seat("signer").await.is_ok());
    let seat = async |_| person.seat("signer", key, "here", None).await;
    let line = |_| format!("seat add signer --key {key} --domain here");
    watch.after("seat add", vacant, seat, line).await?;
    let signing_context = async || council.signing_context(&signer.name).await;
    let vote = async |it: RequestInfo| {
        council
            .vote(signer.vote(
                &signing_context().await?.0,
                it.reference,
                it.display_hash,
                Stance::Dissent,
            ))
            .await
    };
    let line = |it: RequestInfo| format!("vote --seat signer --key key {} dissent", it.reference);
    watch.after("vote", async || stage.waiting_request().await, vote, line).await?;

    let freeze = async || person.freeze(None).await;
    let thaw = async || person.thaw(None).await;
    watch.after("freeze", thaw, async |_| freeze().await, |_| "freeze".into()).await?;
    watch.after("thaw", freeze, async |_| thaw().await, |_| "thaw".into()).await?;
    person.sentinel("signer", key).await?;
    let withdrawn = async || {
        if let (signing, red @ Some(_)) = signing_context().await? {
            council.green(signer.green(&signing, red)?).await?;
        }
        thaw().await
    };
    let red = async |_| council.red(signer.red(&signing_context().await?.0)).await;
    watch.after("sentinel red", withdrawn, red, |_| "sentinel red signer --key key".into()).await?;
    Ok(withdrawn().await.map(drop)?)
}

async fn evidence(stage: &Stage, watch: &mut Stopwatch) -> Fallible {
    let person = &stage.person;
    let verify = async || {
        assert!(Verify::new(stage.world.home().path()).run().ok);
        Ok(())
    };
    watch.call("verify", verify).await?;
    let export = async |id| person.export(stage.files.path().join(id)).await;
    watch.after("export", async || Ok(stage.id()), export, |id| format!("export {id}")).await?;
    let denied = async || {
        let reference = stage.waiting_request().await?.reference;
        person.deny(reference, None).await.map(|()| reference)
    };
    let forget = async |reference| person.forget(reference).await;
    watch.after("forget", denied, forget, |reference| format!("forget {reference}")).await?;
    watch.call("prune --older-than 1h", async || person.prune(HOUR).await).await
}

#[tokio::main]
async fn measure(scale: u64) -> Fallible {
    let stage = Stage::build(scale).await?;
    let mut watch = Stopwatch::start(&stage, AGENT).await?;
    stage.live(scale).await?;
    workers(&stage, &mut watch).await?;
    history(&stage, &mut watch).await?;
    effects(&stage, &mut watch).await?;
    decisions(&stage, &mut watch).await?;
    evidence(&stage, &mut watch).await?;
    authority(&stage, &mut watch).await?;
    println!("{}", watch.figures());
    stage.strike().await
}

fn main() -> Fallible {
    stopwatch::run_if_deputy();
    let _project = support::enter_a_project()?;
    measure(number_argument().unwrap_or(1))
}
