//! `ls`: the workers, and which of them want attention.

use stepin::requests::{GetChanges, ListWorkers};
use stepin::words::{listed, roughly, short_path, wants};
use stepin::{Activity, Confinement, WorkerInfo, WorkerState, escape};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::changes::warn_of_changes;
use crate::cli::print::output::{BAD, BOLD, Cell, DIM, DOUBT, GOOD, Output, PLAIN};

pub fn list(out: &mut Output) -> Ended {
    let mut session = Session::person()?;
    let workers = session.call(ListWorkers {})?;
    print_list(&workers, out)?;
    for WorkerInfo { name, .. } in workers.iter().filter(|it| it.protected_path_changed) {
        let changed = session.call(GetChanges { worker: name.to_string() });
        warn_of_changes(name.as_str(), changed.ok().flatten(), out);
    }
    Ok(ExitAs::Done)
}

pub fn print_list(workers: &[WorkerInfo], out: &mut Output) -> std::io::Result<()> {
    if out.json {
        return workers.iter().try_for_each(|worker| out.object(worker));
    } else if workers.is_empty() {
        out.remark("No workers. Start one with `stepin run -- CMD`.");
        return Ok(());
    }
    let rows: Vec<_> = workers.iter().map(row).collect();
    out.table(
        &["NAME", "STATE", "GEN", "SIZE", "CONFINED", "IDLE", "WANTS", "DIRECTORY", "TITLE"],
        &rows,
    )
}

fn row(worker: &WorkerInfo) -> Vec<Cell> {
    let state = match (worker.state, worker.status) {
        (WorkerState::Exited, Some(status)) => {
            (if status == 0 || worker.stopped { DIM } else { BAD }, format!("exited {status}"))
        }
        (WorkerState::Running, _) => match worker.activity {
            None => (GOOD, worker.state.to_string()),
            Some(activity @ Activity::Waiting) => (DOUBT, activity.to_string()),
            Some(activity @ Activity::Working) => (GOOD, activity.to_string()),
            Some(activity) => (PLAIN, activity.to_string()),
        },
        _ => (DOUBT, worker.state.to_string()),
    };
    vec![
        (BOLD, worker.name.to_string()),
        state,
        (PLAIN, worker.generation.to_string()),
        (PLAIN, worker.size().map_or("-".into(), |size| size.to_string())),
        (
            if worker.confinement == Confinement::None { DOUBT } else { PLAIN },
            worker.confinement.to_string(),
        ),
        (PLAIN, worker.idle_s.map_or("-".into(), roughly)),
        (DOUBT, listed(wants(worker))),
        (PLAIN, short_path(&worker.directory)),
        (PLAIN, escape(&worker.title)),
    ]
}
