//! Keeps each live host reachable at its socket.
