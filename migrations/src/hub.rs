/// The hub on SQLite.
pub const HUB_SQLITE: &[&str] = &[include_str!("../hub-sqlite/0001_hub.sql")];
