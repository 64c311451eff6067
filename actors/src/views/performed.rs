//! What was measured of an effect, and the output that is saved with it.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Stream};

use crate::ledger::Ledger;
use crate::model::records::{Attester, EffectReceipt, Outcome, Reason};

use crate::model::{Code, Name};

/// The most output that is saved with an outcome.
pub const MAX_SAVED_OUTPUT: usize = 1 << 20;

/// What was measured of an effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Performed {
    /// The agent's id for it.
    pub id: Name,
    /// APPLIED means that a command exited or a response was complete, whatever its status.
    pub outcome: Outcome,
    /// The exit status or status code.
    pub status: Option<u16>,
    /// Why it is REFUSED.
    pub refused_as: Option<Code>,
    /// Why it is INDETERMINATE.
    pub reason: Option<Reason>,
    /// Who measured it.
    pub attested_by: Attester,
    /// What the system said of a failure. It is not saved.
    pub cause: Option<String>,
    /// A command's standard output, or a response's body, as far as it is saved.
    pub stdout: Bytes,
    /// A command's standard error, as far as it is saved.
    pub stderr: Bytes,
    /// Whether there was more output than that, or it has been deleted since.
    pub cut: bool,
    /// Whether this is the saved result of an earlier call, and nothing ran now.
    pub repeated: bool,
    /// Whether the outcome is known to be in the ledger.
    pub recorded: bool,
}

/// The output that is saved: its first [`MAX_SAVED_OUTPUT`] bytes.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SavedOutput {
    stdout: Bytes,
    stderr: Bytes,
    #[serde(skip)]
    pub cut: bool,
}

impl SavedOutput {
    pub fn keep(&mut self, stream: Stream, bytes: &[u8]) {
        let kept =
            &bytes[..bytes.len().min(MAX_SAVED_OUTPUT - self.stdout.0.len() - self.stderr.0.len())];
        self.cut |= kept.len() < bytes.len();
        if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr }.0.extend(kept);
    }

    /// Its payload, unless there was no output.
    pub fn payload(&self) -> Option<Vec<u8>> {
        let is_empty = self.stdout.0.is_empty() && self.stderr.0.is_empty();
        (!is_empty).then(|| serde_json::to_vec(self).expect("output serialises"))
    }
}

impl Performed {
    pub(crate) fn new(
        receipt: &EffectReceipt,
        SavedOutput { stdout, stderr, cut }: SavedOutput,
    ) -> Self {
        let EffectReceipt { outcome, status, refused_as, reason, attested_by, .. } = *receipt;
        let id = receipt.of.invocation_id.clone();
        Self {
            id,
            outcome,
            status,
            refused_as,
            reason,
            attested_by,
            cause: None,
            stdout,
            stderr,
            cut,
            repeated: false,
            recorded: true,
        }
    }

    pub(crate) fn saved(receipt: &EffectReceipt, ledger: &Ledger) -> Self {
        let stored = receipt
            .result_hash
            .map(|hash| serde_json::from_slice(&ledger.payloads().get(hash).ok()?).ok());
        let cut = receipt.cut || matches!(stored, Some(None));
        Self {
            repeated: true,
            ..Self::new(receipt, SavedOutput { cut, ..stored.flatten().unwrap_or_default() })
        }
    }
}
