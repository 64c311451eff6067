//! Makes calls, and notes each in the diary. Every operation of every workload passes through here.

use std::path::{Path, PathBuf};

use stepin::{Aim, Answer, Person, Size, World};

use crate::accounts::diary::{Call, Deed, Diary, Event, Heard, Request};
use crate::accounts::witness;

/// One connection.
pub struct Caller {
    pub person: Person,
    pub label: String,
    /// Set once a call has left its attempt in doubt. A further one could be taken for it.
    pub spent: bool,
    diary: Diary,
    witnesses: PathBuf,
}

impl Caller {
    pub fn connect(world: &World, diary: &Diary, witnesses: &Path) -> Self {
        let label = format!("caller-{}-{}", std::process::id(), diary.number());
        let person = world.person_labelled(&label).expect("the label is a name");
        Self { person, label, spent: false, diary: diary.clone(), witnesses: witnesses.into() }
    }

    pub async fn ask(&mut self, request: Request) -> Heard {
        assert!(!self.spent, "a spent connection makes no call");
        let call = Call { number: self.diary.number(), label: self.label.clone(), request };
        self.diary.note(Event::Asked(call.clone()));
        let Request { worker, generation, deed, id } = &call.request;
        let aim = id.iter().fold(Aim::new(worker, *generation), Aim::with_id);
        let heard = match *deed {
            Deed::Run => {
                let run = witness::command(&self.witnesses, &self.label).name(worker);
                self.person.run(run).await.map(|run| Heard::Started { generation: run.generation })
            }
            Deed::Shape { rows, cols } => {
                self.person.shape(aim, Size::new(rows, cols)).await.map(Heard::Answer)
            }
            Deed::Drive => self.person.drive(aim, call.text() + "\n").await.map(Heard::Answer),
            Deed::Stop => self.person.stop(aim).await.map(Heard::Answer),
        };
        let heard = heard.unwrap_or_else(Heard::Refusal);
        self.spent = !matches!(heard, Heard::Answer(Answer::Settled(_) | Answer::Repeated(_)));
        self.diary.note(Event::Heard(call.number, heard.clone()));
        heard
    }
}
