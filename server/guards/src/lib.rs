//! Judges an agent's tool call.
