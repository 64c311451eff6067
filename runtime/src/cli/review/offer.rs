//! A grant for repeats of a request that a person has read.

use std::time::Duration;

use stepin::approval::Payload;
use stepin::records::Mode;
use stepin::{Authority, Class, Granting, Home, Name, escape};

use crate::cli::output::{counted, roughly};

const BUDGET: u64 = 20;
const TIME: Duration = Duration::from_secs(30 * 60);

/// The grant to offer, unless only a person can allow `payload`.
pub fn granting(actor: &Name, payload: &Payload, home: &Home) -> Option<Granting> {
    Granting::new([actor], BUDGET, TIME).only(payload, home)
}

#[derive(Clone)]
pub struct Offer {
    pub actor: Name,
    pub class: Class,
    pub granting: Granting,
    /// As it was when the person was shown the offer.
    pub authority: Authority,
}

impl Offer {
    pub fn raises_the_mode(&self) -> bool {
        self.authority.mode == Mode::HumanGated
    }

    /// All that a `y` would hand over.
    pub fn text(&self) -> String {
        let Self { actor, class, .. } = self;
        let reach = match class {
            Class::Command => "this command, with no other words or directory:",
            Class::FileChange => "any change to this one file:",
            Class::Http => "this request, with the same method, URL, headers and body:",
            Class::Email | Class::Other => "this call, with the same input:",
        };
        let scopes: String =
            self.granting.scopes().map(|scope| format!("        {}\n", escape(&scope))).collect();
        let mut text = format!(
            "This grant would allow the request, now and again, without asking you.\n\n\
             agent   {actor}\nclass   {class}\nscope   {reach}\n{scopes}\
             budget  {BUDGET} requests\ntime    {}\n",
            roughly(TIME.as_secs())
        );
        if self.raises_the_mode() {
            text += "\nThe mode is human-gated, in which grants allow nothing.\n\
                     Saying yes also sets the mode to policy, for every agent.\n";
            let now = jiff::Timestamp::now();
            let grants = self.authority.grants.values();
            let dormant = grants.filter(|grant| grant.is_live(now) && !grant.terms.shadow).count();
            if dormant > 0 {
                let dormant = counted(dormant as u64, "earlier grant");
                text += &format!("That puts {dormant} in force too: see `stepin grants`.\n");
            }
        }
        text
    }
}
