//! Setting a repository up, checking that it is, and undoing it.

mod detection;
pub mod doctor;
pub mod init;
pub mod run_settings;
pub mod service;
