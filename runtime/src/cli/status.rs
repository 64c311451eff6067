//! The state of the daemon and its ledger.

use jiff::tz::TimeZone;
use stepin::server::Reading;
use stepin::{Code, Status, escape};

use super::output::{BAD, Cell, DIM, DOUBT, GOOD, Output, PLAIN, counted};
use super::session::Session;
use super::{Ended, Exit};

const REFUSALS_SHOWN: usize = 10;

pub fn show(out: &mut Output) -> Ended {
    let mut session = Session::person()?;
    let status: Status = session.call(Reading::Status)?;
    if out.json {
        out.object(&status)?;
        return Ok(Exit::Done);
    }
    let ledger = format!(
        "{}, {:.1} MiB on disk",
        counted(status.records, "record"),
        status.disk_bytes as f64 / f64::from(1 << 20)
    );
    let restarted = status.actors.iter().filter(|actor| actor.restarts > 0);
    let restarts: Vec<_> =
        restarted.map(|actor| format!("{} {}", actor.participant, actor.restarts)).collect();
    let rows: Vec<(&str, Cell)> = vec![
        ("daemon", (PLAIN, format!("process {}, version {}", status.pid, status.version))),
        ("home", (PLAIN, escape(&session.home.path().to_string_lossy()))),
        ("workers", (PLAIN, status.workers.to_string())),
        ("mode", (PLAIN, format!("{}, authority epoch {}", status.mode, status.authority_epoch))),
        (
            "frozen",
            match (status.frozen, &status.frozen_workers[..]) {
                (true, _) => (DOUBT, "everything".into()),
                (false, []) => (PLAIN, "no".into()),
                (false, names) => {
                    (DOUBT, names.iter().map(stepin::Name::as_str).collect::<Vec<_>>().join(", "))
                }
            },
        ),
        ("pending", (if status.pending > 0 { DOUBT } else { PLAIN }, status.pending.to_string())),
        ("ledger", (PLAIN, ledger)),
        (
            "sealed",
            status.damage.as_ref().map_or((GOOD, "no".into()), |damage| {
                (
                    BAD,
                    format!("yes: {}. {}", escape(&damage.to_string()), Code::WorldSealed.advice()),
                )
            }),
        ),
        ("root", (PLAIN, status.root_assurance.to_string())),
        (
            "reserve",
            if status.reserve_held {
                (PLAIN, "held".into())
            } else {
                (BAD, "spent: the disk is full".into())
            },
        ),
        (
            "unresolved",
            match status.unresolved {
                0 => (PLAIN, "0".into()),
                count => (DOUBT, format!("{count}: see `stepin log --unresolved`")),
            },
        ),
        (
            "restarts",
            if restarts.is_empty() { (PLAIN, "none".into()) } else { (DOUBT, restarts.join(", ")) },
        ),
    ];
    out.fields(rows)?;

    let latest = &status.refusals[status.refusals.len().saturating_sub(REFUSALS_SHOWN)..];
    if !latest.is_empty() {
        let row = |refused: &stepin::Refused| {
            vec![
                (
                    DIM,
                    refused
                        .at
                        .to_zoned_datetime(TimeZone::system())
                        .strftime("%H:%M:%S")
                        .to_string(),
                ),
                (PLAIN, refused.actor.as_ref().map_or("-".into(), ToString::to_string)),
                (PLAIN, refused.call.clone()),
                (BAD, refused.refusal.code.to_string()),
                (DIM, escape(&refused.refusal.message)),
            ]
        };
        out.line("")?;
        out.table(
            &["REFUSED", "AGENT", "CALL", "CODE", "WHY"],
            &latest.iter().map(row).collect::<Vec<_>>(),
        )?;
    }
    Ok(Exit::Done)
}
