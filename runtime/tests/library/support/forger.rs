//! An export or a home in the hands of someone who knows the format.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use stepin::records::{Checkpoint, Head};
use stepin::{Digest, Flaw, PublicKey, RecordId, SecretKey, Verify, World};
use tempfile::TempDir;

use super::{Files, contents, json, old_home, patiently};

/// The files of an export of `home`.
pub fn exported(home: TempDir) -> Files {
    let export = tempfile::tempdir().unwrap();
    patiently(async {
        let world = World::builder(&home).confine(false).start().await.unwrap();
        world.reader().export(&export).await.unwrap();
        world.shutdown().await;
    });
    contents(export.path())
}

pub static OWN_KEY: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::parse(&fs::read(old_home().path().join("key")).unwrap()).unwrap());
pub static GENUINE: LazyLock<Files> = LazyLock::new(|| exported(old_home()));

pub struct Forger {
    directory: TempDir,
    pub records: Vec<Value>,
}

impl Forger {
    /// With an export of the fixture.
    pub fn new() -> Self {
        Self::with(&GENUINE)
    }

    pub fn with(files: &Files) -> Self {
        let mut forger = Self { directory: tempfile::tempdir().unwrap(), records: Vec::new() };
        for (path, bytes) in files {
            forger.write(path, bytes);
            if path.starts_with("ledger/") {
                forger.records.extend(str::from_utf8(bytes).unwrap().lines().map(json));
            }
        }
        forger
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    /// The index of the first record whose kind has these words, of the effect with this id if any.
    #[track_caller]
    pub fn find(&self, kind: &str, id: Option<&str>) -> usize {
        let fits = |record: &Value| {
            record["kind"].as_str().unwrap().contains(kind)
                && record["invocation_id"].as_str() == id
        };
        self.records.iter().position(fits).unwrap()
    }

    /// Writes the records as they are, in one file.
    pub fn save(&self) -> &Self {
        fs::remove_dir_all(self.path("ledger")).unwrap();
        let lines: String = self.records.iter().map(|record| format!("{record}\n")).collect();
        self.write("ledger/000000000001.jsonl", lines);
        self
    }

    /// Numbers and hashes the records anew, and writes them.
    pub fn rechain(&mut self) -> &Self {
        self.rechain_from(0)
    }

    /// [`Self::rechain`], leaving those before `index` as they are.
    pub fn rechain_from(&mut self, index: usize) -> &Self {
        let hash = |record: &Value| record["hash"].as_str().unwrap().parse().unwrap();
        let mut prev = self.records[..index].last().map_or(Digest::ZERO, hash);
        for (record, seq) in self.records.iter_mut().zip(1..).skip(index) {
            (record["id"], record["seq"]) = (json!(RecordId(seq)), json!(seq));
            (record["batch"], record["prev"]) = (json!(seq), json!(prev));
            record.as_object_mut().unwrap().shift_remove("hash");
            prev = Digest::of(record.to_string().strip_suffix('}').unwrap().as_bytes());
            record["hash"] = json!(prev);
        }
        self.save()
    }

    /// Writes a root for the last record.
    pub fn sign(&self, key: &SecretKey) -> &Self {
        let mut root: Checkpoint =
            serde_json::from_slice(&fs::read(self.path("root")).unwrap()).unwrap();
        let head: Head = serde_json::from_value(self.records.last().unwrap().clone()).unwrap();
        let message = Checkpoint::message(&root.world_ref, root.world_generation, head);
        (root.seq, root.hash, root.signature) = (head.seq, head.hash, key.sign(message.as_bytes()));
        self.write("root", json!(root).to_string());
        self
    }

    /// Makes the inventory fit the files.
    pub fn relist(&self) -> &Self {
        let mut files = contents(self.directory.path());
        files.retain(|(path, _)| path != "inventory.json");
        let files = files.iter().map(|(path, bytes)| {
json!({ "path": path, "bytes": bytes.len(), "sha256": Digest::of(bytes) })
});
        let files: Vec<_> = files.collect();
        self.write("inventory.json", json!({ "format": 1, "files": files }).to_string());
        self
    }

    pub fn verify(&self, key: PublicKey) -> Verify {
        Verify::new(&self.directory).key(key)
    }

    /// What someone finds who has pinned the world's key.
    #[track_caller]
    pub fn flaw(&self) -> Flaw {
        let report = self.verify(OWN_KEY.public()).run();
        assert!(!report.ok, "the forgery verifies: {report:?}");
        report.flaw.unwrap()
    }

    /// Checks that the flaw is laid to the record at `index`, in these words.
    #[track_caller]
    pub fn is_caught_at(&self, index: usize, words: &str) {
        let flaw = self.flaw();
        assert_eq!(flaw.record, Some(RecordId(index as u64 + 1)), "{flaw}");
        assert!(flaw.what.contains(words), "{flaw}");
    }
}
