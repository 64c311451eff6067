//! The `stepin` command. The daemon and each host are this same program.

mod cli;

fn main() -> std::process::ExitCode {
    stepin::run_if_host();
    cli::main()
}
