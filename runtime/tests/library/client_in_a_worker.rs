//! The async client in a worker's process, where it is that agent and no person.

use std::env;
use std::time::Duration;

use stepin::records::Mode;
use stepin::requests::{
    AskExec, FollowInbox, FollowPending, FollowRecords, FollowRun, FollowWorkers, GetStatus,
    ListReceipts, Resize,
};
use stepin::rpc::Client;
use stepin::{Aim, Class, Code, Exec, Exit, Granting, Home, Progress, Query, Run};
use tokio::sync::mpsc;

use crate::support::*;

/// Names the home when this test runs itself again, as a worker.
const SERVED_HOME: &str = "SERVED_HOME";
const OUTPUT: usize = 8 << 20;

#[test]
fn it_is_refused_what_is_a_persons_and_its_unread_output_holds_up_no_call() {
    if let Some(home) = env::var_os(SERVED_HOME) {
        return patiently(as_the_agent(Home::new(home)));
    }
    let this_test = std::thread::current().name().unwrap().to_owned();
    in_world(async |rig| {
        tokio::spawn(stepin::serve(rig.world()).unwrap());
        let argv = [env::current_exe().unwrap().into_os_string(), this_test.into()];
        let run = Run::new(argv).name("agent").env(SERVED_HOME, rig.home()).size(TALL);
        rig.person.run(run).await.unwrap();
        let granting = Granting::new(["agent"], 1, Duration::from_secs(60));
        rig.person.grant(granting.scope(Class::Command, "head")).await.unwrap();
        let epoch = rig.person.authority().await.unwrap().epoch;
        rig.person.set_mode(Mode::Policy, epoch).await.unwrap();

        let status = rig.person.wait("agent").await.unwrap().map(Exit::status);
        assert_eq!(status, Some(0), "{}", rig.person.screen("agent").await.unwrap());
        assert_eq!(rig.count("capability-effect-receipt").await, 1);
    });
}

async fn as_the_agent(home: Home) {
    let client = Client::connect(&home).await.unwrap();
    let (code, query) = (Code::HumanConsentRequired, Query::newest);
    turned_away(client.call(GetStatus {}).await, code);
    turned_away(client.call(Resize { aim: Aim::current("agent"), size: WIDE }).await, code);
    turned_away(client.subscribe(FollowWorkers {}).recv().await, code);
    turned_away(client.subscribe(FollowPending {}).recv().await, code);
    turned_away(client.subscribe(FollowRecords { query: query() }).recv().await, code);
    turned_away(client.subscribe(FollowRun { run: "agent".into() }).recv().await, code);
    assert_eq!(client.subscribe(FollowInbox { query: query() }).recv().await.unwrap().total, 0);

    let (progress, mut heard) = mpsc::channel(1);
    let exec = Exec::new("flood", ["head", "-c", &OUTPUT.to_string(), "/dev/zero"]);
    let asker = client.clone();
    let call = tokio::spawn(async move { asker.call_watched(AskExec { exec }, progress).await });
    while heard.recv().await.unwrap() != Progress::Started {}
    for _ in 0..20 {
        let receipts = client.call(ListReceipts { query: query() }).await.unwrap();
        // The command waits for its reader, so its output is not piling up anywhere.
        let last = json(&receipts.items.last().unwrap().json);
        assert_eq!(last["kind"], "capability-effect-attempt@1");
    }
    let mut received = 0;
    while let Some(Progress::Output(_, bytes)) = heard.recv().await {
        received += bytes.0.len();
    }
    assert_eq!((received, performed(call.await.unwrap()).status), (OUTPUT, Some(0)));
}
