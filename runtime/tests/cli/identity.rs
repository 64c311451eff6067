//! An agent's descendants are never taken for a person.

use serde_json::{Value, json};

use crate::support::{Launch, Puppet, World};

#[test]
fn an_agent_is_known_from_its_very_first_call() {
    let world = World::new();
    let jobs: Vec<_> = (0..16).map(|_| world.command("run -- stepin inbox").start()).collect();
    jobs.into_iter().for_each(|job| drop(job.finish().exits(0)));
}

#[test]
fn an_agent_is_refused_a_persons_commands_and_status_shows_that_it_tried() {
    let world = World::new();
    let other = Puppet::start(&world, "other");
    let daemon = world.daemon_pid();
    let commands = [
        ("send agent x", 1),
        ("send other x", 1),
        ("resize other 9 9", 1),
        ("stop other", 1),
        ("screen other", 1),
        ("ack --all", 1),
        ("log", 1),
        ("attach other", 125),
        ("run -- true", 125),
        ("daemon stop", 1),
        ("daemon restart", 1),
    ];
    let script = commands.map(|(words, _)| format!("stepin --json {words}; echo $?; ")).concat();
    world.start("agent", &format!("({script}) >told; stepin ls"));
    assert!(world.shows("agent", "terminal").contains("If you are a person"));
    let told = world.read("told");
    let told: Vec<Value> = told.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(told.len(), 2 * commands.len());
    for (told, (words, status)) in told.chunks(2).zip(commands) {
        assert_eq!(told[0]["refusal"]["code"], "human-consent-required", "{words}");
        assert_eq!(told[1], status, "{words}");
    }

    let refusals = world.json("status")[0]["refusals"].as_array().unwrap().clone();
    let sends = refusals.iter().filter(|refused| refused["call"] == "send");
    assert_eq!(sends.map(|refused| &refused["actor"]).collect::<Vec<_>>(), [&json!("agent"); 2]);
    assert!(world.stepin("status").stdout.contains("human-consent-required"));
    assert_eq!(world.daemon_pid(), daemon);
    world.stepin("send other person").exits(0);
    assert_eq!((other.hears("person"), world.interventions("DRIVE").len()), ("person".into(), 1));
}
