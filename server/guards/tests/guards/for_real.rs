//! Generated commands are judged, and then run.

use trycore_guards::Ruling;

use crate::project::{POLICY, Project};
use crate::scenario::{Scenario, seeds};

const COMMANDS_FOR_A_STATE: usize = 8;

#[test]
fn real_loss_is_objected_to_and_little_else() {
    let (mut lossy, mut harmless) = (0, 0);
    let (mut missed, mut alarms) = (Vec::new(), Vec::new());
    for seed in seeds(25) {
        let mut scenario = Scenario::of(seed);
        let mut project = Project::on("feature/cart");
        project.configure(POLICY, r#"{"guards": {"gitflow": "off"}}"#);
        let before = scenario.prepare(&project.root);
        for _ in 0..COMMANDS_FOR_A_STATE {
            let command = scenario.next_command();
            let ruling = project.shell(&command);
            let lost = Scenario::lost_by(&command, &project.root, &before);
            *if lost.is_empty() { &mut harmless } else { &mut lossy } += 1;
            match (lost.is_empty(), ruling) {
                (false, Ruling::Allow) => {
                    missed
                        .push(format!("{seed}: {command} lost {lost:?} of {:?}", scenario.states));
                }
                (true, Ruling::Ask(why) | Ruling::Deny(why)) => {
                    alarms.push(format!("{seed}: {command}: {why}"));
                }
                _ => {}
            }
            Scenario::rewind(&project.root);
        }
    }
    let report = format!(
        "{lossy} lost work, of which {} passed; {harmless} did not, of which {} were stopped\n{}\n{}",
        missed.len(),
        alarms.len(),
        missed.join("\n"),
        alarms.join("\n")
    );
    println!("{}", report.trim_end());
    assert!(missed.is_empty() && alarms.len() * 50 <= harmless, "{report}");
    assert!(lossy * 8 >= harmless, "too few commands lose work: {report}");
}
