//! Links the `stepin` binary at a fixed address. Programs that embed the library are not affected.
//!
//! Relocating it costs each process half a megabyte of private pages, and the time to write them.
//! There is a host process for each worker, and a hook process for each of an agent's tool calls.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |variable, value: &str| {
        std::env::var(variable).is_ok_and(|set| set.split(',').any(|one| one == value))
    };
    if is("CARGO_CFG_TARGET_ENV", "gnu") && !is("CARGO_CFG_TARGET_FEATURE", "crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
