//! A worker whose output the test dictates, and whose input it reads.

use std::fs::File;
use std::io::Write;

use super::terminal::open_terminal;
use super::{World, pid};

pub struct Puppet<'a> {
    world: &'a World,
    file: String,
    terminal: File,
}

impl<'a> Puppet<'a> {
    /// Starts it in raw mode, with "ready" on its screen.
    pub fn start(world: &'a World, name: &str) -> Self {
        let file = format!("{name}.heard");
        let worker = world.start(name, &format!("stty raw -echo; printf ready; exec cat >{file}"));
        world.shows(name, "ready");
        let terminal = open_terminal(format!("/proc/{}/fd/0", pid(&worker["pid"])));
        Self { world, file, terminal }
    }

    pub fn say(&self, output: impl AsRef<[u8]>) {
        (&self.terminal).write_all(output.as_ref()).unwrap();
    }

    /// Waits for `wanted` among its input, and gives all of that.
    #[track_caller]
    pub fn hears(&self, wanted: &str) -> String {
        self.world.file_shows(&self.file, wanted)
    }
}
