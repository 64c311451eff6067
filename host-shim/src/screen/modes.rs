//! The modes that a program has set in its terminal: how to set them again, and how to undo them.

use std::fmt::Write;

use super::escape::Csi;
use super::palette::Palette;

/// Private modes that are off until a program sets them.
const OFF_BY_DEFAULT: [u32; 26] = [
    1, 5, 6, 9, 12, 45, 66, 67, 69, 1000, 1002, 1003, 1004, 1005, 1006, 1007, 1015, 1016, 1042,
    2004, 2027, 2031, 2048, 5522, 7727, 8452,
];
pub(super) const AUTOWRAP: u32 = 7;
pub(super) const CURSOR_VISIBLE: u32 = 25;
const MOUSE_TRACKING: [u32; 4] = [9, 1000, 1002, 1003];
pub(super) const ORIGIN: u32 = 6;
pub(crate) const SIZE_REPORTS: u32 = 2048;
pub(super) const ALTERNATE_SCREEN: [u32; 3] = [47, 1047, 1049];
/// Terminals keep a stack of keyboard modes about this deep.
const KEYBOARD_DEPTH: usize = 16;

/// Ends any open sequence, and undoes what programs change too often to be worth following.
const ALWAYS_UNDO: &str = "\x18\x1b[?2026l\x1b7\x1b[r\x1b8\x1b[0m\x1b(B\x0f\x1b]8;;\x1b\\\x1b[?25h";

#[derive(Clone, Default)]
pub(crate) struct Modes {
    /// Private modes that differ from their default, in the order that they were changed.
    flipped: Vec<u32>,
    pub(super) alternate: bool,
    keypad: bool,
    pub(super) insert: bool,
    cursor_style: u32,
    other_keys: u32,
    /// The kitty keyboard protocol's flags, for the main and the alternate screen.
    keyboard: [KeyboardStack; 2],
    pub(super) margins: Option<(u32, u32)>,
    pub(super) palette: Palette,
}

#[derive(Clone, Default)]
struct KeyboardStack {
    base: u32,
    pushed: Vec<u32>,
}

impl Modes {
    pub fn is_on(&self, private_mode: u32) -> bool {
        self.flipped.contains(&private_mode) == OFF_BY_DEFAULT.contains(&private_mode)
    }

    /// Whether plain text does nothing but fill rows and scroll the whole screen.
    pub(super) fn scrolls_plainly(&self) -> bool {
        self.margins.is_none() && !self.insert && self.is_on(AUTOWRAP)
    }

    /// These, without those that say where text goes and whether the cursor shows.
    pub(super) fn without_layout(&self) -> Self {
        let mut modes = Self { insert: false, margins: None, ..self.clone() };
        modes.flipped.retain(|mode| ![ORIGIN, AUTOWRAP, CURSOR_VISIBLE].contains(mode));
        modes
    }

    pub(super) fn keyboard_flags(&self) -> u32 {
        let stack = &self.keyboard[usize::from(self.alternate)];
        *stack.pushed.last().unwrap_or(&stack.base)
    }

    pub(super) fn note(&mut self, sequence: &[u8], rows: u32) {
        let Some(csi) = Csi::parse(sequence) else {
            match sequence {
                b"\x1b=" | b"\x1b>" => self.keypad = sequence[1] == b'=',
                b"\x1bc" => *self = Self::default(),
                _ => {}
            }
            return;
        };
        let first = csi.number(0);
        let stack = &mut self.keyboard[usize::from(self.alternate)];
        match (csi.marker, csi.intermediate, csi.last) {
            (Some(b'?'), None, b'h' | b'l') => {
                csi.numbers().for_each(|n| self.set(n, csi.last == b'h'));
            }
            (None, None, b'h' | b'l') if csi.numbers().any(|n| n == 4) => {
                self.insert = csi.last == b'h';
            }
            (None, None, b'r') => {
                let top = first.max(1);
                let bottom = Some(csi.number(1)).filter(|n| *n > 0);
                let bottom = bottom.unwrap_or(rows).min(rows);
                if top < bottom {
                    self.margins = Some((top, bottom)).filter(|margins| *margins != (1, rows));
                }
            }
            (None, Some(b' '), b'q') => self.cursor_style = first,
            (None, Some(b'!'), b'p') => {
                self.flipped.retain(|mode| ![1, ORIGIN, CURSOR_VISIBLE].contains(mode));
                (self.keypad, self.insert, self.margins) = (false, false, None);
            }
            (Some(b'>'), None, b'm') if matches!(first, 0 | 4) => self.other_keys = csi.number(1),
            (Some(b'>'), None, b'u') => {
                if stack.pushed.len() == KEYBOARD_DEPTH {
                    stack.pushed.remove(0);
                }
                stack.pushed.push(first);
            }
            (Some(b'<'), None, b'u') => match stack.pushed.len().checked_sub(first.max(1) as usize)
            {
                Some(left) => stack.pushed.truncate(left),
                None => *stack = KeyboardStack::default(),
            },
            (Some(b'='), None, b'u') => {
                let flags = stack.pushed.last_mut().unwrap_or(&mut stack.base);
                *flags = match csi.number(1) {
                    2 => *flags | first,
                    3 => *flags & !first,
                    _ => first,
                };
            }
            _ => {}
        }
    }

    fn set(&mut self, mode: u32, on: bool) {
        if ALTERNATE_SCREEN.contains(&mode) {
            self.alternate = on;
        } else if OFF_BY_DEFAULT.contains(&mode) || [AUTOWRAP, CURSOR_VISIBLE].contains(&mode) {
            // The kinds of mouse tracking are one setting.
            let tracks = |mode| MOUSE_TRACKING.contains(&mode);
            self.flipped.retain(|&other| other != mode && !(tracks(mode) && tracks(other)));
            if on == OFF_BY_DEFAULT.contains(&mode) {
                self.flipped.push(mode);
            }
        }
    }

    /// Sets the keyboard flags of one screen, which must be the one showing.
    pub(super) fn restore_keyboard(&self, alternate: bool, out: &mut String) {
        let stack = &self.keyboard[usize::from(alternate)];
        if stack.base != 0 {
            let _ = write!(out, "\x1b[={}u", stack.base);
        }
        for flags in &stack.pushed {
            let _ = write!(out, "\x1b[>{flags}u");
        }
    }

    /// Sets all the other modes. This may move the cursor.
    pub(super) fn restore(&self, out: &mut String) {
        if let Some((top, bottom)) = self.margins {
            let _ = write!(out, "\x1b[{top};{bottom}r");
        }
        self.write_changes(true, out);
        self.palette.restore(out);
    }

    /// What puts a terminal from its defaults into these modes.
    pub(super) fn entry(&self) -> String {
        let mut out = String::new();
        self.restore_keyboard(false, &mut out);
        if self.alternate {
            out += "\x1b[?1049h";
            self.restore_keyboard(true, &mut out);
        }
        self.restore(&mut out);
        out
    }

    /// What returns a terminal in these modes to its defaults.
    pub fn undo(&self) -> String {
        let mut out = String::from(ALWAYS_UNDO);
        for alternate in [true, false].into_iter().filter(|alternate| !alternate || self.alternate)
        {
            let stack = &self.keyboard[usize::from(alternate)];
            if !stack.pushed.is_empty() {
                let _ = write!(out, "\x1b[<{}u", stack.pushed.len());
            }
            out += if stack.base != 0 { "\x1b[=0u" } else { "" };
            out += if alternate { "\x1b[?1049l" } else { "" };
        }
        self.write_changes(false, &mut out);
        self.palette.undo(&mut out);
        out
    }

    /// Writes each setting that differs from its default, as it is or as the default.
    fn write_changes(&self, as_is: bool, out: &mut String) {
        for mode in self.flipped.iter().filter(|mode| as_is || **mode != CURSOR_VISIBLE) {
            let on = as_is == OFF_BY_DEFAULT.contains(mode);
            let _ = write!(out, "\x1b[?{mode}{}", if on { 'h' } else { 'l' });
        }
        let value = |value: u32| if as_is { value } else { 0 };
        if self.keypad {
            *out += if as_is { "\x1b=" } else { "\x1b>" };
        }
        if self.insert {
            *out += if as_is { "\x1b[4h" } else { "\x1b[4l" };
        }
        if self.cursor_style != 0 {
            let _ = write!(out, "\x1b[{} q", value(self.cursor_style));
        }
        if self.other_keys != 0 {
            let _ = write!(out, "\x1b[>4;{}m", value(self.other_keys));
        }
    }
}
