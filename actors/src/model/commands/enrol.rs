//! A person sets the mode, and enrols seats and sentinels.

use crate::model::records::{Body, Enrolment, Member, Mode, ModeSet, Role};
use crate::model::{Code, Command, Decision, Facts, Name, PeerId, Refusal, State};

/// The most seats, and the most sentinels.
const MAX_MEMBERS: usize = 64;

/// Changes the mode: down by any distance, and up by one step.
#[derive(Debug)]
pub struct SetMode {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// The mode to change to.
    pub mode: Mode,
    /// The authority epoch that they saw.
    pub epoch: u64,
}

impl Command for SetMode {
    type Answer = ();

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let now = &state.authority;
        let Self { mode, epoch, .. } = self;
        if epoch != now.epoch {
            return Err(Refusal::new(
                Code::AuthorityEpochStale,
                format!("the authority epoch is {}, not {epoch}", now.epoch),
            ));
        } else if mode == now.mode {
            return Decision::new([], ());
        } else if now.frozen {
            return Err(Refusal::new(Code::WorkerFrozen, "the world is frozen"));
        } else if mode as u8 > now.mode as u8 + 1 {
            return Err(Refusal::new(
                Code::ModeStepTooLarge,
                format!("the mode is {}, and {mode} is two steps up", now.mode),
            ));
        }
        Decision::new([Body::ModeSet(ModeSet { mode, authority_epoch: epoch + 1, initiator })], ())
    }
}

/// Enrols a key, or removes one.
#[derive(Debug)]
pub struct Enrol {
    /// The connection of the person who asks.
    pub peer: PeerId,
    /// Whether the key is a seat's or a sentinel's.
    pub role: Role,
    /// The name of the seat or sentinel.
    pub name: Name,
    /// The key, or nothing to remove it.
    pub member: Option<Member>,
}

impl Command for Enrol {
    type Answer = ();

    fn decide(self, state: &State, facts: &dyn Facts) -> Result<Decision<()>, Refusal> {
        let initiator = facts.person(self.peer)?;
        let Self { role, name, member, .. } = self;
        let enrolled: Vec<(&Name, &Member)> = match role {
            Role::Seat => state.authority.seats.iter().collect(),
            Role::Sentinel => state
                .authority
                .sentinels
                .iter()
                .map(|(name, sentinel)| (name, &sentinel.member))
                .collect(),
        };
        let is_known = enrolled.iter().any(|(other, _)| **other == name);
        let invalid = |what: String| Err(Refusal::new(Code::EnrolmentInvalid, what));
        match &member {
            None if !is_known => {
                return Err(Refusal::new(Code::NotEnrolled, format!("no {role} is named {name}")));
            }
            None => {}
            Some(_) if is_known => {
                return invalid(format!("a {role} named {name} is enrolled already"));
            }
            Some(_) if enrolled.len() >= MAX_MEMBERS => {
                return invalid(format!("at most {MAX_MEMBERS} can be enrolled"));
            }
            Some(new) if !new.public_key.is_usable_key() => {
                return invalid("that is not an Ed25519 public key".into());
            }
            Some(new) if role == Role::Seat && new.domain.is_none() => {
                return invalid("a seat needs a failure domain".into());
            }
            Some(new) => {
                if let Some((other, _)) =
                    enrolled.iter().find(|(_, other)| other.public_key == new.public_key)
                {
                    return invalid(format!("the {role} {other} has that key already"));
                }
            }
        }
        let authority_epoch = state.authority.epoch + 1;
        Decision::new(
            [Body::Enrolment(Enrolment { role, name, member, authority_epoch, initiator })],
            (),
        )
    }
}
