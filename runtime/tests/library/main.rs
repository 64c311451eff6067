//! The library as an embedder uses it: the public API, the real journal and real PTYs.

mod asking;
mod authority;
mod bad_input;
mod custody;
mod damage;
mod drive_and_stop;
mod fixture;
mod forger;
mod forgeries;
mod frames;
mod full_disk;
mod ids;
mod invocations;
mod kills;
mod laws;
mod manual;
mod ordering;
mod paging;
mod repairs;
mod rig;
mod shape;
mod unresolved;
mod worlds;
