//! An act of your own that loses its acknowledgement: `cargo run -p stepin --example own_act`.

use std::sync::atomic::{AtomicU64, Ordering};

use stepin::records::Finding;
use stepin::{Approved, Code, EffectAnswer, Findings, Measurement, Notice, Outcome, OwnAct, World};

/// Stands in for a bank.
static PAID: AtomicU64 = AtomicU64::new(0);

/// The bank takes the payment, and the connection breaks before it can say so.
async fn pay(approved: Approved) -> Measurement {
    let order: serde_json::Value = approved.payload().expect("it was approved as JSON");
    PAID.fetch_add(order["input"]["cents"].as_u64().unwrap_or(0), Ordering::SeqCst);
    Measurement::unknown("the connection broke")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let world = World::builder(&home).start().await?;
    let (person, agent) = (world.person(), world.agent("buyer")?);
    const ORDER: &str = r#"{"tool": "pay", "input": {"to": "ACME", "cents": 1200}}"#;
    let payment = || OwnAct::new("invoice-7", ORDER, pay);

    // The agent asks, and nothing is paid until a person has approved that very text.
    let (mut notices, asker) = (person.notices(), agent.clone());
    let asking = tokio::spawn(async move { asker.perform(payment()).await });
    let Notice::Request { reference, .. } = notices.recv().await? else { unreachable!() };
    let shown = person.show(reference).await?;
    println!("{}", shown.text()?);
    person.approve(reference, shown.request.display_hash).await?;
    let EffectAnswer::Done(done) = asking.await?? else { unreachable!() };
    assert_eq!(done.outcome, Outcome::Indeterminate);

    // The agent tries again, as agents do. That pays nothing.
    let refusal = agent.perform(payment()).await.unwrap_err();
    println!("{refusal}");
    assert_eq!(refusal.code, Code::InvocationRequiresReconciliation);

    // A person looks at the bank's statement, and signs what they find.
    let (snapshot, reason) = (person.show(reference).await?.snapshot, "on the statement".into());
    let findings = Findings { snapshot, finding: Finding::Completed, reason, evidence: Vec::new() };
    person.reconcile(reference, findings).await?;
    let answer = agent.perform(payment()).await?;
    assert!(matches!(answer, EffectAnswer::Reconciled { finding: Finding::Completed, .. }));

    assert_eq!(PAID.load(Ordering::SeqCst), 1200);
    println!("Asked three times, and paid once.");
    world.shutdown().await;
    Ok(())
}
