//! Commands that change directory: `cd DIR`, and `git -C DIR`.

use std::path::{Path, PathBuf};

use super::directory::{is_direct, locate};
use super::script::is_pattern;

/// The directories that a line's commands may run in are not followed past this many.
const MAX_PLACES: usize = 64;

/// A command, apart from where it goes.
pub(super) struct Move<'a> {
    pub to: Option<&'a str>,
    /// What it then does. `cd` does nothing more.
    pub then: Option<Vec<String>>,
}

impl<'a> Move<'a> {
    pub(super) fn of(words: &'a [String]) -> Self {
        // The shells have other meanings for `-`, `+1` and the like.
        let is_path = |to: &str| !to.is_empty() && !to.starts_with(['-', '+']) && !is_pattern(to);
        match words {
            [cd, to] if cd == "cd" && is_path(to) => Self { to: Some(to), then: None },
            [git, rest @ ..] if git == "git" => {
                let (to, rest) = match without_pager(rest) {
                    [option, to, rest @ ..] if option == "-C" && is_path(to) => {
                        (Some(to.as_str()), without_pager(rest))
                    }
                    rest => (None, rest),
                };
                Self { to, then: Some([git].into_iter().chain(rest).cloned().collect()) }
            }
            _ => Self { to: None, then: Some(words.to_vec()) },
        }
    }
}

fn without_pager(arguments: &[String]) -> &[String] {
    arguments.split_first().filter(|(first, _)| *first == "--no-pager").map_or(arguments, |it| it.1)
}

/// Every directory in which one of `commands` could run, from `start`. Any `cd` may fail, or be
/// skipped, so each is followed from all the places before it.
pub(super) fn places(start: &Path, commands: &[Vec<String>]) -> Option<Vec<PathBuf>> {
    let mut places = vec![start.to_owned()];
    for to in commands.iter().filter_map(|words| Move::of(words).to) {
        let further: Vec<_> = places.iter().map(|from| from.join(to)).collect();
        places.extend(further);
        places.sort();
        places.dedup();
        if places.len() > MAX_PLACES {
            return None;
        }
    }
    Some(places)
}

/// Whether `commands` stay within `start`, both as they are written and through the disk's links.
pub(super) fn stay_within(
    start: &str,
    commands: &[Vec<String>],
    resolve: impl Fn(&Path) -> Option<PathBuf>,
) -> bool {
    let is_within = |place: &PathBuf| {
        let real = || place.to_str().and_then(|it| locate(it, &resolve));
        is_direct(place)
            && place.starts_with(start)
            && real().zip(locate(start, &resolve)).is_some_and(|(it, top)| it.starts_with(top))
    };
    places(Path::new(start), commands).is_some_and(|places| places.iter().all(is_within))
}
