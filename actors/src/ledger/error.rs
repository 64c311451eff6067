//! Why a ledger cannot be opened or written.

use std::io;

use crate::model::{Code, Refusal};

/// What keeps a ledger from being opened or written.
#[derive(Debug, thiserror::Error)]
pub(super) enum LedgerError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this version of stepin does not know {0}")]
    Unknown(String),
}

impl From<LedgerError> for Refusal {
    fn from(fault: LedgerError) -> Self {
        match fault {
            LedgerError::Io(error) => Self::from(Code::LedgerUnwritable).with_detail(error),
            LedgerError::Unknown(_) => Self::new(Code::FormatUnknown, fault.to_string()),
        }
    }
}
