//! `man`: the manual pages, from the definition of the commands.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, Command};
use serde_json::json;
use stepin::escape;

use crate::cli::done;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ManArgs {
    /// Where to write them, such as ~/.local/share/man/man1
    directory: PathBuf,
}

impl ManArgs {
    pub fn run(self, command: Command, out: &mut Output) -> Ended {
        let mut command = command.disable_help_subcommand(true);
        command.build();
        let path = self.directory.display().to_string();
        std::fs::create_dir_all(&self.directory)
            .and_then(|()| write_pages(command, &self.directory))
            .with_context(|| format!("cannot write to {path}"))?;
        let text = format!("Wrote the manual pages to {}.", escape(&path));
        out.either(&json!({ "directory": path }), text)?;
        Ok(ExitAs::Done)
    }
}

fn write_pages(mut command: Command, directory: &Path) -> io::Result<()> {
    for subcommand in command.get_subcommands().filter(|command| !command.is_hide_set()) {
        write_pages(subcommand.clone(), directory)?;
    }
    let synopsis = synopsis(&mut command);
    let page = clap_mangen::Man::new(command.override_usage(synopsis))
        .source(concat!("stepin ", env!("CARGO_PKG_VERSION")));
    let mut file = File::create(directory.join(page.get_filename()))?;
    done::note(|| "some of the pages were written".into());
    let mut text = Vec::new();
    page.render(&mut text)?;
    file.write_all(&text)
}

/// The usage, with its options spelled out. clap_mangen's own shows none as taking a value.
fn synopsis(command: &mut Command) -> String {
    let usage = command.render_usage().to_string();
    let options: Vec<_> = command
        .get_arguments()
        .filter(|option| !option.is_positional() && !option.is_hide_set())
        .map(ToString::to_string)
        .filter(|option| !usage.contains(option))
        .map(|option| format!("[{option}]"))
        .collect();
    usage.trim_start_matches("Usage:").replace("[OPTIONS]", &options.join(" "))
}
