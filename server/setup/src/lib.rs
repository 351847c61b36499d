//! Setting a repository up, checking that it is, and undoing it.

pub mod doctor;
pub mod init;
pub mod run_settings;
pub mod service;
