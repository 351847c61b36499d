//! Projects, and the locks that put each one's changes in order.

use super::{Access, Tx, decode, encode, params, storable};
use crate::error::{Error, Result};
use crate::model::project::Project;

const PROJECT: &str = "SELECT doc FROM projects WHERE id = ?1";

impl Tx<'_> {
    /// Returns whether the project is new.
    pub fn add_project(&mut self, project: &Project) -> Result<bool> {
        let sql = "INSERT INTO projects (id, doc) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        Ok(self.execute(sql, &params![&project.id, &encode(project)?])? == 1)
    }

    /// A writer has its turn at the project until its transaction ends.
    pub fn project(&mut self, id: &str, access: Access) -> Result<Project> {
        let params = params![id];
        storable(&params)?;
        if access.writes() {
            self.connection.take_turn(id, access == Access::Share)?;
        }
        found(id, &self.texts(PROJECT, &params)?)
    }

    /// For one who shares the project, and is about to save it.
    pub fn project_locking(&mut self, id: &str) -> Result<Project> {
        found(id, &self.connection.query_locking(PROJECT, &params![id])?)
    }

    pub fn projects(&mut self) -> Result<Vec<Project>> {
        self.all("SELECT doc FROM projects ORDER BY id", &[])
    }

    pub fn save_project(&mut self, project: &Project) -> Result<()> {
        let sql = "UPDATE projects SET doc = ?2 WHERE id = ?1";
        self.execute(sql, &params![&project.id, &encode(project)?]).map(drop)
    }
}

fn found(id: &str, docs: &[String]) -> Result<Project> {
    decode(docs.first().ok_or_else(|| Error::NotFound(format!("there is no project {id}")))?)
}
