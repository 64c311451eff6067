//! Sockets that are removed or replaced under a live daemon.
