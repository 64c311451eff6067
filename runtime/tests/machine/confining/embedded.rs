//! The library confines by default too, with its hosts inside the embedder.

use stepin::{Class, EffectAnswer, Exec, Run, World};

use super::reach::REACH;
use crate::harness::{Program, Test};
use crate::sites::{Origin, Site, at_each_level};
use crate::support::Launch;

pub const TESTS: &[Test] =
    at_each_level![an_embedders_worker_is_confined_and_is_no_person_at_its_socket: []];

fn an_embedders_worker_is_confined_and_is_no_person_at_its_socket(site: &Site) {
    REACH.install(site);
    EMBEDDER.install(site);
    let origin = Origin::start("");
    let ran = site
        .on_its_machine(&format!("env GH_TOKEN=1 ./confining-embedder {}", origin.address))
        .finish();
    assert_eq!(ran.stdout, format!("{}\n", site.level()), "{ran:?}");
}

pub const EMBEDDER: Program = Program {
    name: "confining-embedder",
    main: |arguments| {
        tokio::runtime::Runtime::new().unwrap().block_on(embed(&arguments[0])).unwrap();
    },
};

async fn embed(origin: &str) -> Result<(), Box<dyn std::error::Error>> {
    let world = World::builder("embedded").start().await?;
    let (person, _server) = (world.person(), tokio::spawn(stepin::serve(&world)?));
    let script = format!(
        "! cat ../embedded/key && stepin inbox && ! stepin ls && ~/reach tunnel {origin} && (setsid sleep 600 &) && echo ready && cat"
    );
    let worker = person.run(Run::new(["sh", "-c", &script]).name("a").directory("work")).await?;
    let mut pending = person.follow_pending();
    let mut approve = async |class| loop {
        pending.recv().await?;
        if let Some(request) = person.pending().await?.pop() {
            assert_eq!(request.class, class);
            return person.approve(request.reference, request.display_hash).await;
        }
    };
    approve(Class::Network).await?;

    // The embedder's own environment is the person's, and does not get in this way either.
    let exec =
        Exec::new("1", ["sh", "-c", &format!("test -z $GH_TOKEN && ~/reach tunnel {origin}")])
            .directory("work");
    let agent = world.agent("a")?;
    let (answer, ()) = tokio::try_join!(agent.exec(exec), approve(Class::Command))?;
    assert!(matches!(&answer, EffectAnswer::Done(done) if done.status == Some(0)), "{answer:?}");
    let screen = person.screen("a").await?;
    assert!(screen.contains("the worker a."), "{screen}");

    let _ = person.stop(worker.aim()).await?;
    person.wait("a").await?;
    person.remove("a").await?;
    world.shutdown().await;
    println!("{}", worker.confinement);
    Ok(())
}
