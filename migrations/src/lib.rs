//! The numbered SQL files of each database, in the order in which they apply.
