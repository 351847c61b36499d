//! GitHub's OpenAPI description, from the npm package `@octokit/openapi`.

use std::{env, fs};

use boon::{Compiler, Schemas};
use serde_json::{Map, Value, json};

use crate::sandbox::skip;

/// Where the file is, seen from a `node_modules/.bin` on `PATH`.
const FILE: &str = "../@octokit/openapi/generated/api.github.com.json";

pub(super) struct Description(Value);

/// One method on one path.
pub(super) struct Operation<'a> {
    description: &'a Description,
    facts: &'a Value,
}

impl Description {
    /// None if the package is not installed: the test is then skipped and should return.
    pub fn find() -> Option<Description> {
        let path = env::var_os("PATH").unwrap_or_default();
        let bytes = env::split_paths(&path).find_map(|folder| fs::read(folder.join(FILE)).ok());
        if bytes.is_none() {
            assert!(
                env::var_os("TRYCORE_REQUIRE_PROGRAMS").is_none(),
                "@octokit/openapi is not installed"
            );
            skip("no node_modules/.bin on PATH has @octokit/openapi beside it");
        }
        Some(Description(serde_json::from_slice(&bytes?).unwrap()))
    }

    pub fn operation(&self, method: &str, path: &str) -> Result<Operation<'_>, String> {
        let fits = |template: &str| {
            let same = |(ours, theirs): (&str, &str)| ours == theirs || theirs.starts_with('{');
            path.split('/').count() == template.split('/').count()
                && path.split('/').zip(template.split('/')).all(same)
        };
        let paths =
            self.0["paths"].as_object().unwrap().iter().filter(|(template, _)| fits(template));
        let facts = paths.filter_map(|(_, item)| item.get(method.to_lowercase())).next();
        Ok(Operation {
            description: self,
            facts: facts.ok_or(format!("GitHub has no {method} {path}"))?,
        })
    }

    fn follow<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"]
            .as_str()
            .map_or(value, |target| self.follow(self.0.pointer(&target[1..]).unwrap()))
    }

    /// OpenAPI 3.0's schema as a JSON Schema that refuses unknown keys.
    fn strict(&self, schema: &Value, whole: bool) -> Value {
        let (schema, mut strict) = (self.follow(schema), Map::new());
        for (key, value) in schema.as_object().unwrap() {
            let nullable = schema["nullable"] == true;
            let value = match key.as_str() {
                "type" if nullable => json!([value, "null"]),
                "enum" if nullable => {
                    json!([value.as_array().unwrap().clone(), vec![Value::Null]].concat())
                }
                "type" | "enum" => value.clone(),
                "required" if whole => value.clone(),
                "items" => self.strict(value, whole),
                "properties" => {
                    strict.insert("additionalProperties".into(), false.into());
                    let properties = value.as_object().unwrap().iter();
                    properties
                        .map(|(name, schema)| (name.clone(), self.strict(schema, whole)))
                        .collect()
                }
                _ => continue,
            };
            strict.insert(key.clone(), value);
        }
        strict.into()
    }

    fn validate(&self, schema: &Value, value: &Value, whole: bool) -> Result<(), String> {
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.add_resource("urn:github", self.strict(schema, whole)).unwrap();
        let index = compiler.compile("urn:github", &mut schemas).unwrap();
        schemas.validate(value, index).map_err(|error| format!("{value}: {error:#}"))
    }
}

impl Operation<'_> {
    pub fn check_request(&self, query: &[(String, String)], body: &Value) -> Result<(), String> {
        let api = self.description;
        for (name, value) in query {
            let mut known =
                self.facts["parameters"].as_array().unwrap().iter().map(|known| api.follow(known));
            let known = known.find(|known| known["name"] == *name && known["in"] == "query");
            let value = value.parse::<u64>().map_or(json!(value), Value::from);
            api.validate(
                &known.ok_or(format!("no parameter is called {name}"))?["schema"],
                &value,
                true,
            )?;
        }
        match &self.facts["requestBody"]["content"]["application/json"]["schema"] {
            Value::Null if body.is_null() => Ok(()),
            schema => api.validate(schema, body, true),
        }
    }

    /// GitHub's own example of the reply, with `facts` in it. Each of those must be one that it has.
    pub fn reply(&self, status: u16, facts: &Value) -> Result<Value, String> {
        let api = self.description;
        let content = &api.follow(&self.facts["responses"][status.to_string()])["content"]["application/json"];
        if content.is_null() {
            return Err(format!("GitHub never answers this with {status}"));
        }
        api.validate(&content["schema"], facts, false)?;
        let example = content["examples"].as_object().and_then(|examples| examples.values().next());
        Ok(overlay(example.map_or(&Value::Null, |example| &api.follow(example)["value"]), facts))
    }
}

fn overlay(example: &Value, facts: &Value) -> Value {
    match (example, facts) {
        (Value::Array(_), Value::Array(items)) => {
            items.iter().map(|item| overlay(&example[0], item)).collect()
        }
        (Value::Object(old), Value::Object(new)) => {
            let new = new.iter().map(|(key, value)| (key.clone(), overlay(&example[key], value)));
            // Only a pull request has this key, and GitHub's example of an issue is one.
            let old = old.clone().into_iter().filter(|(key, _)| key != "pull_request");
            old.chain(new).collect()
        }
        _ => facts.clone(),
    }
}
