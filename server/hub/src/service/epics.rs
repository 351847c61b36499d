//! A person's changes to the epic graph.

use std::collections::{HashMap, HashSet};

use super::Work;
use super::requests::Revision;
use super::views::{Card, Delta};
use crate::error::{Error, Result, require};
use crate::hub::{Hub, Person};
use crate::model::epic::{Bundle, Draft, Epic, Spec, Status};
use crate::model::{graph, limits};

impl Hub {
    pub fn add_epic(&self, person: &Person, draft: Draft) -> Result<Card> {
        self.write(&person.project, |work| {
            let code = work.add_epic(draft)?;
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
        self.revise(person, Revision { epics: bundle.epics, ..Revision::default() })
    }

    /// As [`Hub::import`], and removes unfinished epics that nobody holds.
    pub fn revise(&self, person: &Person, revision: Revision) -> Result<Delta> {
        self.write(&person.project, |work| {
            if revision.graph_version.is_some_and(|read| read != work.project.graph_version) {
                let message = "the epics changed meanwhile, and nothing was imported; try again";
                return Err(Error::conflict("graph_version_stale", message));
            }
            let delta = work.import(revision.epics)?;
            let delta = Delta { epics_removed: work.withdraw(revision.remove)?, ..delta };
            let (added, changed) = (delta.epics_added.len(), delta.epics_changed.len());
            work.audit(
                &person.name,
                "graph.imported",
                format!("{added} added, {changed} changed"),
            )?;
            for code in &delta.epics_removed {
                work.audit(&person.name, "epic.removed", code)?;
            }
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
            work.check_unneeded(code)?;
            let card = work.decided(person, "epic.removed", code)?;
            work.tx.delete_epic(&person.project, code)?;
            work.project.graph_version += 1;
            Ok(card)
        })
    }
}

/// Checked changes to the graph that are not yet saved.
pub(super) struct Checked {
    epics: Vec<Epic>,
    pub delta: Delta,
}

impl Work<'_, '_> {
    /// Returns the new epic's code: the draft's, or with none the next free one.
    pub(super) fn add_epic(&mut self, draft: Draft) -> Result<String> {
        let code = if draft.code.is_empty() { self.free_code()? } else { draft.code.clone() };
        if self.tx.find_epic(&self.project.id, &code)?.is_some() {
            let message =
                format!("epic {code} already exists; change it with `trycore hub epic edit`");
            return Err(Error::conflict("exists", message));
        }
        self.import(vec![Draft { code: code.clone(), ..draft }]).map(|_| code)
    }

    pub(super) fn free_code(&mut self) -> Result<String> {
        for code in self.project.fresh_codes() {
            if self.tx.find_epic(&self.project.id, &code)?.is_none() {
                return Ok(code);
            }
        }
        Err(Error::invalid("no code is free"))
    }

    pub(super) fn import(&mut self, drafts: Vec<Draft>) -> Result<Delta> {
        let Checked { epics, delta } = self.revise(drafts)?;
        for epic in &epics {
            self.save(epic)?;
            self.tx.save_dependencies(&self.project.id, &epic.spec.code, &epic.spec.depends_on)?;
        }
        self.project.epics_added += delta.epics_added.len() as i64;
        self.project.graph_version += i64::from(!epics.is_empty());
        Ok(delta)
    }

    /// Removes unfinished epics that nobody holds, and that only each other may need.
    fn withdraw(&mut self, codes: Vec<String>) -> Result<Vec<String>> {
        for code in &codes {
            let epic = self.epic(code)?;
            if epic.holder().is_some() || epic.status() == Status::Archived {
                let message =
                    format!("{code} was begun meanwhile, and nothing was imported; try again");
                return Err(Error::conflict("begun", message));
            }
            self.tx.delete_epic(&self.project.id, code)?;
        }
        codes.iter().try_for_each(|code| self.check_unneeded(code))?;
        self.project.graph_version += i64::from(!codes.is_empty());
        Ok(codes)
    }

    fn check_unneeded(&mut self, code: &str) -> Result<()> {
        let dependents = self.tx.dependents(&self.project.id, code)?;
        if dependents.is_empty() {
            return Ok(());
        }
        Err(Error::conflict("needed", format!("{code} is needed by {}", dependents.join(", "))))
    }

    pub(super) fn revise(&mut self, drafts: Vec<Draft>) -> Result<Checked> {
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
        Ok(Checked { epics, delta })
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

    /// Saves an epic that was just archived or reopened, and frees or blocks those that need it.
    pub(super) fn save_with_dependents(&mut self, epic: &mut Epic) -> Result<()> {
        epic.released &= epic.status() == Status::Archived;
        self.save(epic)?;
        for code in self.tx.dependents(&self.project.id, &epic.spec.code)? {
            let mut dependent = self.epic(&code)?;
            let blocked = self.is_blocked(&dependent.spec, &HashMap::new())?;
            if std::mem::replace(&mut dependent.blocked, blocked) != blocked {
                self.save(&dependent)?;
            }
        }
        Ok(())
    }
}

impl Delta {
    /// Counts one epic that is new, if `old` has no code, or else changed.
    pub fn record(&mut self, old: &Spec, new: &Spec) {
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
