//! What a key has done. Each errand runs the `stepin` command that a person would type, so the two
//! have the same checks and the same words.

use std::env;
use std::path::Path;
use std::process::Stdio;

use stepin::agents::ADAPTERS;
use stepin::{Name, escape};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::mpsc::Sender;

use super::feeds::Heard;

pub enum Errand {
    /// With these arguments of `run`.
    Start(Vec<String>),
    Prompt(Name, String),
    Stop(Name),
    Restart(Name),
    Remove {
        name: Name,
        is_live: bool,
    },
    /// One worker, or all.
    Freeze(Option<Name>),
    Thaw(Option<Name>),
}

impl Errand {
    /// What the person is asked first, if anything.
    pub fn question(&self) -> Option<String> {
        let whom =
            |name: &Option<Name>| name.as_ref().map_or("every worker".into(), Name::to_string);
        Some(match self {
            Self::Start(_) | Self::Prompt(..) => return None,
            Self::Restart(name) => format!("Run {name} again?"),
            Self::Stop(name) => format!("Stop {name}, and all its processes?"),
            Self::Remove { name, is_live: true } => {
                format!("Stop {name} and remove it? Work in its worktree is kept.")
            }
            Self::Remove { name, .. } => format!("Remove {name}? Work in its worktree is kept."),
            Self::Freeze(name) => format!("Freeze {}? That voids grants and requests.", whom(name)),
            Self::Thaw(name) => format!("Thaw {}?", whom(name)),
        })
    }

    /// Begins it, and gives what to say meanwhile.
    pub fn begin(self, tell: Sender<Heard>) -> String {
        let doing = match &self {
            Self::Start(_) => "Starting…".into(),
            Self::Prompt(name, _) => format!("Sending the prompt to {name}…"),
            Self::Stop(name) => format!("Stopping {name}…"),
            Self::Restart(name) => format!("Restarting {name}…"),
            Self::Remove { name, .. } => format!("Removing {name}…"),
            Self::Freeze(_) => "Freezing…".into(),
            Self::Thaw(_) => "Thawing…".into(),
        };
        tokio::spawn(async move {
            let mut started = None;
            let said = self.carry_out(&mut started).await;
            tell.send(Heard::Done { said, started }).await.is_ok()
        });
        doing
    }

    async fn carry_out(self, started: &mut Option<Name>) -> Result<String, String> {
        let on = async |words: &str, name: Option<&Name>, input: &str| {
            let words = words.split(' ').chain(["--"]).chain(name.map(Name::as_str));
            stepin(words, input).await
        };
        match self {
            Self::Start(arguments) => {
                let words =
                    ["run", "--detach"].into_iter().chain(arguments.iter().map(String::as_str));
                let [name, remarks] = stepin(words, "").await?;
                *started = Name::new(&name).ok();
                Ok(format!("Started {name}. {remarks}"))
            }
            Self::Prompt(name, text) => on("send --enter", Some(&name), &text)
                .await
                .map(|_| format!("Typed the prompt into {name}.")),
            Self::Stop(name) => {
                on("stop", Some(&name), "").await.map(|_| format!("Stopped {name}."))
            }
            Self::Restart(name) => on("restart", Some(&name), "").await.map(joined),
            Self::Remove { name, is_live } => {
                if is_live {
                    on("stop", Some(&name), "").await?;
                }
                on("rm", Some(&name), "").await.map(joined)
            }
            Self::Freeze(name) => {
                on("freeze", name.as_ref(), "").await.map(|_| "Frozen. t thaws.".into())
            }
            Self::Thaw(name) => on("thaw", name.as_ref(), "")
                .await
                .map(|_| "Thawed. What the freeze voided stays so.".into()),
        }
    }
}

/// The arguments to offer for a first start: an agent that is installed, in a worktree if this is a
/// repository, or else the person's shell.
pub fn usual_start() -> String {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed =
        |command: &&str| env::split_paths(&path).any(|it| it.join(command).is_file());
    let here = env::current_dir().unwrap_or_default();
    let is_a_repository = here.ancestors().any(|it: &Path| it.join(".git").exists());
    match ADAPTERS.iter().map(|adapter| adapter.command()).find(is_installed) {
        Some(agent) if is_a_repository => format!("--worktree --auto {agent}"),
        Some(agent) => format!("--auto {agent}"),
        None => env::var("SHELL").unwrap_or("sh".into()),
    }
}

/// Gives its standard output and error, each as one escaped line, or both as the error if it fails.
/// What a person has typed is its `input`, since arguments are there for anyone to see.
async fn stepin(words: impl Iterator<Item = &str>, input: &str) -> Result<[String; 2], String> {
    // That path holds also once a newer version has been installed.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("stepin").args(words).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let ran = async {
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // One that has refused reads nothing, and says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let output = ran.await.map_err(|error| format!("stepin could not be run: {error}"))?;
    let said = [output.stdout, output.stderr].map(|bytes| {
        let text = String::from_utf8_lossy(&bytes);
        Vec::from_iter(text.split_whitespace().map(escape)).join(" ")
    });
    if output.status.success() { Ok(said) } else { Err(joined(said)) }
}

fn joined(said: [String; 2]) -> String {
    said.join(" ").trim().into()
}
