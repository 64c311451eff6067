//! `keygen`, and loading the key that it made in order to sign.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;
use serde_json::json;
use stepin::requests::GetSigningContext;
use stepin::{Name, SecretKey, Signer, SigningContext};

use crate::cli::client::connecting::AutoStart;
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::read_file;
use crate::cli::print::output::Output;
use crate::cli::{config, done};

const MAX_KEY_FILE: usize = 1 << 20;

#[derive(Args)]
pub struct KeygenArgs {
    /// The file for the private key, which must be new
    file: PathBuf,
}

impl KeygenArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let key = SecretKey::generate()?;
        write_private(&self.file, &key)
            .with_context(|| format!("cannot make {}", self.file.display()))?;
        out.either(&json!({ "key": key.public() }), key.public())?;
        Ok(ExitAs::Done)
    }
}

/// A seat's or sentinel's key, with the world and epoch that its signatures must name now.
pub struct Signatory {
    pub session: Session,
    pub signer: Signer,
    pub signing: SigningContext,
    /// The epoch of its RED, if one stands.
    pub red: Option<u64>,
}

impl Signatory {
    pub fn connect(name: Name, key_file: &Path) -> anyhow::Result<Self> {
        let key = SecretKey::parse(&read_file(key_file, MAX_KEY_FILE)?)
            .with_context(|| format!("{} is not a key from `stepin keygen`", key_file.display()))?;
        // Safe from either side, since a daemon that would bear an agent's mark refuses to start.
        let mut session = Session::new(config::home()?, AutoStart::Always);
        let (signing, red) = session.call(GetSigningContext { signer: name.clone() })?;
        Ok(Self { session, signer: Signer { name, key }, signing, red })
    }
}

fn write_private(path: &Path, key: &SecretKey) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    let written = file.write_all(key.file_contents().as_bytes()).and_then(|()| file.sync_all());
    if written.is_err() && std::fs::remove_file(path).is_err() {
        done::note(|| "the file was made".into());
    }
    written
}
