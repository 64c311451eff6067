//! A world under a supervisor of your own: `cargo run -p stepin --example embed`.

use stepin::ractor::{Actor, ActorProcessingErr as Error, ActorRef, SupervisionEvent};
use stepin::{Builder, Query, Run, Size, World};

/// Starts the world again whenever it fails. The builder's launcher keeps the workers alive.
struct Parent(Builder);

impl Actor for Parent {
    type Msg = Size;
    type State = World;
    type Arguments = ();

    async fn pre_start(&self, me: ActorRef<Size>, (): ()) -> Result<World, Error> {
        let world = self.0.clone().start_under(me).await?;
        world.person().run(Run::new(["cat"]).name("agent")).await?;
        Ok(world)
    }

    async fn handle(&self, _: ActorRef<Size>, size: Size, world: &mut World) -> Result<(), Error> {
        let person = world.person();
        let answer = person.shape(person.worker("agent").await?.aim(), size).await?;
        println!("{size}: {}", answer.outcome());
        for record in world.agent("agent")?.inbox(Query::newest().limit(2)).await?.items {
            println!("  the agent sees {}", record.json);
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        me: ActorRef<Size>,
        event: SupervisionEvent,
        world: &mut World,
    ) -> Result<(), Error> {
        if let SupervisionEvent::ActorFailed(..) = event {
            *world = self.0.clone().start_under(me).await?;
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let home = tempfile::tempdir()?;
    let (parent, _) = Actor::spawn(None, Parent(World::builder(&home).confine(false)), ()).await?;
    parent.cast(Size::new(40, 120))?;
    parent.cast(Size::new(0, 120))?;
    Ok(parent.drain_and_wait(None).await?)
}
