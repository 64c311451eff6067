//! `status`: the state of the daemon and its ledger.

use jiff::tz::TimeZone;
use stepin::requests::GetStatus;
use stepin::words::{counted, listed, roughly};
use stepin::{BracketStatus, Code, Home, Refused, Status, escape};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BAD, Cell, DIM, DOUBT, GOOD, Output, PLAIN};

const ACTS_SHOWN: usize = 10;
const REFUSALS_SHOWN: usize = 10;

pub fn show(out: &mut Output) -> Ended {
    let mut session = Session::person()?;
    let status = session.call(GetStatus {})?;
    if out.json {
        out.object(&status)?;
        return Ok(ExitAs::Done);
    }
    out.fields(fields(&status, &session.home))?;

    let rows: Vec<_> = status.brackets.iter().take(ACTS_SHOWN).map(bracket_row).collect();
    if !rows.is_empty() {
        out.line("")?;
        out.table(&["UNDER WAY", "AGENT", "PHASE", "FOR", "REF"], &rows)?;
    }
    let earlier = status.refusals.len().saturating_sub(REFUSALS_SHOWN);
    let rows: Vec<_> = status.refusals[earlier..].iter().map(refusal_row).collect();
    if !rows.is_empty() {
        out.line("")?;
        out.table(&["REFUSED", "AGENT", "CALL", "CODE", "WHY"], &rows)?;
    }
    Ok(ExitAs::Done)
}

fn fields(status: &Status, home: &Home) -> Vec<(&'static str, Cell)> {
    let still = [&status.frozen_workers[..], &status.held_workers].concat();
    let frozen = match (status.frozen, &still[..]) {
        (true, _) => (DOUBT, "everything".into()),
        (false, []) => (PLAIN, "no".into()),
        (false, names) => (DOUBT, listed(names)),
    };
    let mebibytes = status.disk_bytes as f64 / f64::from(1 << 20);
    let ledger = format!("{}, {mebibytes:.1} MiB on disk", counted(status.records, "record"));
    let sealed = match &status.damage {
        None => (GOOD, "no".into()),
        Some(damage) => {
            (BAD, format!("yes: {}. {}", escape(&damage.to_string()), Code::WorldSealed.advice()))
        }
    };
    let reserve = if status.reserve_held {
        (PLAIN, "held".into())
    } else {
        (BAD, "spent: the disk is full".into())
    };
    let unresolved = match status.unresolved {
        0 => (PLAIN, "0".into()),
        count => (DOUBT, format!("{count}: see `stepin log --unresolved`")),
    };
    let restarted = status.actors.iter().filter(|actor| actor.restarts > 0);
    let restarted = restarted.map(|actor| format!("{} {}", actor.participant, actor.restarts));
    let died = (status.brackets_died > 0)
        .then(|| format!("{} died", counted(status.brackets_died, "bracket")));
    let counts = listed(restarted.chain(died));
    let restarts = if counts.is_empty() { (PLAIN, "none".into()) } else { (DOUBT, counts) };
    vec![
        ("daemon", (PLAIN, format!("process {}, version {}", status.pid, status.version))),
        ("home", (PLAIN, escape(&home.path().to_string_lossy()))),
        ("workers", (PLAIN, status.workers.to_string())),
        ("mode", (PLAIN, format!("{}, authority epoch {}", status.mode, status.authority_epoch))),
        ("frozen", frozen),
        ("pending", (if status.pending > 0 { DOUBT } else { PLAIN }, status.pending.to_string())),
        ("ledger", (PLAIN, ledger)),
        ("sealed", sealed),
        ("root", (PLAIN, status.root_assurance.to_string())),
        ("reserve", reserve),
        ("unresolved", unresolved),
        ("restarts", restarts),
    ]
}

fn bracket_row(bracket: &BracketStatus) -> Vec<Cell> {
    vec![
        (PLAIN, bracket.act.clone()),
        (PLAIN, bracket.actor.to_string()),
        (PLAIN, bracket.phase.to_string()),
        (PLAIN, roughly(bracket.age_ms / 1000)),
        (DIM, bracket.reference.map_or("-".into(), |reference| reference.to_string())),
    ]
}

fn refusal_row(refused: &Refused) -> Vec<Cell> {
    let at = refused.at.to_zoned_datetime(TimeZone::system());
    vec![
        (DIM, at.strftime("%H:%M:%S").to_string()),
        (PLAIN, refused.actor.as_ref().map_or("-".into(), ToString::to_string)),
        (PLAIN, refused.call.clone()),
        (BAD, refused.refusal.code.to_string()),
        (DIM, escape(&refused.refusal.message)),
    ]
}
