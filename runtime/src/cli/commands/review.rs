//! `review`: shows each request as it comes, and asks.

use stepin::requests::ListPending;
use stepin::{Code, Refusal};

use crate::cli::client::session::Session;
use crate::cli::exit::Ended;
use crate::cli::input::is_at_a_terminal;
use crate::cli::print::output::Output;
use crate::cli::screens::review;

pub fn run(out: &mut Output) -> Ended {
    if out.json || !is_at_a_terminal() {
        let message = "`stepin review` asks only at a terminal. \
                       From a script, use `stepin pending`, `show`, `approve` and `deny`";
        return Err(Refusal::new(Code::RequestInvalid, message).into());
    }
    let mut session = Session::person()?;
    let pending = session.call(ListPending {})?;
    review::run(session, pending)
}
