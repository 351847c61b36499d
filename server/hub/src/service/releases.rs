//! Release lines: agents judge their gates, and a person closes them.

use trycore_proto::event::MAX_TEXT_CHARS;

use super::requests::NewReleaseVerdict;
use crate::error::{Error, Result};
use crate::hub::{Bearer, Hub, Person};
use crate::model::epic::Status;
use crate::model::limits;
use crate::model::release::{Release, ReleaseVerdict};

impl Hub {
    pub fn releases(&self, person: &Person) -> Result<Vec<Release>> {
        self.read(&person.project, |work| work.list())
    }

    pub fn release(&self, person: &Person, line: &str) -> Result<Release> {
        self.read(&person.project, |work| work.get(line))
    }

    /// Closes a line whose six gates have passed or do not apply. That releases the archived
    /// epics that name the line, or name none.
    pub fn close_release(&self, person: &Person, line: &str) -> Result<Release> {
        self.write(&person.project, |work| {
            let mut release: Release = work.get(line)?;
            release.close(&person.name)?;
            for mut epic in work.tx.queue(&person.project, Status::Archived, None, i64::MAX)? {
                if epic.spec.release_line.as_ref().is_none_or(|named| named == line) {
                    epic.released = true;
                    work.save(&epic)?;
                    release.epics.push(epic.spec.code);
                }
            }
            work.put(&release)?;
            work.audit(&person.name, "release.closed", line)?;
            Ok(release)
        })
    }

    /// The first verdict on a line opens it.
    pub(crate) fn judge_release(
        &self,
        agent: &Bearer,
        line: &str,
        request: NewReleaseVerdict,
    ) -> Result<Release> {
        let NewReleaseVerdict { gate, status, verdict, evidence } = request;
        let status =
            status.or(verdict).ok_or_else(|| Error::invalid("a verdict needs a status"))?;
        let evidence = evidence.unwrap_or_default();
        limits::line("the release line", line)?;
        limits::text("evidence", &evidence, MAX_TEXT_CHARS)?;
        self.write(&agent.project, |work| {
            let mut release = work.find(line)?.unwrap_or_else(|| Release::new(line));
            let verdict =
                ReleaseVerdict { status, evidence, agent_key: agent.key.clone(), at: work.tx.now };
            release.judge(gate, verdict)?;
            work.put(&release)?;
            work.audit(&agent.key, "release.judged", format!("{line}: {gate} {status}"))?;
            Ok(release)
        })
    }
}
