//! A root that the embedder supplies.

use std::io;
use std::sync::{Arc, Mutex};

use stepin::records::{Checkpoint, DamageKind};
use stepin::{Assurance, Code, Root};

use crate::support::*;

/// A root that is out of the reach of whoever edits the home.
#[derive(Clone, Default)]
struct Vault(Arc<Mutex<Option<Checkpoint>>>);

impl Root for Vault {
    fn assurance(&self) -> Assurance {
        Assurance::Protected
    }

    fn read(&self) -> io::Result<Option<Checkpoint>> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn swap(&self, expected: Option<&Checkpoint>, next: &Checkpoint) -> io::Result<bool> {
        let mut held = self.0.lock().unwrap();
        let place = |root: &Checkpoint| (root.world_generation, root.seq);
        assert!(held.as_ref().map(place) <= Some(place(next)), "the root was moved back");
        Ok(held.as_ref() == expected && held.insert(next.clone()) == next)
    }
}

#[test]
fn a_protected_root_shows_that_the_whole_home_was_put_back() {
    let vault = Vault::default();
    in_world_with(
        |builder| builder.root(vault.clone()).demand(Assurance::Protected),
        async |rig| {
            let backup = tempfile::tempdir().unwrap();
            copy_files(&rig.home().join("ledger"), backup.path());
            rig.ordered("first", "tea").await;
            assert_eq!(vault.read().unwrap().unwrap().seq, rig.head().await);
            rig.shutdown().await;
            assert!(!rig.home().join("root").exists());
            let local = rig.builder.clone().root_file(backup.path().join("root")).start().await;
            turned_away(local, Code::RootAssuranceInsufficient);

            copy_files(backup.path(), &rig.home().join("ledger"));
            rig.start().await;
            let plan = rig.person.repair().await.unwrap();
            assert_eq!(plan.damage.kind, DamageKind::JournalBehindRoot);
            let export = backup.path().join("export");
            assert_eq!(rig.person.export(&export).await.ok(), vault.read().unwrap());
            assert_eq!(verifies(&export).repairs[0].former_root.as_ref().unwrap().seq, 4);
        },
    );
}
