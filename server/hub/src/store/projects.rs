//! Projects. A project's row is the lock that puts all its changes in one order.

use super::{Access, Tx, decode, encode, params, storable};
use crate::error::{Error, Result};
use crate::model::project::Project;

impl Tx<'_> {
    /// Returns whether the project is new.
    pub fn add_project(&mut self, project: &Project) -> Result<bool> {
        let sql = "INSERT INTO projects (id, doc) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        Ok(self.execute(sql, &params![&project.id, &encode(project)?])? == 1)
    }

    /// A writer holds the project until its transaction ends.
    pub fn project(&mut self, id: &str, access: Access) -> Result<Project> {
        let (sql, params) = ("SELECT doc FROM projects WHERE id = ?1", params![id]);
        let docs = match access {
            Access::Write => self.connection.query_locking(sql, storable(&params)?)?,
            Access::Read | Access::Glance => self.texts(sql, &params)?,
        };
        decode(docs.first().ok_or_else(|| Error::NotFound(format!("there is no project {id}")))?)
    }

    pub fn projects(&mut self) -> Result<Vec<Project>> {
        self.all("SELECT doc FROM projects ORDER BY id", &[])
    }

    pub fn save_project(&mut self, project: &Project) -> Result<()> {
        let sql = "UPDATE projects SET doc = ?2 WHERE id = ?1";
        self.execute(sql, &params![&project.id, &encode(project)?]).map(drop)
    }
}
