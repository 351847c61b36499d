/// The hub on SQLite.
pub const HUB_SQLITE: &[&str] = &[
    include_str!("../hub-sqlite/0001_hub.sql"),
    include_str!("../hub-sqlite/0002_landing.sql"),
    include_str!("../hub-sqlite/0003_board.sql"),
];
/// The hub on PostgreSQL: the same tables, so that the same statements run on both.
pub const HUB_POSTGRES: &[&str] = &[
    include_str!("../hub-postgres/0001_hub.sql"),
    include_str!("../hub-postgres/0002_landing.sql"),
    include_str!("../hub-postgres/0003_board.sql"),
];
