//! `doctor`: how far this machine confines a worker, why, and how to take that further.

use serde_json::json;
use stepin::{Confinement, Support};

use crate::cli::config::{self, Config};
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BAD, BOLD, DOUBT, GOOD, Output};

pub fn run(out: &mut Output) -> Ended {
    let (support, confines) =
        (Support::of_this_machine(), Config::load(&config::home()?)?.confines());
    let exit = if support.level == Confinement::None { ExitAs::Refused } else { ExitAs::Done };
    if out.json {
        let mut object = json!(support);
        object["by_default"] = confines.into();
        out.object(&object)?;
        return Ok(exit);
    }
    let (style, meaning) = match support.level {
        Confinement::Full => {
            (GOOD, "Each worker gets its own view of files, processes and the network.")
        }
        Confinement::Basic => (
            DOUBT,
            "Landlock and seccomp hold each worker. It can still change protected paths, which freezes it,\n\
             change the modes of your files, and see other processes and temporary files.",
        ),
        Confinement::None => (BAD, "`stepin run` starts nothing here without --unconfined."),
    };
    out.line(format_args!("Confinement: {}\n{meaning}", out.paint(style, support.level)))?;
    let mut obstacles = support.obstacles.clone();
    obstacles.dedup_by(|one, other| one.cause == other.cause);
    for obstacle in &obstacles {
        let why =
            out.paint(BOLD, format_args!("Not `{}`, because {}.", obstacle.level, obstacle.cause));
        out.line(format_args!("\n{why}\n{}", obstacle.remedy))?;
    }
    if !obstacles.is_empty() {
        out.line("\nAfterwards, run `stepin daemon restart`.")?;
    }
    if !confines {
        out.line(
            "\nconfig.toml has `confine = false`, so only `run --confine` confines a worker.",
        )?;
    }
    Ok(exit)
}
