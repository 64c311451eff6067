//! The bound on what one agent can store.

use crate::support::{Inside, World, reference};

#[test]
fn an_agent_that_asks_in_a_loop_stops_at_its_quota() {
    let world = World::new();
    world.configure("payload_quota = '100 KiB'");
    let inside = Inside::start(&world);
    let ask = |id: u32| {
        format!(r#"printf '{{"note":"%060000d"}}' {id} | stepin --json request --id {id}"#)
    };
    let (task, request) = inside.ask(&ask(1));
    inside.run(&ask(2)).refused(1, "quota-exceeded");
    assert_eq!(world.json("status")[0]["refusals"][0]["code"], "quota-exceeded");

    world.stepin(&format!("deny {}", reference(&request))).exits(0);
    task.finish().refused(1, "approval-denied");
    world.stepin(&format!("forget {}", reference(&request))).exits(0);
    assert_eq!(inside.ask(&ask(2)).1["id"], "2");
}
