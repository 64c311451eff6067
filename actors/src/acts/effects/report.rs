//! An agent's report on an effect that it carried out itself.

use serde::{Deserialize, Serialize};
use stepin_host::protocol::{Bytes, Stream};

use super::asking::EffectRunner;
use crate::model::commands::{ReportOutcome, Reported};
use crate::model::records::{Attester, Outcome, Reason, Verdict};
use crate::model::{AgentId, Code, Name, Refusal};
use crate::views::{MAX_SAVED_OUTPUT, SavedOutput};

/// What an agent says became of an effect.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Account {
    id: String,
    outcome: Outcome,
    status: Option<u16>,
    output: Bytes,
}

impl Account {
    /// Of the effect under this id. APPLIED means that it was carried out, however well; REFUSED,
    /// that it was not begun; and INDETERMINATE, that the agent does not know.
    pub fn new(id: impl ToString, outcome: Outcome) -> Self {
        Self { id: id.to_string(), outcome, status: None, output: Bytes::default() }
    }

    /// Adds an exit status or a status code.
    pub fn status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Adds its output, of which the first 1 MiB is saved.
    pub fn output(self, output: impl Into<Vec<u8>>) -> Self {
        let mut output = output.into();
        // One byte more shows that it was cut.
        output.truncate(MAX_SAVED_OUTPUT + 1);
        Self { output: Bytes(output), ..self }
    }
}

impl EffectRunner {
    /// Records an agent's report: as the outcome if it is in time, and else as an observation.
    pub async fn report(&self, agent: &AgentId, account: Account) -> Result<Reported, Refusal> {
        let verdict = match account.outcome {
            Outcome::Applied => Verdict::Applied(Attester::Agent),
            Outcome::Refused => Verdict::Refused(Attester::Agent, Code::NotPerformed),
            Outcome::Indeterminate => Verdict::Indeterminate(Attester::Agent, Reason::AgentUnsure),
        };
        let id = Name::new(&account.id)?;
        let mut output = SavedOutput::default();
        output.keep(Stream::Stdout, &account.output.0);
        let report = |result| ReportOutcome {
            agent: agent.clone(),
            id: id.clone(),
            verdict,
            status: account.status,
            result,
        };
        let payload = output.payload();
        // Output is stored only once the decision has shown that the report is wanted.
        let no_output = payload.is_none().then_some((None, false));
        if let Some(reported) = self.coordinator.commit(report(no_output)).await? {
            return Ok(reported);
        }
        let payloads = self.ledger.hold_payloads().await;
        let hash = payloads.put_for_agent(agent, payload.unwrap_or_default()).await.ok();
        let with_output = report(Some((hash, output.cut || hash.is_none())));
        Ok(self.coordinator.commit(with_output).await?.unwrap_or(Reported::Repeated))
    }
}
