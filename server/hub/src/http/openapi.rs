//! The OpenAPI document, made from the same table as the router.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::caller::Caller;
use super::exchange::{JSON_LINES, Problem, Shape};
use super::route::Route;
use crate::hub::{DEFAULT_PROJECT, Person};

const ERRORS: [(&str, &str); 8] = [
    ("401", "The token is missing, unknown or revoked"),
    ("403", "The token does not reach this route or project"),
    ("404", "What the request names does not exist"),
    ("409", "The request does not fit the present state"),
    ("413", "The body or the batch is too large"),
    ("422", "The request is malformed or breaks a rule"),
    ("429", "Too many requests with this token, or from this address with no valid one"),
    ("503", "The database failed; a change may or may not have been committed"),
];

pub fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for route in super::routes() {
        paths[&route.path][route.method.as_str().to_lowercase()] =
            operation(&route, &mut generator);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "trycore hub", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {
                "agent": { "type": "http", "scheme": "bearer" },
                "admin": { "type": "http", "scheme": "bearer" },
            },
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let input = (route.input)(generator);
    let mut operation = json!({
        "summary": route.summary,
        "tags": [route.api],
        "security": [{ route.api: [] }],
        "parameters": parameters(route, &input),
        "responses": { "200": { "description": "Done", "content": content(&(route.output)(generator)) } },
    });
    if let Some(content) = content(&input) {
        operation["requestBody"] = json!({ "required": route.needs_body, "content": content });
    }
    if route.may_be_empty {
        operation["responses"]["204"] = json!({ "description": "Nothing to give" });
    }
    let problem = content(&Shape::Json(generator.subschema_for::<Problem>()));
    for (status, description) in ERRORS {
        operation["responses"][status] = json!({ "description": description, "content": problem });
    }
    operation
}

fn content(shape: &Shape) -> Option<Value> {
    match shape {
        Shape::Json(schema) => Some(json!({ "application/json": { "schema": schema } })),
        Shape::Lines => {
            Some(json!({ JSON_LINES: { "schema": { "type": "string", "format": "binary" } } }))
        }
        Shape::Nothing | Shape::Query(_) => None,
    }
}

fn parameters(route: &Route, input: &Shape) -> Vec<Value> {
    let in_path =
        route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let text = json!({ "type": "string", "minLength": 1 });
    let mut parameters: Vec<_> = in_path
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": text }))
        .collect();
    if route.api == Person::API {
        let schema = json!({ "type": "string", "default": DEFAULT_PROJECT });
        parameters.push(json!({ "name": "project", "in": "query", "schema": schema }));
    }
    if let Shape::Query(schema) = input {
        let schema = schema.as_value();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let mut field = field.clone();
            // An optional field is `[its type, "null"]`, and a query has no null.
            if let Some(kind) = field["type"].get(0).cloned() {
                field["type"] = kind;
            }
            parameters.push(
                json!({ "name": name, "in": "query", "required": required, "schema": field }),
            );
        }
    }
    parameters
}
