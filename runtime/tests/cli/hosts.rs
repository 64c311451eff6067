//! What a host claims of its processes and its terminal.
