//! A daemon that does not answer, and one that a service manager keeps.
