//! What a proposal would overwrite, and whether that has changed since it was made.

use serde_json::json;

use super::Work;
use crate::error::{Error, Result};
use crate::hub::{Hub, Person};
use crate::model::context::Blob;
use crate::model::epic::Spec;
use crate::model::proposal::{Overwrite, Proposal, Subject};
use crate::model::sha256;

/// What approving would replace, as it now is.
#[derive(Default)]
pub(crate) struct Outlook {
    /// The governed file's content.
    pub file: Option<String>,
    /// Those of the proposed epics that exist.
    pub epics: Vec<Spec>,
}

impl Outlook {
    pub fn fingerprint(&self) -> String {
        sha256(&json!([self.file, self.epics]).to_string())[..16].to_owned()
    }

    /// Whether approving would undo something that the proposal's author has not seen.
    pub fn outdates(&self, proposal: &Proposal) -> bool {
        let is_no_change = match &proposal.subject {
            Subject::Asset(file) => self.file.as_ref() == Some(&file.content),
            _ => false,
        };
        !is_no_change && proposal.basis.as_ref().is_some_and(|basis| *basis != self.fingerprint())
    }
}

impl Hub {
    pub(crate) fn outlook(&self, person: &Person, proposal: &Proposal) -> Result<Outlook> {
        self.read(&person.project, |work| work.outlook(&proposal.subject))
    }
}

impl Work<'_, '_> {
    pub(super) fn outlook(&mut self, subject: &Subject) -> Result<Outlook> {
        let mut outlook = Outlook::default();
        match subject {
            Subject::Asset(file) => {
                if let Some(asset) = self.manifest()?.asset(&file.path) {
                    outlook.file = Some(self.get::<Blob>(&asset.sha256)?.content);
                }
            }
            Subject::Graph(bundle) => {
                for draft in &bundle.epics {
                    let known = self.tx.find_epic(&self.project.id, &draft.code)?;
                    outlook.epics.extend(known.map(|epic| epic.spec));
                }
            }
            Subject::Epic(_) => {}
        }
        Ok(outlook)
    }

    pub(super) fn check_overwrite(&mut self, proposal: &Proposal, may: &Overwrite) -> Result<()> {
        let outlook = self.outlook(&proposal.subject)?;
        let message = match may {
            Overwrite::Basis if outlook.outdates(proposal) => format!(
                "proposal {} is stale: {} changed after it was made, and approving would undo \
                 that. Reject it, or approve it with --force",
                proposal.id,
                proposal.subject.summary()
            ),
            Overwrite::Seen(seen) if *seen != outlook.fingerprint() => {
                "what it replaces has changed since you read it. Look again".to_owned()
            }
            _ => return Ok(()),
        };
        Err(Error::conflict("stale", message))
    }
}
