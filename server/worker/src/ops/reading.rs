//! From a parsed command line, and the files that it names, to its [`Op`].

use std::collections::BTreeMap;

use serde_json::Value;

use super::args::{self, Command, Evidence, Release, Text, Wiring};
use super::op::{Fact, Op};
use super::{Code, Stop};
use crate::harness;

/// The files that the caller read, by the name that the command line gives them.
#[derive(Clone, Copy)]
pub struct Files<'a>(pub &'a BTreeMap<String, Result<String, String>>);

impl Command {
    pub(super) fn into_op(self, files: Files) -> Result<Op, Stop> {
        Ok(match self {
            Command::Mode => Op::Mode {},
            Command::Claim { epic } => Op::Claim { epic },
            Command::Done { summary, summary_file } => {
                Op::Done { summary: files.inline_or_in(summary, summary_file)?.unwrap_or_default() }
            }
            Command::Verify => Op::Verify {},
            Command::NextStep => Op::NextStep {},
            Command::Status { no_refresh } => Op::Status { no_refresh },
            Command::Gate { gate, result, evidence } => {
                Op::Gate { gate, verdict: result, evidence: files.evidence(evidence)? }
            }
            Command::Phase { to } => Op::Phase { to },
            Command::Wiring(wiring) => wiring.into_op(files)?,
            Command::Progress(note) => Op::Progress { note: files.text(note)? },
            Command::Checkpoint { note, note_file } => {
                Op::Checkpoint { note: files.inline_or_in(note, note_file)? }
            }
            Command::Submit(delivery) => Op::Submit { pr_url: delivery.pr_url },
            Command::Archive { epic, .. } => Op::Archive { epic },
            Command::Escalate { reason, gate } => {
                Op::Escalate { reason: files.text(reason)?, gate }
            }
            Command::Fact(fact) => fact.into_op(),
            Command::ProposeAsset { type_key, path, content_file } => {
                Op::ProposeAsset { type_key, path, content: files.content(&content_file)?.into() }
            }
            Command::ProposeEpic { title, description, depends_on } => {
                Op::ProposeEpic { title, description, depends_on }
            }
            Command::Sync { .. } => Op::Sync {},
            Command::Register { runtime_token: Some(_), .. } => {
                let cause = "a token on the command line is seen by other programs";
                return Err(super::register::usage(&cause));
            }
            Command::Register { runtime_url, force, .. } => Op::Register { runtime_url, force },
            Command::Release(release) => release.into_op(files)?,
        })
    }
}

impl Wiring {
    fn into_op(self, files: Files) -> Result<Op, Stop> {
        match self {
            Wiring::Seed { file } => {
                let invalid = |cause: &dyn std::fmt::Display| {
                    let example = r#"[{"item_id": "login-works", "kind": "hu_ac", "ref": "HU-1"}]"#;
                    Code::Refused.because(format!("{file} {cause}. It should be like {example}"))
                };
                let list: Value = serde_json::from_str(files.content(&file)?)
                    .map_err(|error| invalid(&format!("is not JSON: {error}")))?;
                match harness::wiring_items(&list) {
                    items if items.is_empty() => Err(invalid(&"has no item with an id")),
                    items => Ok(Op::WiringSeed { items }),
                }
            }
            Wiring::Update { id, status, kind, reference, evidence } => {
                let evidence = files.evidence(evidence)?;
                Ok(Op::WiringUpdate { item_id: id, status, evidence, kind, reference })
            }
        }
    }
}

impl args::Fact {
    fn into_op(self) -> Op {
        let (name, value) = match self {
            Self::ProjectKind { kind, .. } => (Fact::ProjectKind, kind),
            Self::HarnessPhase { phase } => (Fact::HarnessPhase, phase),
            Self::Foundation { required, .. } => (Fact::Foundation, required.to_string()),
            Self::DesignSourceApplies { applies } => {
                (Fact::DesignSourceApplies, applies.to_string())
            }
            Self::ScaffoldConfirmed(_) => (Fact::ScaffoldConfirmed, String::new()),
            Self::DesignSource(_) => (Fact::DesignSource, String::new()),
        };
        Op::Fact { name, value }
    }
}

impl Release {
    fn into_op(self, files: Files) -> Result<Op, Stop> {
        Ok(match self {
            Release::Verdict { line, gate, result, evidence } => Op::ReleaseVerdict {
                line,
                gate,
                verdict: result,
                evidence: files.evidence(evidence)?,
            },
            Release::CloseHint { line } => Op::ReleaseCloseHint { line },
            Release::FrontIntegration { id, merge_status, resmoke, evidence } => {
                let evidence = files.evidence(evidence)?;
                Op::FrontIntegration { id, merge_status, resmoke, evidence }
            }
        })
    }
}

impl<'a> Files<'a> {
    pub(super) fn content(self, name: &str) -> Result<&'a str, Stop> {
        match self.0.get(name) {
            Some(Ok(content)) => Ok(content),
            Some(Err(cause)) => Err(Code::Usage.because(format!("cannot read {name}: {cause}"))),
            None => Err(Code::Usage.because(format!("cannot read {name}"))),
        }
    }

    fn inline_or_in(
        self,
        inline: Option<String>,
        file: Option<String>,
    ) -> Result<Option<String>, Stop> {
        let Some(name) = file else { return Ok(inline) };
        Ok(Some(self.content(&name)?.replace("\r\n", "\n").trim_end().to_owned()))
    }

    fn evidence(self, given: Evidence) -> Result<Option<String>, Stop> {
        self.inline_or_in(given.evidence, given.evidence_file)
    }

    fn text(self, given: Text) -> Result<String, Stop> {
        self.inline_or_in(given.text, given.file).map(Option::unwrap_or_default)
    }
}
