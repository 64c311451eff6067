//! The `stepin` command as people and scripts use it: the real binary, through real terminals.

mod attaching;
mod attention;
mod clients;
mod commands;
mod confining;
mod daemon;
mod evidence;
mod exec;
mod floods;
mod freezing;
mod granting;
mod history;
mod hooks;
mod http;
mod identity;
mod notices;
mod orders;
mod programs;
mod repeats;
mod review;
mod secrets;
mod settings;
mod sizes;
mod support;
mod typing;
mod workers;
