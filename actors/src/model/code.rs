//! The table of refusal codes.

use serde::{Deserialize, Serialize};

use super::Component;

/// What a caller may do about a refusal.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    /// Asking again in the same way gets the same answer.
    Final,
    Retry,
    /// A person must act first.
    Human,
    /// It may have happened, so it must not be tried again.
    Unknown,
    /// It is happening, and asking again gets its result.
    Running,
}

macro_rules! codes {
    ($($variant:ident $name:literal $remedy:ident $component:ident $meaning:literal $advice:literal)*) => {
        /// The stable name of a refusal's cause.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// What the code means, as a sentence.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning),* }
            }

            /// What to do next, as a sentence, or nothing.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice),* }
            }

            pub(super) fn traits(self) -> (Remedy, Component) {
                match self { $(Self::$variant => (Remedy::$remedy, Component::$component)),* }
            }
        }
    };
}

codes! {
    UnknownPeer "unknown-peer" Retry Peers
        "The connection that asked is no longer known." "Connect again."
    HumanConsentRequired "human-consent-required" Human Server
        "Only a person may do this, and the caller is inside a worker."
        "If you are a person, detach (Ctrl-\\ by default) or open another terminal, and run it there."
    CallerUnidentified "caller-unidentified" Human Server
        "The kernel does not show whether the caller is a person or inside a worker." ""
    NotAWorker "not-a-worker" Final Server
        "Only an agent may do this, and the caller is in no running worker." "Run it inside `stepin run`."
    WorkerUnknown "worker-unknown" Final Coordinator
        "No worker has this name." "`stepin ls` lists the workers."
    WorkerGenerationStale "worker-generation-stale" Final Coordinator
        "The worker's generation is not the one that the caller expected." "Look at the worker again first."
    WorkerExited "worker-exited" Final Coordinator
        "The worker's program has ended." "`stepin restart` runs it again."
    WorkerRunning "worker-running" Final Coordinator
        "The worker's program still runs." "`stepin stop` ends it."
    WorkerFrozen "worker-frozen" Human Coordinator
        "The worker is frozen." "A person can lift that with `stepin thaw`."
    NameInvalid "name-invalid" Final World
        "A name or id is outside its alphabet or length." ""
    NameInUse "name-in-use" Final Coordinator
        "A running worker has this name." "Choose another name, or attach to that worker."
    ProgramNotStarted "program-not-started" Final Host
        "The program could not be started." ""
    ConfinementUnavailable "confinement-unavailable" Human Host
        "This machine cannot confine the worker, or not as far as before."
        "`stepin doctor` gives the steps. `stepin run --unconfined` does without."
    TermsInvalid "terms-invalid" Final World
        "A path or a port cannot be given to a confined worker." ""
    GitFailed "git-failed" Final World
        "There is no git repository, or git could not do what was asked of it." ""
    TerminalNotAttached "terminal-not-attached" Retry Terminal
        "The runtime has no link to the worker's host." "Try again, unless `stepin ls` shows it as lost."
    TerminalResizeDegenerate "terminal-resize-degenerate" Final Coordinator
        "Rows and columns must each be from 1 to 2000." ""
    TerminalAttachmentStale "terminal-attachment-stale" Retry Host
        "The link to the host was replaced after the attempt was recorded." "Try again."
    TerminalInputBlocked "terminal-input-blocked" Retry Host
        "The terminal took none of the input." "Try again once the program reads."
    TerminalRefused "terminal-refused" Final Host
        "The kernel refused the request." ""
    ViewerUnknown "viewer-unknown" Final Host
        "The viewer has left, or may not type." ""
    Superseded "superseded" Final Host
        "A later act reached the terminal first." ""
    ParticipantUnavailable "participant-unavailable" Retry World
        "A part of the runtime did not answer a read." "Try again."
    ParticipantNotApplied "participant-not-applied" Retry World
        "A part of the runtime failed before the change was made." "Try again."
    ParticipantIndeterminate "participant-indeterminate" Unknown World
        "A part of the runtime failed after it had begun the change." "Do not repeat it: look at `stepin log` first."
    Overloaded "overloaded" Retry World
        "Too much is under way." "Try again shortly."
    LedgerUnwritable "ledger-unwritable" Retry Receipts
        "The record could not be made durable." "Free some disk space, or mend the disk, and try again. Meanwhile `stop` and `freeze` work with --unrecorded."
    LedgerIndeterminate "ledger-indeterminate" Unknown Receipts
        "A write to the ledger failed once it had begun, so its records may stand." "See `stepin status` for what to mend, and `stepin log` before you repeat it. Meanwhile `stop` and `freeze` work with --unrecorded."
    LedgerWritable "ledger-writable" Final Receipts
        "The ledger can be written, so the act must be recorded." "Leave out --unrecorded."
    ReserveSpent "reserve-spent" Retry Receipts
        "The disk is full, and what room is left is kept for people." "Free some disk space."
    QuotaExceeded "quota-exceeded" Human Receipts
        "The agent's stored payloads have reached its quota." "A person can make room with `stepin prune`, or raise payload_quota in config.toml."
    WorldSealed "world-sealed" Human Receipts
        "The ledger is damaged, and takes no more records."
        "`stepin repair --dry-run` shows the way on. Meanwhile `stop` and `freeze` work with --unrecorded."
    WorldNotSealed "world-not-sealed" Final Receipts
        "The ledger is whole, so there is nothing to repair." ""
    FormatUnknown "format-unknown" Human Receipts
        "The ledger is in a format that this version does not know." "Use the version that wrote it, or a later one."
    RootAssuranceInsufficient "root-assurance-insufficient" Human Receipts
        "The root gives less assurance than the configuration demands." "Supply a protected root, or demand only a local one."
    HomeLocked "home-locked" Retry World
        "Another runtime holds this home." "Stop that one, or use another home."
    HomeUnusable "home-unusable" Human World
        "The home cannot be used." "Set STEPIN_HOME to another directory, or mend this one."
    ConfigInvalid "config-invalid" Human World
        "A setting is wrong." ""
    CursorInvalid "cursor-invalid" Final Receipts
        "The cursor is not the id of a record in this ledger." ""
    ReferenceUnknown "reference-unknown" Final Coordinator
        "Nothing of the right sort has this reference." ""
    PayloadMissing "payload-missing" Final Receipts
        "The payload has been deleted or damaged." ""
    PayloadInUse "payload-in-use" Final Coordinator
        "A listed worker, a live grant or an open effect needs the payload." ""
    ExportFailed "export-failed" Final Receipts
        "The export could not be written." ""
    InputTooLarge "input-too-large" Final World
        "The input is past its limit." ""
    RequestInvalid "request-invalid" Final World
        "The request is not well formed." ""
    InvocationConflict "invocation-conflict" Final Coordinator
        "This id was used for a different request." "Use a new id."
    InvocationSpent "invocation-spent" Final Coordinator
        "An earlier worker of this name spent this id." "Use a new id."
    InvocationInProgress "invocation-in-progress" Running Coordinator
        "What was asked under this id is still running." "Ask again later, under the same id."
    InvocationRequiresReconciliation "invocation-requires-reconciliation" Unknown Coordinator
        "What was asked under this id has an unknown outcome, and is not run again." "A person must find out what happened, and record it with `stepin reconcile`."
    InvocationUnknown "invocation-unknown" Final Coordinator
        "Nothing was let go ahead under this id, so there is nothing to report on." ""
    PayloadInvalid "payload-invalid" Final World
        "The payload is not JSON that can be shown faithfully." ""
    SecretInPayload "secret-in-payload" Final World
        "A credential would be stored with the request." "Put it in a variable, and give --header-env NAME=VAR."
    TooManyPending "too-many-pending" Retry Coordinator
        "The agent has 100 requests waiting." "Ask again once some have been decided."
    ApprovalDenied "approval-denied" Final Coordinator
        "A person denied the request." ""
    ApprovalExpired "approval-expired" Retry Coordinator
        "The request expired before it was spent. No person denied it." "The same id can ask again."
    ApprovalVoided "approval-voided" Retry Coordinator
        "A freeze or a repair voided the request." "The same id can ask again after a thaw."
    RequestWithdrawn "request-withdrawn" Final Coordinator
        "The agent gave the request up, or has been removed or replaced." ""
    DisplayHashMismatch "display-hash-mismatch" Final Coordinator
        "The hash is not that of the request's text." "`stepin show` gives the text and its hash."
    RequestDecided "request-decided" Final Coordinator
        "The request has been denied, or approved and spent." ""
    ConnectionFailed "connection-failed" Final World
        "The HTTP request never connected, so nothing was sent." "Another try needs a new id."
    NotPerformed "not-performed" Final World
        "The agent, or the embedder, reported that it did not carry the effect out." ""
    EffectRunning "effect-running" Retry Coordinator
        "The effect still runs, or its report is not yet due." ""
    SnapshotStale "snapshot-stale" Final Coordinator
        "The effect is not as the snapshot has it." "Look at it again with `stepin show`."
    AuthorityEpochStale "authority-epoch-stale" Final Coordinator
        "Authority has changed since the epoch that was named." "Look at it again first."
    ModeStepTooLarge "mode-step-too-large" Final Coordinator
        "The mode goes up one step at a time." "Set `policy` first."
    GrantInvalid "grant-invalid" Final Coordinator
        "The grant's scope or terms are not valid." ""
    EnrolmentInvalid "enrolment-invalid" Final Coordinator
        "The name or key is taken, or is not valid." ""
    NotEnrolled "not-enrolled" Final Coordinator
        "No such seat or sentinel is enrolled." ""
    SignatureInvalid "signature-invalid" Final Coordinator
        "The signature is not that key's, over this statement in this world and epoch." ""
    VoteRefused "vote-refused" Final Coordinator
        "Seats decide nothing in this mode, or the requester handed the vote in." ""
    SentinelRed "sentinel-red" Human Coordinator
        "A sentinel's RED stands." "It needs that sentinel's GREEN, or `stepin sentinel remove`."
    FrameInvalid "frame-invalid" Final Server
        "A frame was too long, cut short or not the expected JSON." ""
    ProtocolIncompatible "protocol-incompatible" Human Server
        "The client and the daemon are of incompatible versions." "Run `stepin daemon restart`. Workers keep running."
    DaemonUnavailable "daemon-unavailable" Retry Server
        "The daemon could not be reached." ""
}

display_as_stored!(Code);
