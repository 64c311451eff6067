//! Writes an export: the journal up to a checkpoint, its payloads, that checkpoint and an
//! inventory.

use std::path::Path;
use std::{fs, io};

use super::{Inventory, Item, Verify};
use crate::ledger::segment::{Chain, MAX_SEGMENT};
use crate::ledger::storage::{Disk, Storage, found};
use crate::ledger::{Home, Ledger};
use crate::model::records::Checkpoint;
use crate::model::{Code, Refusal};
use crate::text::json_line;

impl Ledger {
    /// Signs the last record, and exports everything up to it into `directory`, which must be new
    /// or empty. Nobody may delete payloads meanwhile.
    pub fn export(&self, directory: &Path) -> Result<Checkpoint, Refusal> {
        let failed = |error: io::Error| {
            Refusal::new(Code::ExportFailed, format!("no export was made: {error}"))
                .with_detail(directory.display())
        };
        if let Some(damage) = self.damage() {
            return Err((&damage).into());
        } else if found(fs::read_dir(directory))
            .map_err(failed)?
            .is_some_and(|mut entries| entries.next().is_some())
        {
            return Err(failed(io::Error::other("the directory is not empty")));
        }
        let export = Home::new(directory);
        self.write_export(&export).map_err(|error| {
            let _ = (
                fs::remove_dir_all(export.ledger()),
                fs::remove_dir_all(export.payloads()),
                fs::remove_file(export.root()),
            );
            failed(error)
        })
    }

    fn write_export(&self, export: &Home) -> io::Result<Checkpoint> {
        let checkpoint = self.checkpoint()?;
        let mut files = Vec::new();
        let mut write = |path: String, contents: &[u8]| {
            fs::write(export.path().join(&path), contents)?;
            files.push(Item::of(path, contents));
            io::Result::Ok(())
        };
        Disk.create_dir(&export.ledger())?;
        Disk.create_dir(&export.payloads())?;

        let mut segments = self.view.read().segments.clone();
        segments.retain(|segment| segment.first <= checkpoint.seq);
        for (nth, segment) in segments.iter().enumerate() {
            let bytes = self.storage.read(&segment.path(&self.home.ledger()), MAX_SEGMENT)?;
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
        fs::write(export.path().join(Inventory::FILE), Inventory::spell(files))?;
        Ok(checkpoint)
    }
}
