//! What became of an agent's effect, in words for that agent.

use stepin::records::Finding;
use stepin::words::reason_in_words;
use stepin::{Code, Performed, Refusal, escape};

/// Why it was REFUSED, if it was.
pub fn refusal_of(done: &Performed) -> Option<Refusal> {
    done.refused_as.map(|code| match &done.cause {
        Some(cause) => Refusal::from(code).with_detail(cause),
        None => Refusal::from(code),
    })
}

/// Why the ledger cannot say what became of it, if it cannot, and what to do then.
pub fn doubt_about(done: &Performed) -> Option<String> {
    let doubt = match done.reason {
        Some(reason) => {
            let cause = done.cause.as_ref().map(|cause| format!(" ({})", escape(cause)));
            format!("INDETERMINATE: {}{}", reason_in_words(reason), cause.unwrap_or_default())
        }
        None if done.recorded => return None,
        None => "its outcome could not be recorded".into(),
    };
    let advice = Code::InvocationRequiresReconciliation.advice();
    Some(format!("{doubt}. It will not run again under this id. {advice}"))
}

/// Says that this is an earlier call's result.
pub fn repetition_of(done: &Performed) -> String {
    let cut = if done.cut { ", whose output is cut or deleted" } else { "" };
    let status = done.status.map(|status| format!(" with status {status}")).unwrap_or_default();
    format!("nothing ran now. This is the saved result of this id{cut}: {}{status}.", done.outcome)
}

/// Says what a person found of an earlier call.
pub fn finding_in_words(finding: Finding, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!(": {}", escape(reason))).unwrap_or_default();
    format!(
        "nothing ran now. This id's outcome is unknown, \
         and a person's signed finding is {finding}{reason}"
    )
}
