/// The hub on SQLite.
pub const HUB_SQLITE: &[&str] = &[];
