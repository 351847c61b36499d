//! The JSON in `runs.db` and in a team's export. No live type is ever written there.
//!
//! A new key needs a default, for the documents that lack it. Any other change is a new
//! [`VERSION`], with types of its own beside these. `samples.jsonl` holds one of everything, and
//! only grows.

mod events;
mod parts;
mod settings;
mod teams;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use trycore_base::stored::Mirror;

use crate::run::event::Entry;
use crate::topology::Topology;
use crate::view::Listing;

const VERSION: u64 = 1;

/// What is kept as one JSON object.
pub trait Document: Sized {
    fn to_object(&self) -> Value;

    fn from_object(object: Value) -> Result<Self, String>;

    fn write(&self) -> Value {
        let mut object = self.to_object();
        object["version"] = json!(VERSION);
        object
    }

    /// A document with no version is of the first.
    fn read(json: &str) -> Result<Self, String> {
        let mut object = serde_json::from_str::<serde_json::Map<_, _>>(json).map_err(words)?;
        match object.shift_remove("version") {
            Some(version) if version != VERSION => Err(format!(
                "it is in version {version} of its format, and this trycore reads {VERSION}. \
                 Upgrade trycore"
            )),
            _ => Self::from_object(object.into()),
        }
    }
}

fn words(error: serde_json::Error) -> String {
    error.to_string()
}

fn through<Stored: Mirror<Live> + DeserializeOwned, Live>(object: Value) -> Result<Live, String> {
    serde_json::from_value::<Stored>(object).map_err(words)?.live()
}

impl Document for Entry {
    fn to_object(&self) -> Value {
        let Entry { seq, at, event } = self;
        let mut object = json!(events::Event::of(event));
        (object["seq"], object["at"]) = (json!(seq), json!(at));
        object
    }

    fn from_object(object: Value) -> Result<Entry, String> {
        #[derive(Deserialize)]
        struct Place {
            seq: u32,
            at: Timestamp,
        }
        let Place { seq, at } = Place::deserialize(&object).map_err(words)?;
        Ok(Entry { seq, at, event: through::<events::Event, _>(object)? })
    }
}

impl Document for Listing {
    fn to_object(&self) -> Value {
        json!(parts::Listing::of(self))
    }

    fn from_object(object: Value) -> Result<Listing, String> {
        through::<parts::Listing, _>(object)
    }
}

impl Document for Topology {
    fn to_object(&self) -> Value {
        json!(teams::Topology::of(self))
    }

    fn from_object(object: Value) -> Result<Topology, String> {
        through::<teams::Topology, _>(object)
    }
}

impl Topology {
    /// What `team export` prints. It leaves out the version, since the first readers of the format
    /// refuse any key that they do not know.
    pub fn to_export(&self) -> Value {
        self.to_object()
    }

    pub fn from_export(json: &str) -> Result<Topology, String> {
        Topology::read(json)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `written` has all that `sample` has.
    fn covers(written: &Value, sample: &Value) -> bool {
        match (written, sample) {
            (Value::Object(written), Value::Object(sample)) => sample
                .iter()
                .all(|(key, value)| written.get(key).is_some_and(|own| covers(own, value))),
            (Value::Array(written), Value::Array(sample)) => {
                written.len() == sample.len()
                    && written.iter().zip(sample).all(|(own, value)| covers(own, value))
            }
            _ => written == sample,
        }
    }

    #[test]
    fn every_sample_is_read_and_written_back_with_all_its_keys() {
        for line in include_str!("samples.jsonl").lines() {
            let sample: Value = serde_json::from_str(line).unwrap();
            let written = match sample.as_object().unwrap().keys().next().unwrap().as_str() {
                "seq" => Entry::read(line).map(|it| it.write()),
                "id" => Listing::read(line).map(|it| it.write()),
                _ => Topology::read(line).map(|it| it.write()),
            };
            let written = written.unwrap_or_else(|why| panic!("{why}: {line}"));
            assert!(covers(&written, &sample), "{line}\nis written as\n{written}");
        }
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        assert!(Topology::read(r#"{"version": 1}"#).is_ok());
        assert!(Topology::read(r#"{"version": 2}"#).unwrap_err().contains("Upgrade trycore"));
    }
}
