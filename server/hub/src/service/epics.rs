//! A person's changes to the epic graph, and decisions about slices.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use trycore_proto::event::MAX_TEXT_CHARS;

use super::Work;
use super::views::{Card, Delta};
use crate::error::{Error, Result, require};
use crate::hub::{Hub, Person};
use crate::model::epic::{Bundle, Draft, Epic, Spec, Status};
use crate::model::slice::Resolution;
use crate::model::{graph, limits};

impl Hub {
    pub fn add_epic(&self, person: &Person, draft: Draft) -> Result<Card> {
        self.write(&person.project, |work| {
            let code = draft.code.clone();
            work.add_epic(draft)?;
            work.decided(person, "epic.added", &code)
        })
    }

    pub fn edit_epic(&self, person: &Person, draft: Draft) -> Result<Card> {
        self.write(&person.project, |work| {
            let code = work.epic(&draft.code)?.spec.code;
            work.import(vec![draft])?;
            work.decided(person, "epic.edited", &code)
        })
    }

    /// Adds the bundle's new epics and changes its known ones, all or none. Others stay.
    pub fn import(&self, person: &Person, bundle: Bundle) -> Result<Delta> {
        self.write(&person.project, |work| {
            let delta = work.import(bundle.epics)?;
            let (added, changed) = (delta.epics_added.len(), delta.epics_changed.len());
            work.audit(
                &person.name,
                "graph.imported",
                format!("{added} added, {changed} changed"),
            )?;
            Ok(delta)
        })
    }

    /// Removes an epic that nobody holds or depends on. Its events stay in the log.
    pub fn remove_epic(&self, person: &Person, code: &str) -> Result<Card> {
        self.write(&person.project, |work| {
            if let Some(holder) = work.epic(code)?.holder() {
                let message =
                    format!("{holder} holds {code}; first run `trycore hub epic release {code}`");
                return Err(Error::conflict("held", message));
            }
            let dependents = work.tx.dependents(&person.project, code)?;
            if !dependents.is_empty() {
                let message = format!("{code} is needed by {}", dependents.join(", "));
                return Err(Error::conflict("needed", message));
            }
            let card = work.decided(person, "epic.removed", code)?;
            work.tx.delete_epic(&person.project, code)?;
            work.project.graph_version += 1;
            Ok(card)
        })
    }

    /// Takes a slice from its holder. The next claim goes on from its checkpoint.
    pub fn release_epic(&self, person: &Person, code: &str) -> Result<Card> {
        self.write(&person.project, |work| {
            let mut epic = work.epic(code)?;
            let holder = epic.slice.as_mut().and_then(|slice| slice.release());
            let holder = holder
                .ok_or_else(|| Error::conflict("not_held", format!("nobody holds {code}")))?;
            work.note(&epic, Some(&holder), "lease_released", json!({ "by": person.name }));
            work.save(&epic)?;
            work.decided(person, "epic.released", code)
        })
    }

    /// Answers a slice's escalation. Its agent reads the answer in its context and its next claim.
    pub fn resolve(&self, person: &Person, code: &str, resolution: Resolution) -> Result<Card> {
        limits::text("the note", &resolution.note, MAX_TEXT_CHARS)?;
        self.write(&person.project, |work| {
            let mut epic = work.epic(code)?;
            let Some(slice) = epic.slice.as_mut().filter(|slice| slice.escalation.is_some()) else {
                return Err(Error::conflict("not_escalated", format!("{code} is not escalated")));
            };
            let payload = json!({ "decision": resolution.decision, "note": resolution.note, "by": person.name });
            slice.resolve(resolution);
            work.note(&epic, None, "escalation_resolved", payload);
            work.save(&epic)?;
            work.decided(person, "escalation.resolved", code)
        })
    }
}

/// Checked changes to the graph that are not yet saved.
pub(super) struct Revision {
    epics: Vec<Epic>,
    pub delta: Delta,
}

impl Work<'_, '_> {
    fn decided(&mut self, person: &Person, action: &str, code: &str) -> Result<Card> {
        self.audit(&person.name, action, code)?;
        Ok(Card::of(self.epic(code)?, self.tx.now))
    }

    pub(super) fn add_epic(&mut self, draft: Draft) -> Result<()> {
        let code = &draft.code;
        if self.tx.find_epic(&self.project.id, code)?.is_some() {
            let message =
                format!("epic {code} already exists; change it with `trycore hub epic edit`");
            return Err(Error::conflict("exists", message));
        }
        self.import(vec![draft]).map(drop)
    }

    pub(super) fn import(&mut self, drafts: Vec<Draft>) -> Result<Delta> {
        let Revision { epics, delta } = self.revise(drafts)?;
        for epic in &epics {
            self.save(epic)?;
            self.tx.save_dependencies(&self.project.id, &epic.spec.code, &epic.spec.depends_on)?;
        }
        self.project.epics_added += delta.epics_added.len() as i64;
        self.project.graph_version += i64::from(!epics.is_empty());
        Ok(delta)
    }

    pub(super) fn revise(&mut self, drafts: Vec<Draft>) -> Result<Revision> {
        let (mut epics, mut delta, mut seen) = (Vec::new(), Delta::default(), HashSet::new());
        for draft in drafts {
            let code = draft.code.clone();
            limits::name("the code", &code)?;
            require!(seen.insert(code.clone()), "epic {code} is given twice");
            let position = self.project.epics_added + delta.epics_added.len() as i64 + 1;
            let known = self.tx.find_epic(&self.project.id, &code)?;
            let mut epic = known.unwrap_or_else(|| Epic::new(Spec::default(), position));
            let spec = epic
                .spec
                .revised(draft)
                .map_err(|error| Error::invalid(format!("{code}: {error}")))?;
            if spec != epic.spec {
                delta.record(&epic.spec, &spec);
                epic.respecify(spec);
                epics.push(epic);
            }
        }
        self.check_cycles(&epics)?;
        self.check_live_scopes(&epics)?;
        let revised: HashMap<_, _> =
            epics.iter().map(|epic| (epic.spec.code.clone(), epic.status())).collect();
        for epic in &mut epics {
            epic.blocked = self.is_blocked(&epic.spec, &revised)?;
        }
        Ok(Revision { epics, delta })
    }

    fn check_cycles(&mut self, revised: &[Epic]) -> Result<()> {
        if revised.iter().all(|epic| epic.spec.depends_on.is_empty()) {
            return Ok(());
        }
        let mut edges = self.tx.edges(&self.project.id)?;
        edges.extend(
            revised.iter().map(|epic| (epic.spec.code.clone(), epic.spec.depends_on.clone())),
        );
        match graph::find_cycle(&edges) {
            Some(cycle) => Err(Error::invalid(format!(
                "the dependencies form a cycle: {}",
                cycle.join(" -> ")
            ))),
            None => Ok(()),
        }
    }

    fn check_live_scopes(&mut self, revised: &[Epic]) -> Result<()> {
        let revised: Vec<_> = revised.iter().filter(|epic| epic.is_live()).collect();
        if revised.is_empty() {
            return Ok(());
        }
        let mut live = self.live_epics()?;
        live.retain(|epic| revised.iter().all(|new| new.spec.code != epic.spec.code));
        for epic in revised {
            if let Some(other) = epic.first_overlap(&live) {
                let (ours, theirs) = (&epic.spec.code, &other.spec.code);
                let message =
                    format!("{ours} and {theirs} are both begun, so their scopes cannot overlap");
                return Err(Error::conflict("overlap", message));
            }
            live.push(epic.clone());
        }
        Ok(())
    }

    /// Whether an epic must wait. `unsaved` has the status of epics that the store lacks as yet.
    fn is_blocked(&mut self, spec: &Spec, unsaved: &HashMap<String, Status>) -> Result<bool> {
        let mut blocked = false;
        for needed in &spec.depends_on {
            let unknown = || {
                Error::invalid(format!("{} depends on {needed}, which is not an epic", spec.code))
            };
            let status = match unsaved.get(needed) {
                Some(status) => *status,
                None => self.tx.find_epic(&self.project.id, needed)?.ok_or_else(unknown)?.status(),
            };
            blocked |= status != Status::Archived;
        }
        Ok(blocked)
    }

    /// Saves an epic that was just archived, and frees those that waited only for it.
    pub(super) fn save_archived(&mut self, epic: &Epic) -> Result<()> {
        self.save(epic)?;
        for code in self.tx.dependents(&self.project.id, &epic.spec.code)? {
            let mut dependent = self.epic(&code)?;
            dependent.blocked = self.is_blocked(&dependent.spec, &HashMap::new())?;
            if !dependent.blocked {
                self.save(&dependent)?;
            }
        }
        Ok(())
    }
}

impl Delta {
    fn record(&mut self, old: &Spec, new: &Spec) {
        let epics =
            if old.code.is_empty() { &mut self.epics_added } else { &mut self.epics_changed };
        epics.push(new.code.clone());
        for story in &new.stories {
            match old.stories.iter().find(|known| known.code == story.code) {
                None => self.stories_added.push(story.code.clone()),
                Some(known) if known != story => self.stories_changed.push(story.code.clone()),
                Some(_) => {}
            }
        }
    }
}
