//! `project`: what confined workers are allowed for good, here or everywhere.

use clap::{ArgGroup, Args};
use stepin::requests::{ChangeProject, GetProject};
use stepin::{Bytes, Holds, ProjectSettings, Terms, escape};

use super::terms::{PresetArgs, TermsArgs};
use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BOLD, Cell, DIM, Output, PLAIN, path_in_words};

#[derive(Args)]
#[command(group = ArgGroup::new("changes").multiple(true).args(TermsArgs::NAMES).arg("preset"))]
pub struct ProjectArgs {
    /// Change the settings of every project, and not only this one's
    #[arg(long, requires = "changes")]
    everywhere: bool,
    /// Take these terms out, and do not add them
    #[arg(long, requires = "changes")]
    remove: bool,
    #[command(flatten)]
    presets: PresetArgs,
    #[command(flatten)]
    terms: TermsArgs,
}

impl ProjectArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let directory = Bytes::from(std::env::current_dir()?);
        let terms =
            Terms { presets: self.presets.preset.into_iter().collect(), ..self.terms.terms()? };
        let mut session = Session::person()?;
        let before = session.call(GetProject { directory: directory.clone() })?;
        if terms == Terms::default() {
            return print(&before, out);
        }
        let has_presets = !terms.presets.is_empty();
        let holds = if self.everywhere { Holds::Everywhere } else { Holds::InProject };
        let (add, remove) =
            if self.remove { (Terms::default(), terms) } else { (terms, Terms::default()) };
        let after = session.call(ChangeProject { directory, holds, add, remove })?;
        if (&before.here, &before.everywhere) == (&after.here, &after.everywhere) {
            out.remark(if self.remove {
                "None of that was in these settings."
            } else {
                "All of that was there already."
            });
        } else if self.remove {
            out.remark("A worker keeps what it was given, until it is run anew.");
        } else {
            out.remark("A host counts at once, but for a port of this machine. All else counts from the next `run`.");
            if has_presets {
                out.remark(
                    "A preset allows nothing while the mode is human-gated: see `stepin mode`.",
                );
            }
        }
        print(&after, out)
    }
}

fn print(settings: &ProjectSettings, out: &mut Output) -> Ended {
    if out.json {
        out.object(settings)?;
        return Ok(ExitAs::Done);
    }
    out.line(out.paint(BOLD, path_in_words(&settings.project)))?;
    let rows = [rows(&settings.here, "here"), rows(&settings.everywhere, "everywhere")].concat();
    if rows.is_empty() {
        out.remark("It has no settings. `stepin project --help` shows how to add some.");
    }
    out.table(&[], &rows)?;
    Ok(ExitAs::Done)
}

fn rows(terms: &Terms, holds: &str) -> Vec<Vec<Cell>> {
    let hosts = terms
        .hosts
        .union(&terms.kept_hosts)
        .map(|host| ("--allow-host", escape(&host.to_string())));
    let lists = [
        ("--writable", &terms.writable),
        ("--readable", &terms.readable),
        ("--protect", &terms.protected),
        ("--pass-env", &terms.passed),
    ];
    let others = lists
        .into_iter()
        .flat_map(|(option, list)| list.iter().map(move |it| (option, path_in_words(it))));
    hosts
        .chain(others)
        .chain(terms.presets.iter().map(|preset| ("--preset", preset.to_string())))
        .map(|(option, value)| vec![(DIM, holds.into()), (PLAIN, option.into()), (PLAIN, value)])
        .collect()
}
