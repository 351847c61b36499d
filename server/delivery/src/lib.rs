//! Proves what an agent made, and lands it.

pub mod detect;
pub mod forge;
pub mod land;
pub mod sandbox;
