//! `screen`: what a worker's terminal shows.

use clap::Args;
use serde_json::json;
use stepin::requests::{GetHistory, GetScreen};

use crate::cli::client::session::Session;
use crate::cli::client::waiting::Awaited;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::print::output::Output;

#[derive(Args)]
pub struct ScreenArgs {
    /// The worker's name
    name: String,
    /// Print its scrollback first
    #[arg(long)]
    history: bool,
}

impl ScreenArgs {
    pub fn run(self, out: &mut Output) -> Ended {
        let mut session = Session::person()?.awaiting(Awaited::host(&self.name));
        let worker = self.name.clone();
        let text = if self.history {
            session.call(GetHistory { worker })?
        } else {
            session.call(GetScreen { worker })?
        };
        out.either(&json!({ "name": self.name, "text": text }), &text)?;
        Ok(ExitAs::Done)
    }
}
