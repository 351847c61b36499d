//! No product code is written before a person has confirmed the scaffold and the design source.

use std::path::Path;

use super::Objection::{self, Broken, Doubt};
use super::noted;
use crate::action::{Action, Change, Edit};
use crate::args::among;
use crate::context::STATE_FILE;
use crate::text::{shown, shown_path};
use crate::{Context, ProjectState, Source, Work};

/// Top-level folders for plans, prototypes and settings.
const PREPARATION_FOLDERS: &str = "docs doc openspec design designs prototype prototypes mockups";
const SCAFFOLD_FILES: &str = "package.json Cargo.toml pyproject.toml go.mod requirements.txt \
    pom.xml build.gradle Makefile Dockerfile docker-compose.yml compose.yaml pnpm-workspace.yaml";
const CODE_EXTENSIONS: &str = "ts tsx js jsx mjs cjs vue svelte astro html css scss rs py go java kt \
    cs rb php swift dart c cc cpp h ex sql";

pub fn scaffold(action: &Action, context: &Context) -> Option<Objection> {
    check(action, context, |work| {
        let how = how_to_confirm(work.source, "scaffold");
        (!work.scaffold_confirmed).then(|| {
            format!(
                "the scaffold is not confirmed. Generate one that runs (`npm create`, `cargo init` \
                 and their kin pass), show it to the person, and {how}."
            )
        })
    })
}

pub fn design_source(action: &Action, context: &Context) -> Option<Objection> {
    check(action, context, |work| {
        let how = how_to_confirm(work.source, "design_source");
        (work.design_source_applies && work.fidelity_open && !work.design_source_confirmed).then(|| {
            format!(
                "the design source is not confirmed. Agree on one with the person (a prototype can go \
                 in design/ or docs/), and {how}."
            )
        })
    })
}

fn check(
    action: &Action,
    context: &Context,
    lack: impl Fn(&Work) -> Option<String>,
) -> Option<Objection> {
    let Action::Edit(edit) = action else { return None };
    match &context.project {
        ProjectState::Working(work) if work.phase.is_code() => {
            let lack = lack(work)?;
            let file = shown_path(product_code(edit, context)?);
            let reason = format!("{file} cannot be written in phase {} while {lack}", work.phase);
            Some(Broken(noted(reason, context.stale.filter(|_| work.source == Source::Hub))))
        }
        ProjectState::Unknown(why) => product_code(edit, context).map(|_| {
            let why = shown(why.trim_end_matches('.'));
            Doubt(format!("the project's state is not known ({why}). Run `trycore ops status`."))
        }),
        _ => None,
    }
}

fn how_to_confirm(source: Source, subject: &str) -> String {
    match source {
        Source::Hub => format!("ask them to run `trycore hub fact {subject}_confirmed true`"),
        Source::StateFile => {
            format!("on their word set {subject}.confirmed to true in {STATE_FILE}")
        }
    }
}

/// The file's path in the project, unless it is among those that lead to a confirmation.
fn product_code<'a>(edit: &'a Edit, context: &Context) -> Option<&'a Path> {
    let path = edit.path.strip_prefix(context.root).ok()?;
    let (top, name) = (path.iter().next()?.to_string_lossy(), path.file_name()?.to_string_lossy());
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let is_preparation = top.starts_with('.')
        || among(&top, PREPARATION_FOLDERS)
        || among(&name, SCAFFOLD_FILES)
        || name.starts_with("tsconfig")
        || name.contains(".config.")
        || extension == "md";
    let is_authored =
        !edit.by_shell || (edit.change != Change::Delete && among(&extension, CODE_EXTENSIONS));
    (is_authored && !is_preparation && !crate::git::is_ignored(&edit.path, context)).then_some(path)
}
