//! Snapshots of what programs are written against, first taken from the release's binaries.
//!
//! After adding to the interface, run this suite with `INSTA_UPDATE=always` and read the diff.
//! Outside `snapshots/output`, which holds wording, a line that is changed or gone is a break.

mod commands;
mod hub_routes;
mod keys;
mod local_routes;
mod output;
mod schema;
mod shape;

use std::collections::BTreeSet;

/// Compares `text` with `snapshots/KIND/NAME.snap`.
fn pin(kind: &str, name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("../snapshots/{kind}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// One item a line and in order, so that two people's additions merge.
fn pin_lines(kind: &str, name: &str, lines: impl IntoIterator<Item = String>) {
    let sorted: BTreeSet<_> = lines.into_iter().collect();
    pin(kind, name, &Vec::from_iter(sorted).join("\n"));
}
