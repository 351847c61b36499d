//! What a state file knows and no mirror tells: the epics that are finished, and the facts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::requests::{Carryover, Finished};
use super::views::Carried;
use super::{Work, new_id};
use crate::error::Result;
use crate::hub::{Hub, Person};
use crate::model::epic::{Draft, Epic};
use crate::model::limits;
use crate::model::project::{Fact, Facts};
use crate::model::sizes::check_commit;
use crate::model::slice::Slice;

impl Hub {
    /// Archives the finished epics, adding those that the hub lacks, and states the facts.
    /// What was decided at the hub stays, so an old file undoes nothing.
    pub fn carry_over(&self, person: &Person, request: Carryover) -> Result<Carried> {
        let Carryover { finished, commit, facts, dry_run } = request;
        commit.iter().try_for_each(|commit| check_commit(commit))?;
        self.write(&person.project, |work| {
            let mut carried = Carried::default();
            let facts = with_facts(&work.project.facts, &facts, &mut carried)?;
            for mut past in finished {
                limits::code(&past.code)?;
                let known = work.tx.find_epic(&work.project.id, &past.code)?;
                match known.as_ref().and_then(|epic| epic.slice.as_ref()) {
                    Some(slice) if is_settled(slice, commit.is_some()) => continue,
                    Some(slice) if slice.holder().is_some() && !slice.mirrored => {
                        carried.held.push(past.code);
                        continue;
                    }
                    _ => {}
                }
                past.title = known.as_ref().map_or(past.title, |epic| epic.spec.title.clone());
                if !dry_run {
                    work.finish(person, known, &past, commit.clone())?;
                }
                carried.finished.push(past);
            }
            if !dry_run {
                work.project.facts = facts;
                for (name, value) in &carried.facts {
                    work.audit(&person.name, "fact.set", format!("{name} = {value}"))?;
                }
            }
            Ok(carried)
        })
    }
}

/// `now`, with each of `given` that nobody has stated yet.
fn with_facts(now: &Facts, given: &BTreeMap<String, Value>, told: &mut Carried) -> Result<Facts> {
    let (mut facts, stated, unstated) = (now.clone(), json!(now), json!(Facts::default()));
    for (name, value) in given {
        let fact = Fact::named(name)?;
        let name = fact.to_string();
        match stated[&name].clone() {
            own if own == *value => {}
            own if own == unstated[&name] => {
                facts.set(fact, value)?;
                told.facts.insert(name, value.clone());
            }
            own => drop(told.facts_kept.insert(name, own)),
        }
    }
    Ok(facts)
}

/// Whether the file has nothing to add. A slice that delivered a commit is the merge queue's.
fn is_settled(slice: &Slice, can_land: bool) -> bool {
    let delivery = &slice.delivery;
    let is_bare = delivery.landed.is_none() && delivery.commit.is_none();
    slice.reopened().is_some() || (slice.is_archived() && !(is_bare && can_land))
}

impl Work<'_, '_> {
    fn finish(
        &mut self,
        person: &Person,
        known: Option<Epic>,
        Finished { code, title, released }: &Finished,
        commit: Option<String>,
    ) -> Result<()> {
        let mut epic = match known {
            Some(epic) => epic,
            None => {
                let title = Some(title.clone());
                self.add_epic(Draft { code: code.clone(), title, ..Draft::default() })?;
                self.epic(code)?
            }
        };
        let slice = epic.slice.get_or_insert_with(|| Slice::new(new_id(), &epic.spec));
        slice.archive();
        (slice.mirrored, slice.delivery.landed) = (false, commit);
        epic.released |= released;
        self.note(&epic, None, "slice_archived", json!({ "by": person.name }));
        self.audit(&person.name, "epic.carried_over", code)?;
        self.save_with_dependents(&mut epic)
    }
}
