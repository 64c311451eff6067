//! The library as an embedder uses it: the public API, the real journal and real PTYs.

mod bad_input;
mod damage;
mod drive_and_stop;
mod frames;
mod full_disk;
mod ids;
mod kills;
mod ordering;
mod paging;
mod rig;
mod shape;
mod unresolved;
mod worlds;
