//! Stages, what they produce, and the questions that they raise.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};
use trycore_base::paths::Paths;

use super::gate::{Note, Signature};
use super::plan::PlannedTask;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(ascii_case_insensitive)]
pub enum StageName {
    #[strum(to_string = "what", serialize = "01-what/what")]
    What,
    #[strum(to_string = "design", serialize = "02-how/design")]
    Design,
    #[strum(to_string = "plan", serialize = "03-plan/plan")]
    Plan,
    #[strum(to_string = "build", serialize = "04-build/build")]
    Build,
}

/// Who closes a stage's gate.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Policy {
    Human,
    Auto,
    Agent,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub name: StageName,
    pub policy: Policy,
    pub state: StageState,
    pub attempts: u32,
    /// The latest that validated. The build has tasks instead.
    pub product: Option<std::sync::Arc<Product>>,
    /// For the next prompt: why the last attempt failed, and what people said in rejecting.
    pub last_failure: Option<String>,
    pub rejections: Vec<String>,
    /// A sentence for each input that was cut to fit this attempt's prompts.
    pub cuts: Vec<String>,
    pub signer_note: Option<Note>,
    pub signature: Option<Signature>,
    /// Whether the notice of its present state, at the gate or done, has gone out.
    pub announced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum StageState {
    Pending,
    Working,
    /// Its work is done, and its gate has not been judged.
    Produced,
    AtGate,
    Failed(String),
    Rejected,
    Done,
}

/// What a stage before the build wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub summary: String,
    /// Markdown.
    pub document: String,
    /// The scope's.
    pub paths: Paths,
    /// The plan's.
    pub tasks: Vec<PlannedTask>,
    /// Citations that point at no line of the repository.
    pub unresolved: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// `Q1`, `Q2`… within the run.
    pub id: String,
    pub stage: StageName,
    pub task: Option<String>,
    pub title: String,
    pub why_asked: String,
    /// Never empty.
    pub options: Vec<Choice>,
    pub recommendation: Option<Recommendation>,
    #[serde(skip_deserializing)]
    pub answer: Option<String>,
    /// Its stage was approved or begun again without an answer.
    #[serde(skip_deserializing)]
    pub lapsed: bool,
    #[serde(skip)]
    pub announced: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub letter: char,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recommendation {
    pub option: char,
    pub why: String,
    #[serde(default)]
    pub src: Option<String>,
}

impl StageName {
    pub const ALL: [StageName; 4] = [Self::What, Self::Design, Self::Plan, Self::Build];

    /// `phase/stage`.
    pub fn path(self) -> &'static str {
        match self {
            StageName::What => "01-what/what",
            StageName::Design => "02-how/design",
            StageName::Plan => "03-plan/plan",
            StageName::Build => "04-build/build",
        }
    }

    pub fn default_policy(self) -> Policy {
        if self == StageName::Design { Policy::Auto } else { Policy::Human }
    }
}

impl Stage {
    pub(super) fn new(name: StageName, policy: Policy) -> Stage {
        Stage {
            name,
            policy,
            state: StageState::Pending,
            attempts: 0,
            product: None,
            last_failure: None,
            rejections: Vec::new(),
            cuts: Vec::new(),
            signer_note: None,
            signature: None,
            announced: false,
        }
    }

    pub fn is_at_gate(&self) -> bool {
        matches!(self.state, StageState::Produced | StageState::AtGate)
    }
}

impl Question {
    pub fn option(&self, letter: char) -> Option<&Choice> {
        self.options.iter().find(|choice| choice.letter.eq_ignore_ascii_case(&letter))
    }
}
