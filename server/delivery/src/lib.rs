//! Proves what an agent made, and lands it.
