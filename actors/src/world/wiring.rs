//! Makes each part of a world, and hands it the parts that it calls.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::refusals::RefusalLog;
use super::services::Services;
use super::settings::Settings;
use super::status::Inspector;
use super::subscriptions::Subscriptions;
use super::{expiry, sockets};
use crate::acts::agent_state::AgentState;
use crate::acts::bracket::Monitor;
use crate::acts::connections::Connections;
use crate::acts::effects::PARSERS;
use crate::acts::interventions::{InterventionParts, Observer};
use crate::acts::watch::Watch;
use crate::acts::{
    Attestations, Brackets, Decisions, EffectRunner, Grants, InterventionRunner, Latches,
    Lifecycle, Projects, Retention, Seats, Worktrees, inheriting,
};
use crate::ledger::LedgerWriter;
use crate::otp::{Census, ChildSpec, Participant, RestartLimit, Work, task_child};
use crate::participants::coordinator::InFlight;
use crate::participants::receipts::Receipts;
use crate::participants::terminal::{TerminalParts, Terminals};
use crate::participants::workers::Hosts;
use crate::participants::{Coordinator, Faults, Peers, SharedLedger, WorkerList};
use crate::views::{Inboxes, Requests, Roster, Stories};

/// The parts that only the tree needs, to start them and to end them.
pub(super) struct Wiring {
    pub services: Arc<Services>,
    pub receipts: Receipts,
    pub terminals: Terminals,
    pub hosts: Arc<Hosts>,
    pub brackets: Arc<Brackets>,
    pub observer: Observer,
    pub census: Arc<Census>,
    pub limit: RestartLimit,
    in_flight: InFlight,
    faults: Faults,
}

/// A struct in which each of the fields before the semicolon is a clone of the variable of its
/// name.
macro_rules! with {
    ($type:ident { $($shared:ident),* $(; $($field:ident: $value:expr),*)? }) => {
        $type { $($shared: Clone::clone(&$shared),)* $($($field: $value),*)? }
    };
}

impl Wiring {
    pub fn new(
        settings: Settings,
        ledger: SharedLedger,
        writer: LedgerWriter,
        workers: WorkerList,
    ) -> Self {
        let Settings {
            launcher,
            confines,
            scrollback,
            outfitter,
            deadlines,
            validity,
            restart_limit: limit,
            probe,
            link,
            ..
        } = settings;
        let (work, in_flight, census) =
            (Work::default(), InFlight::default(), Arc::<Census>::default());
        let faults = Faults { probe, link, census: census.clone() };

        let receipts = Receipts::new(writer, deadlines);
        let coordinator =
            Arc::new(Coordinator::new(ledger.clone(), receipts.clone(), work.clone(), deadlines));
        let hosts = Arc::new(Hosts::new(launcher, ledger.clone(), deadlines.host));
        let terminals = Terminals::new(with!(TerminalParts {
            workers,
            hosts,
            coordinator,
            ledger,
            faults,
            deadlines
        }));

        let stories = Arc::new(with!(Stories { ledger, in_flight, coordinator }));
        let requests = Arc::new(with!(Requests { ledger, coordinator, stories, workers }));
        let inboxes = Arc::new(Inboxes::new(ledger.clone(), in_flight.clone()));
        let refusals = Arc::new(RefusalLog::new(ledger.clone()));

        let observer = Observer::new();
        let brackets = Arc::new(with!(Brackets {
            coordinator, work, faults; monitor: Monitor::default(), deadline: deadlines.bracket
        }));
        let parts = Arc::new(with!(InterventionParts { workers, observer, deadlines }));
        let interventions = Arc::new(with!(InterventionRunner { brackets, parts, ledger }));

        let latches = Arc::new(with!(Latches {
            coordinator, interventions, workers, ledger, work, deadlines;
            freezing: Default::default(), listeners: Default::default()
        }));
        let watch = Arc::new(
            with!(Watch { latches, workers, ledger, deadlines; turns: Default::default() }),
        );
        let projects = Arc::new(with!(Projects {
            coordinator, requests, workers, ledger;
            writing: Default::default(), changes: Default::default()
        }));

        let attestations = Arc::new(with!(Attestations {
            coordinator, workers, ledger, work, deadlines; runs: Default::default()
        }));
        let agent_state = Arc::new(with!(AgentState {
            ledger, workers; turn: Default::default(), sign_ins_changed: Default::default()
        }));
        let grants = Arc::new(with!(Grants { coordinator, workers, ledger }));
        let own = inheriting([""; 0]);
        let worktrees = Arc::new(Worktrees::new(workers.clone(), ledger.clone(), deadlines, own));

        let services = with!(Services {
            ledger, coordinator, workers, stories, requests, inboxes, interventions, refusals, work,
            deadlines, latches, projects, attestations, grants, worktrees;
            peers: Peers::new(deadlines.participant),
            roster: with!(Roster { workers, ledger, stories; deadline: deadlines.host }),
            inspector: with!(Inspector {
                ledger, coordinator, stories, workers, census, brackets, refusals
            }),
            subscriptions: Subscriptions::new(&stories, &workers, &requests, &inboxes, &work),
            lifecycle: Arc::new(with!(Lifecycle {
                coordinator, workers, terminals, hosts, inboxes, ledger, work, deadlines, watch,
                attestations, agent_state, grants, outfitter, confines, scrollback, stories,
                worktrees;
                doubted: Default::default()
            })),
            effects: Arc::new(with!(EffectRunner {
                brackets, coordinator, stories, projects, workers, ledger, work, deadlines, validity;
                parsers: Arc::new(Semaphore::new(PARSERS))
            })),
            decisions: with!(Decisions { coordinator, stories, requests, ledger }),
            seats: with!(Seats { ledger, requests }),
            retention: Arc::new(with!(Retention {
                coordinator, receipts, terminals, workers, stories, ledger, work, deadlines
            }))
        });
        let services = Arc::new(services);
        Self {
            services,
            receipts,
            terminals,
            hosts,
            brackets,
            observer,
            census,
            limit,
            in_flight,
            faults,
        }
    }

    /// The children of the world's supervisor, in the order that they start.
    pub fn children(&self) -> Vec<ChildSpec> {
        let Services { ledger, peers, coordinator, workers, latches, work, deadlines, .. } =
            &*self.services;
        let faults = || self.faults.clone();
        let (for_expiry, latches) = ((ledger.clone(), coordinator.clone()), latches.clone());
        let lifecycle = self.services.lifecycle.clone();
        let (effects, watch) = (&self.services.effects, lifecycle.watch.clone());
        let connections = Arc::new(Connections {
            effects: effects.clone(),
            workers: workers.clone(),
            deadlines: *deadlines,
        });
        let (attestations, agent_state) =
            (self.services.attestations.clone(), lifecycle.agent_state.clone());
        let for_sockets = (ledger.clone(), workers.clone(), self.hosts.clone());
        vec![
            self.receipts.child(ledger.clone(), work.clone(), faults()),
            peers.child(faults()),
            coordinator.child(workers.clone(), self.in_flight.clone(), faults()),
            self.terminals.child(self.limit, self.census.clone()),
            self.brackets.monitor.child(),
            self.observer.child(coordinator.clone(), ledger.clone(), workers.clone(), *deadlines),
            task_child(Participant::Expiry, move || {
                let (ledger, coordinator) = for_expiry.clone();
                expiry::keep(ledger, coordinator)
            }),
            task_child(Participant::Latches, move || latches.clone().keep()),
            task_child(Participant::Lifecycle, move || lifecycle.clone().keep()),
            task_child(Participant::Sockets, move || {
                let (ledger, workers, hosts) = for_sockets.clone();
                sockets::keep(ledger, workers, hosts)
            }),
            task_child(Participant::Connections, move || connections.clone().keep()),
            task_child(Participant::Watch, move || watch.clone().keep()),
            task_child(Participant::Attestations, move || attestations.clone().keep()),
            task_child(Participant::SignIns, move || agent_state.clone().keep()),
        ]
    }
}
