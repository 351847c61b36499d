//! Tables of commands with model-labelled verdicts.

use std::collections::HashMap;

use serde::Deserialize;

use crate::project::Project;

#[derive(Deserialize)]
struct GitflowCase {
    id: String,
    branch: String,
    other_branch: Option<String>,
    command: String,
    expect: String,
}

#[test]
fn gitflow_cases() {
    let mut projects = HashMap::new();
    for line in include_str!("../cases/gitflow.jsonl").lines() {
        let case: GitflowCase = serde_json::from_str(line).unwrap();
        let project =
            projects.entry((case.branch, case.other_branch)).or_insert_with_key(|(own, other)| {
                let project = Project::on(own);
                other.iter().for_each(|branch| project.add_repo("../other", branch));
                project
            });
        let verdict = project.shell(&case.command);
        assert_eq!(verdict.name(), case.expect, "{}: {verdict:?}", case.id);
    }
}
