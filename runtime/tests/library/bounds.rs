//! What an agent can make a world hold.
