//! The file in which a hook leaves its words, if the runtime does not take them or need not at once.
//!
//! Hooks only append lines, and the runtime only reads on, so neither waits for the other.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::events::{AgentEvent, Attestation};
use crate::model::activity::Doing;

/// Past this, the spool is left to those who have no other way.
const ROOM_FOR_ENDS: u64 = 8 << 20;
/// Past this, lines lose their payloads.
const ROOM_FOR_PAYLOADS: u64 = 2 * ROOM_FOR_ENDS;
/// Past this, a line is left empty, and stands only for a loss.
const ROOM: u64 = 2 * ROOM_FOR_PAYLOADS;
/// An agent can write what it likes here, so no more than this is read at once.
const MAX_READ: u64 = 2 * ROOM;
const MAX_LINES: usize = 200_000;

/// One run's spool. Each of its methods blocks.
#[derive(Clone, Debug)]
pub struct Spool(pub(crate) PathBuf);

impl Spool {
    pub(crate) const VARIABLE: &str = "STEPIN_SPOOL";

    /// That of the worker which this process is in, if it has one.
    pub fn of_this_worker() -> Option<Self> {
        std::env::var_os(Self::VARIABLE).map(|path| Self(path.into()))
    }

    /// Has `attestation` taken after all that is here.
    pub fn precede(&self, attestation: &mut Attestation) {
        attestation.spooled = self.length();
    }

    /// Whether these are best left here: they only say that calls are over, and so nothing has to
    /// wait until they are durable. If a power cut loses them, those calls are unknown.
    pub fn suits(&self, events: &[AgentEvent]) -> bool {
        let is_an_end = |event: &AgentEvent| matches!(event, AgentEvent::Ended { .. });
        let goes_on = |event: &AgentEvent| *event == AgentEvent::Doing(Some(Doing::Working));
        events.iter().any(is_an_end)
            && events.iter().all(|event| is_an_end(event) || goes_on(event))
            && self.length() < ROOM_FOR_ENDS
    }

    /// Leaves `attestation` for the runtime.
    pub fn leave(&self, mut attestation: Attestation) -> io::Result<()> {
        let (length, mut line) = (self.length(), serde_json::to_vec(&attestation)?);
        if length + line.len() as u64 > ROOM_FOR_PAYLOADS {
            for event in &mut attestation.events {
                if let AgentEvent::Called { payload, .. } = event {
                    *payload = None;
                }
            }
            line = if length < ROOM { serde_json::to_vec(&attestation)? } else { Vec::new() };
        }
        self.append(line)
    }

    /// Leaves word that something was said which could not be read.
    pub fn note_loss(&self) -> io::Result<()> {
        self.append(Vec::new())
    }

    fn append(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        File::options().append(true).open(&self.0)?.write_all(&line)
    }

    /// Each line from `offset` on: where it ends, and what it says unless that is lost. A line
    /// with no end counts only if the run `is_over`.
    pub(super) fn read(&self, offset: u64, is_over: bool) -> Vec<(u64, Option<Attestation>)> {
        let mut bytes = Vec::new();
        let _ = File::open(&self.0).and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))?;
            file.take(MAX_READ).read_to_end(&mut bytes)
        });
        let is_whole = |line: &&[u8]| is_over || line.ends_with(b"\n");
        let (mut lines, mut end) = (Vec::new(), offset);
        for line in bytes.split_inclusive(|byte| *byte == b'\n').filter(is_whole).take(MAX_LINES) {
            end += line.len() as u64;
            lines.push((end, serde_json::from_slice(line).ok()));
        }
        lines
    }

    fn length(&self) -> u64 {
        fs::metadata(&self.0).map_or(0, |about| about.len())
    }
}
