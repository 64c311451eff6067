//! Writes an export: the journal up to a checkpoint, its payloads, that checkpoint and an
//! inventory.

mod draft;

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{io, thread};

use self::draft::{ExportDraft, failed};
use super::{Inventory, ListedFile, Verify};
use crate::ledger::segment::{Chain, MAX_SEGMENT};
use crate::ledger::{Home, Ledger};
use crate::model::Refusal;
use crate::model::records::Checkpoint;
use crate::text::json_line;

/// Syncs that are made together share the file system's commits.
const SYNCS_AT_ONCE: usize = 8;

impl Ledger {
    /// Makes room for an export into `directory`, which must be new or empty.
    pub fn draft_export(&self, directory: &Path) -> Result<ExportDraft, Refusal> {
        if let Some(damage) = self.damage() {
            return Err((&damage).into());
        }
        self.home().clear_unfinished_exports();
        ExportDraft::begin(self.home().path(), directory)
            .map_err(|error| failed(&error).with_detail(directory.display()))
    }

    /// Signs the last record, and writes everything up to it, durably, into the directory of a
    /// draft. It ends early if that is taken away. Nobody may delete payloads meanwhile.
    pub fn export(&self, draft: &Path) -> Result<Checkpoint, Refusal> {
        self.write_export(&Home::new(draft)).map_err(|error| failed(&error))
    }

    fn write_export(&self, export: &Home) -> io::Result<Checkpoint> {
        let checkpoint = self.checkpoint()?;
        let mut files = Vec::new();
        let mut write = |path: String, contents: &[u8]| {
            fs::write(export.path().join(&path), contents)?;
            files.push(ListedFile::of(path, contents));
            io::Result::Ok(())
        };
        DirBuilder::new().mode(0o700).create(export.ledger())?;
        DirBuilder::new().mode(0o700).create(export.payloads())?;

        let mut segments = self.view.read().segments.clone();
        segments.retain(|segment| segment.first <= checkpoint.seq);
        for (nth, segment) in segments.iter().enumerate() {
            let bytes = self.storage.read(&segment.path(&self.home().ledger()), MAX_SEGMENT)?;
            let last = nth + 1 == segments.len();
            let end = if last {
                Chain::trusting(&bytes, segment.first).end_of(checkpoint.seq)?
            } else {
                bytes.len()
            };
            write(format!("ledger/{}", segment.name), &bytes[..end])?;
        }
        let named = Verify::new(export.path()).named_payloads().map_err(io::Error::other)?;
        for (hash, _) in named.into_iter().filter(|(_, named)| !named.forgotten) {
            let payload =
                self.payloads.get(hash).map_err(|refusal| io::Error::other(refusal.message))?;
            write(format!("payloads/{hash}"), &payload)?;
        }
        write("root".into(), &json_line(&checkpoint))?;
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut written: Vec<_> = files.iter().map(|file| export.path().join(&file.path)).collect();
        let inventory = export.path().join(Inventory::FILE);
        fs::write(&inventory, Inventory::spell(files))?;
        written.extend([inventory, export.ledger(), export.payloads(), export.path().into()]);
        sync_all(&written)?;
        Ok(checkpoint)
    }
}

fn sync_all(paths: &[PathBuf]) -> io::Result<()> {
    let sync = |share: &[PathBuf]| share.iter().try_for_each(|path| File::open(path)?.sync_all());
    thread::scope(|scope| {
        let shares = paths.chunks(paths.len().div_ceil(SYNCS_AT_ONCE));
        let syncs = shares.map(|share| thread::Builder::new().spawn_scoped(scope, || sync(share)));
        let syncs: Vec<_> = syncs.collect::<io::Result<_>>()?;
        syncs.into_iter().try_for_each(|sync| sync.join().expect("a sync does not panic"))
    })
}
