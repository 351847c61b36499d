//! How agents' acts are committed. Those that keep to one slice share a transaction, and hold only
//! their slices until they need a place in the log.

use std::collections::{BTreeSet, HashMap};
use std::sync::mpsc::sync_channel;

use super::Work;
use crate::error::{Error, Result};
use crate::hub::{Act, Current, Hub, Job, Loaded, Logged};
use crate::model::epic::{Epic, Status};
use crate::model::limits;
use crate::store::Access;

/// What an act is about, as far as is known before it is judged.
pub(super) struct Reach {
    /// The one slice whose epic is all that it can change.
    pub slice: Option<String>,
    /// The ids of its events.
    pub ids: Vec<String>,
}

impl Hub {
    /// An error of `act` may fail others too. So a refusal has to be part of `T`, and to leave
    /// everything as it was.
    pub(super) fn act<T: Send + 'static>(
        &self,
        project: &str,
        Reach { slice, ids }: Reach,
        act: impl FnOnce(&mut Work, &mut Current, &mut Logged) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Some(slice) = slice.filter(|id| limits::line("slice_id", id).is_ok()) else {
            return self.write(project, |work| {
                let (mut current, mut logged) = (Current::default(), work.logged(&ids)?);
                let value = act(work, &mut current, &mut logged)?;
                current.save(work).map(|()| value)
            });
        };
        let (tell, told) = sync_channel(1);
        let act: Act = Box::new(move |work, current, logged| {
            act(work, current, logged).map(|value| _ = tell.send(value))
        });
        self.groups.join(project, Job { slice, ids, act }, |jobs| {
            self.work(Access::Share, project, |work| work.do_together(jobs))
        })?;
        told.recv().map_err(Error::storage)
    }
}

impl Work<'_, '_> {
    pub(super) fn logged<'a>(
        &mut self,
        ids: impl IntoIterator<Item = &'a String>,
    ) -> Result<Logged> {
        let sound = ids.into_iter().filter(|id| limits::line("client_event_id", id).is_ok());
        self.tx.logged_ids(&self.project.id, &Vec::from_iter(sound.map(String::as_str)))
    }

    /// Each epic is read and written once.
    fn do_together(&mut self, jobs: Vec<Job>) -> Result<()> {
        let slices = BTreeSet::from_iter(jobs.iter().map(|job| job.slice.as_str()));
        let epics = self.tx.hold_slices(&self.project.id, &Vec::from_iter(slices))?;
        let entry = |epic: Epic| Some((epic.slice.as_ref()?.id.clone(), Current::of(epic)));
        let mut held: HashMap<_, _> = epics.into_iter().filter_map(entry).collect();
        // Only now: another replica may have had the same act, and with it the slice.
        let mut logged = self.logged(jobs.iter().flat_map(|job| &job.ids))?;
        for Job { slice, act, .. } in jobs {
            act(self, held.entry(slice).or_default(), &mut logged)?;
        }
        held.values_mut().try_for_each(|current| current.save(self))
    }
}

impl Current {
    fn of(epic: Epic) -> Current {
        Current(Some(Loaded { stored: epic.clone(), epic }))
    }

    /// None if the project has no such slice.
    pub(super) fn load(&mut self, work: &mut Work, slice_id: &str) -> Result<Option<&mut Epic>> {
        let slice = self.0.as_ref().and_then(|loaded| loaded.epic.slice.as_ref());
        if slice.is_none_or(|slice| slice.id != slice_id) {
            self.save(work)?;
            let epic = work.tx.epic_of_slice(&work.project.id, slice_id)?;
            *self = epic.map(Current::of).unwrap_or_default();
        }
        Ok(self.0.as_mut().map(|loaded| &mut loaded.epic))
    }

    fn save(&mut self, work: &mut Work) -> Result<()> {
        let Some(Loaded { stored, mut epic }) = self.0.take() else { return Ok(()) };
        let is_archived = |epic: &Epic| epic.status() == Status::Archived;
        if is_archived(&epic) != is_archived(&stored) {
            work.save_with_dependents(&mut epic)
        } else if epic != stored {
            work.save(&epic)
        } else {
            Ok(())
        }
    }
}
