//! Shows two texts as one diff, with every line of both.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::glyph::Style;
use super::layout::{Layout, lines};

/// Comparing is worse than linear, and a deadline would make the text depend on the machine.
/// With more lines than this between the first change and the last, both sides counted, the old
/// ones are all shown as removed and the new ones as added.
const MAX_COMPARED_LINES: usize = 20_000;

const KEPT: &str = "  ";
const REMOVED: &str = "- ";
const ADDED: &str = "+ ";

pub(super) fn show(layout: &mut Layout, before: &str, after: &str) {
    let before: Vec<_> = lines(before).collect();
    let after: Vec<_> = lines(after).collect();
    let (head, old) = before.split_at(common(before.iter(), after.iter()));
    let new = &after[head.len()..];
    let tail = common(old.iter().rev(), new.iter().rev());
    let new = &new[..new.len() - tail];
    let (old, tail) = old.split_at(old.len() - tail);

    let mut put =
        |margin, lines: &[&str]| layout.block(margin, lines.iter().copied(), Style::Prose);
    put(KEPT, head);
    if old.len() + new.len() > MAX_COMPARED_LINES {
        put(REMOVED, old);
        put(ADDED, new);
    } else {
        let [old_ids, new_ids] = number([old, new]);
        for step in capture_diff_slices(Algorithm::Myers, &old_ids, &new_ids) {
            if step.tag() == DiffTag::Equal {
                put(KEPT, &old[step.old_range()]);
            } else {
                put(REMOVED, &old[step.old_range()]);
                put(ADDED, &new[step.new_range()]);
            }
        }
    }
    put(KEPT, tail);
}

fn common<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// Gives equal lines equal numbers, so that long lines are as cheap to compare as short ones.
fn number(sides: [&[&str]; 2]) -> [Vec<usize>; 2] {
    let mut ids = HashMap::new();
    sides.map(|side| {
        let id = |line| {
            let next = ids.len();
            *ids.entry(line).or_insert(next)
        };
        side.iter().map(id).collect()
    })
}
