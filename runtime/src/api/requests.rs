//! Every request that a world answers: who may make it, whether it changes anything, and its reply.
//!
//! Each is a struct, which any [`Calls`](crate::Calls) can make, and a method of its handle.

use std::path::Path;
use std::time::Duration;

use stepin_actors::acts::with_absolute_paths;

use super::declare::declare;
use super::handles::{Agent, Council, Person, Reader};
use super::request::{Declared, Visitor, answer, follow};
use crate::records::{Checkpoint, EffectReconciliation, Mode, Signal};
use crate::{
    Account, AgentRecord, Aim, Answer, Attestation, Authority, Boundary, Bytes, CallRef, Cleanup,
    Detail, Diff, EffectAnswer, EffectRef, Exec, Findings, Forgotten, GrantInfo, GrantRef,
    Granting, Holds, Http, InterventionRef, Located, Name, News, Page, ProjectSettings, Proposal,
    ProtectedItem, PublicKey, Query, Record, Ref, Refusal, RepairPlan, Reported, RequestInfo, Run,
    RunUpdate, Shown, ShownCall, Signature, SigningContext, Size, Status, Story, Stream,
    Subscription, Swept, Terms, Update, Vote, Work, WorkerInfo,
};

declare! {
    Reader {
        /// A page of records, as they are stored.
        reads "log" ListRecords: records(query: Query) -> Page<Record>;

        /// The page that `query` gives, and then pages of each later record that it would match. A
        /// slow subscriber misses none. [`Subscription::items`] gives them one by one.
        follows "log" FollowRecords: follow(query: Query) -> Page<Record>;

        /// A page of stories: attempts with their outcomes joined, and the records that stand
        /// alone.
        reads "log" ListStories: stories(query: Query) -> Page<Story>;

        /// All the records of one intervention or effect.
        reads "log" GetStory: story(reference: impl Into<Ref> as Ref) -> Story;

        /// The newest 50 references that begin so. The `ef_` or its like may be left out.
        reads "log" FindReferences: references(prefix: &str as String) -> Vec<Ref>;

        /// A page of the acts that are alone or INDETERMINATE, and that no person has dealt with.
        reads "log" ListUnresolved: unresolved(query: Query) -> Page<Story>;

        /// The requests that await a decision, oldest first.
        reads "pending" ListPending: pending() -> Vec<RequestInfo>;

        /// [`Self::pending`], and then each request that comes, changes or goes.
        follows "review" FollowPending: follow_pending() -> Update<RequestInfo>;

        /// All that is known of one effect, with the text that a person approves.
        reads "show" ShowEffect: show(reference: EffectRef) -> Shown;

        /// All that is known of one tool call that its agent attests.
        reads "show" ShowCall: show_call(reference: CallRef) -> ShownCall;

        /// The mode, the epoch, the latches and the enrolled keys.
        reads "mode" GetAuthority: authority() -> Authority;

        /// The grants with their scopes, and for each shadow what it would have allowed.
        reads "grant" ListGrants: grants() -> Vec<GrantInfo>;

        /// Every listed worker, by name. A stalled host is given as it was last seen.
        reads "ls" ListWorkers: workers() -> Vec<WorkerInfo>;

        /// [`Self::workers`], and then each worker that comes, changes or goes. Time that passes is
        /// no change, so `idle_s` is as of the last change.
        follows "ls" FollowWorkers: follow_workers() -> Update<WorkerInfo>;

        /// One run of a worker, which for a name is the current one: as it is now, at each change
        /// that its terminal sees, and last with its end.
        follows "wait" FollowRun: follow_run(run: impl Into<Aim> as Aim) -> RunUpdate;

        /// One listed worker, and where a viewer finds its host.
        reads "attach" LocateWorker: locate(worker: &str as String) -> Located;

        /// A worker's screen as text, also after its program has ended. It is the agent's text.
        reads "screen" GetScreen: screen(worker: &str as String) -> String;

        /// The same, with its scrollback before it.
        reads "screen" GetHistory: history(worker: &str as String) -> String;

        /// The branch of a worker's checkout, and the lines changed there since its work began. It
        /// is `None` outside a repository. It records nothing, and writes nothing there.
        reads "diff" GetWork: work(worker: &str as String) -> Option<Work>;

        /// The same by file, and perhaps as a patch. It is refused outside a repository.
        reads "diff" GetDiff: diff(worker: &str as String, detail: Detail) -> Diff;

        /// What one listed worker may do.
        reads "ls" GetBoundary: boundary(worker: &str as String) -> Boundary;
        /// What a worker is frozen for having changed, as of now. It is `None` if the worker is
        /// not, and empty if its protected paths could not be checked.
        reads "ls" GetChanges: changes(worker: &str as String) -> Option<Vec<ProtectedItem>>;

        /// The settings that hold for a worker that is started in `directory`.
        reads "project" GetProject: project(
            directory: impl AsRef<Path> as Bytes = absolute(directory)
        ) -> ProjectSettings;

        /// The world at this moment.
        reads "status" GetStatus: status() -> Status;

        /// Signs the last record, and writes all up to it into a new or empty directory, for
        /// [`Verify`](crate::Verify). The payloads go too, and the private key does not.
        ///
        /// It appears whole and durable, or not at all. Dropping the future ends it.
        changes "export" Export: export(
            directory: impl AsRef<Path> as Bytes = directory.as_ref().into()
        ) -> Checkpoint;

        /// What a repair of this sealed world would set aside.
        reads "repair" PlanRepair: repair_plan() -> RepairPlan;
    }

    Person {
        /// Runs a program as a new worker. If the run has the name of an ended one, it replaces
        /// that, and inherits none of its authority.
        changes "run" StartWorker: run(run: Run) -> WorkerInfo;

        /// [`Self::restart`], with the environment and any size taken from `like`.
        changes "restart" RestartWorker: restart_like(
            worker: &str as String, like: Run
        ) -> WorkerInfo;

        /// [`Self::remove`], which says what became of the worker's worktree, if it had one.
        changes "rm" RemoveWorker: remove_with_report(
            worker: &str as String
        ) -> Option<Cleanup>;

        /// SHAPE: resizes a worker's terminal. APPLIED means that the kernel accepted the size.
        changes "resize" Resize: shape(aim: Aim, size: Size) -> Answer;

        /// DRIVE: types `text`, of which nothing is kept. APPLIED means that the PTY took every
        /// byte.
        changes "send" SendText: drive(
            aim: Aim, text: impl Into<Vec<u8>> as Bytes = Bytes(text.into())
        ) -> Answer;

        /// [`Self::drive`], and then Enter. An agent's program gets the text as a paste and the
        /// Enter a moment later, so that it takes them as a prompt.
        changes "send" SubmitText: submit(
            aim: Aim, text: impl Into<Vec<u8>> as Bytes = Bytes(text.into())
        ) -> Answer;

        /// DRIVE for a viewer: lets its keys through until it has been quiet for 5 s, or leaves.
        changes "send" OpenSpan: span(aim: Aim, viewer: u64) -> Answer;

        /// STOP: sends TERM, waits out a grace period, and sends KILL. APPLIED means that every
        /// process within the outcome's `reach` was seen gone.
        changes "stop" StopWorker: stop(aim: Aim) -> Answer;

        /// STOP with no record. It is refused unless the ledger is sealed or cannot be written.
        changes "stop" StopUnrecorded: stop_unrecorded(worker: &str as String) -> Answer;

        /// Takes these interventions off the unresolved list. Their outcomes stay unknown.
        changes "ack" AcknowledgeThese: acknowledge(
            references: impl IntoIterator<Item = InterventionRef> as Vec<InterventionRef>
                = references.into_iter().collect()
        ) -> Vec<InterventionRef>;

        /// [`Self::acknowledge`] for the whole list. Gives what was on it.
        changes "ack" AcknowledgeAll: acknowledge_all() -> Vec<InterventionRef>;

        /// Takes tool calls off the unresolved list, gated or not: these, or else all. Gives those
        /// that were on it. Their outcomes stay unknown.
        changes "ack" AcknowledgeCalls: acknowledge_calls(references: Option<Vec<Ref>>) -> Vec<Ref>;

        /// Approves a request, once. `hash` is its display hash, or at least the first 8 digits.
        changes "approve" ApproveRequest: approve(
            reference: EffectRef, hash: impl ToString as String = hash.to_string()
        ) -> ();

        /// [`Self::approve`] for a request of the class `Network`, whose host is then kept in the
        /// settings.
        changes "approve" KeepHost: keep_host(
            reference: EffectRef, hash: impl ToString as String = hash.to_string(), holds: Holds
        ) -> ();

        /// Adds to the settings of the project that `directory` is in, or of every project, and
        /// then takes from them. Hosts count from now on, and all else from a worker's next `run`.
        changes "project" ChangeProject: change_project(
            directory: impl AsRef<Path> as Bytes = absolute(directory),
            holds: Holds,
            add: Terms as Terms = with_absolute_paths(add),
            remove: Terms as Terms = with_absolute_paths(remove)
        ) -> ProjectSettings;

        /// Denies a request that has not been spent. The agent is told the reason.
        changes "deny" DenyRequest: deny(
            reference: EffectRef, reason: Option<&str> as Option<String> = reason.map(String::from)
        ) -> ();

        /// Records a signed finding about an effect whose outcome is unknown. Its id stays spent.
        changes "reconcile" ReconcileEffect: reconcile(
            reference: EffectRef, findings: Findings
        ) -> EffectReconciliation;

        /// Latches one worker, or the world; voids its grants, requests and approvals; and stops
        /// its processes. Once this is `Ok` the latch stands, whatever each worker's answer is.
        changes "freeze" FreezeWorkers: freeze(
            worker: Option<&str> as Option<String> = worker.map(String::from)
        ) -> Vec<Swept>;

        /// Stops the processes with no record. It is refused unless the ledger is sealed or cannot
        /// be written. Their hosts hold them until a thaw, which records the freeze first.
        changes "freeze" FreezeUnrecorded: freeze_unrecorded(
            worker: Option<&str> as Option<String> = worker.map(String::from)
        ) -> Vec<Swept>;

        /// Lifts one worker's latch, or all, and lets the processes go on. Nothing voided comes
        /// back.
        changes "thaw" ThawWorkers: thaw(
            worker: Option<&str> as Option<String> = worker.map(String::from)
        ) -> Vec<Swept>;

        /// Sets the mode, at most one step up, if the authority epoch is still `epoch`.
        changes "mode" ChangeMode: set_mode(mode: Mode, epoch: u64) -> ();

        /// Makes a grant for each class that has a scope. They allow nothing while the mode is
        /// human-gated.
        changes "grant" MakeGrant: grant(granting: Granting) -> Vec<GrantInfo>;

        /// Takes back each grant that has one of these references, or names one of these actors.
        changes "revoke" RevokeGrants: revoke_these(which: Vec<Name>) -> Vec<GrantRef>;

        /// Takes back every grant.
        changes "revoke" RevokeAll: revoke_all() -> Vec<GrantRef>;

        /// Enrols a seat. The agent with the seat's name, and `holder`, can never be allowed by
        /// quorum.
        changes "seat" EnrolSeat: seat(
            name: &str as String,
            public_key: PublicKey,
            domain: &str as String,
            holder: Option<&str> as Option<String> = holder.map(String::from)
        ) -> ();

        /// Removes a seat.
        changes "seat" RemoveSeat: remove_seat(name: &str as String) -> ();

        /// Enrols a sentinel, whose signed RED freezes the world.
        changes "sentinel" EnrolSentinel: sentinel(
            name: &str as String, public_key: PublicKey
        ) -> ();

        /// Removes a sentinel.
        changes "sentinel" RemoveSentinel: remove_sentinel(name: &str as String) -> ();

        /// Deletes the payload with this hash, or all those of the effect with this reference. The
        /// ledger still verifies, and the effect's id stays spent.
        changes "forget" ForgetPayloads: forget(
            what: impl ToString as String = what.to_string()
        ) -> Forgotten;

        /// Deletes each payload that no record has named for `age`, unless something live needs it.
        changes "prune" PrunePayloads: prune(age: Duration) -> Forgotten;

        /// Leaves a sealed world for a new generation, as [`Reader::repair_plan`] says. The world
        /// is then frozen, until a thaw.
        changes "repair" RepairWorld: repair() -> RepairPlan;

        /// Does nothing, and succeeds only for a person, who may stop the daemon.
        reads "daemon stop" CheckPerson: check() -> ();
    }

    Agent {
        /// A page of what people have done to this agent. Only the query's cursor and limit count.
        reads "inbox" ListInbox: inbox(query: Query) -> Page<AgentRecord>;

        /// [`Self::inbox`], and then pages of each later record, in the same bytes.
        follows "inbox" FollowInbox: follow_inbox(query: Query) -> Page<AgentRecord>;

        /// A page of the records of this agent's own effects.
        reads "receipts" ListReceipts: receipts(query: Query) -> Page<AgentRecord>;

        /// [`Self::receipts`], and then pages of each later record, in the same bytes.
        follows "receipts" FollowReceipts: follow_receipts(query: Query) -> Page<AgentRecord>;

        /// What this agent has not been told yet: what people did, and unknown outcomes.
        changes "hook" TakeNews: news() -> News;

        /// Says what its program is doing, and which tools it calls. That needs no authority.
        changes "hook" Attest: attest(attestation: Attestation) -> ();

        /// Asks to run a command, waits for a decision, and has its worker's host run it.
        changes "exec" AskExec: exec(exec: Exec) -> EffectAnswer;

        /// Closes one output of the running command with this id, as a pipe's reader does by
        /// leaving. Says whether its host was asked to.
        changes "exec" CloseOutput: close_output(id: Name, stream: Stream) -> bool;

        /// Asks to send an HTTP request, waits for a decision, and sends it with a
        /// [`Proof`](crate::Proof).
        changes "http" AskHttp: http(http: Http) -> EffectAnswer;

        /// Asks to carry an effect out itself. On [`EffectAnswer::GoAhead`] it may, and must then
        /// report.
        changes "request" Propose: request(proposal: Proposal) -> EffectAnswer;

        /// Takes back its request with this id, unless that has been spent. Says whether it did.
        changes "withdraw" Withdraw: withdraw(id: Name) -> bool;

        /// Says what became of an effect that it carried out itself.
        changes "report" GiveAccount: report(account: Account) -> Reported;
    }

    Council {
        /// What `signer` must sign against now, and its standing RED if it has one.
        reads "vote" GetSigningContext: signing_context(
            signer: &Name as Name = signer.clone()
        ) -> (SigningContext, Option<u64>);

        /// The pending requests, for a seat that shows its [`pass`](crate::Signer::pass).
        reads "vote" ListForSeat: pending(
            seat: &Name as Name = seat.clone(), pass: &Signature as Signature = *pass
        ) -> Vec<RequestInfo>;

        /// One of them, with its text.
        reads "vote" ShowToSeat: show(
            seat: &Name as Name = seat.clone(),
            pass: &Signature as Signature = *pass,
            reference: EffectRef
        ) -> Shown;

        /// Records a vote. Any but an approval leaves the request to a person.
        changes "vote" CastVote: vote(vote: Vote) -> ();

        /// Freezes the world. Gives nothing if this RED has been heard, or one of its sentinel's
        /// stands.
        changes "sentinel" SignalRed: red(red: Signal) -> Option<Vec<Swept>>;

        /// Withdraws a RED, so that a person can thaw.
        changes "sentinel" SignalGreen: green(green: Signal) -> ();
    }
}

/// The runtime may be another process, with another directory.
fn absolute(path: impl AsRef<Path>) -> Bytes {
    std::env::current_dir().unwrap_or_default().join(path).into()
}
