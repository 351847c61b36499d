//! The JSON that a hub stores and exports.
//!
//! Each live type has a form of its own here, with every key and word spelt out. Renaming a live
//! field or variant, or changing how it travels over HTTP, therefore changes nothing that is stored,
//! and adding one does not compile until it is given a key.
//!
//! A key is never renamed or reused. A new one is optional or has a default, and comes with a new
//! [`VERSION`] and a migration, so that an older hub refuses what it would drop.

mod forms;
mod stored;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::forms::{AuditEntryForm, EpicForm, LoggedEventForm, ProjectForm, TokenForm};
pub use self::stored::Stored;

/// The version that an export names. Every earlier one is still read.
pub const VERSION: u32 = 2;

/// One line of an export.
#[derive(Serialize, Deserialize)]
pub enum Line {
    #[serde(rename = "trycore_export")]
    TrycoreExport { format: u32 },
    #[serde(rename = "project")]
    Project(ProjectForm),
    #[serde(rename = "epic")]
    Epic(Box<EpicForm>),
    #[serde(rename = "document")]
    Document { kind: String, value: Value },
    #[serde(rename = "token")]
    Token(TokenForm),
    #[serde(rename = "audit")]
    Audit(AuditEntryForm),
    #[serde(rename = "event")]
    Event(LoggedEventForm),
    /// Tells a whole file from one that was cut short or lost lines.
    #[serde(rename = "end")]
    End { lines: u64 },
}
