//! Going to the hosts without the daemon, which records nothing while it does not answer.
//!
//! Each host asks the kernel who calls, and takes only a person. It then has this command for its
//! runtime, until the daemon attaches again and finds what was done.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;
use stepin::records::{Attester, InterventionOutcome, Reason};
use stepin::{Answer, Code, Deadlines, Home, InterventionRef, Outcome, Refusal, Swept};
use stepin_host::protocol::frame::{self, MAX_FRAME};
use stepin_host::protocol::{Act, Ask, Event, Hello, Refused, Reply, Request, UNRECORDED, Welcome};
use stepin_host::sys::socket;

use super::hosts::{FoundHost, chosen, stopped};
use crate::cli::daemon;
use crate::cli::print::slow::{Slow, say};

/// Whether the daemon is silent, which is then said.
pub fn must_go_direct(home: &Home) -> bool {
    let is_silent = daemon::is_silent(home);
    if is_silent {
        say("the daemon does not answer, so this goes to the hosts without it.");
    }
    is_silent
}

/// Holds the processes of one worker, or of all.
pub fn freeze(home: &Home, worker: Option<&str>) -> Result<Vec<Swept>, Refusal> {
    let hosts = chosen(home, worker)?;
    let swept: Vec<_> = thread::scope(|scope| {
        let _slow = slow(home, worker);
        let acts: Vec<_> = hosts.iter().map(|host| scope.spawn(|| host.act(Act::Freeze))).collect();
        let answers = acts.into_iter().map(|act| act.join().expect("an act does not panic"));
        hosts
            .iter()
            .zip(answers)
            .map(|(host, answer)| Swept { worker: host.worker.clone(), answer })
            .collect()
    });
    let is_no_person = |one: &Swept| {
        one.answer.as_ref().is_err_and(|refusal| refusal.code == Code::HumanConsentRequired)
    };
    if !swept.is_empty() && swept.iter().all(is_no_person) {
        return Err(Code::HumanConsentRequired.into());
    }
    Ok(swept)
}

/// Ends the processes of a worker.
pub fn stop(home: &Home, worker: &str) -> Result<Answer, Refusal> {
    let _slow = slow(home, Some(worker));
    let grace_ms = Deadlines::default().grace().as_millis() as u64;
    chosen(home, Some(worker))?.pop().ok_or(Code::WorkerUnknown)?.act(Act::Stop { grace_ms })
}

fn slow(home: &Home, worker: Option<&str>) -> Slow {
    let (home, worker) = (home.clone(), worker.map(String::from));
    Slow::new(move || {
        let stopped = stopped(&home, worker.as_deref());
        format!("waiting for the hosts to see the processes obey{stopped}.")
    })
}

impl FoundHost {
    fn act(&self, act: Act) -> Result<Answer, Refusal> {
        let unreached = |error: io::Error| {
            Refusal::new(Code::TerminalNotAttached, format!("its host was not reached: {error}"))
        };
        let (mut link, welcome) = self.greet().map_err(unreached)?;
        let basis = match welcome {
            Welcome::Attached(attached) => attached.attachment,
            Welcome::Refused(why) if why.starts_with("human-consent-required") => {
                return Err(Code::HumanConsentRequired.into());
            }
            Welcome::Refused(why) if why.starts_with("caller-unidentified") => {
                return Err(Refusal::from(Code::CallerUnidentified).with_detail(why));
            }
            Welcome::Refused(why) => return Err(unreached(io::Error::other(why))),
            _ => return Err(unreached(io::ErrorKind::InvalidData.into())),
        };
        let request = Request { id: 1, ask: Ask::Act { seq: UNRECORDED, basis, act } };
        let mut report = send_and_read(&mut link, Some(&request));
        let (doubt, reach) = loop {
            match report {
                Ok(Event::Reply(_, Reply::Signalled { confirmed, reach })) => {
                    break ((!confirmed).then_some(Reason::NotConfirmed), Some(reach));
                }
                Ok(Event::Reply(_, Reply::Refused(Refused::Exited))) => {
                    return Err(Code::WorkerExited.into());
                }
                Ok(Event::Reply(_, Reply::Refused(_))) => {
                    return Err(Code::TerminalAttachmentStale.into());
                }
                Ok(_) => report = send_and_read(&mut link, None::<&Request>),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    break (Some(Reason::HostTimeout), None);
                }
                Err(_) => break (Some(Reason::HostLinkLost), None),
            }
        };
        let entropy = RandomState::new().hash_one(&self.socket);
        let measured = InterventionOutcome {
            intervention_ref: InterventionRef::mint(UNRECORDED, entropy),
            target_actor: self.worker.clone(),
            outcome: if doubt.is_none() { Outcome::Applied } else { Outcome::Indeterminate },
            refused_as: None,
            reason: doubt,
            attested_by: if reach.is_some() { Attester::Host } else { Attester::Runtime },
            bytes_at_most: None,
            foreground: None,
            reach,
            committed: doubt.is_none(),
        };
        let cause = Refusal::new(Code::DaemonUnavailable, "the daemon does not answer");
        Ok(Answer::Unrecorded { measured, cause })
    }

    fn greet(&self) -> io::Result<(UnixStream, Welcome)> {
        let patience = Deadlines::default().host;
        let mut link = socket::connect_within(&self.socket, patience)?;
        link.set_read_timeout(Some(patience))?;
        let welcome = send_and_read(&mut link, Some(&Hello::Runtime))?;
        Ok((link, welcome))
    }
}

/// Sends `message`, if there is one, and reads the host's next.
fn send_and_read<T: DeserializeOwned>(
    link: &mut UnixStream,
    message: Option<&impl Serialize>,
) -> io::Result<T> {
    // A host that refuses says why and closes, perhaps before this is written.
    let _ = message.map(|message| link.write_all(&frame::encode(message)));
    frame::read_blocking(link, MAX_FRAME).map_err(|error| match error {
        frame::FrameError::Io(error) => error,
        error => io::Error::other(error),
    })
}
