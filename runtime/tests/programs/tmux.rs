//! A private tmux, as a terminal whose screen can be read.

use crate::support::{Launch, World, until_shown};

pub struct Tmux<'a>(&'a World);

impl<'a> Tmux<'a> {
    pub fn new(world: &'a World) -> Self {
        let settings = "set -g status off\nset -g exit-empty off\nset -g default-shell /bin/sh\n";
        std::fs::write(world.path("tmux.conf"), settings).unwrap();
        Self(world)
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = self.0.program("tmux");
        tmux.args(["-u", "-f", "tmux.conf", "-S", "tmux.sock"]).args(arguments);
        tmux.finish().exits(0).stdout
    }

    /// Runs a shell command in a new pane of this name.
    #[track_caller]
    pub fn open(&self, pane: &str, rows: u32, cols: u32, command: &str) {
        let (rows, cols) = (rows.to_string(), cols.to_string());
        self.run(&["new-session", "-d", "-s", pane, "-y", &rows, "-x", &cols, command]);
    }

    /// Presses keys, by tmux's names for them.
    #[track_caller]
    pub fn press(&self, pane: &str, keys: &[&str]) {
        self.run(&[&["send-keys", "-t", pane], keys].concat());
    }

    /// The pane's cells with their colours, and then its cursor and modes.
    #[track_caller]
    pub fn look(&self, pane: &str) -> String {
        let state = "cursor #{cursor_x},#{cursor_y} #{cursor_flag}, alternate #{alternate_on}, \
            keys #{keypad_flag}#{keypad_cursor_flag}, mouse #{mouse_any_flag}#{mouse_sgr_flag}";
        let height = self.run(&["display-message", "-pt", pane, "#{pane_height}"]);
        let rows: Vec<_> =
            (0..height.trim().parse().unwrap()).map(|n: u32| n.to_string()).collect();
        // Row by row, since otherwise each row's colours are given against those of the last.
        let capture = |row| ["capture-pane", "-ept", pane, "-S", row, "-E", row, ";"];
        let captures = rows.iter().map(String::as_str).flat_map(capture);
        let all: Vec<_> = captures.chain(["display-message", "-pt", pane, state]).collect();
        self.run(&all).lines().map(|row| without_blanks(row).to_owned() + "\n").collect()
    }

    #[track_caller]
    pub fn shows(&self, pane: &str, wanted: &str) -> String {
        until_shown(wanted, || self.look(pane))
    }
}

/// tmux tells a space that was written from one that never was, though they look the same.
fn without_blanks(row: &str) -> &str {
    let blanks = [" ", "\x1b[0m", "\x1b[39m", "\x1b[49m"];
    blanks.iter().find_map(|blank| row.strip_suffix(blank)).map_or(row, without_blanks)
}
