//! The handler of each request, in a file for each handle. Most only pass it to the part of the
//! world that owns the work.

mod agent;
mod council;
mod person;
mod reader;
