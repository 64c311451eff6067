//! What is said of a request wherever it is shown.

use stepin::RequestInfo;
use stepin::words::listed;

/// What a person must know of a request besides its text.
pub fn warnings(request: &RequestInfo) -> Vec<String> {
    let objection = || match &request.objectors[..] {
        [] => "a seat did not approve".into(),
        seats => format!("not approved by the seat {}", listed(seats)),
    };
    let repeat = request.may_have_run.then(|| "may already have run".into());
    repeat.into_iter().chain(request.contested.then(objection)).collect()
}
