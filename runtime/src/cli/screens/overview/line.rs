//! A line that is being typed, with readline's commonest keys.

use ratatui::Frame;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::widgets::Paragraph;
use tui_input::{Input, InputRequest};

pub struct TypedLine(Input);

impl TypedLine {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub fn text(&self) -> &str {
        self.0.value()
    }

    pub fn input(&mut self, event: &Event) {
        use {InputRequest::*, KeyCode::*};
        let (code, is_control) = match event {
            Event::Key(KeyEvent { code, modifiers, .. })
                if !modifiers.contains(KeyModifiers::ALT) =>
            {
                (*code, modifiers.contains(KeyModifiers::CONTROL))
            }
            Event::Paste(text) => return self.paste(text),
            _ => return,
        };
        self.0.handle(match (code, is_control) {
            (Char(letter), false) => InsertChar(letter),
            (Backspace, _) | (Char('h'), true) => DeletePrevChar,
            (Delete, _) | (Char('d'), true) => DeleteNextChar,
            (Char('w'), true) => DeletePrevWord,
            (Char('u'), true) => DeleteLine,
            (Char('k'), true) => DeleteTillEnd,
            (Left, true) => GoToPrevWord,
            (Right, true) => GoToNextWord,
            (Left, _) | (Char('b'), true) => GoToPrevChar,
            (Right, _) | (Char('f'), true) => GoToNextChar,
            (Home, _) | (Char('a'), true) => GoToStart,
            (End, _) | (Char('e'), true) => GoToEnd,
            _ => return,
        });
    }

    /// Shows the part that is around the cursor.
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let room = usize::from(area.width.saturating_sub(1));
        let shown = self.text().chars().map(|it| if it.is_control() { '⏎' } else { it });
        let from = self.0.cursor().saturating_sub(room);
        let near = Input::new(shown.skip(from).take(2 * room).collect())
            .with_cursor(self.0.cursor() - from);
        let scroll = near.visual_scroll(room);
        frame.render_widget(Paragraph::new(near.value()).scroll((0, scroll as u16)), area);
        frame.set_cursor_position((
            area.x + near.visual_cursor().saturating_sub(scroll) as u16,
            area.y,
        ));
    }

    /// Its lines are kept, but no other control character, which would be a key to the program.
    fn paste(&mut self, text: &str) {
        let mut pasted = text.replace("\r\n", "\n").replace('\r', "\n");
        pasted.retain(|it| !it.is_control() || matches!(it, '\n' | '\t'));
        let (mut all, cursor) = (self.text().to_owned(), self.0.cursor());
        all.insert_str(all.char_indices().nth(cursor).map_or(all.len(), |(at, _)| at), &pasted);
        self.0 = Input::new(all).with_cursor(cursor + pasted.chars().count());
    }
}
