//! `http`: a request that is sent at most once.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use stepin::approval::MAX_PAYLOAD_BYTES;
use stepin::requests::AskHttp;

use super::ask::{Asking, AsksForEffect, ask};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::{parse_time, read_argument};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct HttpArgs {
    #[command(flatten)]
    asking: Asking,
    /// Give up after this long, which leaves its outcome unknown
    #[arg(long, value_name = "SECS", value_parser = parse_time, default_value = "60")]
    timeout: Duration,
    /// Such as GET or POST
    method: String,
    /// An http or https URL
    url: String,
    /// A header, which is shown and stored
    #[arg(long, short = 'H', value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// A header whose value is in a variable, and is never shown or stored
    #[arg(long, value_name = "NAME=VAR")]
    header_env: Vec<String>,
    /// The body, or @FILE for a file's bytes, or @- for standard input's
    #[arg(long, short, allow_hyphen_values = true)]
    data: Option<OsString>,
}

impl HttpArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let (id, claim) = self.asking.into_parts();
        let mut http =
            stepin::Http::new(&id, self.method, self.url).timeout(self.timeout).claim(claim);
        http = with_headers(http, &self.header, &self.header_env)?;
        if let Some(data) = self.data {
            http = http.body(read_argument(data, MAX_PAYLOAD_BYTES)?);
        }
        ask(&id, &AskHttp { http }, out)
    }
}

/// Adds headers that are written `NAME: VALUE`, and secret ones that are written `NAME=VAR`.
pub fn with_headers(
    mut http: stepin::Http,
    plain: &[String],
    secret: &[String],
) -> anyhow::Result<stepin::Http> {
    for header in plain {
        let (name, value) = header.split_once(':').context("a header is written NAME: VALUE")?;
        http = http.header(name, value);
    }
    for header in secret {
        let (name, variable) =
            header.split_once('=').context("--header-env is written NAME=VAR")?;
        // The name is not repeated, in case it is the secret itself, given by mistake.
        let value = std::env::var_os(variable)
            .with_context(|| format!("the variable for the header {name} is not set"))?;
        http = http.secret_header(name, variable, value);
    }
    Ok(http)
}

impl AsksForEffect for AskHttp {
    fn exit(_: Option<u16>) -> ExitAs {
        ExitAs::Done
    }

    fn remark(status: Option<u16>) -> Option<String> {
        status
            .filter(|status| *status >= 300)
            .map(|status| format!("the response has status {status}"))
    }
}
