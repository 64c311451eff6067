//! The options that give a confined worker more, or less. `run` and `project` share them.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use stepin::{Bytes, HostPattern, Preset, Terms};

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
    pub const NAMES: [&str; 5] = ["allow_host", "writable", "readable", "protect", "pass_env"];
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

#[derive(Args)]
pub struct PresetArgs {
    /// A common set of scopes to grant. It may be repeated, or be a list with commas
    #[arg(long, value_name = "P", value_delimiter = ',', value_parser = preset())]
    pub preset: Vec<Preset>,
}

fn preset() -> impl TypedValueParser<Value = Preset> {
    let described = Preset::ALL.map(|it| PossibleValue::new(it.as_str()).help(it.description()));
    PossibleValuesParser::new(described).try_map(|name| name.parse())
}
