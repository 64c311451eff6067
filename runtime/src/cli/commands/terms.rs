//! The options that give a confined worker more, or less. `run` and `project` share them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use stepin::{Bytes, HostPattern, Terms};

#[derive(Args)]
#[command(next_help_heading = "Terms of confinement, each of which may be repeated")]
pub struct TermsArgs {
    /// A host that it may reach unasked, such as example.org, *.example.org or localhost:5432
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<HostPattern>,
    /// A further path that it may write to
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// A path that it may read, though credentials are kept there
    #[arg(long, value_name = "PATH")]
    readable: Vec<PathBuf>,
    /// A further path that it must not change
    #[arg(long, value_name = "PATH")]
    protect: Vec<PathBuf>,
    /// A variable that it inherits, though that looks like a credential
    #[arg(long, value_name = "NAME", value_parser = variable)]
    pass_env: Vec<OsString>,
}

impl TermsArgs {
    /// With each path absolute.
    pub fn terms(self) -> std::io::Result<Terms> {
        let absolute = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .map(|it| std::path::absolute(it).map(Bytes::from))
                .collect::<Result<_, _>>()
        };
        Ok(Terms {
            hosts: self.allow_host.into_iter().collect(),
            writable: absolute(self.writable)?,
            readable: absolute(self.readable)?,
            protected: absolute(self.protect)?,
            passed: self.pass_env.into_iter().map(Bytes::from).collect(),
            ..Terms::default()
        })
    }
}

fn variable(name: &str) -> Result<OsString, &'static str> {
    if name.is_empty() || name.contains(['=', '*', '?', ',', ' ', '$']) {
        Err("give one variable's whole name, and nothing else")
    } else {
        Ok(name.into())
    }
}
