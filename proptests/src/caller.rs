//! Makes calls, and notes each in the diary. Every operation of every workload passes through here.

use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use stepin::records::Finding;
use stepin::viewer::{ViewerAsk, ViewerOptions};
use stepin::{
    Account, Agent, Aim, Answer, Council, EffectAnswer, Findings, Granting, Outcome, Person,
    Progress, Query, Reader, RecordId, Refusal, Size, WorkerInfo, World,
};

use crate::accounts::call::{Heard, Intent, LoggedCall, Verb};
use crate::accounts::diary::{Diary, DiaryEvent};
use crate::accounts::outside::Outside;
use crate::accounts::rule::{Rule, SEATS, SENTINEL, signer};
use crate::accounts::time::RunMoment;
use crate::accounts::way::Way;
use crate::accounts::witness;

/// The workers that can ask for effects.
pub const AGENTS: [&str; 4] = ["ada", "bo", "cy", "agent"];

/// One connection.
pub struct Caller {
    pub person: Person,
    pub label: String,
    /// Set once a call has left its attempt in doubt. A further one could be taken for it.
    pub spent: bool,
    /// Whether it waits for an effect's decision. Otherwise it leaves, and a repeat of the id
    /// takes the request up again.
    pub waits: bool,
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
            waits: false,
            agents: AGENTS.map(|name| world.agent(name).expect("it is a name")),
            council: world.council(),
            diary: diary.clone(),
            witnesses: witnesses.into(),
            outside: Outside(witnesses.with_file_name("")),
        }
    }

    pub async fn ask(&mut self, request: Intent) -> Heard {
        assert!(!self.spent, "a spent connection makes no call");
        let (number, label, began) = (self.diary.number(), self.label.clone(), self.diary.now());
        let call = LoggedCall { number, label, request, began };
        self.diary.note(DiaryEvent::Asked(call.clone()));
        let heard = self.make(&call).await.unwrap_or_else(Heard::Refusal);
        self.spent = !matches!(heard, Heard::Answer(Answer::Settled(_) | Answer::Repeated(_)));
        let ended = moment(&self.person, &self.diary).await;
        self.diary.note(DiaryEvent::Heard(number, heard.clone(), ended));
        if matches!(heard, Heard::Ruled | Heard::Swept(_) | Heard::Counted(_)) {
            note_newest(&self.person, &self.diary).await;
        }
        heard
    }

    async fn make(&self, call: &LoggedCall) -> Result<Heard, Refusal> {
        let (person, request) = (&self.person, &call.request);
        let (worker, id) = (request.worker.as_str(), request.id());
        let aim = request.id.iter().fold(Aim::new(worker, request.generation), Aim::with_id);
        let started = |run: WorkerInfo| Heard::Started { generation: run.generation };
        match request.verb {
            Verb::Run => {
                let run = witness::command(&self.witnesses, &self.label).name(worker);
                person.run(run).await.map(started)
            }
            Verb::Restart => person.restart(worker).await.map(started),
            Verb::Remove => person.remove(worker).await.map(|()| Heard::Ruled),
            Verb::Shape { rows, cols } => {
                person.shape(aim, Size::new(rows, cols)).await.map(Heard::Answer)
            }
            Verb::Drive => person.drive(aim, call.text() + "\n").await.map(Heard::Answer),
            Verb::Type => self.type_attached(call, aim).await.map(Heard::Answer),
            Verb::Stop => person.stop(aim).await.map(Heard::Answer),
            Verb::Acknowledge => {
                person.acknowledge_all().await.map(|all| Heard::Counted(all.len()))
            }
            Verb::Prune => {
                person.prune(Duration::ZERO).await.map(|gone| Heard::Counted(gone.deleted as usize))
            }
            Verb::Effect { way, in_scope } => self.effect(call, way, in_scope).await,
            Verb::Report => {
                let account = Account::new(id, Outcome::Applied).output(request.mark());
                self.agent(worker).report(account).await.map(Heard::Reported)
            }
            Verb::Rule(rule) => self.rule(worker, rule).await,
        }
    }

    /// Attaches, types, asks for a span, and leaves once the host has taken the keys up.
    async fn type_attached(&self, call: &LoggedCall, aim: Aim) -> Result<Answer, Refusal> {
        let pair = || UnixStream::pair().expect("there are descriptors to spare");
        let ((mut keyboard, keys), (_screen, output)) = (pair(), pair());
        writeln!(keyboard, "{}", call.text()).expect("a socket has room for a line");
        let options = ViewerOptions { writer: true, ..ViewerOptions::default() };
        let attaching =
            self.person.attach(&call.request.worker, options, keys.as_fd(), output.as_fd());
        let viewer = attaching.await?;
        let mut state = viewer.state();
        let _ =
            state.wait_for(|now| now.wants_span.is_some() || now.frozen || now.end.is_some()).await;
        let leaving = async {
            let _ = state.wait_for(|now| now.wants_span.is_none()).await;
            viewer.ask(ViewerAsk::Detach).await;
            std::future::pending().await
        };
        tokio::select! {
            answer = self.person.span(aim, viewer.number()) => answer,
            never = leaving => never,
        }
    }

    fn agent(&self, name: &str) -> &Agent {
        self.agents.iter().find(|agent| agent.name().as_str() == name).expect("it is an agent")
    }

    async fn effect(&self, call: &LoggedCall, way: Way, in_scope: bool) -> Result<Heard, Refusal> {
        let (progress, mut news) = tokio::sync::mpsc::channel(8);
        let agent = self.agent(&call.request.worker).watched(progress);
        let asking = async {
            match way {
                Way::Exec => agent.exec(self.outside.exec(call, in_scope)).await,
                Way::Http => agent.http(self.outside.http(call, in_scope)).await,
                Way::Own => agent.request(Outside::proposal(call, in_scope)).await,
                Way::Embedder => agent.perform(self.outside.own_act(call, in_scope)).await,
            }
        };
        let answer = tokio::select! {
            biased;
            answer = asking => answer?,
            () = async { while news.recv().await != Some(Progress::Waiting) || self.waits {} } => {
                return Ok(Heard::Pending);
            }
        };
        if answer == EffectAnswer::GoAhead {
            self.outside.act(call);
        }
        Ok(Heard::Effect(answer))
    }

    async fn rule(&self, worker: &str, rule: Rule) -> Result<Heard, Refusal> {
        let (Self { person, council, .. }, sentinel) = (self, signer(SENTINEL));
        let ruled = match rule {
            Rule::Approve(reference, hash) => person.approve(reference, hash).await,
            Rule::Deny(reference) => person.deny(reference, None).await,
            Rule::Reconcile(reference, snapshot) => {
                let (finding, reason) = (Finding::Failed, "looked".into());
                let findings = Findings { snapshot, finding, reason, evidence: vec![snapshot] };
                person.reconcile(reference, findings).await.map(drop)
            }
            Rule::Vote(seat, reference, hash, stance) => {
                let seat = signer(SEATS[seat].0);
                council
                    .vote(seat.vote(
                        &council.signing_context(&seat.name).await?.0,
                        reference,
                        hash,
                        stance,
                    ))
                    .await
            }
            Rule::Mode(mode, epoch) => person.set_mode(mode, epoch).await,
            Rule::Grant { way, budget, millis, shadow } => {
                let terms = Granting::new([worker], budget, Duration::from_millis(millis));
                let terms = terms.scope(way.class(), self.outside.scope(way));
                person.grant(if shadow { terms.shadow() } else { terms }).await.map(drop)
            }
            Rule::Revoke => {
                return person.revoke(worker).await.map(|all| Heard::Counted(all.len()));
            }
            Rule::Seat { seat, held } => {
                let (name, domain) = SEATS[seat];
                person.seat(name, signer(name).key.public(), domain, held.then_some(worker)).await
            }
            Rule::Sentinel => person.sentinel(SENTINEL, sentinel.key.public()).await,
            Rule::Freeze { all } => {
                return person.freeze((!all).then_some(worker)).await.map(Heard::Swept);
            }
            Rule::Thaw { all } => {
                return person.thaw((!all).then_some(worker)).await.map(Heard::Swept);
            }
            Rule::Red => {
                let swept = council
                    .red(sentinel.red(&council.signing_context(&sentinel.name).await?.0))
                    .await?;
                return Ok(Heard::Swept(swept.unwrap_or_default()));
            }
            Rule::Green => {
                let (signing, red) = council.signing_context(&sentinel.name).await?;
                council.green(sentinel.green(&signing, red)?).await
            }
        };
        ruled.map(|()| Heard::Ruled)
    }
}

/// This moment, with the ledger's length.
pub async fn moment(reader: &Reader, diary: &Diary) -> Option<RunMoment> {
    // An empty page says how far the ledger reaches, and reads no file.
    let page = reader.records(Query::newest().before(RecordId(1))).await.ok()?;
    Some(diary.moment(page.as_of.0))
}

/// Readers see only what is durable, so the newest record must stay, with all before it.
pub async fn note_newest(reader: &Reader, diary: &Diary) {
    let newest = reader.records(Query::newest().limit(1)).await;
    for record in newest.into_iter().flat_map(|page| page.items) {
        diary.note(DiaryEvent::Shown(record.seq, record.line));
    }
}
