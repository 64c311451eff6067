//! `completions`: a shell's completions, from the definition of the commands.

use clap::{Arg, Args, Command};
use serde_json::json;

use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(self, mut command: Command, out: &mut Output) -> Ended {
        command.build();
        drop_hidden_options(&mut command);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "stepin", &mut script);
        let script = String::from_utf8(script)?;
        out.either(&json!({ "script": script }), script.trim_end())?;
        Ok(ExitAs::Done)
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
