//! Agents propose context files, epics and changes to the graph. Nothing changes until a person
//! approves.

use trycore_proto::event::MAX_TEXT_CHARS;

use super::replies::Filed;
use super::requests::{EpicProposal, GraphProposal, ProposedStory};
use super::views::Delta;
use super::{Work, new_id};
use crate::error::{Error, Result, require};
use crate::hub::{Bearer, Hub, Person};
use crate::model::context::{AssetType, File};
use crate::model::epic::{Draft, StoryDraft};
use crate::model::proposal::{Overwrite, Proposal, ProposalStatus, Subject};
use crate::model::{limits, sha256};

impl Hub {
    /// Oldest first.
    pub fn proposals(&self, person: &Person) -> Result<Vec<Proposal>> {
        self.read(&person.project, |work| work.proposals())
    }

    pub fn proposal(&self, project: &str, id: &str) -> Result<Proposal> {
        self.read(project, |work| work.get(id))
    }

    /// Publishes a proposed file, adds a proposed epic (as `code`, or else as the next free
    /// `EP-nnn`), or imports a proposed graph. A stale proposal is refused.
    pub fn approve(&self, person: &Person, id: &str, code: Option<String>) -> Result<Proposal> {
        self.approve_over(person, id, code, &Overwrite::Basis)
    }

    pub fn approve_over(
        &self,
        person: &Person,
        id: &str,
        code: Option<String>,
        may: &Overwrite,
    ) -> Result<Proposal> {
        self.decide(person, id, ProposalStatus::Approved, |work, proposal| {
            work.check_overwrite(proposal, may)?;
            match proposal.subject.clone() {
                Subject::Asset(file) => {
                    return work.publish(person, &[file], true, |_| true).map(drop);
                }
                Subject::Epic(draft) => {
                    let code = code.map_or_else(|| work.free_code(), Ok)?;
                    proposal.assigned_code = Some(code.clone());
                    work.add_epic(Draft { code, ..draft })?;
                }
                Subject::Graph(bundle) => drop(work.import(bundle.epics)?),
            }
            proposal.graph_version_applied = Some(work.project.graph_version);
            Ok(())
        })
    }

    pub fn reject(&self, person: &Person, id: &str, reason: String) -> Result<Proposal> {
        require!(!reason.trim().is_empty(), "a rejection needs a reason, which the agent reads");
        limits::text("the reason", &reason, MAX_TEXT_CHARS)?;
        self.decide(person, id, ProposalStatus::Rejected, |_, proposal| {
            proposal.reject_reason = Some(reason);
            Ok(())
        })
    }

    fn decide(
        &self,
        person: &Person,
        id: &str,
        status: ProposalStatus,
        carry_out: impl FnOnce(&mut Work, &mut Proposal) -> Result<()>,
    ) -> Result<Proposal> {
        self.write(&person.project, |work| {
            let mut proposal: Proposal = work.get(id)?;
            if proposal.status != ProposalStatus::Proposed {
                return Err(Error::conflict(
                    "decided",
                    format!("proposal {id} is already {}", proposal.status),
                ));
            }
            carry_out(work, &mut proposal)?;
            (proposal.status, proposal.decided_by) = (status, Some(person.name.clone()));
            work.put(&proposal)?;
            work.audit(&person.name, &format!("proposal.{status}"), id)?;
            let (subject, why) = (proposal.subject.summary(), proposal.reject_reason.as_deref());
            let text = format!(
                "A person has {status} your proposal of {subject:.300}. {}",
                why.unwrap_or_default()
            );
            work.tell(&proposal.agent_key, text.trim_end())?;
            Ok(proposal)
        })
    }

    pub(crate) fn propose_asset(&self, agent: &Bearer, file: File) -> Result<Filed> {
        self.propose(agent, None, None, Subject::Asset(file))
    }

    pub(crate) fn propose_graph(&self, agent: &Bearer, request: GraphProposal) -> Result<Filed> {
        limits::list("epics", request.bundle.epics.len())?;
        self.propose(
            agent,
            request.client_event_id,
            request.graph_version,
            Subject::Graph(request.bundle),
        )
    }

    pub(crate) fn propose_epic(&self, agent: &Bearer, request: EpicProposal) -> Result<Filed> {
        let stories = request.stories.unwrap_or_default();
        let paragraphs: Vec<_> =
            request.objective.into_iter().chain(stories.iter().filter_map(story_details)).collect();
        let draft = Draft {
            title: Some(request.title),
            description: Some(paragraphs.join("\n\n")),
            layer: request.layer,
            files_scope: request.files_scope,
            depends_on: request.depends_on,
            stories: Some(stories.into_iter().map(|story| StoryDraft::Code(story.title)).collect()),
            ..Draft::default()
        };
        self.propose(agent, request.client_event_id, request.graph_version, Subject::Epic(draft))
    }

    fn propose(
        &self,
        agent: &Bearer,
        client_event_id: Option<String>,
        graph_version: Option<i64>,
        subject: Subject,
    ) -> Result<Filed> {
        // Derived from the client's id, so that a retry finds the proposal that it already made.
        let (kind, sent_id) = (<&str>::from(&subject), client_event_id.unwrap_or_else(new_id));
        limits::line("client_event_id", &sent_id)?;
        let id = sha256(&format!("{kind} {} {sent_id}", agent.key))[..12].to_owned();
        self.write(&agent.project, |work| {
            if let Some(known) = work.find::<Proposal>(&id)? {
                let delta = work.rehearse(&known.subject).unwrap_or_default();
                return work.filed(&known, delta);
            }
            let current = work.project.graph_version;
            if graph_version.is_some_and(|version| version != current) {
                let stale = Error::conflict(
                    "graph_version_stale",
                    "the epic graph has changed; refresh and retry",
                );
                return Err(stale.with("graph_version", current));
            }
            let delta = work.rehearse(&subject)?;
            if matches!(subject, Subject::Graph(_)) && delta == Delta::default() {
                return Ok(Filed::nothing());
            }
            let basis = Some(work.outlook(&subject)?.fingerprint());
            let proposal =
                Proposal { basis, ..Proposal::new(id, &agent.key, subject, work.tx.now) };
            work.put(&proposal)?;
            work.audit(&agent.key, "proposal.filed", &proposal.id)?;
            work.filed(&proposal, delta)
        })
    }
}

impl Work<'_, '_> {
    pub(super) fn proposals(&mut self) -> Result<Vec<Proposal>> {
        let mut proposals: Vec<Proposal> = self.list()?;
        proposals.sort_by_key(|proposal| proposal.proposed_at);
        Ok(proposals)
    }

    /// Checks that a proposal could be approved now, and changes nothing.
    fn rehearse(&mut self, subject: &Subject) -> Result<Delta> {
        let drafts = match subject {
            Subject::Asset(file) => {
                self.check_file(file)?;
                return self.check_type_is_known(file).map(|()| Delta::default());
            }
            Subject::Epic(draft) => vec![Draft { code: self.free_code()?, ..draft.clone() }],
            Subject::Graph(bundle) => bundle.epics.clone(),
        };
        Ok(self.revise(drafts)?.delta)
    }

    /// A mistyped key must not slip past its type's schema. A project with no types takes any.
    fn check_type_is_known(&mut self, file: &File) -> Result<()> {
        let Some(key) = &file.type_key else { return Ok(()) };
        let known: Vec<_> = self.list::<AssetType>()?.into_iter().map(|it| it.type_key).collect();
        require!(
            known.is_empty() || known.contains(key),
            "there is no asset type {key}; the types are {}",
            known.join(", ")
        );
        Ok(())
    }
}

/// What a proposed story says beyond its title, for the epic's description.
fn story_details(story: &ProposedStory) -> Option<String> {
    let criteria = story.acceptance.iter().flatten().map(|criterion| format!("- {criterion}"));
    let lines: Vec<_> = story.description.clone().into_iter().chain(criteria).collect();
    (!lines.is_empty()).then(|| format!("{}\n{}", story.title, lines.join("\n")))
}
