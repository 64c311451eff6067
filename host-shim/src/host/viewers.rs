//! A host's viewers, and which of them is the owner.

use super::viewer::AttachedViewer;
use crate::screen::{Noticed, Screen};

#[derive(Default)]
pub(super) struct Viewers {
    /// In the order in which they attached.
    pub all: Vec<AttachedViewer>,
    /// The writer who last attached or typed. It decides the size, and answers the queries.
    pub owner: Option<u64>,
}

impl Viewers {
    pub fn add(&mut self, viewer: AttachedViewer) {
        if viewer.options.writer {
            self.owner = Some(viewer.number);
        }
        self.all.push(viewer);
    }

    /// Takes a viewer out. If it was the owner, the newest writer becomes that.
    pub fn remove(&mut self, number: u64) -> Option<AttachedViewer> {
        let viewer = self.all.remove(self.position(number)?);
        if self.owner == Some(number) {
            let newest = self.all.iter().rfind(|other| other.options.writer);
            self.owner = newest.map(|other| other.number);
        }
        Some(viewer)
    }

    pub fn position(&self, number: u64) -> Option<usize> {
        self.all.iter().position(|viewer| viewer.number == number)
    }

    pub fn get_mut(&mut self, number: u64) -> Option<&mut AttachedViewer> {
        self.all.iter_mut().find(|viewer| viewer.number == number)
    }

    pub fn owner(&self) -> Option<&AttachedViewer> {
        self.all.iter().find(|viewer| Some(viewer.number) == self.owner)
    }

    /// Whether this viewer has typed keys that the PTY has not taken.
    pub fn holds_keys_of(&self, number: u64) -> bool {
        self.all.iter().any(|viewer| viewer.number == number && !viewer.held.is_empty())
    }

    /// Queues output for each viewer that follows it. Says whether the owner's terminal got it, and
    /// so will answer its queries.
    pub fn show(&mut self, output: &[u8], noticed: &Noticed, screen: &Screen) -> bool {
        let mut is_answered = false;
        for viewer in self.all.iter_mut().filter(|viewer| viewer.is_following()) {
            if let Some(crop) = &mut viewer.crop {
                crop.note_output(noticed.bell);
                continue;
            }
            viewer.show(output);
            let answers = viewer.options.terminal && self.owner == Some(viewer.number);
            is_answered |= answers;
            for (topic, fallback) in &noticed.queries {
                viewer.keys.expect(*topic, answers, fallback);
            }
            if noticed.title_was_set {
                viewer.name_window(screen);
            }
            if noticed.modes_changed {
                viewer.note_modes(screen);
            }
        }
        is_answered
    }
}
