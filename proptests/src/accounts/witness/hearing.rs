//! The harness's end of the witnesses' sockets.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::{Testimony, WitnessMessage, WitnessOrder};
use crate::patience::within;

/// Hears witnesses. Dropping it ends them.
pub struct Witnesses {
    pub socket: PathBuf,
    stands: Stands,
    _listener: JoinSet<()>,
}

struct Stand {
    testimony: Testimony,
    orders: mpsc::UnboundedSender<WitnessOrder>,
    outstanding: usize,
}

type Stands = Arc<watch::Sender<Vec<Stand>>>;

impl Witnesses {
    pub fn listen(socket: PathBuf) -> Result<Self> {
        let listener = UnixListener::bind(&socket)?;
        let stands = Stands::default();
        let (mut _listener, shared) = (JoinSet::new(), stands.clone());
        _listener.spawn(async move {
            let mut hearings = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                hearings.spawn(hear(stream, shared.clone()));
            }
        });
        Ok(Self { socket, stands, _listener })
    }

    pub fn testimonies(&self) -> Vec<Testimony> {
        self.stands.borrow().iter().map(|stand| stand.testimony.clone()).collect()
    }

    /// The process of each witness that has spoken, oldest first.
    pub fn pids(&self) -> Vec<u32> {
        let stands = self.stands.borrow();
        stands.iter().map(|stand| stand.testimony.pid).take_while(|pid| *pid != 0).collect()
    }

    /// Whether the witness in this process has spoken, and has not gone.
    pub fn is_watching(&self, pid: Option<u32>) -> bool {
        let stands = self.stands.borrow();
        stands.iter().any(|Stand { testimony, .. }| Some(testimony.pid) == pid && !testimony.gone)
    }

    /// Gives every witness an order, and waits until each has confirmed it or gone.
    pub async fn order(&self, order: WitnessOrder) -> Result<()> {
        self.stands.send_modify(|stands| {
            for stand in stands {
                stand.outstanding += usize::from(stand.orders.send(order).is_ok());
            }
        });
        let is_done = |stand: &Stand| stand.outstanding == 0 || stand.testimony.gone;
        let mut stands = self.stands.subscribe();
        within("the witnesses", stands.wait_for(|all| all.iter().all(is_done))).await??;
        Ok(())
    }
}

async fn hear(stream: UnixStream, stands: Stands) {
    let (reader, mut writer) = stream.into_split();
    let (orders, mut queued) = mpsc::unbounded_channel();
    let mut lines = BufReader::new(reader).lines();
    let mut nth = 0;
    stands.send_modify(|stands| {
        nth = stands.len();
        stands.push(Stand { testimony: Testimony::default(), orders, outstanding: 0 });
    });
    loop {
        let line = tokio::select! {
            line = lines.next_line() => line,
            Some(order) = queued.recv() => {
                let _ = writer.write_u8(order as u8).await;
                continue;
            }
        };
        let Ok(Some(line)) = line else { break };
        stands.send_modify(|stands| {
            let Stand { testimony, outstanding, .. } = &mut stands[nth];
            match serde_json::from_str(&line).expect("a witness writes whole reports") {
                WitnessMessage::Hello(label, pid, at) => {
                    (testimony.label, testimony.pid, testimony.stirred) = (label, pid, vec![at]);
                }
                WitnessMessage::Stirred(at) => testimony.stirred.push(at),
                WitnessMessage::Size(rows, cols) => testimony.sizes.push((rows, cols)),
                WitnessMessage::Line(line) => testimony.lines.push(line),
                WitnessMessage::Term => testimony.terms += 1,
                WitnessMessage::Done => *outstanding -= 1,
            }
        });
    }
    stands.send_modify(|stands| {
        stands[nth].testimony.gone = true;
    });
}
