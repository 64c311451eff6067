//! A home that changes under a live world.

use std::fs;
use std::path::{Path, PathBuf};

use stepin::{Answer, Code, Query, World};

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Change {
    Remove,
    Replace,
    Rename,
}

impl Change {
    fn make(self, entry: &Path, elsewhere: &Path) {
        fs::rename(entry, elsewhere).unwrap();
        match self {
            Self::Rename => return,
            Self::Replace if elsewhere.is_dir() => {
                fs::create_dir(entry).unwrap();
                copy_files(elsewhere, entry);
            }
            Self::Replace => drop(fs::copy(elsewhere, entry).unwrap()),
            Self::Remove => {}
        }
        fs::remove_dir_all(elsewhere).or_else(|_| fs::remove_file(elsewhere)).unwrap();
    }
}

/// A directory beside the home, on the same disk.
fn beside(rig: &Rig) -> (tempfile::TempDir, PathBuf) {
    let directory = tempfile::tempdir_in(rig.home().parent().unwrap()).unwrap();
    let path = directory.path().join("moved");
    (directory, path)
}

#[test]
fn after_any_change_to_an_entry_it_carries_on_or_seals_and_loses_nothing_unnoticed() {
    let entries = [
        "ledger",
        "ledger/000000000001.jsonl",
        "root",
        "key",
        "payloads",
        "aside",
        "agents",
        "reserve",
        "lock",
    ];
    for (entry, change) in entries
        .into_iter()
        .flat_map(|it| [Change::Remove, Change::Replace, Change::Rename].map(|how| (it, how)))
    {
        in_world(async |rig| {
            let aim = rig.cat("buyer").await.aim();
            rig.ordered("1", "tea").await;
            rig.applies(aim.clone().with_id("first"), WIDE).await;
            let world = rig.person.status().await.unwrap().world_ref;
            let (_kept, elsewhere) = beside(rig);
            change.make(&rig.home().join(entry), &elsewhere);

            let second = rig.person.shape(aim.clone().with_id("second"), TALL).await;
            let status = rig.person.status().await.unwrap();
            let may_seal = !matches!(change, Change::Replace)
                && ["ledger", "root"].iter().any(|it| entry.starts_with(it));
            assert_eq!(second.is_err(), may_seal, "{change:?} {entry}: {second:?}");
            if may_seal {
                turned_away(rig.person.shape(aim, FIRST).await, Code::WorldSealed);
                assert!(status.world_ref.is_none() || status.world_ref == world);
                rig.crash().await;
                rig.start().await;
                return assert!(rig.person.status().await.unwrap().sealed, "{change:?} {entry}");
            }
            rig.ordered("2", "cake").await;
            assert!(rig.home().join("reserve").exists());
            rig.crash().await;
            rig.start().await;
            let records = rig.person.records(Query::newest()).await.unwrap().items;
            assert!(
                records.iter().any(|it| it.line.contains(r#""caller_id":"second""#)),
                "{change:?} {entry}"
            );
        });
    }
}

#[test]
fn a_renamed_home_is_followed_and_nothing_is_made_at_its_old_path() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        rig.applies(aim.clone().with_id("first"), WIDE).await;
        let (_kept, moved) = beside(rig);
        fs::rename(rig.home(), &moved).unwrap();

        let again = rig.person.shape(aim.clone().with_id("first"), WIDE).await;
        assert!(matches!(again, Ok(Answer::Repeated(_))), "{again:?}");
        rig.applies(aim.with_id("second"), TALL).await;
        rig.cat("other").await;
        rig.ordered("1", "tea").await;
        let records = rig.head().await;
        rig.shutdown().await;
        assert!(!rig.home().exists());
        assert_eq!(verifies(&moved).signed_through, records);
    });
}

#[test]
fn a_deleted_home_is_not_made_again() {
    in_world(async |rig| {
        let aim = rig.cat("agent").await.aim();
        rig.rests().await;
        fs::remove_dir_all(rig.home()).unwrap();
        turned_away(rig.person.shape(aim, WIDE).await, Code::WorldSealed);
        assert!(rig.person.run(stepin::Run::new(["cat"])).await.is_err());
        assert!(rig.person.stop_unrecorded("agent").await.is_ok());
        rig.shutdown().await;
        assert!(!rig.home().exists());
    });
}

#[test]
fn no_second_runtime_takes_a_home_whose_lock_was_removed() {
    in_world(async |rig| {
        fs::remove_file(rig.home().join("lock")).unwrap();
        turned_away(World::builder(rig.home()).start().await, Code::HomeLocked);
    });
}

#[test]
fn an_older_ledger_and_root_that_are_copied_back_seal_until_a_repair() {
    for is_noticed in [true, false] {
        in_world(async |rig| {
            let aim = rig.cat("agent").await.aim();
            rig.rests().await;
            let mut backup = contents(rig.home());
            backup.retain(|(path, _)| path.starts_with("ledger/") || path == "root");
            rig.applies(aim.clone().with_id("once"), WIDE).await;
            rig.rests().await;
            backup
                .iter()
                .for_each(|(path, bytes)| fs::write(rig.home().join(path), bytes).unwrap());

            if is_noticed {
                assert!(rig.person.shape(aim.clone().with_id("other"), TALL).await.is_err());
                rig.person.records(Query::newest()).await.unwrap();
                assert!(rig.person.status().await.unwrap().sealed);
            }
            rig.shutdown().await;
            rig.start().await;
            turned_away(rig.person.shape(aim.with_id("once"), WIDE).await, Code::WorldSealed);

            rig.person.repair().await.unwrap();
            rig.shutdown().await;
            rig.start().await;
            assert!(!rig.person.status().await.unwrap().sealed);
            verifies(rig.home());
        });
    }
}

#[test]
fn a_directory_that_is_in_other_use_is_refused_untouched() {
    use std::os::unix::fs::PermissionsExt;
    for file in ["key", "root", "reserve", "index/page.html"] {
        patiently(async {
            let directory = tempfile::tempdir().unwrap();
            fs::set_permissions(&directory, fs::Permissions::from_mode(0o700)).unwrap();
            fs::create_dir_all(directory.path().join(file).parent().unwrap()).unwrap();
            fs::write(directory.path().join(file), "precious").unwrap();
            turned_away(World::builder(&directory).start().await, Code::HomeUnusable);
            assert_eq!(contents(directory.path()), [(file.into(), b"precious".into())]);
        });
    }
}

#[test]
fn a_reserve_of_spaces_is_replaced_by_one_that_no_disk_can_compress() {
    in_world(async |rig| {
        rig.shutdown().await;
        let reserve = rig.home().join("reserve");
        fs::write(&reserve, vec![b' '; 2 << 20]).unwrap();
        rig.start().await;
        let bytes = fs::read(reserve).unwrap();
        let words: std::collections::HashSet<_> = bytes.chunks(16).collect();
        assert_eq!(words.len(), (2 << 20) / 16);
    });
}
