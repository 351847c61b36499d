//! Setting a repository up and undoing it, services, packages, the plugin, MCP and other agents.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod commands;
mod copilot;
mod harness;
mod hubs;
mod init;
mod links;
mod mcp;
mod old_clients;
mod other_agents;
mod packaging;
mod plugin;
mod service;
mod site;
mod status_line;
mod support;
mod switch;
mod uninstall;
