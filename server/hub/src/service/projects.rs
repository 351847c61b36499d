//! Projects, with their facts and settings.

use serde_json::Value;

use super::audit;
use super::requests::Settings;
use crate::error::{Error, Result, require};
use crate::hub::{Hub, Person};
use crate::model::limits;
use crate::model::project::{Fact, Project, version_numbers};
use crate::store::Access;

impl Hub {
    pub fn projects(&self) -> Result<Vec<Project>> {
        self.transact(Access::Glance, |tx| tx.projects())
    }

    /// Cheap enough to poll: `last_seq` and `graph_version` move when the board does.
    pub fn project(&self, person: &Person) -> Result<Project> {
        self.transact(Access::Glance, |tx| tx.project(&person.project, Access::Glance))
    }

    /// Succeeds if the database answers, and would take a write.
    pub fn check_health(&self) -> Result<()> {
        self.transact(Access::Write, |tx| {
            tx.project(crate::DEFAULT_PROJECT, Access::Read).map(drop)
        })
    }

    pub fn create_project(&self, person: &Person, id: &str) -> Result<Project> {
        limits::name("the project", id)?;
        let project = Project::new(id);
        self.transact(Access::Write, |tx| {
            if !tx.add_project(&project)? {
                return Err(Error::conflict("exists", format!("project {id} already exists")));
            }
            audit(tx, Some(id), &person.name, "project.created", id)
        })?;
        Ok(project)
    }

    pub fn configure(&self, person: &Person, settings: Settings) -> Result<Project> {
        self.write(&person.project, |work| {
            if let Some(budget) = settings.cycle_budget {
                require!(budget >= 1, "the cycle budget is at least 1");
                work.project.cycle_budget = budget;
                work.audit(&person.name, "project.configured", format!("cycle_budget = {budget}"))?;
            }
            if let Some(version) = settings.min_version {
                limits::text("the version", &version, limits::NAME_CHARS)?;
                require!(
                    version.is_empty() || version_numbers(&version).is_some(),
                    "a version looks like 0.11.0"
                );
                work.audit(&person.name, "project.configured", format!("min_version = {version}"))?;
                work.project.min_version = Some(version).filter(|version| !version.is_empty());
            }
            Ok(work.project.clone())
        })
    }

    pub fn set_fact(&self, person: &Person, name: &str, value: &Value) -> Result<Project> {
        let fact = Fact::named(name)?;
        self.write(&person.project, |work| {
            work.project.facts.set(fact, value)?;
            work.audit(&person.name, "fact.set", format!("{fact} = {value}"))?;
            Ok(work.project.clone())
        })
    }
}
