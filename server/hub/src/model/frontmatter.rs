//! Checking a document's YAML frontmatter against the JSON Schema of its asset type.

use boon::{Compiler, Schemas, SchemeUrlLoader};
use serde_json::Value;

use super::limits;
use crate::error::{Error, Result};

const FENCE: &str = "---";
const FRONTMATTER_CHARS: usize = 20_000;
const SCHEMA_URL: &str = "trycore:///frontmatter";

pub fn check(content: &str, schema: &Value) -> Result<()> {
    let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
    // The schema came from an agent. With no scheme registered, a `$ref` can load nothing.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let unsound = |error| Error::invalid(format!("its type's schema is not valid: {error:#}"));
    compiler.add_resource(SCHEMA_URL, schema.clone()).map_err(unsound)?;
    let compiled = compiler.compile(SCHEMA_URL, &mut schemas).map_err(unsound)?;
    schemas.validate(&read(content)?, compiled).map_err(|error| {
        let causes: Vec<_> = error.causes.iter().map(ToString::to_string).collect();
        Error::invalid(format!("its frontmatter breaks its type's schema: {}", causes.join("; ")))
    })
}

/// A document with no frontmatter has an empty one.
fn read(content: &str) -> Result<Value> {
    let lines = content.trim_start_matches('\u{feff}').trim_start().lines();
    let lines: Vec<_> = lines.map(str::trim_end).collect();
    let yaml = match &lines[..] {
        [FENCE, rest @ ..] => {
            let end = rest.iter().position(|line| *line == FENCE);
            rest[..end.ok_or_else(|| Error::invalid("its frontmatter has no closing `---`"))?]
                .join("\n")
        }
        _ => String::new(),
    };
    limits::text("its frontmatter", &yaml, FRONTMATTER_CHARS)?;
    match serde_norway::from_str(&yaml) {
        Ok(Value::Null) => Ok(Value::Object(Default::default())),
        Ok(fields) => Ok(fields),
        Err(error) => Err(Error::invalid(format!("its frontmatter is not YAML: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(content: &str) -> Result<(), String> {
        let schema =
            json!({"required": ["status"], "properties": {"status": {"enum": ["accepted"]}}});
        check(content, &schema).map_err(|error| error.to_string())
    }

    #[test]
    fn frontmatter_is_read_as_editors_save_it() {
        assert_eq!(verdict("---\nstatus: accepted\n---\n# A\n---\n"), Ok(()));
        assert_eq!(verdict("\u{feff}\r\n--- \r\nstatus: accepted\r\n---\r\n"), Ok(()));
    }

    #[test]
    fn a_refusal_names_the_field_or_the_fault() {
        for (content, named) in [
            ("# No frontmatter", "status"),
            ("---\nstatus: maybe\n---", "/status"),
            ("---\nstatus: [\n---", "not YAML"),
            ("---\nstatus: accepted\n", "closing"),
        ] {
            let refusal = verdict(content).unwrap_err();
            assert!(refusal.contains(named), "{refusal}");
        }
    }

    #[test]
    fn a_schema_cannot_refer_to_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "true").unwrap();
        assert!(check("", &json!({"$ref": format!("file://{}", file.path().display())})).is_err());
    }
}
