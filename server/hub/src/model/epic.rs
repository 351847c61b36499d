//! An epic: a piece of work as a person described it, and the slice that builds it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::EnumString;
use trycore_proto::backlog::Parent;
pub use trycore_proto::backlog::Status;
use trycore_proto::slice::Gate;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::schema::{Line, Name, Named};
use super::slice::{Delivery, Slice};
use super::{limits, scope};
use crate::error::Result;

const SLUG_CHARS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Epic {
    pub spec: Spec,
    /// Its place in the order of adding, which breaks ties of priority.
    pub position: i64,
    /// Whether it depends on an epic that is not archived.
    pub blocked: bool,
    /// Whether a closed release line covers it.
    pub released: bool,
    pub slice: Option<Slice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    pub code: String,
    pub title: String,
    pub description: Option<String>,
    pub layer: Layer,
    /// A lower number is handed out first, and an epic without one last.
    pub priority: Option<i32>,
    pub files_scope: Vec<String>,
    pub depends_on: Vec<String>,
    pub stories: Vec<Story>,
    /// Which of `fidelity`, `api` and `data` apply.
    #[schemars(with = "Vec<Named<Gate>>")]
    pub optional_gates: BTreeSet<Gate>,
    pub release_line: Option<String>,
    pub docs_ref: Option<String>,
    /// Where it was imported from, such as `markdown:TODO.md#pay-by-card`.
    pub source: Option<String>,
}

/// A new epic, or changes to one. What is absent or null stays as it is; empty text clears.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Draft {
    /// A change takes it from the path. An epic that is added alone gets the next free one by default.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(with = "Name")]
    pub code: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub layer: Option<Layer>,
    pub priority: Option<i32>,
    #[schemars(with = "Option<Vec<Line>>")]
    pub files_scope: Option<Vec<String>>,
    #[schemars(with = "Option<Vec<Name>>")]
    pub depends_on: Option<Vec<String>>,
    pub stories: Option<Vec<StoryDraft>>,
    #[schemars(with = "Option<Vec<Named<Gate>>>")]
    pub gates: Option<Vec<Gate>>,
    pub release_line: Option<String>,
    pub docs_ref: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bundle {
    pub epics: Vec<Draft>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(ascii_case_insensitive)]
pub enum Layer {
    #[serde(alias = "foundational")]
    Foundational,
    #[default]
    #[serde(alias = "business")]
    Business,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Story {
    pub code: String,
    pub title: Option<String>,
    pub acceptance_ref: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a story is text, or an object with a `code`")]
pub enum StoryDraft {
    Code(String),
    Full(Story),
}

impl Epic {
    pub fn new(spec: Spec, position: i64) -> Epic {
        Epic { spec, position, blocked: false, released: false, slice: None }
    }

    pub fn respecify(&mut self, spec: Spec) {
        let refit = spec.optional_gates != self.spec.optional_gates;
        if let Some(slice) = self.slice.as_mut().filter(|slice| refit && !slice.is_archived()) {
            slice.fit_gates(&spec);
        }
        self.spec = spec;
    }

    pub fn status(&self) -> Status {
        match &self.slice {
            Some(slice) if slice.is_archived() => Status::Archived,
            Some(slice) if slice.escalation.is_some() => Status::Escalated,
            Some(slice) if slice.lease.is_some() => Status::Active,
            Some(slice) if !slice.queued => Status::Paused,
            _ if self.blocked => Status::Blocked,
            _ => Status::Ready,
        }
    }

    /// Whether it is begun and unfinished, and so keeps its scope from others.
    pub fn is_live(&self) -> bool {
        self.slice.as_ref().is_some_and(|slice| !slice.is_archived() && !slice.queued)
    }

    pub fn landed(&self) -> Option<&str> {
        self.slice.as_ref()?.delivery.landed.as_deref()
    }

    /// Whether nothing of it is still to land: it has, or it was archived with no commit.
    pub fn is_settled(&self) -> bool {
        let has_nothing = |slice: &Slice| slice.is_archived() && slice.delivery.commit.is_none();
        self.landed().is_some() || self.slice.as_ref().is_some_and(has_nothing)
    }

    pub fn into_parent(self) -> Parent {
        let (branch, delivery) = self.slice.map(|slice| (slice.branch, slice.delivery)).unzip();
        let Delivery { commit, landed, .. } = delivery.unwrap_or_default();
        Parent { code: self.spec.code, branch, commit_sha: commit, landed }
    }

    pub fn holder(&self) -> Option<&str> {
        self.slice.as_ref()?.holder()
    }

    /// Epics are handed out in the order of this.
    pub fn rank(&self) -> (i64, i64) {
        (self.spec.priority.map_or(i64::MAX, i64::from), self.position)
    }

    /// The first of `others` that may touch the same files.
    pub fn first_overlap<'a>(&self, others: &'a [Epic]) -> Option<&'a Epic> {
        others.iter().find(|other| {
            other.spec.code != self.spec.code
                && scope::overlap(&self.spec.files_scope, &other.spec.files_scope)
        })
    }
}

impl Spec {
    /// This description with the draft's changes, if the result is a valid one.
    pub fn revised(&self, draft: Draft) -> Result<Spec> {
        let text = |new: Option<String>, old: &Option<String>| {
            new.or_else(|| old.clone()).filter(|text| !text.trim().is_empty())
        };
        let stories = draft.stories.map(|stories| stories.into_iter().map(Story::from).collect());
        let gates =
            draft.gates.map(|gates| gates.into_iter().filter(|gate| gate.is_optional()).collect());
        let needs = draft.depends_on.map(|codes| BTreeSet::from_iter(codes).into_iter().collect());
        let spec = Spec {
            code: draft.code,
            title: draft.title.as_ref().unwrap_or(&self.title).trim().to_owned(),
            description: text(draft.description, &self.description),
            layer: draft.layer.unwrap_or(self.layer),
            priority: draft.priority.or(self.priority),
            files_scope: draft.files_scope.unwrap_or_else(|| self.files_scope.clone()),
            depends_on: needs.unwrap_or_else(|| self.depends_on.clone()),
            stories: stories.unwrap_or_else(|| self.stories.clone()),
            optional_gates: gates.unwrap_or_else(|| self.optional_gates.clone()),
            release_line: text(draft.release_line, &self.release_line),
            docs_ref: text(draft.docs_ref, &self.docs_ref),
            source: text(draft.source, &self.source),
        };
        spec.check().map(|()| spec)
    }

    fn check(&self) -> Result<()> {
        limits::code(&self.code)?;
        limits::line("the title", &self.title)?;
        let description = self.description.as_deref().unwrap_or_default();
        limits::text("the description", description, limits::DESCRIPTION_CHARS)?;
        limits::list("scopes", self.files_scope.len())?;
        limits::list("dependencies", self.depends_on.len())?;
        limits::list("stories", self.stories.len())?;
        self.files_scope.iter().try_for_each(|pattern| scope::check(pattern))?;
        self.depends_on.iter().try_for_each(|code| limits::name("the dependency", code))?;
        self.stories.iter().try_for_each(|story| limits::line("a story", &story.code))?;
        self.release_line.iter().try_for_each(|line| limits::line("the release line", line))?;
        limits::text(
            "the source",
            self.source.as_deref().unwrap_or_default(),
            limits::SOURCE_CHARS,
        )?;
        self.docs_ref.iter().try_for_each(|path| limits::line("docs_ref", path))
    }

    /// The code and the title's first words, in lower case, joined by hyphens.
    pub(crate) fn slug(&self) -> String {
        let title = self.title.to_lowercase();
        let title: String = title.nfd().filter(|c| !is_combining_mark(*c)).collect();
        let words =
            title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut slug = self.code.to_lowercase().trim_end_matches('.').to_owned();
        let longest = slug.len() + 1 + SLUG_CHARS;
        for word in words {
            if slug.len() + 1 + word.len() > longest {
                break;
            }
            slug.extend(["-", word]);
        }
        slug
    }
}

impl From<StoryDraft> for Story {
    fn from(draft: StoryDraft) -> Story {
        match draft {
            StoryDraft::Code(code) => Story { code, title: None, acceptance_ref: None },
            StoryDraft::Full(story) => story,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_short_plain_and_safe_in_a_branch() {
        let slug = |title: &str| {
            Spec { code: "EP-1".into(), title: title.into(), ..Spec::default() }.slug()
        };
        assert_eq!(slug("Sign in, with $(SSO)!"), "ep-1-sign-in-with-sso");
        assert_eq!(slug("Gestión de años"), "ep-1-gestion-de-anos");
        assert_eq!(slug("登录"), "ep-1");
        assert_eq!(slug(&"word ".repeat(50)), format!("ep-1{}", "-word".repeat(8)));
    }
}
