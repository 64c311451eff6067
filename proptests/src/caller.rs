//! Makes calls, and notes each in the diary. Every operation of every workload passes through here.

use std::path::{Path, PathBuf};
use std::time::Duration;

use stepin::records::Finding;
use stepin::{
    Account, Agent, Aim, Answer, Council, EffectAnswer, Findings, Granting, Outcome, Person,
    Progress, Query, Reader, Refusal, Size, World,
};

use crate::accounts::call::{Call, Deed, Heard, Request};
use crate::accounts::diary::{Diary, Event};
use crate::accounts::outside::{Outside, Way, mark};
use crate::accounts::rule::{Rule, SEATS, SENTINEL, signer};
use crate::accounts::witness;

/// The workers that can ask for effects.
pub const AGENTS: [&str; 4] = ["ada", "bo", "cy", "agent"];

/// One connection.
pub struct Caller {
    pub person: Person,
    pub label: String,
    /// Set once a call has left its attempt in doubt. A further one could be taken for it.
    pub spent: bool,
    agents: [Agent; 4],
    council: Council,
    diary: Diary,
    witnesses: PathBuf,
    outside: Outside,
}

impl Caller {
    pub fn connect(world: &World, diary: &Diary, witnesses: &Path) -> Self {
        let label = format!("caller-{}-{}", std::process::id(), diary.number());
        Self {
            person: world.person_labelled(&label).expect("the label is a name"),
            label,
            spent: false,
            agents: AGENTS.map(|name| world.agent(name).expect("it is a name")),
            council: world.council(),
            diary: diary.clone(),
            witnesses: witnesses.into(),
            outside: Outside(witnesses.with_file_name("")),
        }
    }

    pub async fn ask(&mut self, request: Request) -> Heard {
        assert!(!self.spent, "a spent connection makes no call");
        let call = Call { number: self.diary.number(), label: self.label.clone(), request };
        self.diary.note(Event::Asked(call.clone()));
        let Request { worker, generation, deed, id } = &call.request;
        let aim = id.iter().fold(Aim::new(worker, *generation), Aim::with_id);
        let id = id.as_deref().unwrap_or("");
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
            Deed::Effect { way, in_scope } => self.effect(worker, id, way, in_scope).await,
            Deed::Report => {
                let account = Account::new(id, Outcome::Applied).output(mark(worker, id));
                self.agent(worker).report(account).await.map(Heard::Reported)
            }
            Deed::Rule(rule) => self.rule(worker, rule).await.map(|()| Heard::Ruled),
        };
        let heard = heard.unwrap_or_else(Heard::Refusal);
        self.spent = !matches!(heard, Heard::Answer(Answer::Settled(_) | Answer::Repeated(_)));
        self.diary.note(Event::Heard(call.number, heard.clone()));
        if matches!(heard, Heard::Ruled) {
            note_newest(&self.person, &self.diary).await;
        }
        heard
    }

    fn agent(&self, name: &str) -> &Agent {
        self.agents.iter().find(|agent| agent.name().as_str() == name).expect("it is an agent")
    }

    /// Leaves once the request awaits a decision. A repeat of the id takes it up again.
    async fn effect(&self, by: &str, id: &str, way: Way, in_scope: bool) -> Result<Heard, Refusal> {
        let (progress, mut news) = tokio::sync::mpsc::channel(8);
        let agent = self.agent(by).watched(progress);
        let asking = async {
            match way {
                Way::Exec => agent.exec(self.outside.exec(by, id, in_scope)).await,
                Way::Http => agent.http(self.outside.http(by, id, in_scope)).await,
                Way::Own => agent.request(Outside::proposal(id, in_scope)).await,
            }
        };
        let answer = tokio::select! {
            biased;
            answer = asking => answer?,
            () = async { while news.recv().await != Some(Progress::Waiting) {} } => {
                return Ok(Heard::Pending);
            }
        };
        if answer == EffectAnswer::GoAhead {
            self.outside.act(&mark(by, id));
        }
        Ok(Heard::Effect(answer))
    }

    async fn rule(&self, worker: &str, rule: Rule) -> Result<(), Refusal> {
        let (Self { person, council, .. }, sentinel) = (self, signer(SENTINEL));
        match rule {
            Rule::Approve(reference, hash) => person.approve(reference, hash).await,
            Rule::Deny(reference) => person.deny(reference, None).await,
            Rule::Reconcile(reference, snapshot) => {
                let (finding, reason) = (Finding::Failed, "looked".into());
                let findings = Findings { snapshot, finding, reason, evidence: vec![snapshot] };
                person.reconcile(reference, findings).await.map(drop)
            }
            Rule::Vote(seat, reference, hash, stance) => {
                let seat = signer(SEATS[seat].0);
                council.vote(seat.vote(&council.seal(&seat.name)?.0, reference, hash, stance)).await
            }
            Rule::Mode(mode, epoch) => person.set_mode(mode, epoch).await,
            Rule::Grant { way, budget, millis, shadow } => {
                let (class, scope) = self.outside.scope(way);
                let terms = Granting::new([worker], budget, Duration::from_millis(millis));
                let terms = terms.scope(class, scope);
                person.grant(if shadow { terms.shadow() } else { terms }).await.map(drop)
            }
            Rule::Revoke => person.revoke(worker).await.map(drop),
            Rule::Seat { seat, held } => {
                let (name, domain) = SEATS[seat];
                person.seat(name, signer(name).key.public(), domain, held.then_some(worker)).await
            }
            Rule::Sentinel => person.sentinel(SENTINEL, sentinel.key.public()).await,
            Rule::Freeze { all } => person.freeze((!all).then_some(worker)).await.map(drop),
            Rule::Thaw { all } => person.thaw((!all).then_some(worker)).await.map(drop),
            Rule::Red => {
                council.red(sentinel.red(&council.seal(&sentinel.name)?.0)).await.map(drop)
            }
            Rule::Green => {
                let (seal, red) = council.seal(&sentinel.name)?;
                council.green(sentinel.green(&seal, red)?).await
            }
        }
    }
}

/// Readers see only what is durable, so the newest record must stay, with all before it.
pub async fn note_newest(reader: &Reader, diary: &Diary) {
    let newest = reader.records(Query::newest().limit(1)).await;
    for record in newest.into_iter().flat_map(|page| page.items) {
        diary.note(Event::Shown(record.seq, record.line));
    }
}
