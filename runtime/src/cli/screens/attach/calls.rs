//! Tells an attached person of each new request, and of each other worker that needs them.

use std::collections::HashSet;

use stepin::viewer::{Viewer, ViewerAsk};
use stepin::words::{listed, wants};
use stepin::{Name, WorkerInfo};
use tokio::sync::watch;

use crate::cli::config::{Shortcut, Shortcuts};
use crate::cli::screens::board::{Board, Urgency};

/// One reason to call a person.
#[derive(PartialEq, Eq, Hash)]
struct Call {
    /// What tells it from an earlier one in the same words.
    occasion: String,
    words: String,
}

/// Runs until it is dropped. What holds at first is told too, unless there is a `greeting`.
pub async fn tell(
    viewer: &Viewer,
    here: &Name,
    mut board: watch::Receiver<Board>,
    (keys, greeting): (Shortcuts, Option<String>),
) {
    let mut told = HashSet::new();
    if let Some(greeting) = greeting {
        told.extend(calls(&board.borrow(), here, keys));
        viewer.ask(ViewerAsk::Flash(greeting)).await;
    }
    loop {
        let all = calls(&board.borrow_and_update(), here, keys);
        let news = all.iter().find(|call| !told.contains(*call)).map(|call| match all.len() {
            1 => call.words.clone(),
            count => format!("{}  (and {} more)", call.words, count - 1),
        });
        told = all.into_iter().collect();
        if let Some(news) = news {
            viewer.ask(ViewerAsk::Flash(news)).await;
        }
        if board.changed().await.is_err() {
            return;
        }
    }
}

fn calls(board: &Board, here: &Name, keys: Shortcuts) -> Vec<Call> {
    // The key comes first, since a narrow window cuts the end.
    let call = |key: Shortcut, occasion: String, words: String| match key.0 {
        Some(_) => Call { occasion, words: format!("{key}: {words}") },
        None => Call { occasion, words },
    };
    let requests = board
        .requests
        .iter()
        .filter(|it| board.worker(&it.actor).is_some_and(|it| it.is_live()))
        .map(|it| {
            call(keys.next, it.reference.to_string(), format!("{} asks: {}", it.actor, it.summary))
        });
    let of_another = |worker: &WorkerInfo| {
        let (name, occasion) = (&worker.name, format!("{:?}", worker.activity_since));
        let wanted = || format!("{name} wants {}", listed(wants(worker)));
        match board.urgency(worker) {
            Urgency::Waits if worker.protected_path_changed => Some(call(
                keys.overview,
                String::new(),
                format!("{name} is frozen: a protected path has changed"),
            )),
            _ if name == here => None,
            Urgency::Waits => Some(call(keys.next, occasion, wanted())),
            Urgency::IsDone => {
                Some(call(keys.next, occasion, format!("{name} has ended its turn")))
            }
            Urgency::Wants if worker.bell && worker.is_live() => {
                Some(call(keys.next, String::new(), format!("{name} rang its bell")))
            }
            _ => None,
        }
    };
    requests.chain(board.workers().iter().filter_map(of_another)).collect()
}
