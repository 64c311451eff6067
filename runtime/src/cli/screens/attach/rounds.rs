//! Takes a person at a terminal from one worker to another, and to the overview between them.

use std::collections::HashMap;

use stepin::requests::LocateWorker;
use stepin::viewer::ViewerEnd;
use stepin::{Calls, Code, Located, Name, Refusal, WorkerInfo};
use tokio::sync::watch;

use super::host::HostSocket;
use super::signals::Caught;
use super::terminal::OwnTerminal;
use super::view::{AttachAs, Parting, Views};
use crate::cli::print::output::explain;
use crate::cli::screens::board::{Board, Urgency};
use crate::cli::screens::overview::{Arrival, Departure, Overview};

pub const KEYS_LOST: &str = "Some of what you typed never reached the program.";

/// A generation, and its host's process.
type RunId = (u64, Option<u32>);

enum Place {
    Worker(Name),
    Overview(Arrival),
    Away(Parting),
}

pub struct Rounds<'a> {
    views: &'a mut Views,
    terminal: &'a mut OwnTerminal,
    board: watch::Sender<Board>,
    /// Made at the first need, since most who attach never open it.
    overview: Option<Box<Overview>>,
    /// Those that have been visited, so that the next switch there needs no word with the daemon.
    hosts: HashMap<Name, (RunId, HostSocket)>,
    /// Whether the person has been anywhere but the worker that the command named. Until then that
    /// one's end is the command's.
    has_moved: bool,
}

impl<'a> Rounds<'a> {
    /// Goes on from the view that ended so, or else from the overview, until the person leaves.
    pub async fn make(
        views: &'a mut Views,
        terminal: &'a mut OwnTerminal,
        board: watch::Sender<Board>,
        first: Option<Parting>,
    ) -> anyhow::Result<Parting> {
        let mut rounds = Self {
            views,
            terminal,
            board,
            overview: None,
            hosts: HashMap::new(),
            has_moved: false,
        };
        let mut place = first.map_or(Place::Overview(Arrival::default()), |it| rounds.after(it));
        loop {
            place = match place {
                Place::Away(parting) => return Ok(parting),
                Place::Overview(arrival) => rounds.oversee(arrival).await?,
                Place::Worker(name) => match rounds.visit(&name).await {
                    Ok(parting) => rounds.after(parting),
                    Err(error) => {
                        let notice = Some(explain(&error.downcast()?));
                        Place::Overview(Arrival { notice, is_sudden: true, ..Arrival::default() })
                    }
                },
            };
        }
    }

    async fn visit(&mut self, name: &Name) -> anyhow::Result<Parting> {
        let listed = self.board.borrow().worker(name).cloned();
        let is_known =
            |it: &WorkerInfo| self.hosts.get(name).is_some_and(|(run, _)| *run == run_of(it));
        let worker = match listed.filter(is_known) {
            Some(worker) => worker,
            None => {
                let located =
                    self.views.session.call(LocateWorker { worker: name.to_string() }).await?;
                check_it_has_a_host(&located)?;
                let host = HostSocket::reach(located.socket(), || {}).await?;
                self.hosts.insert(name.clone(), (run_of(&located.worker), host));
                located.worker
            }
        };
        let viewed =
            self.views.view((&worker, &self.hosts[name].1), self.terminal, AttachAs::Writer).await;
        viewed.inspect_err(|_| drop(self.hosts.remove(name)))
    }

    async fn oversee(&mut self, arrival: Arrival) -> anyhow::Result<Place> {
        self.has_moved |= arrival.asker.is_none();
        let views = &mut *self.views;
        let (keys, from) = (views.config.shortcuts(), arrival.from.clone());
        let overview = self.overview.get_or_insert_with(|| {
            Box::new(Overview::new(views.session.clone(), self.board.clone(), keys))
        });
        let signal = match overview.show(arrival, views.signals.next()).await? {
            Departure::To(name) => {
                let way_back = format!(
                    "{} returns to the overview, and {} leaves.",
                    keys.overview, keys.detach
                );
                views.greeting = (!views.is_painted && from.is_none()).then_some(way_back);
                self.has_moved |= from.as_ref() != Some(&name);
                return Ok(Place::Worker(name));
            }
            Departure::Quit => return Ok(Place::Away(Parting::default())),
            Departure::Suspend => Caught::Suspend,
            Departure::Interrupted(caught) => caught,
        };
        let mut parting = Parting { signal: Some(signal), ..Parting::default() };
        if let (OwnTerminal::Real(raw), true) = (&*self.terminal, parting.is_pause()) {
            parting.signal = views.pause(raw, &parting).await?;
        }
        Ok(match parting.signal {
            Some(_) => Place::Away(parting),
            None => Place::Overview(Arrival { from, ..Arrival::default() }),
        })
    }

    /// Where the end of a view leads.
    fn after(&mut self, parting: Parting) -> Place {
        let (keys, state) = (self.views.config.shortcuts(), &parting.state);
        let Some(here) = parting.name.clone().filter(|_| parting.signal.is_none()) else {
            return Place::Away(parting);
        };
        self.board.send_modify(|board| board.note_seen(&here));
        let notice = state.keys_lost.then(|| KEYS_LOST.to_owned());
        let arrival =
            Arrival { from: Some(here.clone()), notice: notice.clone(), ..Arrival::default() };
        let place = match (state.end, state.left_by) {
            (Some(ViewerEnd::Detached), key @ Some(_)) if key == keys.overview.0 => {
                Place::Overview(arrival)
            }
            (Some(ViewerEnd::Detached), key @ Some(_)) if key == keys.next.0 => {
                self.views.greeting = notice;
                self.next_in_need(here, arrival)
            }
            (Some(ViewerEnd::Exited(_)) | None, _) if self.has_moved => {
                Place::Overview(Arrival { is_sudden: true, ..arrival })
            }
            _ => return Place::Away(parting),
        };
        if let OwnTerminal::Real(raw) = &*self.terminal {
            raw.write(&state.undo);
        }
        place
    }

    fn next_in_need(&mut self, here: Name, arrival: Arrival) -> Place {
        match self.board.borrow().next_in_need(Some(&here)) {
            Some((worker, Urgency::Asks)) => {
                Place::Overview(Arrival { asker: Some(worker.name.clone()), ..arrival })
            }
            Some((worker, _)) => {
                self.has_moved = true;
                self.views.greeting.get_or_insert_with(|| format!("This is {}.", worker.name));
                Place::Worker(worker.name.clone())
            }
            None => {
                self.views.greeting.get_or_insert_with(|| "No other worker needs you.".into());
                Place::Worker(here)
            }
        }
    }
}

fn run_of(worker: &WorkerInfo) -> RunId {
    (worker.generation, worker.host_pid)
}

pub fn check_it_has_a_host(Located { worker, .. }: &Located) -> Result<(), Refusal> {
    let message = || format!("{} has no host, so it has no screen", worker.name);
    worker.host_pid.map(drop).ok_or_else(|| Refusal::new(Code::TerminalNotAttached, message()))
}
