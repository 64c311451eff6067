//! The colours that a program has changed in its terminal: of the palette, and the default ones.

use std::collections::BTreeMap;
use std::fmt::Write;

/// No colour takes longer to name.
const MAX_NAME: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Indexed(u8),
    /// That of the text, the background, the cursor and so on, by the number of its command.
    Dynamic(u32),
}

#[derive(Clone, Default)]
pub(super) struct Palette(BTreeMap<Slot, String>);

impl Palette {
    /// Follows an operating system command. Says whether it was about colours.
    pub fn note(&mut self, command: u32, text: &str) -> bool {
        let indexed = |index: &str| index.parse().ok().map(Slot::Indexed);
        let mut parts = text.split(';');
        match command {
            4 => {
                while let Some((index, colour)) = parts.next().zip(parts.next()) {
                    indexed(index).into_iter().for_each(|slot| self.set(slot, colour));
                }
            }
            // Each further colour is for the next command's slot.
            10..=19 => (command..=19).zip(parts).for_each(|(n, it)| self.set(Slot::Dynamic(n), it)),
            104 if text.is_empty() => self.0.retain(|slot, _| matches!(slot, Slot::Dynamic(_))),
            104 => parts.filter_map(indexed).for_each(|slot| drop(self.0.remove(&slot))),
            110..=119 => drop(self.0.remove(&Slot::Dynamic(command - 100))),
            _ => return false,
        }
        true
    }

    pub fn restore(&self, out: &mut String) {
        for (slot, colour) in &self.0 {
            let _ = match slot {
                Slot::Indexed(index) => write!(out, "\x1b]4;{index};{colour}\x1b\\"),
                Slot::Dynamic(command) => write!(out, "\x1b]{command};{colour}\x1b\\"),
            };
        }
    }

    /// Resets only what was changed, since the person's shell may have set the others.
    pub fn undo(&self, out: &mut String) {
        for slot in self.0.keys() {
            let _ = match slot {
                Slot::Indexed(index) => write!(out, "\x1b]104;{index}\x1b\\"),
                Slot::Dynamic(command) => write!(out, "\x1b]{}\x1b\\", command + 100),
            };
        }
    }

    fn set(&mut self, slot: Slot, colour: &str) {
        let is_a_name =
            (1..=MAX_NAME).contains(&colour.len()) && !colour.contains(char::is_control);
        if is_a_name && colour != "?" {
            self.0.insert(slot, colour.into());
        }
    }
}
