//! Reads a hub's account of an agent's work, in any of the forms that hubs have used.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use strum::VariantArray;
use trycore_base::loose::{first, first_text, items, text};
use trycore_proto::backlog::Capability;
use trycore_proto::slice::Gate;

use crate::projection::{Checkpoint, Context, Lease, Nudge, Project, Projection, Slice, Wiring};

/// The reply of `GET /agent/context`. None if it is no such thing.
pub fn projection(reply: &Value) -> Option<Projection> {
    reply.is_object().then(|| Projection {
        fetched_at: None,
        source: Some("agent_context".to_owned()),
        project: project(first(reply, &["/project", "/project_facts"]), reply),
        active_slice: slice(first(reply, &["/active_slice", "/slice"])),
        nudges: nudges(&reply["nudges"]),
        answers: items(&reply["answers"]).iter().filter_map(answer).collect(),
        context: Context {
            manifest_hash: first_text(reply, &["/context/manifest_hash", "/manifest_hash"]),
            version: first(reply, &["/context/version", "/context_version"]).clone(),
            graph_version: first(reply, &["/context/graph_version", "/graph_version"]).as_i64(),
        },
        lease: lease(reply),
        capabilities: Capability::announced_in(reply),
    })
}

pub fn project(facts: &Value, root: &Value) -> Project {
    let is_true = |places: &[&str]| *first(facts, places) == Value::Bool(true);
    let named = |key: &str| text(&facts[key]).or_else(|| text(&root[key]));
    Project {
        scaffold_confirmed: is_true(&["/scaffold_confirmed", "/scaffold/confirmed"]),
        design_source_applies: is_true(&["/design_source_applies", "/design_source/applies"]),
        design_source_confirmed: is_true(&["/design_source_confirmed", "/design_source/confirmed"]),
        project_kind: named("project_kind"),
        harness_phase: named("harness_phase"),
        foundation_done: is_true(&["/foundation_done", "/foundation/done", "/foundation"]),
    }
}

pub fn lease(reply: &Value) -> Lease {
    Lease {
        expires_at: first_text(reply, &["/lease/expires_at", "/lease_expires_at", "/expires_at"]),
        ttl_s: first(reply, &["/lease/ttl_s", "/lease_ttl_s", "/ttl_s"]).as_number().cloned(),
    }
}

/// A slice in a context, a claim or the harness's state file. None without an id or an epic.
pub fn slice(slice: &Value) -> Option<Slice> {
    let slice_id = first_text(slice, &["/slice_id", "/id"]);
    let epic_code = first_text(slice, &["/epic_code", "/epica"]);
    slice_id.as_ref().or(epic_code.as_ref())?;
    let is_pending = |sub_slice: &&Value| sub_slice["status"] != "done";
    Some(Slice {
        slice_id: slice_id.unwrap_or_default(),
        epic_code: epic_code.unwrap_or_default(),
        epic_title: first_text(slice, &["/epic_title", "/titulo"]),
        description: description(slice),
        hus: names(items(first(slice, &["/stories", "/hus"])), &["/code", "/id"]),
        phase: text(&slice["phase"]),
        gates: gates(&slice["gates"]),
        branch: first_text(slice, &["/branch", "/branch_base"]),
        openspec_change: text(&slice["openspec_change"]),
        docs_ref: text(&slice["docs_ref"]),
        files_scope: match &slice["files_scope"] {
            Value::Array(globs) => names(globs, &[]),
            one => text(one).into_iter().collect(),
        },
        checkpoint: checkpoint(&slice["checkpoint"]),
        wiring_failing: failing(first(slice, &["/wiring_checklist", "/wiring", "/wiring_failing"])),
        sub_slices_pending: names(
            items(&slice["sub_slices"]).iter().filter(is_pending),
            &["/id", "/sub_slice_id", "/title", "/titulo"],
        ),
        resume_hint: first_text(slice, &["/resume_hint", "/session_continuity/resume_hint"]),
        resolution: text(&slice["resolution"]["decision"]).map(|decision| {
            match text(&slice["resolution"]["note"]) {
                Some(note) => format!("{decision}: {note}"),
                None => decision,
            }
        }),
        parents: Deserialize::deserialize(&slice["parents"]).unwrap_or_default(),
        asked_gates: Deserialize::deserialize(&slice["asked_gates"]).unwrap_or_default(),
        reopened: Deserialize::deserialize(&slice["reopened"]).ok(),
        pull_request: text(&slice["pull_request"]),
    })
}

/// With the titles of the stories, whose codes alone say nothing.
fn description(slice: &Value) -> Option<String> {
    let titled =
        |story: &Value| Some(format!("{}: {}", text(&story["code"])?, text(&story["title"])?));
    let stories = items(&slice["stories"]).iter().filter_map(titled);
    text(&slice["description"]).into_iter().chain(stories).reduce(|all, next| all + "\n" + &next)
}

/// A hub may list only the gates that have had a verdict. Unless `dod` has passed, a list with
/// none open is taken to be such a one.
fn gates(listed: &Value) -> IndexMap<String, Option<bool>> {
    let listed = listed.as_object().into_iter().flatten();
    let mut gates: IndexMap<_, _> =
        listed.map(|(name, state)| (name.clone(), state.as_bool())).collect();
    let is_done = gates.get::<str>(Gate::Dod.into()) == Some(&Some(true));
    if !is_done && !gates.values().any(|state| *state == Some(false)) {
        for gate in Gate::VARIANTS.iter().filter(|gate| !gate.is_optional()) {
            gates.entry(gate.to_string()).or_insert(Some(false));
        }
    }
    gates
}

/// Each element itself if it is text, or else its name at one of `places`.
fn names<'a>(elements: impl IntoIterator<Item = &'a Value>, places: &[&str]) -> Vec<String> {
    elements
        .into_iter()
        .filter_map(|item| text(item).or_else(|| first_text(item, places)))
        .collect()
}

fn checkpoint(checkpoint: &Value) -> Option<Checkpoint> {
    let commit_sha = text(&checkpoint["commit_sha"]).unwrap_or_default();
    Some(Checkpoint { branch: text(&checkpoint["branch"])?, commit_sha })
}

fn failing(checklist: &Value) -> Vec<Wiring> {
    let is_failing = |item: &Value| item["status"].is_null() || item["status"] == "failing";
    let failing = wiring(items(checklist)).filter(|(_, item)| is_failing(item));
    failing.map(|(item_id, item)| Wiring { item_id, kind: text(&item["kind"]) }).collect()
}

/// Each item of a checklist with its id. One that has none goes by its words, or else by its place.
pub fn wiring(checklist: &[Value]) -> impl Iterator<Item = (String, &Value)> {
    let mut taken = HashSet::new();
    checklist.iter().zip(1..).map(move |(item, place): (_, u32)| {
        let id = wiring_id(item).unwrap_or_else(|| match wiring_words(item) {
            Some(words) if taken.contains(&words) => format!("{words} ({place})"),
            Some(words) => words,
            None => format!("item-{place}"),
        });
        taken.insert(id.clone());
        (id, item)
    })
}

pub fn is_named(wiring_item: &Value) -> bool {
    wiring_id(wiring_item).or_else(|| wiring_words(wiring_item)).is_some()
}

/// Hubs list bare ids.
fn wiring_id(item: &Value) -> Option<String> {
    first_text(item, &["", "/item_id", "/id"])
}

/// What an agent wrote of an item, as an id that a hub takes and that does not pass for a flag.
fn wiring_words(item: &Value) -> Option<String> {
    const MAX_CHARS: usize = 280;
    let words = first_text(item, &["/item", "/name", "/title", "/description"])?;
    let words = words.trim_start_matches(|c: char| c == '-' || c.is_whitespace());
    Some(trycore_base::text::line(words, MAX_CHARS)).filter(|line| !line.is_empty())
}

fn nudges(nudges: &Value) -> Vec<Nudge> {
    if let Value::Array(list) = nudges {
        let read = |item: &Value| {
            let kind = first_text(item, &["/kind", "/type"]).unwrap_or_else(|| "info".to_owned());
            let message = text(item).or_else(|| first_text(item, &["/message", "/text"]))?;
            Some(Nudge { kind, message })
        };
        return list.iter().filter_map(read).collect();
    }
    let field = |item: &Value, key: &str| text(&item[key]).unwrap_or_default();
    let open_gates = items(&nudges["gates_abiertos"]).iter().map(|item| {
        let message =
            format!("{} has the gate {} open", field(item, "epic_code"), field(item, "gate"));
        Nudge { kind: "gate_open".to_owned(), message }
    });
    let unclaimed = items(&nudges["epicas_aprobadas_sin_reclamar"]).iter().map(|item| {
        let message =
            format!("{} is unclaimed: {}", field(item, "epic_code"), field(item, "title"));
        Nudge { kind: "epic_unclaimed".to_owned(), message }
    });
    let unreleased = names(items(&nudges["epicas_sin_release"]), &["/epic_code"]);
    (Nudge::reflect(items(&nudges["slices_sin_reflexion"]).len()).into_iter())
        .chain(Nudge::release(unreleased))
        .chain(open_gates)
        .chain(unclaimed)
        .collect()
}

fn answer(answer: &Value) -> Option<(String, String)> {
    text(&answer["id"]).zip(text(&answer["text"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn old_and_new_hubs_give_the_same_projection() {
        let old = json!({
            "project": {"scaffold": {"confirmed": true}, "foundation": {"done": true}},
            "slice": {"id": "s1", "epica": "EP-1", "hus": ["HU-1"], "branch": "feature/a",
                      "wiring": [{"id": "w1"}, {"id": "w2", "status": "passing"}]},
            "context": {"manifest_hash": "m1"},
            "lease": {"ttl_s": 60},
        });
        let new = json!({
            "project_facts": {"scaffold_confirmed": true, "foundation": true},
            "active_slice": {"slice_id": "s1", "epic_code": "EP-1", "stories": [{"code": "HU-1"}],
                             "branch_base": "feature/a", "wiring_failing": ["w1"]},
            "manifest_hash": "m1",
            "lease_ttl_s": 60,
        });
        let read = projection(&old).unwrap();
        assert_eq!(Some(&read), projection(&new).as_ref());
        assert!(read.project.foundation_done);
        assert_eq!(read.active_slice.unwrap().wiring_failing[0].item_id, "w1");
    }
}
