//! What a new run needs on the disk and in its environment.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;

use stepin_host::protocol::{Confinement, Start};

use super::run::{Run, set_variable};
use crate::ledger::Ledger;

use crate::model::records::Launch;
use crate::participants::workers::HostFiles;

/// Makes the files that a run needs, and gives what its host is to start. It blocks.
pub(super) fn prepare(ledger: &Ledger, launch: &Launch, run: Run) -> io::Result<Start> {
    let (home, Run { mut program, size, await_viewer, confined, .. }) = (ledger.home(), run);
    let files = HostFiles::of(launch, &home);
    set_variable(&mut program, "STEPIN_HOME", home.path());
    set_variable(&mut program, "STEPIN_WORKER", launch.worker.as_str());
    let mut confinement = None;
    if let Some((mut writable, scratch)) = confined.zip(files.scratch.as_ref()) {
        DirBuilder::new().mode(0o700).create(scratch)?;
        set_variable(&mut program, "TMPDIR", scratch);
        writable.extend([program.directory.clone(), scratch.canonicalize()?.into()]);
        let hidden = ledger.private_paths().into_iter().map(Into::into).collect();
        confinement = Some(Confinement { writable, hidden });
    }
    HostFiles::make_directory(&home)?;
    files.write_tag(launch);
    Ok(Start { program, size: size.unwrap_or_default(), await_viewer, confinement })
}
