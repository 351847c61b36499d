//! Moving a project whole between hubs, as JSON lines that no database's dialect shows in.

use std::io::{BufRead, Write};

use super::Work;
use super::views::Restored;
use crate::error::{Error, Result, require};
use crate::format::{Line, Stored, VERSION};
use crate::hub::{Hub, Person};
use crate::model::access::Token;
use crate::model::epic::Epic;
use crate::model::limits;
use crate::model::log::{AuditEntry, LoggedEvent};
use crate::model::project::Project;

const EVENTS_AT_ONCE: usize = 1000;

impl Hub {
    /// Writes one snapshot of the project. It has the hashes of its agents' tokens.
    pub fn export(&self, person: &Person, mut out: impl Write) -> Result<()> {
        let mut written = 0;
        let mut write = |line: Line| {
            written += 1;
            let text = serde_json::to_string(&line).map_err(unwritable)?;
            writeln!(out, "{text}").map(|()| written).map_err(unwritable)
        };
        let id = &person.project;
        self.read(id, |work| {
            let tx = &mut *work.tx;
            let head =
                [Line::TrycoreExport { format: VERSION }, Line::Project(work.project.to_form())];
            let lines = (head.into_iter())
                .chain(tx.epics(id)?.into_iter().map(|epic| Line::Epic(epic.to_form().into())))
                .chain(
                    tx.documents(id)?
                        .into_iter()
                        .map(|(kind, value)| Line::Document { kind: kind.into(), value }),
                )
                .chain(tx.tokens(Some(id))?.into_iter().map(|it| Line::Token(it.to_form())))
                .chain(
                    tx.audit(id, false, i64::MAX)?.into_iter().map(|it| Line::Audit(it.to_form())),
                );
            let mut count = lines.into_iter().try_fold(0, |_, line| write(line))?;
            for after in (0..work.project.last_seq).step_by(EVENTS_AT_ONCE) {
                let page = tx.events(id, None, after, EVENTS_AT_ONCE as i64)?;
                count = page
                    .into_iter()
                    .try_fold(count, |_, event| write(Line::Event(event.to_form())))?;
            }
            write(Line::End { lines: count + 1 })
        })?;
        out.flush().map_err(unwritable)?;
        self.write(id, |work| work.audit(&person.name, "project.exported", id))
    }

    /// Loads an export into the person's project, all or nothing. The project must have no work
    /// or context of its own.
    pub fn restore(&self, person: &Person, export: impl BufRead) -> Result<Restored> {
        self.write(&person.project, |work| {
            let Project { id, epics_added, last_seq, context_version, .. } = &work.project;
            if epics_added + last_seq + context_version > 0 {
                let message = format!("project {id} is in use; restore into a new one, from `trycore hub project create`");
                return Err(Error::conflict("not_empty", message));
            }
            let mut loader = Loader { work, lines: 0, last_seq: None, ended: false, restored: Restored::default() };
            for (number, text) in (1..).zip(export.lines()) {
                text.map_err(Error::invalid).and_then(|text| loader.load(&text)).map_err(|error| match error {
                    Error::Invalid(cause) => Error::invalid(format!("line {number} of the export: {cause}")),
                    other => other,
                })?;
            }
            require!(loader.ended, "the export was cut short; make it again with `trycore hub export`");
            let restored = loader.restored;
            work.audit(&person.name, "project.restored", &person.project)?;
            Ok(restored)
        })
    }
}

struct Loader<'w, 't, 'c> {
    work: &'w mut Work<'t, 'c>,
    lines: u64,
    /// The number of the last event, as the export's project has it.
    last_seq: Option<i64>,
    ended: bool,
    restored: Restored,
}

impl Loader<'_, '_, '_> {
    fn load(&mut self, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(());
        }
        let line = serde_json::from_str(text).map_err(|error| {
            Error::invalid(format!("not what `trycore hub export` writes: {error}"))
        })?;
        self.lines += 1;
        require!(
            (self.lines == 1) == matches!(line, Line::TrycoreExport { .. }) && !self.ended,
            "it is out of place"
        );
        let (id, work) = (self.work.project.id.clone(), &mut *self.work);
        match line {
            Line::TrycoreExport { format } => {
                require!((1..=VERSION).contains(&format), "format {format} needs a newer trycore")
            }
            Line::Project(project) => {
                let project = Project::from_form(project)?;
                self.last_seq = Some(project.last_seq);
                work.project = Project { id, last_seq: work.project.last_seq, ..project };
            }
            Line::Epic(epic) => {
                let epic = Epic::from_form(*epic)?;
                limits::name("the code", &epic.spec.code)?;
                work.save(&epic)?;
                work.tx.save_dependencies(&id, &epic.spec.code, &epic.spec.depends_on)?;
                self.restored.epics += 1;
            }
            Line::Document { kind, value } => work.tx.put_document(&id, &kind, value)?,
            Line::Token(token) => {
                let mut token = Token::from_form(token)?;
                // A token that this hub already knows goes on opening what it opened.
                if work.tx.token(&token.sha256)?.is_none() {
                    token.info.project = Some(id);
                    work.tx.save_token(&token)?;
                    self.restored.tokens += u64::from(token.is_valid());
                }
            }
            Line::Audit(entry) => {
                work.tx.append_audit(Some(&id), &AuditEntry::from_form(entry)?)?
            }
            Line::Event(event) => {
                let event = LoggedEvent::from_form(event)?;
                work.project.last_seq += 1;
                require!(
                    event.seq == work.project.last_seq,
                    "event {} is missing",
                    work.project.last_seq
                );
                work.new_events.push(event);
                if work.new_events.len() == EVENTS_AT_ONCE {
                    work.tx.append_events(&id, &std::mem::take(&mut work.new_events))?;
                }
                self.restored.events += 1;
            }
            Line::End { lines } => {
                require!(
                    lines == self.lines && self.last_seq == Some(work.project.last_seq),
                    "lines before it are missing"
                );
                self.ended = true;
            }
        }
        Ok(())
    }
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::Storage(format!("cannot write the export: {cause}"))
}
