//! `completions`: a shell's completions, from the definition of the commands.

use clap::{Arg, Args, Command};
use clap_complete::Shell;
use serde_json::json;

use crate::cli::client::hosts;
use crate::cli::config;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

/// The commands whose plain arguments are workers' names, each with that argument.
const TAKE_WORKERS: [(&str, &str); 13] = [
    ("attach", "name"),
    ("diff", "name"),
    ("freeze", "name"),
    ("grant", "actors"),
    ("resize", "name"),
    ("restart", "names"),
    ("revoke", "which"),
    ("rm", "names"),
    ("screen", "name"),
    ("send", "name"),
    ("stop", "names"),
    ("thaw", "name"),
    ("wait", "name"),
];

/// clap_complete knows only fixed values, so this one stands for the names until the script is
/// made.
const WORKERS: &str = "STEPIN_WORKERS";
const LIST: &str = "stepin completions --workers 2>/dev/null";

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(required_unless_present = "workers")]
    shell: Option<Shell>,
    /// Print the workers' names, as the completions do. It needs no daemon, and starts none
    #[arg(long, conflicts_with = "shell")]
    workers: bool,
}

impl CompletionsArgs {
    pub fn run(self, mut command: Command, out: &mut Output) -> Ended {
        let Some(shell) = self.shell else {
            for name in hosts::names(&config::home()?).unwrap_or_default() {
                out.either(&json!({ "name": name }), &name)?;
            }
            return Ok(ExitAs::Done);
        };
        command.build();
        if matches!(shell, Shell::Bash | Shell::Zsh) {
            command = mark_workers(command);
        }
        drop_hidden_options(&mut command);
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "stepin", &mut script);
        let script = offer_workers(shell, String::from_utf8(script)?);
        out.either(&json!({ "script": script }), script.trim_end())?;
        Ok(ExitAs::Done)
    }
}

fn mark_workers(command: Command) -> Command {
    TAKE_WORKERS.into_iter().chain([("log", "worker")]).fold(command, |command, (name, id)| {
        let mark = |it: Arg| if it.get_id() == id { it.value_parser([WORKERS]) } else { it };
        command.mut_subcommand(name, |taker| taker.mut_args(mark))
    })
}

fn offer_workers(shell: Shell, script: String) -> String {
    match shell {
        Shell::Bash => script.replace(WORKERS, &format!("$({LIST})")),
        Shell::Zsh => script.replace(&format!("({WORKERS})"), &format!("{{compadd -- $({LIST})}}")),
        // Its script has nothing for plain arguments.
        Shell::Fish => {
            let takers = TAKE_WORKERS.map(|(name, _)| name).join(" ");
            let start = "complete -c stepin -n \"__fish_stepin_using_subcommand";
            format!(
                "{script}{start} {takers}\" -f -a \"({LIST})\"\n\
                 {start} log\" -s w -l worker -x -a \"({LIST})\"\n"
            )
        }
        _ => script,
    }
}

/// clap_complete offers hidden options too, and clap cannot remove one, so its command is remade.
fn drop_hidden_options(command: &mut Command) {
    command.get_subcommands_mut().for_each(drop_hidden_options);
    if command.get_arguments().any(Arg::is_hide_set) {
        let name: &'static str = command.get_name().to_owned().leak();
        *command = Command::new(name)
            .bin_name(command.get_bin_name().unwrap_or(name))
            .about(command.get_about().cloned().unwrap_or_default())
            .disable_help_flag(true)
            .args(command.get_arguments().filter(|option| !option.is_hide_set()))
            .subcommands(command.get_subcommands());
    }
}
