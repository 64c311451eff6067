//! Enrolling, removing and listing, which are the same for seats and sentinels.

use clap::Args;
use serde_json::json;
use stepin::records::{Member, Role};
use stepin::requests::GetAuthority;
use stepin::{Authority, Name, PublicKey, Request};

use crate::cli::client::session::Session;
use crate::cli::exit::{Ended, ExitAs};
use crate::cli::input::parse_key;
use crate::cli::print::output::{BAD, BOLD, DIM, Output, PLAIN};

#[derive(Args)]
pub struct Enrolling {
    /// The name that it will sign under
    pub name: Name,
    /// Its public key, from `stepin keygen`
    #[arg(long, value_name = "HEX", value_parser = parse_key)]
    pub key: PublicKey,
}

/// Makes `request`, after which the name is `enrolled` or not.
pub fn change(
    request: impl Request<Reply = ()>,
    role: Role,
    name: &Name,
    enrolled: bool,
    out: &mut Output,
) -> Ended {
    Session::person()?.call(request)?;
    let text = format!("{} the {role} {name}.", if enrolled { "Enrolled" } else { "Removed" });
    out.either(&json!({ "role": role, "name": name, "enrolled": enrolled }), text)?;
    Ok(ExitAs::Done)
}

pub fn list(role: Role, out: &mut Output) -> Ended {
    let Authority { seats, sentinels, .. } = Session::person()?.call(GetAuthority {})?;
    let members: Vec<_> = match role {
        Role::Seat => seats.into_iter().map(|(name, seat)| (name, seat, false)).collect(),
        Role::Sentinel => sentinels
            .into_iter()
            .map(|(name, sentinel)| (name, sentinel.member, sentinel.red.is_some()))
            .collect(),
    };
    let mut rows = Vec::new();
    for (name, Member { public_key, domain, holder }, red) in members {
        if out.json {
            out.object(&json!({
                "name": name, "key": public_key, "domain": domain, "holder": holder, "red": red,
            }))?;
        } else {
            rows.push(vec![
                (BOLD, name.to_string()),
                (BAD, if red { "RED" } else { "" }.into()),
                (PLAIN, domain.map(|domain| format!("in {domain}")).unwrap_or_default()),
                (PLAIN, holder.map(|holder| format!("held by {holder}")).unwrap_or_default()),
                (DIM, public_key.to_string()),
            ]);
        }
    }
    out.table(&[], &rows)?;
    Ok(ExitAs::Done)
}
