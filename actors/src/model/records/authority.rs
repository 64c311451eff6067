//! Records of who may decide.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Boot, Initiator};
use crate::model::class::Class;
use crate::model::{Digest, GrantRef, Name, PublicKey, Signature};

/// What, besides a person, can allow an effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Only a person allows an effect.
    #[default]
    HumanGated,
    /// A grant can allow one too.
    Policy,
    /// A grant, or three of four seats, can allow one too.
    Quorum,
}

/// A person changed the mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModeSet {
    /// The new mode.
    pub mode: Mode,
    /// The epoch that begins.
    pub authority_epoch: u64,
    /// The person who did it.
    pub initiator: Initiator,
}

/// A person handed over bounded authority.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Granted {
    /// Names the grant.
    pub grant_ref: GrantRef,
    /// The agents that it is for.
    pub actors: Vec<Name>,
    /// The class of effect.
    pub class: Class,
    /// The payload that holds its scopes.
    pub scope_hash: Digest,
    /// How many effects it allows, among all its actors.
    pub budget: u64,
    /// When it ends.
    pub expires_at: Timestamp,
    /// How the clock stood when that was set. Format 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<Boot>,
    /// Whether it only notes what it would have allowed.
    pub shadow: bool,
    /// The person who did it.
    pub initiator: Initiator,
}

/// A grant was taken back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revoked {
    /// The grant's reference.
    pub grant_ref: GrantRef,
    /// Who took it back, or nobody if it had expired or was spent.
    pub initiator: Option<Initiator>,
}

/// A grant's time ran out. No later setting of the clock brings it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantExpired {
    /// The grant's reference.
    pub grant_ref: GrantRef,
}

/// A freeze was set or lifted. A latch is a freeze that stands until a person thaws it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latch {
    /// The worker that it holds, or `None` for the whole world.
    pub worker: Option<Name>,
    /// The epoch that begins. A sentinel's GREEN names its RED by this.
    pub authority_epoch: u64,
    /// The person who did it.
    pub initiator: Initiator,
    /// The RED, if a sentinel set it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub red: Option<Signal>,
    /// If the boundary set it, the payload that lists the protected paths which had changed, unless
    /// those could not be looked at or stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_hash: Option<Digest>,
}

/// What a sentinel signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    /// The sentinel.
    pub sentinel: Name,
    /// For a RED, the epoch that it saw. For a GREEN, the epoch that its RED began.
    pub epoch: u64,
    /// The signature by the sentinel's key.
    pub signature: Signature,
}

/// What an enrolled key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Vote on requests.
    Seat,
    /// Freeze the world.
    Sentinel,
}

/// A key that a person has enrolled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    /// The key.
    pub public_key: PublicKey,
    /// For a seat, what it would fail together with, such as a vendor or a machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub domain: Option<Name>,
    /// For a seat, the agent that holds it, if that has another name than the seat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<Name>,
}

/// A person enrolled a seat or a sentinel, or removed one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enrolment {
    /// Whether it is a seat or a sentinel.
    pub role: Role,
    /// Its name.
    pub name: Name,
    /// Its key, or null for a removal.
    pub member: Option<Member>,
    /// The epoch that begins.
    pub authority_epoch: u64,
    /// The person who did it.
    pub initiator: Initiator,
}

display_as_stored!(Mode, Role);

impl Granted {
    /// Whether it lasts as long as its agent, and has neither a deadline nor a budget to speak of.
    pub fn is_for_life(&self) -> bool {
        self.expires_at == Timestamp::MAX
    }
}
