//! Nothing delays STOP or FREEZE.
