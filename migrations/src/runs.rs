/// Teams and runs.
pub const RUNS: &[&str] =
    &[include_str!("../runs/0001_teams_and_runs.sql"), include_str!("../runs/0002_pruning.sql")];
