//! What the benchmarks share: timing contenders, and reporting figures beside their targets.

pub mod crowd;
pub mod race;

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    pub timings: Vec<race::Timing>,
    figures: Vec<Figure>,
}

#[derive(Serialize)]
struct Figure {
    name: String,
    value: f64,
    target: Option<Target>,
    met: Option<bool>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

impl Report {
    pub fn add(&mut self, name: &str, value: f64, target: impl Into<Option<Target>>) {
        let target = target.into();
        let met = target.map(|target| match target {
            Target::AtMost(limit) => value <= limit,
            Target::AtLeast(limit) => value >= limit,
        });
        self.figures.push(Figure { name: name.to_owned(), value, target, met });
    }

    /// Prints JSON, or Markdown tables.
    pub fn print(&self, as_json: bool) {
        if as_json {
            return println!("{:#}", serde_json::json!(self));
        }
        println!("| Contender | Calls | p50, ms | p99, ms |\n|---|---|---|---|");
        for race::Timing { name, calls, p50_ms, p99_ms } in &self.timings {
            println!("| {name} | {calls} | {p50_ms:.3} | {p99_ms:.3} |");
        }
        println!("\n| Figure | Measured | Target |\n|---|---|---|");
        for Figure { name, value, target, met } in &self.figures {
            let target = match target {
                Some(Target::AtMost(limit)) => format!("≤ {limit}"),
                Some(Target::AtLeast(limit)) => format!("≥ {limit}"),
                None => String::new(),
            };
            let missed = if *met == Some(false) { ", missed" } else { "" };
            println!("| {name} | {value:.2} | {target}{missed} |");
        }
    }
}
