//! An export appears whole, or not at all.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use stepin::faults::{Armed, StoragePoint};
use stepin::records::Checkpoint;
use stepin::{Code, Refusal};
use tokio::task::JoinHandle;

use crate::support::*;

fn is_empty(directory: &Path) -> bool {
    fs::read_dir(directory).unwrap().next().is_none()
}

/// An export that has copied the journal, and stays at its first payload.
async fn halfway(rig: &Rig, to: PathBuf) -> (Armed, JoinHandle<Result<Checkpoint, Refusal>>) {
    rig.ordered("first", "tea").await;
    let stall = rig.storage.on(StoragePoint::AnyRead).skip(1).stall();
    let person = rig.person.clone();
    let export = tokio::spawn(async move { person.export(to).await });
    stall.fired().await;
    (stall, export)
}

#[test]
fn nothing_is_there_until_all_of_it_is() {
    in_world(async |rig| {
        let place = tempfile::tempdir().unwrap();
        let to = place.path().join("new/bundle");
        let (stall, export) = halfway(rig, to.clone()).await;
        assert!(!to.exists());
        stall.release();
        export.await.unwrap().unwrap();
        assert!(verifies(&to).payloads > 0);
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    });
}

#[test]
fn one_that_is_dropped_ends_and_leaves_nothing() {
    for to in ["bundle", ""] {
        in_world(async |rig| {
            let place = tempfile::tempdir().unwrap();
            let (stall, export) = halfway(rig, place.path().join(to)).await;
            assert!(!is_empty(place.path()));
            export.abort();
            until(async || is_empty(place.path())).await;
            stall.release();
            // This waits for every export that still reads.
            rig.person.prune(std::time::Duration::MAX).await.unwrap();
            assert!(is_empty(place.path()));
        });
    }
}

#[test]
fn one_that_fails_leaves_nothing_and_takes_nothing_from_another() {
    in_world(async |rig| {
        let place = tempfile::tempdir().unwrap();
        let to = place.path().join("new/bundle");
        let broken = rig.storage.on(StoragePoint::AnyRead).always().fail(ErrorKind::Other);
        turned_away(rig.person.export(&to).await, Code::ExportFailed);
        assert!(broken.has_fired() && is_empty(place.path()));
        broken.release();

        let (stall, slower) = halfway(rig, to.clone()).await;
        rig.person.export(&to).await.unwrap();
        stall.release();
        turned_away(slower.await.unwrap(), Code::ExportFailed);
        verifies(&to);
        assert_eq!(fs::read_dir(&place).unwrap().count(), 1);
    });
}
