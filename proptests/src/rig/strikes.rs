//! Has a fault strike one call of a rig.

use std::io::ErrorKind;

use anyhow::{Result, bail, ensure};
use stepin::faults::{Armed, LinkPoint, Point, StoragePoint};
use stepin::{Name, Participant};

use super::world::Rig;
use crate::accounts::call::{Heard, Intent};
use crate::accounts::journal::{RawJournal, root};
use crate::caller::Caller;
use crate::faults::traps::{Blow, Fault};
use crate::patience::{until, within};

/// Makes one call under `fault`, and fails unless that fires. A dead runtime stays dead.
pub async fn strike(
    rig: &mut Rig,
    caller: &mut Caller,
    request: Intent,
    fault: Fault,
) -> Result<Heard> {
    if fault == Fault::Attempt(Blow::RootFails) {
        // A checkpoint that is still due would meet the fault first, and no attempt be appended.
        let is_signed = async || {
            let files = rig.durable_files();
            root(&files)["seq"] == RawJournal::read(&files).entries.len()
        };
        until("the last checkpoint", is_signed).await?;
    }
    let first = match fault {
        Fault::Attempt(blow) => arm(rig, blow),
        Fault::Outcome(_) => rig.probe.on(Point::BeforeSettle).stall(),
        Fault::BracketDies(point) => rig.probe.on(point).die(),
        Fault::RuntimeDies(point) => rig.probe.on(point).stall(),
        Fault::TerminalDies => rig.probe.on(Point::Sending).die(),
        Fault::LinkReplaced => rig.probe.on(Point::BeforeSend).stall(),
        Fault::RequestFails => rig.link.on(LinkPoint::Request).fail(),
        Fault::RequestLate => rig.link.on(LinkPoint::Request).stall(),
        Fault::ReplyFails => rig.link.on(LinkPoint::Reply).fail(),
        Fault::ReplyLost => rig.link.on(LinkPoint::Reply).lose(),
    };
    let terminal = Participant::Terminal(Name::new(&request.worker)?);
    let mut asking = std::pin::pin!(within("an answer", caller.ask(request)));
    let answered = tokio::select! {
        biased;
        () = first.fired() => None,
        heard = &mut asking => Some(heard?),
    };
    let mut second = None;
    match fault {
        _ if !first.has_fired() => {
            bail!("{fault:?} never fired, and the caller heard {answered:?}")
        }
        Fault::Outcome(blow) => {
            // The record of a stopped worker's end must not take the blow instead.
            rig.settle().await?;
            second = Some(arm(rig, blow));
            first.release();
        }
        Fault::RuntimeDies(_) => rig.crash().await?,
        Fault::LinkReplaced => {
            ensure!(rig.world().kill(&terminal).await, "there is no {terminal}");
            rig.settle().await?;
            first.release();
        }
        _ => {}
    }
    let heard = match answered {
        Some(heard) => heard,
        None => asking.await?,
    };
    ensure!(second.is_none_or(|armed| armed.has_fired()), "{fault:?} never fired");
    Ok(heard)
}

/// Each strikes until it is dropped, so that no background append can use it up.
pub fn arm(rig: &Rig, blow: Blow) -> Armed {
    let disk = |point| rig.sources.storage.on(point).always();
    match blow {
        Blow::WriteFails => disk(StoragePoint::JournalWrite).fail(ErrorKind::Other),
        Blow::DiskFull => disk(StoragePoint::AnyWrite).fail(ErrorKind::StorageFull),
        Blow::WriteTorn => disk(StoragePoint::JournalWrite).tear(ErrorKind::Other),
        Blow::SyncFails => disk(StoragePoint::JournalSync).fail(ErrorKind::Other),
        Blow::RootFails => rig.sources.lock_root(),
        Blow::CoordinatorDies => rig.probe.on(Point::Deciding).always().die(),
        Blow::ReceiptsDies => rig.probe.on(Point::Appending).always().die(),
    }
}
