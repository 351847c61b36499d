/// Teams and runs.
pub const RUNS: &[&str] = &[];
