//! The JSON that a hub stores and exports. No live type is ever written there.
//!
//! A key is never renamed or reused. A new one is optional or has a default, and comes with a new
//! [`VERSION`] and a migration, so that an older hub refuses what it would drop.

mod collections;
mod forms;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trycore_base::stored::Mirror;

use crate::error::{Error, Result};
use crate::model::{access, context, epic, front, log, project, proposal, release};

/// The version that an export names. Every earlier one is still read.
pub const VERSION: u32 = 2;

/// What a row's `doc`, or a line of an export, holds.
pub trait Stored: Sized {
    type Form: Mirror<Self> + Serialize + DeserializeOwned;

    fn to_form(&self) -> Self::Form {
        Self::Form::of(self)
    }

    fn from_form(form: Self::Form) -> Result<Self> {
        form.live().map_err(Error::Invalid)
    }
}

macro_rules! stored {
    ($($live:ty => $form:ident,)+) => {$(
        impl Stored for $live {
            type Form = forms::$form;
        }
    )+};
}

stored! {
    access::AgentRecord => AgentRecord,
    access::Token => Token,
    context::AssetType => AssetType,
    context::Blob => Blob,
    context::Manifest => Manifest,
    epic::Epic => Epic,
    front::Front => Front,
    log::AuditEntry => AuditEntry,
    log::LoggedEvent => LoggedEvent,
    project::Project => Project,
    proposal::Proposal => Proposal,
    release::Release => Release,
}

/// One line of an export.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    TrycoreExport {
        format: u32,
    },
    Project(forms::Project),
    Epic(Box<forms::Epic>),
    Document {
        kind: String,
        value: Value,
    },
    Token(forms::Token),
    Audit(forms::AuditEntry),
    Event(forms::LoggedEvent),
    /// Tells a whole file from one that was cut short or lost lines.
    End {
        lines: u64,
    },
}
