//! Leaves a sealed world for a new generation, and destroys nothing.
//!
//! It copies what it will change, writes down the change, and only then makes it. While that note
//! exists the world stays sealed, and a repair that was killed is finished by running it again.

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::error::LedgerError;
use super::evidence::{Inventory, ListedFile};
use super::handle::WriteState;
use super::recover::{Indexes, first_record};
use super::root::read_or_nothing;
use super::segment::{Chain, Segment};
use super::storage::{Access, found};
use super::{Damage, Ledger, SecretKey, line};
use crate::entropy;
use crate::model::records::{Body, Checkpoint, Head, Lapse, WorldRepaired};
use crate::model::state::WorldState;
use crate::model::{Code, Digest, Incarnation, Refusal, Unknown, WorldRef};
use crate::text::json_line;

/// What a repair does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RepairPlan {
    /// What is wrong, and the last record that is kept in the ledger.
    pub damage: Damage,
    /// The files that are copied whole into `aside/`, by their paths in the home.
    pub set_aside: Vec<String>,
    /// The generation that begins.
    pub world_generation: u64,
    /// Whether the key is lost, so that a new one signs from here on.
    pub new_key: bool,
}

/// The change itself. Making it twice is the same as making it once.
#[derive(Serialize, Deserialize)]
struct RepairNote {
    plan: RepairPlan,
    /// The file that holds the last good record, and where that ends.
    keep: Option<(String, u64)>,
    /// The new generation's first records, and the `seq` of the first.
    lines: (u64, String),
    checkpoint: Checkpoint,
}

/// What is left of a sealed world, from which its next generation is made.
struct Remains {
    head: Head,
    world: Option<WorldState>,
    root: Option<Checkpoint>,
    /// The key, if it is still the world's.
    key: Option<SecretKey>,
    /// The files from the one that holds `head` on.
    segments: Vec<Segment>,
}

impl Ledger {
    /// What [`LedgerWriter::repair`](super::LedgerWriter::repair) would do.
    pub fn repair_plan(&self) -> Result<RepairPlan, Refusal> {
        let damage = self.damage().ok_or(Code::WorldNotSealed)?;
        let plan = || match self.read_note()? {
            Some(note) => Ok(note.plan),
            None => self.plan(damage, &self.remains()?),
        };
        plan().map_err(|error| LedgerError::Io(error).into())
    }

    pub(super) fn repair(&self) -> Result<RepairPlan, Refusal> {
        let mut writer = self.writer.lock();
        let damage = self.damage().filter(|_| writer.lock.is_some()).ok_or(Code::WorldNotSealed)?;
        self.repair_sealed(&mut writer, damage)
            .map_err(|refusal| Unknown::after("the repair has begun", refusal).into())
    }

    fn repair_sealed(
        &self,
        writer: &mut WriteState,
        damage: Damage,
    ) -> Result<RepairPlan, Refusal> {
        let repair = || {
            let note = self.read_note()?.map_or_else(|| self.prepare(damage.clone()), Ok)?;
            self.carry_out(&note)?;
            Ok(note.plan)
        };
        let plan = self.reserve.spend_on(repair).map_err(LedgerError::Io)?;
        self.view.write().damage = None;
        self.recover(writer, Indexes::Rebuild)?;
        self.damage().map_or(Ok(plan), |damage| Err((&damage).into()))
    }

    fn read_note(&self) -> io::Result<Option<RepairNote>> {
        Ok(found(self.storage.read(&self.home().repair(), 1 << 24))?
            .and_then(|note| serde_json::from_slice(&note).ok()))
    }

    fn remains(&self) -> io::Result<Remains> {
        let (head, world, good) = {
            let view = self.view.read();
            let holder = view.segments.iter().rfind(|segment| segment.first <= view.head.seq);
            (
                view.head,
                view.state.world.clone(),
                holder.map(|holder| (holder.name.clone(), view.segments.clone())),
            )
        };
        let mut segments = Segment::list(&*self.storage, &self.home().ledger())?;
        if let Some((holder, known)) = good {
            segments.retain(|segment| {
                segment.name >= holder || known.iter().all(|known| known.name != segment.name)
            });
        }
        let root = read_or_nothing(&*self.root)?;
        let key = self.read_key()?.filter(|key| match &world {
            Some(world) => world.public_key == key.public(),
            None => root.as_ref().is_none_or(|root| root.is_signed_by(&key.public())),
        });
        Ok(Remains { head, world, root, key, segments })
    }

    fn plan(&self, damage: Damage, remains: &Remains) -> io::Result<RepairPlan> {
        let mut set_aside: Vec<_> =
            remains.segments.iter().map(|segment| format!("ledger/{}", segment.name)).collect();
        set_aside.extend(self.root_as_found(remains)?.map(|_| "root".into()));
        let has_key = found(self.storage.open(&self.home().key(), Access::Read))?.is_some();
        set_aside.extend((has_key && remains.key.is_none()).then(|| "key".into()));
        // The journal may have been put back to before an earlier repair that the root remembers.
        let generations = [
            remains.world.as_ref().map(|w| w.world_generation),
            remains.root.as_ref().map(|r| r.world_generation),
        ];
        let world_generation =
            generations.into_iter().flatten().max().unwrap_or(1).saturating_add(1);
        Ok(RepairPlan { damage, set_aside, world_generation, new_key: remains.key.is_none() })
    }

    fn root_as_found(&self, remains: &Remains) -> io::Result<Option<Vec<u8>>> {
        match &self.root_file {
            Some(file) => found(self.storage.read(&file.path(), u64::MAX)),
            None => Ok(remains.root.as_ref().map(json_line)),
        }
    }

    /// Makes the copies and the note. Until the note is written, nothing has changed that matters.
    fn prepare(&self, damage: Damage) -> io::Result<RepairNote> {
        let remains = self.remains()?;
        let plan = self.plan(damage, &remains)?;
        let world_incarnation = Incarnation::mint(entropy());
        let aside = self.home().aside().join(format!("repair-{world_incarnation}"));
        let inventory_hash = self.copy_aside(&plan, &remains, aside)?;

        let key = remains.key.map_or_else(SecretKey::generate, Ok)?;
        if plan.new_key {
            self.storage.replace(&self.home().key(), key.file_contents().as_bytes())?;
        }
        let known = remains
            .world
            .as_ref()
            .map(|world| &world.world_ref)
            .or(remains.root.as_ref().map(|root| &root.world_ref));
        let world_ref = known.cloned().unwrap_or_else(|| WorldRef::mint(entropy()));
        let follows = remains.world.as_ref().map_or_else(Head::default, |_| remains.head);
        let created =
            remains.world.is_none().then(|| first_record(world_ref.clone(), key.public()));
        let repaired = Body::WorldRepaired(WorldRepaired {
            world_generation: plan.world_generation,
            world_incarnation,
            public_key: key.public(),
            follows,
            cause: plan.damage.kind,
            former_root: remains.root,
            files_set_aside: plan.set_aside.len() as u64,
            inventory_hash,
        });
        let (mut lines, at) = (Vec::new(), line::now(&*self.clock));
        // The repair alone voids them. As after a freeze, the lapses tell each story how it ended.
        let lapses: Vec<_> = self.state(|state| {
            state.effects.waiting().map(|effect| effect.lapse(Lapse::Voided)).collect()
        });
        let head =
            created.iter().chain([&repaired]).chain(&lapses).fold(follows, |head, body| {
                line::encode(&mut lines, head, follows.seq + 1, &at, body)
            });

        let holder =
            remains.segments.iter().rfind(|segment| (1..=follows.seq).contains(&segment.first));
        let keep = holder.map(|holder| {
            let bytes = self.storage.read(&holder.path(&self.home().ledger()), u64::MAX)?;
            io::Result::Ok((
                holder.name.clone(),
                Chain::trusting(&bytes, holder.first).end_of(follows.seq)? as u64,
            ))
        });
        let note = RepairNote {
            keep: keep.transpose()?,
            lines: (follows.seq + 1, String::from_utf8(lines).map_err(io::Error::other)?),
            checkpoint: key.checkpoint(&world_ref, plan.world_generation, head),
            plan,
        };
        self.storage.replace(&self.home().repair(), &serde_json::to_vec(&note)?)?;
        Ok(note)
    }

    /// Gives the hash of the copies' inventory.
    fn copy_aside(
        &self,
        plan: &RepairPlan,
        remains: &Remains,
        aside: PathBuf,
    ) -> io::Result<Digest> {
        for directory in [self.home().aside(), aside.clone(), aside.join("ledger")] {
            self.storage.ensure_dir(&directory)?;
        }
        let mut items = Vec::new();
        for path in &plan.set_aside {
            let contents = match path.as_str() {
                "root" => self.root_as_found(remains)?.unwrap_or_default(),
                _ => self.storage.read(&self.home().path().join(path), u64::MAX)?,
            };
            self.storage.replace(&aside.join(path), &contents)?;
            items.push(ListedFile::of(path.clone(), &contents));
        }
        let inventory = Inventory::spell(items);
        self.storage.replace(&aside.join(Inventory::FILE), &inventory)?;
        Ok(Digest::of(&inventory))
    }

    fn carry_out(
        &self,
        RepairNote { plan, keep, lines: (first, lines), checkpoint }: &RepairNote,
    ) -> io::Result<()> {
        let ledger = self.home().ledger();
        self.storage.ensure_dir(&ledger)?;
        for name in plan.set_aside.iter().filter_map(|path| path.strip_prefix("ledger/")) {
            match keep {
                Some((kept, end)) if kept == name => {
                    let file = self.storage.open(&ledger.join(name), Access::Write)?;
                    file.truncate(*end)?;
                    file.sync()?;
                }
                _ => drop(found(self.storage.remove(&ledger.join(name)))?),
            }
        }
        self.storage.replace(&Segment::starting_at(*first).path(&ledger), lines.as_bytes())?;
        // It is stored again even if it reads back, since that does not show that it is durable.
        if !self.root.swap(read_or_nothing(&*self.root)?.as_ref(), checkpoint)? {
            return Err(io::Error::other("the root moved during the repair"));
        }
        self.lift_seal()?;
        self.storage.remove(&self.home().repair())?;
        self.storage.sync_parent(&self.home().repair())
    }
}
