//! The whole terminal for a full-screen command, and giving it back however that ends.

use std::{env, io};

use futures_util::future::select_all;
use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::execute;
use ratatui::crossterm::terminal::{DisableLineWrap, EnableLineWrap};
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use ratatui::{DefaultTerminal, Frame};
use tokio::signal::unix::signal;

/// For what needs a person. A terminal's own yellow and cyan often cannot be read on white.
pub const AMBER: Color = Color::Indexed(166);
pub const AZURE: Color = Color::Indexed(32);
/// Whatever looks like this can be pressed.
pub const KEY: Style = Style::new().fg(AZURE).bold();

/// The terminal, raw and on its alternate screen, until this is dropped.
pub struct Fullscreen(Option<DefaultTerminal>);

impl Fullscreen {
    /// A paste then comes as one event, and not as keys. A character that the terminal draws wider
    /// than was reckoned cannot push text onto the next row.
    pub fn take() -> io::Result<Self> {
        // Made first, so that a set-up that fails halfway is undone too.
        let mut screen = Self(None);
        screen.0 = Some(ratatui::try_init()?);
        execute!(io::stdout(), EnableBracketedPaste, DisableLineWrap)?;
        Ok(screen)
    }

    pub fn draw(&mut self, paint: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let paint = |frame: &mut Frame| {
            paint(frame);
            for cell in
                frame.buffer_mut().content.iter_mut().filter(|it| it.symbol().contains(is_unruly))
            {
                cell.set_symbol(&cell.symbol().replace(is_unruly, ""));
            }
            // Left to the library, each change of colour would end bold and reverse too.
            if env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty()) {
                let (area, plain) = (frame.area(), Style::new().fg(Color::Reset).bg(Color::Reset));
                frame.buffer_mut().set_style(area, plain);
            }
        };
        self.0.as_mut().map_or(Ok(()), |terminal| terminal.draw(paint).map(drop))
    }
}

impl Drop for Fullscreen {
    fn drop(&mut self) {
        if let Some(mut terminal) = self.0.take()
            && terminal.show_cursor().is_err()
        {
            // Dropping it would complain to the terminal that has hung up, and panic.
            std::mem::forget(terminal);
        }
        let _ = execute!(io::stdout(), DisableBracketedPaste, EnableLineWrap);
        let _ = ratatui::try_restore();
    }
}

/// Whether a character could act beyond its own cell, as those that turn a line round do.
fn is_unruly(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A key, and what it does.
pub fn key(key: impl ToString, does: &str) -> [Span<'static>; 2] {
    [Span::styled(key.to_string(), KEY), format!(" {does}   ").into()]
}

/// Catches the signals that end a program from now on, and gives the exit status for the first.
pub fn interruption() -> io::Result<impl Future<Output = u8>> {
    let catch = |number: i32| {
        let mut caught = signal(number.into())?;
        Ok(Box::pin(async move {
            caught.recv().await;
            stepin::Exit::Signal(number as u8).status()
        }))
    };
    let each = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].map(|signal| catch(signal as i32));
    let first = select_all(each.into_iter().collect::<io::Result<Vec<_>>>()?);
    Ok(async { first.await.0 })
}
