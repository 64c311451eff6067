//! The warning that a worker is frozen for a change to its protected paths.

use stepin::{ProtectedItem, escape};

use super::output::{Output, path_in_words};

/// Says nothing if it is not.
pub fn warn_of_changes(name: &str, changed: Option<Vec<ProtectedItem>>, out: &mut Output) {
    let Some(why) = changed.as_deref().map(changes_in_words) else { return };
    out.remark(format_args!(
        "{name} is frozen, because {why}\n\
         Look before you run git or an agent there, and then `stepin thaw {name}`."
    ));
}

/// The cause, with a line for each path.
pub fn changes_in_words(changed: &[ProtectedItem]) -> String {
    let line = |ProtectedItem { path, setting, .. }: &ProtectedItem| {
        let setting = setting.as_ref().map(|it| format!(", in {}", escape(it)));
        format!("\n  {}{}", path_in_words(path), setting.unwrap_or_default())
    };
    match String::from_iter(changed.iter().map(line)) {
        none if none.is_empty() => "its protected paths could not be checked.".into(),
        paths => format!("these changed while it ran, and can make something run:{paths}"),
    }
}
