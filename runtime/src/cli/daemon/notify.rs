//! Runs `notify_command` when a worker wants attention.
//!
//! An agent's text reaches it only in variables, escaped, and never as part of a command line.

use std::process::Stdio;
use std::time::Duration;

use stepin::records::End;
use stepin::words::need_in_words;
use stepin::{Notice, Subscription, escape};
use stepin_host::sys::process;
use tokio::process::Command;

use tokio::task::JoinSet;

use crate::cli::config::NotifyCommand;

const AT_ONCE: usize = 8;
const TIME_LIMIT: Duration = Duration::from_secs(30);

pub async fn run(notify: NotifyCommand, mut notices: Subscription<Notice>) {
    let argv = match notify {
        NotifyCommand::Shell(script) => vec!["/bin/sh".into(), "-c".into(), script],
        NotifyCommand::Argv(argv) => argv,
    };
    let Some((program, arguments)) = argv.split_first() else { return };
    let mut running = JoinSet::new();
    while let Ok(notice) = notices.recv().await {
        let mut command = Command::new(program);
        command.args(arguments).envs(variables(notice)).kill_on_drop(true);
        process::detach(
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).as_std_mut(),
        );
        if running.len() == AT_ONCE {
            running.join_next().await;
        }
        running.spawn(async move {
            match tokio::time::timeout(TIME_LIMIT, command.status()).await {
                Ok(Ok(status)) if status.success() => {}
                failure => tracing::warn!(?failure, "notify_command failed"),
            }
        });
    }
}

fn variables(notice: Notice) -> Vec<(&'static str, String)> {
    let (event, worker, happened, extra) = match notice {
        Notice::Bell { worker, title } => {
            ("bell", worker, "rang its bell".into(), ("STEPIN_TITLE", escape(&title)))
        }
        Notice::Request { actor, reference } => {
            ("request", actor, "asks for approval".into(), ("STEPIN_REF", reference.to_string()))
        }
        Notice::Waiting { worker, need } => {
            let happened = format!("waits for {}", need_in_words(need));
            ("waiting", worker, happened, ("STEPIN_WAITING_FOR", need.to_string()))
        }
        Notice::Idle { worker } => {
            ("idle", worker, "has ended its turn".into(), ("STEPIN_WAITING_FOR", String::new()))
        }
        Notice::Ended { worker, end: End::Exited(exit) } => {
            let status = exit.status().to_string();
            ("exit", worker, format!("exited with status {status}"), ("STEPIN_STATUS", status))
        }
        Notice::Ended { worker, .. } => {
            ("exit", worker, "was lost".into(), ("STEPIN_STATUS", String::new()))
        }
    };
    let message = format!("{worker} {happened}");
    vec![
        ("STEPIN_EVENT", event.into()),
        ("STEPIN_NAME", worker.to_string()),
        ("STEPIN_MESSAGE", message),
        extra,
    ]
}
