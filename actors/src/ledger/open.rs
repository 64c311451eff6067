//! Opening a ledger: taking its home, and then recovering its journal.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use super::error::LedgerError;
use super::growth::Growth;
use super::handle::WriteState;
use super::quota::Quotas;
use super::recover::Indexes;
use super::reserve::Reserve;
use super::root::{self, LocalRoot};
use super::tenancy::HomeLock;
use super::view::View;
use super::{Assurance, Home, Ledger, LedgerWriter, Options, Payloads, Root, RootPlace};
use crate::model::{Code, Refusal};

impl Ledger {
    /// Takes the home and recovers its journal. A damaged one opens too, sealed.
    ///
    /// Any number may share the ledger, to read it. Only the one writer can add records.
    pub fn open(options: Options) -> Result<(Arc<Self>, LedgerWriter), Refusal> {
        let ledger = Self::lock(options)?;
        ledger.recover(&mut ledger.writer.lock(), Indexes::Trust).map_err(|fault| match fault {
            LedgerError::Io(error) => ledger.home().unusable(&error),
            fault => fault.into(),
        })?;
        ledger.reserve.restore();
        ledger.close_accounts();
        let ledger = Arc::new(ledger);
        Ok((ledger.clone(), LedgerWriter::new(ledger)))
    }

    /// Takes the home, and reads nothing yet.
    fn lock(
        Options { home, storage, root, assurance, limits, payload_quota, clock, progress }: Options,
    ) -> Result<Self, Refusal> {
        let offered =
            if let RootPlace::Custom(root) = &root { root.assurance() } else { Assurance::Local };
        if offered < assurance {
            let message = format!("a {assurance} root is demanded, and this one is {offered}");
            return Err(Refusal::new(Code::RootAssuranceInsufficient, message));
        }
        home.prepare()?;
        let lock = HomeLock::take(&home)?;
        let (open, home) = (lock.home(), lock.home().now());
        let local = |path: PathBuf| {
            let file = open.locate(&path);
            (
                Arc::new(LocalRoot { storage: storage.clone(), file: file.clone() })
                    as Arc<dyn Root>,
                Some(file),
            )
        };
        let (root, root_file) = match root {
            RootPlace::Home => local(home.root()),
            RootPlace::File(path) => local(root::check_file(&path, &home)?),
            RootPlace::Custom(root) => (root, None),
        };
        Ok(Self {
            writer: Mutex::new(WriteState { lock: Some(lock), journal: None, failing: false }),
            payloads: Payloads::new(storage.clone(), open.entry(Home::payloads)),
            quotas: Quotas::new(open.entry(Home::agents), payload_quota),
            reserve: Reserve::new(storage.clone(), open.entry(Home::reserve), limits.reserve_bytes),
            view: RwLock::new(View::empty(open.entry(Home::index))),
            flushing: Mutex::default(),
            signer: Mutex::default(),
            key: Mutex::default(),
            last_written: OnceLock::new(),
            growth: Growth::new(),
            retired: AtomicBool::new(false),
            home: open,
            clock,
            storage,
            root,
            root_file,
            limits,
            progress,
        })
    }
}
