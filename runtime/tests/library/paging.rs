//! Pages, the live tail, and indexes that are never the truth.

use std::fs;
use std::path::Path;

use futures_util::{StreamExt, stream};
use stepin::faults::Point;
use stepin::{AgentRecord, Code, Limits, Page, Query, Refusal, Size};

use crate::support::*;

async fn pages<T>(
    first: Query,
    read: impl AsyncFn(Query) -> Result<Page<T>, Refusal>,
) -> Vec<Vec<T>> {
    let (mut pages, mut next) = (Vec::new(), Some(first));
    while let Some(query) = next {
        let page = read(query.clone()).await.unwrap();
        next = query.next(&page);
        assert_eq!(page.more, next.is_some());
        pages.push(page.items);
    }
    pages
}

#[test]
fn an_agent_pages_and_tails_all_its_own_and_nothing_else_across_seq_10_000() {
    in_world(async |rig| {
        let mine = rig.cat("mine").await;
        let other = rig.cat("other").await;
        let agent = rig.world().agent("mine").unwrap();
        let mut tail = agent.follow_inbox(Query::oldest()).items();
        let tailed = tokio::spawn(async move {
            let mut records = Vec::<AgentRecord>::new();
            while records.last().is_none_or(|last| last.id.0 < 10_002) {
                records.push(tail.recv().await.unwrap());
            }
            records
        });

        // Refused acts fill the ledger fastest.
        let fill = (0..(9_996 - rig.head().await) / 2).map(|n| {
            rig.shape_aside(if n % 10 == 0 { mine.aim() } else { other.aim() }, Size::new(0, 0))
        });
        stream::iter(fill)
            .buffer_unordered(500)
            .for_each(async |call| drop(refused_as(call.unwrap(), Code::TerminalResizeDegenerate)))
            .await;
        while rig.head().await < 10_002 {
            rig.applies(mine.aim().with_id(rig.head().await), WIDE).await;
        }
        rig.applies(other.aim(), WIDE).await;

        let is_mine = |line: &&String| line.contains(r#""target_actor":"mine""#);
        let lines = rig.verified_lines();
        let seq = |line: &String| json(line)["seq"].as_u64().unwrap();
        let stored: Vec<_> = lines.iter().filter(is_mine).map(seq).collect();
        assert!(stored.len() > 900 && stored.windows(3).any(|w| w == [9_999, 10_000, 10_001]));

        let inbox = async |query| agent.inbox(query).await;
        let forward = pages(Query::oldest().worker("other").limit(usize::MAX), inbox).await;
        assert_eq!(forward[0].len(), 200);
        let mut backward = pages(Query::newest(), inbox).await;
        assert_eq!(backward[0].len(), 50);
        backward.reverse();
        let forward = forward.concat();
        let tailed = tailed.await.unwrap();
        assert_eq!(forward.iter().map(|record| record.id.0).collect::<Vec<_>>(), stored);
        assert_eq!(forward, backward.concat());
        assert_eq!(forward[..forward.len() - 1], tailed);
        let step = agent.inbox(Query::newest().before("rcpt-10001").limit(2)).await.unwrap();
        assert_eq!((step.items[0].id.0, step.total), (9_999, stored.len() as u64));
    });
}

#[test]
fn the_agents_view_leaves_out_who_asked_and_names_the_worker() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim().with_id("private");
        let ada = rig.world().person_labelled("ada").unwrap();
        let reference = applied(ada.shape(aim, WIDE).await).intervention_ref;

        let mut expected = json(&ada.story(reference).await.unwrap().lead().line);
        for (at, key) in [
            ("", "prev"),
            ("", "hash"),
            ("", "caller_id"),
            ("/initiator", "control_peer_ref"),
            ("/initiator", "label"),
            ("/basis", "attachment_epoch"),
            ("/basis", "carrier_epoch"),
            ("/basis", "pty_epoch"),
        ] {
            expected.pointer_mut(at).unwrap().as_object_mut().unwrap().shift_remove(key).unwrap();
        }
        expected["target"]["worker_ref"] = "agent".into();
        let inbox = rig.world().agent("agent").unwrap().inbox(Query::oldest()).await.unwrap();
        assert_eq!(inbox.items[0].json, expected.to_string());
    });
}

/// What every sort of index answers.
async fn answers(rig: &Rig) -> String {
    let reader = &rig.person;
    let agent = rig.world().agent("one").unwrap();
    let outcomes = Query::oldest().kind("terminal-intervention-outcome").worker("two");
    let answers = (
        pages(Query::oldest(), async |query| reader.records(query).await).await,
        pages(outcomes, async |query| reader.records(query).await).await,
        pages(Query::newest(), async |query| reader.stories(query).await).await,
        pages(Query::newest(), async |query| agent.inbox(query).await).await,
        reader.unresolved(Query::newest()).await.unwrap(),
        reader.shape(stepin::Aim::new("one", 1).with_id(7), WIDE).await.unwrap(),
    );
    assert!(answers.0.len() > 1 && answers.4.total == 1);
    format!("{answers:?}")
}

fn rewrite(directory: &Path, change: fn(&mut Vec<u8>)) {
    for (path, mut bytes) in contents(directory) {
        change(&mut bytes);
        fs::write(directory.join(path), bytes).unwrap();
    }
}

#[test]
fn the_same_answers_come_back_from_many_files_whatever_befalls_the_indexes() {
    let harms: [fn(&Path); 6] = [
        |_| {},
        |index| fs::remove_dir_all(index).unwrap(),
        |index| rewrite(index, Vec::clear),
        |index| rewrite(index, |bytes| bytes.fill(0xa5)),
        |index| {
            rewrite(index, |bytes| bytes.iter_mut().skip(700).step_by(97).for_each(|b| *b ^= 4));
        },
        |index| fs::remove_dir_all(index).and_then(|()| fs::write(index, "a file")).unwrap(),
    ];
    let limits = Limits { segment_bytes: 8 << 10, index_every: 16, ..Limits::default() };
    let body = async |rig: &mut Rig| {
        let one = rig.cat("one").await;
        let two = rig.cat("two").await;
        for id in 0..15 {
            rig.applies(one.aim().with_id(id), WIDE).await;
            rig.applies(two.aim(), TALL).await;
        }
        let lone = rig.lone(one.aim(), TALL, Point::BeforeSend).await;
        rig.crash().await;
        rig.start().await;
        rig.observation(lone).await;
        let before = answers(rig).await;

        for (nth, harm) in harms.into_iter().enumerate() {
            rig.shutdown().await;
            assert!(!rig.files("index").is_empty());
            harm(&rig.home().join("index"));
            rig.start().await;
            assert!(answers(rig).await == before, "harm {nth} changed an answer");
        }
    };
    in_world_with(|builder| builder.limits(limits), body);
}

#[test]
fn the_chain_runs_on_through_rotated_files_and_restarts() {
    let limits = Limits { segment_bytes: 4 << 10, ..Limits::default() };
    let body = async |rig: &mut Rig| {
        let worker = rig.cat("agent").await;
        for _ in 0..3 {
            rig.crash().await;
            rig.start().await;
            for _ in 0..8 {
                rig.applies(worker.aim(), WIDE).await;
            }
        }
        let read = pages(Query::oldest().limit(7), async |q| rig.person.records(q).await).await;
        rig.shutdown().await;

        assert!(rig.files("ledger").len() > 3);
        assert!(rig.files("ledger").iter().all(|file| fs::read(file).unwrap().ends_with(b"}\n")));
        let read: Vec<_> = read.concat().into_iter().map(|record| record.line).collect();
        assert_eq!(read, rig.verified_lines());
    };
    in_world_with(|builder| builder.limits(limits), body);
}
