//! What an agent is told of its proposals, in the shapes that the harness's commands read.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Work;
use super::views::Delta;
use crate::error::Result;
use crate::model::epic::{Draft, Spec, Story, StoryDraft};
use crate::model::proposal::{Proposal, ProposalStatus, Subject};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Filed {
    /// Null, like the status, if nothing was filed.
    id: Option<String>,
    status: Option<ProposalStatus>,
    #[serde(flatten)]
    effect: Option<Effect>,
}

#[derive(Serialize, JsonSchema)]
struct Effect {
    /// What approving would change in the graph as it is now.
    delta: GraphChanges,
    /// Whether the graph is as proposed already, so that nothing was filed.
    empty_delta: bool,
}

#[derive(Default, Serialize, JsonSchema)]
struct GraphChanges {
    epics_added: Vec<AddedEpic>,
    epics_changed: Vec<ChangedEpic>,
    stories_added: Vec<String>,
    stories_changed: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct AddedEpic {
    code: String,
    title: String,
}

#[derive(Serialize, JsonSchema)]
struct ChangedEpic {
    code: String,
    /// Each field that differs, with its value under `from` and `to`.
    fields: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Standing {
    #[serde(flatten)]
    proposal: Proposal,
    /// An epic's description, less what its stories say.
    #[serde(skip_serializing_if = "Option::is_none")]
    objective: Option<String>,
}

impl From<Proposal> for Standing {
    /// A proposed story has only a title, which is kept as its code.
    fn from(mut proposal: Proposal) -> Standing {
        let Subject::Epic(draft) = &mut proposal.subject else {
            return Standing { proposal, objective: None };
        };
        let mut stories: Vec<_> =
            draft.stories.take().into_iter().flatten().map(Story::from).collect();
        for story in &mut stories {
            story.title.get_or_insert_with(|| story.code.clone());
        }
        let objective = Some(objective(draft.description.as_deref().unwrap_or_default(), &stories));
        draft.stories = Some(stories.into_iter().map(StoryDraft::Full).collect());
        Standing { proposal, objective }
    }
}

/// A description up to the first paragraph that a story's title heads.
fn objective(description: &str, stories: &[Story]) -> String {
    let is_of_a_story = |paragraph: &str| {
        let heading = paragraph.split_once('\n').map(|(heading, _)| heading);
        stories.iter().any(|story| heading == story.title.as_deref())
    };
    let paragraphs = description.split("\n\n").take_while(|paragraph| !is_of_a_story(paragraph));
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

impl Filed {
    pub(super) fn nothing() -> Filed {
        let effect = Effect { delta: GraphChanges::default(), empty_delta: true };
        Filed { id: None, status: None, effect: Some(effect) }
    }
}

impl Work<'_, '_> {
    /// The reply for a proposal that is on file, and that would make `delta`.
    pub(super) fn filed(&mut self, proposal: &Proposal, delta: Delta) -> Result<Filed> {
        let mut filed =
            Filed { id: Some(proposal.id.clone()), status: Some(proposal.status), effect: None };
        let drafts = match &proposal.subject {
            Subject::Asset(_) => return Ok(filed),
            Subject::Epic(draft) => vec![Draft { code: self.free_code()?, ..draft.clone() }],
            Subject::Graph(bundle) => bundle.epics.clone(),
        };
        let Delta { epics_added, epics_changed, stories_added, stories_changed, .. } = delta;
        let mut delta = GraphChanges { stories_added, stories_changed, ..GraphChanges::default() };
        for draft in drafts {
            let code = draft.code.clone();
            if epics_added.contains(&code) {
                delta.epics_added.push(AddedEpic { code, title: draft.title.unwrap_or_default() });
            } else if epics_changed.contains(&code) {
                let old = self.epic(&code)?.spec;
                let fields = differences(&old, &old.revised(draft)?);
                delta.epics_changed.push(ChangedEpic { code, fields });
            }
        }
        filed.effect = Some(Effect { delta, empty_delta: false });
        Ok(filed)
    }
}

fn differences(old: &Spec, new: &Spec) -> Map<String, Value> {
    let (old, new) = (json!(old), json!(new));
    let fields =
        new.as_object().into_iter().flatten().filter(|(key, to)| old[key.as_str()] != **to);
    fields.map(|(key, to)| (key.clone(), json!({ "from": old[key], "to": to }))).collect()
}
