//! The part of a plan that an adapter makes for an agent's program.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use stepin_host::protocol::{Bytes, Confinement, ForAgent, Policy, Program};

use super::run::Run;
use crate::acts::agent_state::AgentState;
use crate::acts::attestations::{Spool, Tracker};
use crate::boundary::{AgentFiles, Occasion, Outfit, Outfitter, Surroundings};
use crate::model::activity::Gauge;
use crate::model::records::{AgentProgram, Oversight};
use crate::model::{Code, Name, Recipe, Refusal};

/// Each of its methods blocks.
pub(super) struct Outfitted {
    pub agent_program: AgentProgram,
    files: AgentFiles,
    outfit: Outfit,
}

/// The agent's program that a new run is, if it is one.
pub(super) fn agent_program_of(
    run: &Run,
    outfitter: Option<&dyn Outfitter>,
) -> Result<Option<AgentProgram>, Refusal> {
    let name = match &run.adapter {
        Some(name) => Some(Name::new(name)?),
        None => outfitter.and_then(|it| it.recognise(&run.program.argv)),
    };
    if name.is_none() && run.oversight != Oversight::Record {
        let message = "that is no agent's program that stepin knows, so it sees no tool calls \
                       there; name the one that the command starts, with --agent";
        return Err(Refusal::new(Code::RequestInvalid, message));
    }
    Ok(name.map(|name| AgentProgram { name, oversight: run.oversight }))
}

impl Outfitted {
    /// Asks the adapter, and adds what it allows to `recipe`.
    pub fn new(
        outfitter: Option<&dyn Outfitter>,
        (agent_program, conversation): (AgentProgram, Option<Name>),
        (program, level, around): (&Program, Confinement, &Surroundings),
        files: AgentFiles,
        recipe: &mut Recipe,
    ) -> Result<Self, Refusal> {
        let invalid = |why| Refusal::new(Code::RequestInvalid, why);
        if agent_program.oversight == Oversight::Auto && level == Confinement::None {
            return Err(invalid("an agent's calls are allowed unasked only within a boundary"));
        }
        let outfitter = outfitter.ok_or_else(|| invalid("this world has no adapters"))?;
        let outfit = outfitter.outfit(&Occasion {
            agent_program: &agent_program,
            level,
            program,
            user_home: around.user_home.as_deref().ok_or_else(|| invalid("HOME is not set"))?,
            files: &files,
            conversation: conversation.as_ref(),
        })?;
        recipe.remarks.clone_from(&outfit.remarks);
        if let Some(terms) = &mut recipe.terms {
            let mut existing = outfit.terms.clone();
            existing.writable.retain(|path| path.as_path().exists());
            around.check(&existing)?;
            recipe.given = Some(terms.clone());
            terms.add(&outfit.terms);
            recipe.model_hosts.clone_from(&outfit.model_hosts);
            recipe.errand_hosts.clone_from(&outfit.errand_hosts);
        }
        Ok(Self { agent_program, files, outfit })
    }

    /// Makes the program's files, and the one at `said`, which keeps what it says.
    pub fn lay_out(&self, state: &AgentState, said: &Path) -> io::Result<()> {
        let Outfit { signs, first, left_open, .. } = &self.outfit;
        state.lay_out(&self.files, &self.outfit)?;
        Tracker::new(Gauge::new(signs.clone(), *first, Timestamp::now()), *left_open).write(said)
    }

    /// Gives `program` its command, and opens the agent's own files in its `policy`.
    pub fn dress(self, program: &mut Program, policy: Option<&mut Policy>) -> ForAgent {
        let (AgentFiles { own, given, spool, .. }, outfit) = (self.files, self.outfit);
        let mut variables = outfit.variables;
        variables.push((Spool::VARIABLE.into(), Some(Bytes::from(&spool))));
        program.argv = outfit.argv;
        if let Some(policy) = policy {
            policy.writable.extend([own, spool].into_iter().chain(outfit.shared).map(Bytes::from));
            policy.readable.push(given.into());
        }
        ForAgent { cues: outfit.signs.into_iter().map(|sign| sign.cue).collect(), variables }
    }
}
