//! A daemon that a service manager keeps.
//!
//! While it is away, commands may start another. That one only stands in, and gives the home back.
//! Otherwise the service would find the home locked, and its manager would give it up.

use std::fs::{self, File};

use stepin::Home;

use super::holder::holder;
use super::stop::stop;

/// Whether the last daemon that a person or a manager ran has not been stopped by a command since.
pub fn is_expected(home: &Home) -> bool {
    home.service().exists()
}

pub fn expect(home: &Home) {
    // A full disk must not keep the daemon from serving.
    let _ = File::create(home.service());
}

pub fn expect_no_more(home: &Home) {
    let _ = fs::remove_file(home.service());
}

/// Stops a daemon that stands in for this process.
pub fn reclaim(home: &Home) -> anyhow::Result<()> {
    // What a unit's own process starts inherits this variable, and so it names that process.
    let is_a_unit = std::env::var("SYSTEMD_EXEC_PID") == Ok(std::process::id().to_string());
    if (is_a_unit || is_expected(home))
        && holder(home).is_some_and(|holder| holder.has_arguments(&["--background"]))
    {
        stop(home)?;
    }
    Ok(())
}
