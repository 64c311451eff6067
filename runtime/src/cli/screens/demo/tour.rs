//! The narrated tour: a list of scenes, each played against the real world.

use std::io;

use anstyle::Style;
use serde_json::{Value, json};
use stepin::words::{counted, describe};
use stepin::{Participant, Query, Size, escape};

use super::knowledge::Knowledge;
use super::order::{DemoOrder, OrderStep};
use super::stage::{DemoStage, ResizeFault};
use crate::cli::print::agent_record::gist;
use crate::cli::print::output::{BOLD, DIM, DOUBT, GOOD, Output, PLAIN, style_of};

const WIDTH: usize = 79;
const LABEL: usize = 13;

struct TourScene {
    title: &'static str,
    /// What is done. What comes of it is never written here.
    narration: &'static str,
    action: SceneAction,
}

enum SceneAction {
    Meet,
    Resize(Size, Option<ResizeFault>),
    Order,
    ReadInbox,
    TakeStock,
}

/// One labelled line of what a scene showed.
type SceneLine = (Style, &'static str, String);

const SCENES: &[TourScene] = &[
    TourScene {
        title: "A real program in a real terminal",
        narration: "It stands in for an AI agent. \
                    A person will now step in and resize its terminal, while things break.",
        action: SceneAction::Meet,
    },
    TourScene {
        title: "A resize",
        narration: "The attempt is written to disk, the request is sent once, and \
                    what was measured is written after it.",
        action: SceneAction::Resize(Size::new(30, 100), None),
    },
    TourScene {
        title: "A size that cannot be",
        narration: "The person asks for no rows and no columns.",
        action: SceneAction::Resize(Size::new(0, 0), None),
    },
    TourScene {
        title: "The reply is lost",
        narration: "The host, which holds the terminal, gets the request. Its reply vanishes.",
        action: SceneAction::Resize(Size::new(40, 120), Some(ResizeFault::LoseReply)),
    },
    TourScene {
        title: "The request is lost",
        narration: "The person asks for that size again, and the link breaks under the request. \
                    Compare this with the scene before.",
        action: SceneAction::Resize(Size::new(40, 120), Some(ResizeFault::CutLink)),
    },
    TourScene {
        title: "The coordinator is killed",
        narration: "It dies with the request in its hands. Its supervisor starts another.",
        action: SceneAction::Resize(
            Size::new(45, 130),
            Some(ResizeFault::Kill(Participant::Coordinator)),
        ),
    },
    TourScene {
        title: "The disk fills up halfway",
        narration: "There is room for the attempt, and none for the outcome.",
        action: SceneAction::Resize(Size::new(50, 132), Some(ResizeFault::FailOutcome)),
    },
    TourScene {
        title: "An order that must not be placed twice",
        narration: "Now the agent acts. Its command adds a line to a shop's order book, and \
                    would add another if it ran again.",
        action: SceneAction::Order,
    },
    TourScene {
        title: "What the agent sees",
        narration: "It can read everything that was done to it, but not which person did it.",
        action: SceneAction::ReadInbox,
    },
    TourScene {
        title: "What is left",
        narration: "Doubts stay on a list until a person has seen them. \
                    To break things yourself, run `stepin demo` in a terminal.",
        action: SceneAction::TakeStock,
    },
];

pub async fn run(stage: &DemoStage, out: &mut Output) -> anyhow::Result<()> {
    let mut tour = Tour { stage, screen: String::new() };
    for (scene, number) in SCENES.iter().zip(1..) {
        if !out.json {
            introduce(scene, number, out)?;
        }
        let findings = tour.play(&scene.action).await?;
        if out.json {
            out.object(&object(scene, &findings))?;
        } else {
            findings.iter().try_for_each(|finding| print(finding, out))?;
        }
    }
    Ok(())
}

struct Tour<'a> {
    stage: &'a DemoStage,
    /// What the program last drew.
    screen: String,
}

impl Tour<'_> {
    async fn play(&mut self, action: &SceneAction) -> anyhow::Result<Vec<SceneLine>> {
        match action {
            SceneAction::Meet => Ok(self.program(true).await.into_iter().collect()),
            SceneAction::Resize(size, fault) => self.resize(*size, fault.clone()).await,
            SceneAction::Order => {
                let mut order = DemoOrder::new(self.stage, 1)?;
                let mut findings = Vec::new();
                for step in OrderStep::ALL {
                    findings.push((BOLD, "Step", step.deed().into()));
                    findings.extend(in_findings(&order.take(step).await?));
                }
                Ok(findings)
            }
            SceneAction::ReadInbox => {
                let inbox = self.stage.agent.inbox(Query::oldest()).await?;
                let labels = ["Inbox"].into_iter().chain(std::iter::repeat(""));
                Ok(labels
                    .zip(&inbox.items)
                    .map(|(label, record)| (PLAIN, label, gist(record)))
                    .collect())
            }
            SceneAction::TakeStock => {
                let status = self.stage.person.status().await?;
                let restarts = status.actors.iter().map(|actor| actor.restarts).sum();
                Ok(vec![
                    (PLAIN, "Ledger", counted(status.records, "record")),
                    (PLAIN, "Tree", counted(restarts, "restart")),
                    (DOUBT, "Unresolved", counted(status.unresolved, "intervention")),
                ])
            }
        }
    }

    async fn resize(
        &mut self,
        size: Size,
        fault: Option<ResizeFault>,
    ) -> anyhow::Result<Vec<SceneLine>> {
        let before = self.stage.size().await?;
        let resized = self.stage.resize(size, fault).await?;
        let mut findings = Vec::from_iter(self.program(self.stage.size().await? != before).await);
        findings.extend(resized.story.as_ref().map(describe).map(|line| {
            (style_of(line.tone), "Ledger", format!("{}  {}", line.what, line.verdict))
        }));
        findings.extend(in_findings(&Knowledge::of(&resized)));
        Ok(findings)
    }

    /// The top of the program's screen.
    async fn program(&mut self, has_cause_to_draw: bool) -> Option<SceneLine> {
        if has_cause_to_draw && let Some(screen) = self.stage.redrawn(&self.screen).await {
            self.screen = screen;
        }
        let lines = self.screen.lines().map(str::trim).filter(|line| !line.is_empty());
        let top = lines.take(2).map(escape).collect::<Vec<_>>().join(" ");
        (!top.is_empty()).then_some((PLAIN, "Program", top))
    }
}

fn in_findings(knowledge: &Knowledge) -> impl Iterator<Item = SceneLine> + use<> {
    let halves = knowledge.halves().map(|(label, text)| (PLAIN, label, text.into()));
    halves.into_iter().take(1 + usize::from(knowledge.not_known.is_some()))
}

fn object(scene: &TourScene, findings: &[SceneLine]) -> Value {
    let findings: Vec<_> =
        findings.iter().map(|(_, label, text)| json!({ "label": label, "text": text })).collect();
    json!({ "scene": scene.title, "narration": scene.narration, "findings": findings })
}

fn introduce(scene: &TourScene, number: usize, out: &mut Output) -> io::Result<()> {
    if number > 1 {
        out.line("")?;
    }
    out.line(out.paint(BOLD, format_args!("{number}. {}", scene.title)))?;
    for line in wrap(scene.narration, WIDTH - 3) {
        out.line(format_args!("   {line}"))?;
    }
    out.flush()
}

fn print((style, label, text): &SceneLine, out: &mut Output) -> io::Result<()> {
    let label_style = match *label {
        "Known" => GOOD,
        "Not known" => DOUBT,
        _ => DIM,
    };
    let mut label = *label;
    for line in wrap(text, WIDTH - LABEL - 3) {
        let label = out.paint(label_style, format!("{:LABEL$}", std::mem::take(&mut label)));
        out.line(format!("   {label}{}", out.paint(*style, line)))?;
    }
    Ok(())
}

/// Breaks `text` at spaces into lines of at most `width`, if its words allow that.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}
