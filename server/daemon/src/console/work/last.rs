//! The order that the last work had, so that starting again widens nothing unasked.

use trycore_base::process::Argv;
use trycore_runs::run::launch::DEFAULT_PARALLEL;

use crate::api::{Flow, WorkOrder};

/// The inverse of [`WorkOrder::command`], which is all that the ledger keeps of an order.
pub fn order(command: &str) -> WorkOrder {
    let argv = command.parse::<Argv>();
    let words = argv.as_ref().map(Argv::words).unwrap_or_default();
    let value = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
    WorkOrder {
        codes: words.iter().skip(2).take_while(|word| !word.starts_with("--")).cloned().collect(),
        agents: value("--agents").and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_PARALLEL),
        budget: None,
        epic_budget: None,
        team: value("--team").cloned(),
        flow: value("--flow").and_then(|it| it.parse().ok()).unwrap_or(Flow::Quick),
        watch: false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_order_is_read_back_from_its_command() {
        let full = "trycore work EP-1 EP-2 --agents 4 --team 'night shift' --flow full";
        for command in ["trycore work", full] {
            assert_eq!(super::order(command).command(), command);
        }
    }
}
