//! The ops as MCP tools.
