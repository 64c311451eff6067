//! A viewer in a few lines: `cargo run -p stepin --example attach`.
//!
//! Two pipes stand in for a window. A terminal's descriptors work too, once it is in raw mode.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;

use stepin::attach::Viewing;
use stepin::viewer::ViewerOptions;
use stepin::{Query, Run, Size, World};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let world = World::builder(&home).confine(false).start().await?;
    let person = world.person();
    let script = r#"read name; echo "Hello, $name. My terminal is $(stty size).""#;
    person.run(Run::new(["sh", "-c", script]).name("agent")).await?;

    let ((keys, mut keyboard), (mut display, output)) = (io::pipe()?, io::pipe()?);
    let size = Some(Size::new(40, 120));
    let options = ViewerOptions { writer: true, size, ..ViewerOptions::default() };
    let viewing = Viewing::start(&person, "agent", options, keys.as_fd(), output.as_fd()).await?;
    drop(output);

    keyboard.write_all(b"Ada\n")?;
    let end = viewing.ended().await.end;
    let mut shown = String::new();
    display.read_to_string(&mut shown)?;
    // It begins with a repaint, which would clear this terminal.
    println!("The viewer was shown {:?}, and ended with {end:?}.", shown.trim_start());

    for record in world.agent("agent")?.inbox(Query::newest()).await?.items {
        println!("the agent sees {}", record.json);
    }
    world.shutdown().await;
    Ok(())
}
