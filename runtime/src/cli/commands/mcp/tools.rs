//! The tools and their arguments. A model reads all of this, the comments on fields too.

use std::time::Duration;

use anyhow::Context;
use rmcp::handler::server::common::schema_for_input;
use rmcp::model::{Tool, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use serde::Deserialize;
use stepin::requests::{AskExec, AskHttp};
use stepin::{Claim, Exec, Http, Query};

use crate::cli::commands::effects::with_headers;

pub const INSTRUCTIONS: &str = "\
    You run under stepin, which usually confines you: you can write in your project, but cannot \
    use the person's credentials (ssh keys, forge and cloud logins) or write elsewhere, and a new \
    network host waits for their approval. Do ordinary work with your usual tools.\n\
    When a command needs what is fenced off, such as `git push`, `gh` or a deploy, or has failed \
    for that reason, do not look for a way round: call `exec` with `outside: true`. Use `exec` or \
    `http` also for anything that must not happen twice, such as a payment or a release. The call \
    itself asks the person, and waits for their decision, which can take minutes.\n\
    Each such call has an id of your choosing, under which it runs at most once. If a reply is \
    lost, repeat the call with the same id. If it is denied, or its outcome is unknown, tell the \
    person, and do not retry under a new id.";

const EXEC: &str = "\
    Ask the person to let one command run, wait for their decision, and run it at most once. With \
    `outside: true` it runs outside your sandbox, with the person's files, credentials and \
    network: use that for `git push`, `gh`, `ssh`, publishing or deploying, and when a command \
    failed because the sandbox blocked it. For ordinary commands use your own shell. The command \
    gets no input and no terminal. Returns its exit status, and the start and end of its output.";

const HTTP: &str = "\
    Ask the person to let one HTTP request be sent, wait for their decision, and send it at most \
    once. Use it for a request that changes something and must not be repeated, such as an order \
    or a message. It follows no redirect and never retries. Returns the status code, and the \
    start and end of the body.";

const INBOX: &str = "\
    List what people have done to your terminal: typing, resizing, stopping and freezing, each \
    with its outcome. Use it when a command was interrupted or behaved oddly, to learn whether a \
    person stepped in.";

const RECEIPTS: &str = "\
    List the records of what you have asked for, by id: each request, decision, attempt and \
    outcome. Use it after a restart or a lost reply, to learn whether something ran. APPLIED \
    means that it ran to its end, REFUSED that it did not run, and INDETERMINATE that it may have.";

pub fn all() -> Vec<Tool> {
    fn tool<T: JsonSchema + 'static>(name: &'static str, about: &'static str, reads: bool) -> Tool {
        let schema = schema_for_input::<T>().expect("a struct's schema is an object's");
        Tool::new(name, about, schema).annotate(ToolAnnotations::new().read_only(reads))
    }
    vec![
        tool::<ExecCall>("exec", EXEC, false),
        tool::<HttpCall>("http", HTTP, false),
        tool::<ListCall>("inbox", INBOX, true),
        tool::<ListCall>("receipts", RECEIPTS, true),
    ]
}

// What is optional has a plain type in the schemas, since some model services take no other. The
// id is never made up here: a retry after a lost reply would get another, and so run again.
#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Asking {
    #[schemars(description = "Your name for this one action, such as `push-login-fix-1`, of \
        letters, digits and `._:-`. Under one id it runs at most once, and the same call again \
        only returns the saved result. So keep the id to retry after a lost reply or a timeout, \
        and take a new one for each new action, or to run a command again on purpose.")]
    pub id: String,
    /// Why you need this, in a sentence, for the person who decides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    reason: Option<String>,
    /// Seconds after which it is given up, once it has begun. Its outcome is then unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "f64")]
    timeout: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct ExecCall {
    #[serde(flatten)]
    pub asking: Asking,
    /// The program and its arguments, such as `["git", "push"]`. No shell reads them.
    argv: Vec<String>,
    /// The directory to run in. By default it is the one in which you were started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    cwd: Option<String>,
    /// Run it outside your sandbox, with the person's files, credentials and network.
    #[serde(default)]
    outside: bool,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct HttpCall {
    #[serde(flatten)]
    pub asking: Asking,
    /// Such as GET or POST.
    method: String,
    /// An http or https URL.
    url: String,
    /// Headers, each as `NAME: VALUE`. They are shown and stored, so put no secret here.
    #[serde(default)]
    headers: Vec<String>,
    /// Secret headers, each as `NAME=VAR`, where the environment variable VAR holds the value.
    #[serde(default)]
    header_env: Vec<String>,
    /// The body, as text.
    #[serde(default)]
    body: String,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct ListCall {
    /// List what follows the record that has this id. By default the newest are listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    after: Option<String>,
}

impl Asking {
    fn claim(&self) -> Claim {
        Claim { summary: None, reason: self.reason.clone() }
    }

    fn timeout(&self) -> anyhow::Result<Option<Duration>> {
        let time = |seconds| Duration::try_from_secs_f64(seconds).ok().filter(|it| !it.is_zero());
        let checked = |it| time(it).context("a timeout is a positive number of seconds");
        self.timeout.map(checked).transpose()
    }
}

impl ExecCall {
    pub fn request(&self) -> anyhow::Result<AskExec> {
        anyhow::ensure!(!self.argv.is_empty(), "`argv` names no program");
        let mut exec = Exec::new(&self.asking.id, &self.argv).claim(self.asking.claim());
        if let Some(directory) = self.cwd.as_ref().filter(|it| !it.is_empty()) {
            exec = exec.directory(directory);
        }
        if let Some(timeout) = self.asking.timeout()? {
            exec = exec.timeout(timeout);
        }
        Ok(AskExec { exec: if self.outside { exec.outside() } else { exec } })
    }
}

impl HttpCall {
    pub fn request(&self) -> anyhow::Result<AskHttp> {
        let Self { asking, method, url, headers, header_env, body } = self;
        let mut http = Http::new(&asking.id, method, url).claim(asking.claim()).body(body.as_str());
        if let Some(timeout) = asking.timeout()? {
            http = http.timeout(timeout);
        }
        Ok(AskHttp { http: with_headers(http, headers, header_env)? })
    }
}

impl ListCall {
    pub fn query(self) -> Query {
        self.after.filter(|it| !it.is_empty()).into_iter().fold(Query::newest(), Query::after)
    }
}
