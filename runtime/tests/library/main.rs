//! The library as an embedder uses it: the public API, the real journal and real PTYs.

mod attaching;
mod authority;
mod bad_input;
mod bounds;
mod clocks;
mod damage;
mod drive_and_stop;
mod exports;
mod fixture;
mod forged_with_the_key;
mod forged_without_the_key;
mod frames;
mod full_disk;
mod homes;
#[cfg(feature = "cli")]
mod host_processes;
mod ids;
mod imports;
mod invocations;
mod kills;
mod manual;
mod ordering;
mod own_root;
mod paging;
mod repairs;
mod responses;
mod retention;
mod shape;
mod successors;
mod support;
mod truthful;
mod unresolved;
mod urgency;
mod viewers;
mod worlds;
