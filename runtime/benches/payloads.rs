//! Parsing a payload and rendering its approval text, by size and depth.

use std::time::Instant;

use serde_json::{Map, json};
use stepin::approval::Payload;

fn milliseconds(json: &str) -> f64 {
    let once = |_| {
        let began = Instant::now();
        assert!(!Payload::parse(json.as_bytes()).unwrap().text().is_empty());
        began.elapsed()
    };
    ((0..3).map(once).min().unwrap().as_secs_f64() * 1e4).round() / 10.0
}

fn main() {
    let mut figures = Map::new();
    for (shape, unit) in
        [("text", r#""a line of some forty bytes of plain text","#), ("numbers", "0,")]
    {
        for depth in [1, 64] {
            let payload = |bytes: usize| {
                format!(
                    "{}{}0{}",
                    "[".repeat(depth),
                    unit.repeat(bytes / unit.len()),
                    "]".repeat(depth)
                )
            };
            let times = [100_000, 1_000_000, 8_000_000].map(|bytes| milliseconds(&payload(bytes)));
            figures.insert(format!("{shape}_depth_{depth}_ms"), json!(times));
        }
    }
    println!("{}", json!(figures));
}
