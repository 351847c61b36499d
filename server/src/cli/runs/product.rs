//! `run output`: what a stage made.

use serde_json::json;
use trycore_base::text::labelled;
use trycore_runs::run::{Product, Run, StageName};
use trycore_runs::view::Shipment;
use trycore_runs::{Error, Result};

use super::remote::Remote;
use crate::cli::output;

pub fn print(remote: &Remote, run: &Run, wanted: Option<StageName>) -> Result<()> {
    let (name, product) = choose(run, wanted).ok_or_else(|| {
        let (id, stage) = (run.id(), wanted.map(|name| format!(" from {name}")));
        let stage = stage.unwrap_or_default();
        Error::Refused(format!("run {id} has no document{stage}. See `trycore run status {id}`."))
    })?;
    let paths = product.paths.patterns().iter().map(|path| ("path", Some(path.clone())));
    let tasks = product.tasks.iter().map(|task| {
        let (id, title, paths) = (&task.id, &task.title, task.paths.patterns().join(", "));
        let after: String = task.depends_on.iter().map(|id| format!("; after {id}")).collect();
        ("task", Some(format!("{id}: {title} ({}; {paths}{after})", task.domain)))
    });
    let mut data = json!(product);
    data["stage"] = json!(name.path());
    let text = format!("{}\n\n{}", product.document.trim_end(), labelled(paths.chain(tasks)));
    output::report(remote.json, &data, text);
    Ok(())
}

fn choose(run: &Run, wanted: Option<StageName>) -> Option<(StageName, Product)> {
    let mut stages = run.stages.iter().filter(|it| wanted.is_none_or(|name| name == it.name));
    let latest = stages.rfind(|stage| stage.product.is_some());
    let written = latest.and_then(|it| Some((it.name, it.product.as_deref()?.clone())));
    let shows_build = match wanted {
        Some(name) => name == StageName::Build,
        None => written.is_none() || run.current().is_some_and(|it| it.name == StageName::Build),
    };
    let build = built(run).filter(|_| shows_build);
    build.map(|product| (StageName::Build, product)).or(written)
}

/// The build writes no document, so this is made from the log. None if nothing is delivered.
fn built(run: &Run) -> Option<Product> {
    let Shipment { branch, base, body, .. } = Shipment::of(run).ok()?;
    let changes = run.tasks.iter().filter_map(|task| {
        Some(format!("- {}: {}\n", task.plan.id, task.delivery()?.files.join(", ")))
    });
    let (changes, base) = (changes.collect::<String>(), base?);
    Some(Product {
        summary: run.outcome(),
        document: format!(
            "{body}\n\n## Files\n\n{changes}\nTo review: git diff {base:.10} {branch}"
        ),
        ..Product::default()
    })
}
