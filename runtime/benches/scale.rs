//! What a ledger's length costs: `cargo bench -p stepin --bench scale -- RECORDS`.
//!
//! One real resize and one real effect are copied, under new references and ids, until the ledger
//! is that long. It is then left as a crash would leave it, and measured in a new process.

mod support;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use stepin::records::{
    Body, EffectAttempt, EffectDecision, EffectReceipt, EffectRequest, InterventionAttempt,
    InterventionOutcome,
};
use stepin::{
    Account, EffectAnswer, EffectRef, Home, InterventionRef, Name, Outcome, Proposal, Query, Run,
    World,
};
use stepin_actors::ledger::{Closing, Ledger, Options};

use self::support::{
    Fallible, STEPIN, Samples, ms, nth_size, number_argument, process_status, run,
};

const AGENT: &str = "agent";
const PAYLOAD: &str = r#"{"command":"true"}"#;
const COPIES_PER_BATCH: u64 = 128;
const PHASE: Duration = Duration::from_millis(500);

/// The six records of one resize and one effect.
#[tokio::main]
async fn originals(home: &Path) -> Fallible<Vec<Arc<Body>>> {
    let world = World::builder(home).start().await?;
    let person = world.person();
    let agent = world.agent(AGENT)?;
    let worker = person.run(Run::new(["cat"]).name(AGENT)).await?;
    let mut requests = person.follow(Query::oldest().kind("capability-effect-request")).items();
    let approve = async {
        requests.recv().await?;
        let request = person.pending().await?.remove(0);
        person.approve(request.reference, request.display_hash).await
    };
    let _ = (
        person.shape(worker.aim(), nth_size(0)).await?,
        tokio::try_join!(agent.request(Proposal::new("first", PAYLOAD)), approve)?,
    );
    agent.report(Account::new("first", Outcome::Applied)).await?;
    let records = person.records(Query::newest().limit(6)).await?.items;
    world.shutdown().await;
    Ok(records.into_iter().map(|record| record.body).collect())
}

fn copy(original: &Body, nth: u64, head: u64) -> Arc<Body> {
    let mut body = original.clone();
    let entropy = nth.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    match &mut body {
        Body::InterventionAttempt(InterventionAttempt { intervention_ref, .. })
        | Body::InterventionOutcome(InterventionOutcome { intervention_ref, .. }) => {
            *intervention_ref = InterventionRef::mint(head, entropy);
        }
        Body::EffectRequest(EffectRequest { of, .. })
        | Body::EffectDecision(EffectDecision { of, .. })
        | Body::EffectAttempt(EffectAttempt { of, .. })
        | Body::EffectReceipt(EffectReceipt { of, .. }) => {
            (of.effect_ref, of.invocation_id) =
                (EffectRef::mint(head, entropy), Name::new(&format!("id-{nth}")).unwrap());
        }
        other => panic!("{} is not part of a resize or an effect", other.kind()),
    }
    Arc::new(body)
}

/// Gives how many copies it made.
fn fill(home: &Path, records: u64) -> Fallible<u64> {
    let originals = originals(home)?;
    let (ledger, mut writer) = Ledger::open(Options::new(Home::new(home)))?;
    let mut copies = 0;
    while let head = ledger.head()
        && head < records
    {
        let batch = (copies..copies + COPIES_PER_BATCH)
            .flat_map(|nth| originals.iter().map(move |body| copy(body, nth, head)));
        writer.append(head, &batch.collect::<Vec<_>>())?;
        ledger.tend();
        copies += COPIES_PER_BATCH;
    }
    writer.close(Closing::Abrupt);
    Ok(copies)
}

#[tokio::main]
async fn measure(home: &Path, copies: u64) -> Fallible<serde_json::Value> {
    let began = Instant::now();
    let world = World::builder(home).start().await?;
    let person = &world.person();
    let agent = &world.agent(AGENT)?;
    // A start is not over until the oldest part of the indexes can be read.
    assert!(matches!(agent.request(Proposal::new("id-0", PAYLOAD)).await?, EffectAnswer::Done(_)));
    let start = began.elapsed();
    let log = Samples::take(PHASE, |_| async {
        assert!(person.stories(Query::newest()).await.unwrap().more);
    })
    .await;
    let inbox = Samples::take(PHASE, |_| async {
        assert!(agent.inbox(Query::newest()).await.unwrap().more);
    })
    .await;
    let look_up = async |nth: u32| {
        let id = format!("id-{}", u64::from(nth).wrapping_mul(7_368_787) % copies);
        let answer = agent.request(Proposal::new(id, PAYLOAD)).await;
        assert!(matches!(answer, Ok(EffectAnswer::Done(_))));
    };
    let lookup = Samples::take(PHASE, look_up).await;
    // The same ids again, so that what they need is in the page cache.
    let seen = lookup.0.len() as u32;
    let cached = Samples::take(PHASE, |nth| look_up(nth % seen)).await;
    let worker = &person.restart(AGENT).await?;
    let shape = Samples::take(PHASE, |nth| async move {
        assert_eq!(
            person.shape(worker.aim(), nth_size(nth)).await.unwrap().outcome(),
            Outcome::Applied
        );
    });
    let figures = json!({
        "start_ms": ms(start),
        "log_ms": log.p50_ms(),
        "inbox_ms": inbox.p50_ms(),
        "id_lookup_ms": lookup.p50_ms(),
        "cached_id_lookup_ms": cached.p50_ms(),
        "shape_ms": shape.await.p50_ms(),
        "resident_mib": process_status(std::process::id(), "VmRSS") / 1024,
    });
    world.shutdown().await;
    Ok(figures)
}

fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    ms(began.elapsed())
}

fn main() -> Fallible {
    if let [_, home, copies] = &std::env::args().collect::<Vec<_>>()[..]
        && Path::new(home).is_dir()
    {
        println!("{}", measure(Path::new(home), copies.parse()?)?);
        return Ok(());
    }
    let _project = support::enter_a_project()?;
    let directory = tempfile::tempdir()?;
    let records = number_argument().unwrap_or(10_000);
    let home = Home::new(&directory);
    let copies = fill(directory.path(), records)?;
    let measured = Command::new(std::env::current_exe()?)
        .arg(home.path())
        .arg(copies.to_string())
        .stderr(std::io::stderr())
        .output()?;
    let mut figures: serde_json::Value = serde_json::from_slice(&measured.stdout)?;

    let files = std::fs::read_dir(home.ledger())?
        .map(|entry| Ok(entry?.path()))
        .collect::<Fallible<Vec<_>>>()?;
    figures["sha256sum_ms"] = timed(|| run(Command::new("sha256sum").args(files))).into();
    let verify = Command::new(STEPIN)
        .arg("verify")
        .arg(home.path())
        .stdout(std::process::Stdio::null())
        .spawn();
    let mut verify = verify?;
    let mut peak = 0;
    figures["verify_ms"] = timed(|| {
        while verify.try_wait().unwrap().is_none() {
            peak = peak.max(process_status(verify.id(), "VmHWM"));
            std::thread::sleep(Duration::from_millis(2));
        }
    })
    .into();
    assert!(verify.wait()?.success());
    figures["verify_mib"] = (peak / 1024).into();

    std::fs::remove_dir_all(home.index())?;
    figures["rebuild_ms"] =
        timed(|| Ledger::open(Options::new(home)).unwrap().1.close(Closing::Clean)).into();
    figures["records"] = records.into();
    println!("{figures}");
    Ok(())
}
