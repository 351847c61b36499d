//! Setting a repository up and undoing it, services, packages, the plugin, MCP and other agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod commands;
mod harness;
mod hubs;
mod init;
mod mcp;
mod other_agents;
mod packaging;
mod plugin;
mod service;
mod status_line;
mod support;
mod switch;
mod uninstall;
