//! `pending`: the requests that await a decision.

use std::io;

use stepin::RequestInfo;
use stepin::requests::ListPending;

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::{BOLD, DOUBT, Output, PLAIN, time_left};
use crate::cli::print::request::warnings;

pub fn pending(out: &mut Output) -> Ended {
    print_requests(&Session::person()?.call(ListPending {})?, out)?;
    Ok(ExitAs::Done)
}

pub fn print_requests(requests: &[RequestInfo], out: &mut Output) -> io::Result<()> {
    if out.json {
        return requests.iter().try_for_each(|request| out.object(request));
    } else if requests.is_empty() {
        out.remark("No request is pending.");
        return Ok(());
    }
    let row = |request: &RequestInfo| {
        vec![
            (PLAIN, request.reference.to_string()),
            (BOLD, request.actor.to_string()),
            (PLAIN, request.id.to_string()),
            (PLAIN, request.class.to_string()),
            (PLAIN, time_left(request.expires_at)),
            (DOUBT, warnings(request).join(", ")),
            (PLAIN, request.summary.clone()),
        ]
    };
    let rows: Vec<_> = requests.iter().map(row).collect();
    out.table(&["REF", "AGENT", "ID", "CLASS", "LEFT", "", "WHAT"], &rows)
}
