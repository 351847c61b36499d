//! Proves what an agent made, and lands it.

pub mod forge;
pub mod land;
