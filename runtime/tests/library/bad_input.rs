//! Bad input gets a named refusal that says whether anything happened.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use stepin::{Aim, Code, Deadlines, Exit, Query, Run, Size, World};

use crate::support::*;

#[test]
fn a_size_out_of_range_is_recorded_as_it_was_asked_and_refused() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        for size in
            [0, 2001, 65536, 65536 + 24].map(|n| [Size::new(n, 80), Size::new(24, n)]).concat()
        {
            let answer = rig.person.shape(worker.aim(), size).await;
            let reference = refused_as(answer, Code::TerminalResizeDegenerate).intervention_ref;
            let attempt = json(&rig.person.story(reference).await.unwrap().lead().line);
            assert_eq!(attempt["request"], serde_json::to_value(size).unwrap());
            let run = rig.person.run(Run::new(["cat"]).size(size)).await;
            turned_away(run, Code::TerminalResizeDegenerate);
        }
        assert_eq!(rig.size("agent").await, FIRST);
        for size in [Size::new(1, 1), Size::new(2000, 1), Size::new(1, 2000)] {
            rig.applies(worker.aim(), size).await;
            assert_eq!(rig.size("agent").await, size);
        }
    });
}

#[test]
fn with_nothing_to_attribute_nothing_is_appended() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        let gone = rig.world().person();
        gone.peer().await.unwrap();
        gone.disconnect().await;
        let head = rig.head().await;
        let cases = [
            (&rig.person, Aim::new("nobody", 1), Code::WorkerUnknown),
            (&rig.person, Aim::new("agent", 0), Code::WorkerGenerationStale),
            (&rig.person, Aim::new("agent", 2), Code::WorkerGenerationStale),
            (&rig.person, Aim::new("../agent", 1), Code::NameInvalid),
            (&rig.person, worker.aim().with_id("x".repeat(129)), Code::NameInvalid),
            (&gone, worker.aim(), Code::UnknownPeer),
        ];
        for (person, aim, code) in cases.clone() {
            turned_away(person.shape(aim, WIDE).await, code);
        }

        let status = rig.person.status().await.unwrap();
        assert_eq!((status.records, rig.size("agent").await), (head, FIRST));
        let kept: Vec<_> = status.refusals.iter().map(|refused| refused.refusal.code).collect();
        assert_eq!(kept, cases.map(|(.., code)| code));
    });
}

#[test]
fn an_exited_worker_refuses_and_its_successor_is_a_new_generation() {
    in_world(async |rig| {
        let first = rig.sh("agent", "echo ready; read -r line; exit 7").await;
        applied(rig.person.drive(first.aim(), "\n").await);
        assert_eq!(rig.person.wait("agent").await.unwrap(), Some(Exit::Code(7)));
        refused_as(rig.person.shape(first.aim(), WIDE).await, Code::WorkerExited);
        refused_as(rig.person.drive(first.aim(), "x").await, Code::WorkerExited);
        refused_as(rig.person.stop(first.aim()).await, Code::WorkerExited);

        let second = rig.person.restart("agent").await.unwrap();
        assert_eq!(second.generation, 2);
        turned_away(rig.person.shape(first.aim(), WIDE).await, Code::WorkerGenerationStale);
        turned_away(rig.person.run(Run::new(["cat"]).name("agent")).await, Code::NameInUse);
        turned_away(rig.person.remove("agent").await, Code::WorkerRunning);
        rig.applies(second.aim(), WIDE).await;
    });
}

#[test]
fn a_program_that_cannot_run_leaves_no_worker_and_no_host() {
    in_world(async |rig| {
        for run in [
            Run::new(["no-such-program"]),
            Run::new([rig.home()]),
            Run::new([""]),
            Run::new([""; 0]),
            Run::new(["cat", "a\0b"]),
            Run::new(["cat"]).directory(rig.home().join("missing")),
        ] {
            turned_away(rig.person.run(run.name("agent")).await, Code::ProgramNotStarted);
        }
        assert_eq!((rig.person.workers().await.unwrap(), rig.files("hosts")), (vec![], vec![]));
        rig.applies(rig.cat("agent").await.aim(), WIDE).await;
        assert!(!rig.files("hosts").is_empty());
    });
}

#[test]
fn a_second_runtime_is_refused_and_harms_nothing() {
    in_world(async |rig| {
        let worker = rig.cat("agent").await;
        turned_away(World::builder(rig.home()).start().await, Code::HomeLocked);
        rig.applies(worker.aim(), WIDE).await;
        assert_eq!(rig.verified_lines().len() as u64, rig.head().await);
    });
}

#[test]
fn a_home_that_is_read_only_or_a_file_is_refused_and_loses_nothing() {
    in_world(async |rig| {
        rig.applies(rig.cat("agent").await.aim(), WIDE).await;
        rig.shutdown().await;
        let lines = rig.verified_lines();
        turned_away(World::builder(rig.home().join("key")).start().await, Code::HomeUnusable);

        fs::set_permissions(rig.home(), Permissions::from_mode(0o500)).unwrap();
        let started = rig.builder.clone().start().await;
        fs::set_permissions(rig.home(), Permissions::from_mode(0o700)).unwrap();
        assert!(turned_away(started, Code::HomeUnusable).requires_human);
        rig.start().await;
        assert_eq!(rig.verified_lines(), lines);
    });
}

#[test]
fn a_bad_cursor_is_refused_by_every_reader() {
    in_world(async |rig| {
        let agent = rig.world().agent("agent").unwrap();
        let huge = format!("rcpt-{}", u64::MAX);
        for cursor in ["", "1", "rcpt-", "rcpt--1", "rcpt-x", "rcpt-999", &huge, "é\0"] {
            for query in [Query::newest().before(cursor), Query::newest().after(cursor)] {
                turned_away(rig.person.records(query.clone()).await, Code::CursorInvalid);
                turned_away(rig.person.stories(query.clone()).await, Code::CursorInvalid);
                turned_away(rig.person.unresolved(query.clone()).await, Code::CursorInvalid);
                turned_away(agent.inbox(query.clone()).await, Code::CursorInvalid);
                turned_away(agent.follow_inbox(query).items().recv().await, Code::CursorInvalid);
            }
        }
    });
}

#[test]
fn each_deadline_must_exceed_those_inside_it() {
    patiently(async {
        let scratch = tempfile::tempdir().unwrap();
        let usual = Deadlines::default();
        let home = scratch.path().join("home");
        for (name, deadlines) in [
            ("witness", Deadlines { witness: Duration::ZERO, ..usual }),
            ("participant", Deadlines { participant: usual.witness, ..usual }),
            ("host", Deadlines { host: usual.participant, ..usual }),
            ("coordinator", Deadlines { coordinator: usual.participant, ..usual }),
            ("bracket", Deadlines { bracket: 2 * usual.coordinator + usual.host, ..usual }),
            ("client", Deadlines { client: usual.bracket, ..usual }),
        ] {
            let started = World::builder(&home).deadlines(deadlines).start().await;
            let message = turned_away(started, Code::ConfigInvalid).message;
            assert!(message.starts_with(&format!("the {name} deadline")), "{message}");
        }
        let endless = World::builder(&home).deadlines(Deadlines { host: Duration::MAX, ..usual });
        turned_away(endless.start().await, Code::ConfigInvalid);
        assert!(!home.exists());
    });
}
