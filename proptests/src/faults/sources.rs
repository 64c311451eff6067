//! The disk and the clock of a world, which can fail under any call.

use std::io::ErrorKind;
use std::time::Duration;

use jiff::SignedDuration;
use stepin::Builder;
use stepin::faults::{Armed, Clock, Storage, StoragePoint};

use crate::accounts::diary::{Diary, DiaryEvent};
use crate::accounts::time::Shift;

pub struct Sources {
    pub storage: Storage,
    clock: Clock,
}

impl Sources {
    pub fn over(storage: Storage) -> Self {
        Self { storage, clock: Clock::new() }
    }

    pub fn fit(&self, builder: Builder) -> Builder {
        builder.storage(self.storage.clone()).clock(self.clock.clone())
    }

    pub fn shift(&self, shift: Shift, diary: &Diary) {
        diary.note(DiaryEvent::Shifted(shift));
        self.follow(shift);
    }

    /// Makes a shift that is in the diary already, such as one from another process.
    pub fn follow(&self, shift: Shift) {
        match shift {
            Shift::Step(seconds) => self.clock.step(SignedDuration::from_secs(seconds)),
            Shift::Suspend(seconds) => self.clock.suspend(Duration::from_secs(seconds)),
            Shift::Reboot => self.clock.reboot(),
        }
    }

    /// Makes the root unwritable, until that is dropped.
    pub fn lock_root(&self) -> Armed {
        self.storage.on(StoragePoint::RootWrite).always().fail(ErrorKind::PermissionDenied)
    }
}
