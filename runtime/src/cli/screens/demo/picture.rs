//! What the full-screen demo shows, and the keys that it names.

use stepin::{AgentRecord, Size, Status, Story, WorkerInfo};

use super::knowledge::Knowledge;
use super::stage::ResizeFault;

/// The key that takes the agent's order one step on.
pub const ORDER: char = 'e';

/// The keys that break a resize, and how.
pub const FAULTS: [(char, &str, ResizeFault); 5] = [
    ('s', "stall the host", ResizeFault::StallHost),
    ('l', "lose the reply", ResizeFault::LoseReply),
    ('c', "cut the link", ResizeFault::CutLink),
    ('a', "fail the attempt's append", ResizeFault::FailAttempt),
    ('o', "fail the outcome's append", ResizeFault::FailOutcome),
];

/// All that the picture shows.
#[derive(Default)]
pub struct Picture {
    pub worker: Option<WorkerInfo>,
    pub screen: String,
    pub status: Option<Status>,
    pub stories: Vec<Story>,
    pub inbox: Vec<AgentRecord>,
    /// What the person last did, and what came of it once that is in.
    pub latest: Option<(String, Option<Knowledge>)>,
    /// The largest terminal that can be shown whole.
    pub room: Size,
}
