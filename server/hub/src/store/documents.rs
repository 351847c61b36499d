//! The values of a project that are only ever fetched by key or listed whole.

use serde_json::{Value, from_value, json};

use super::{Tx, encode, params};
use crate::error::{Error, Result};
use crate::format::Stored;

pub trait Document: Stored {
    /// Stored with each row, and the noun in messages.
    const KIND: &'static str;
    fn key(&self) -> String;
}

impl Tx<'_> {
    pub fn find<D: Document>(&mut self, project: &str, key: &str) -> Result<Option<D>> {
        let sql = "SELECT doc FROM documents WHERE project = ?1 AND kind = ?2 AND key = ?3";
        self.one(sql, &params![project, D::KIND, key])
    }

    pub fn get<D: Document>(&mut self, project: &str, key: &str) -> Result<D> {
        let missing = || Error::NotFound(format!("there is no {} {key}", D::KIND));
        self.find(project, key)?.ok_or_else(missing)
    }

    pub fn list<D: Document>(&mut self, project: &str) -> Result<Vec<D>> {
        let sql = "SELECT doc FROM documents WHERE project = ?1 AND kind = ?2 ORDER BY key";
        self.all(sql, &params![project, D::KIND])
    }

    pub fn put<D: Document>(&mut self, project: &str, document: &D) -> Result<()> {
        let sql = "INSERT INTO documents (project, kind, key, doc) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (project, kind, key) DO UPDATE SET doc = excluded.doc";
        self.execute(sql, &params![project, D::KIND, &document.key(), &encode(document)?]).map(drop)
    }
}

macro_rules! documents {
    ($($type:ty: $kind:literal by $field:ident,)+) => {
        impl Tx<'_> {
            /// Every document of a project, with its kind.
            pub fn documents(&mut self, project: &str) -> Result<Vec<(&'static str, Value)>> {
                let mut all = Vec::new();
                $(all.extend(self.list::<$type>(project)?.iter().map(|it| ($kind, json!(it.to_form()))));)+
                Ok(all)
            }

            /// Stores `value` if it is a sound document of that kind.
            pub fn put_document(&mut self, project: &str, kind: &str, value: Value) -> Result<()> {
                match kind {
                    $($kind => self.put(project, &<$type>::from_form(from_value(value).map_err(Error::invalid)?)?),)+
                    _ => Err(Error::invalid(format!("there is no kind of document {kind:?}"))),
                }
            }
        }

        $(impl Document for $type {
            const KIND: &'static str = $kind;
            fn key(&self) -> String {
                self.$field.to_string()
            }
        })+
    };
}

documents! {
    crate::model::access::AgentRecord: "agent" by agent_key,
    crate::model::context::AssetType: "asset type" by type_key,
    crate::model::context::Blob: "context file" by sha256,
    crate::model::context::Manifest: "context version" by version,
    crate::model::front::Front: "front" by id,
    crate::model::proposal::Proposal: "proposal" by id,
    crate::model::release::Release: "release line" by line,
}
