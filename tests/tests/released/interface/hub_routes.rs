//! The hub's routes, from the document that it generates from its route table.

use std::collections::BTreeMap;

use serde_json::Value;
use trycore_tests::served::{Caller, Store, Team};

use super::{pin_lines, schema};

const BESIDE_THE_APIS: [&str; 7] = [
    "/console",
    "/console/projects/default/board",
    "/console/projects/default/graph",
    "/console/projects/default/inbox",
    "/healthz",
    "/metrics",
    "/openapi.json",
];

/// What an operation takes and gives. The admin API's replies are what `--json` prints.
fn items(document: &Value, operation: &Value, with_replies: bool) -> Vec<String> {
    let body = |message: &Value| message["content"]["application/json"]["schema"].clone();
    let mut lines = vec![String::new()];
    for parameter in operation["parameters"].as_array().into_iter().flatten() {
        if let (Some("query"), Some(name)) = (parameter["in"].as_str(), parameter["name"].as_str())
        {
            let required = if parameter["required"] == true { " required" } else { "" };
            lines.push(format!(" ?{name}{required}"));
        }
    }
    let request = schema::request_fields(document, &body(&operation["requestBody"]));
    lines.extend(request.iter().map(|field| format!(" takes {field}")));
    let replies = operation["responses"].as_object().unwrap().iter();
    for (status, reply) in replies.filter(|(status, _)| with_replies && status.starts_with('2')) {
        let fields = schema::reply_fields(document, &body(reply));
        lines.push(format!(" gives {status}"));
        lines.extend(fields.iter().map(|field| format!(" gives {field}")));
    }
    lines
}

#[test]
fn the_hub_keeps_its_routes_and_their_fields() {
    let team = Team::on(Store::Sqlite);
    let stranger = Caller::new(team.url(), "");
    let document = stranger.get("/openapi.json").ok();
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        let ["", "api", api, first, ..] = Vec::from_iter(path.split('/'))[..] else {
            panic!("{path}")
        };
        let short = path.strip_prefix(&format!("/api/{api}")).unwrap();
        for (method, operation) in operations.as_object().unwrap() {
            let route = format!("{} {short}", method.to_uppercase());
            let items = items(&document, operation, api != "admin").into_iter();
            let file = files.entry(format!("{api}-{first}")).or_default();
            file.extend(items.map(|item| format!("{route}{item}")));
            files.entry(api.to_owned()).or_default().push(route);
        }
    }
    let others = BESIDE_THE_APIS.map(|path| format!("GET {path} {}", stranger.get(path).status));
    pin_lines("hub-routes", "others", others);
    for (name, lines) in files {
        pin_lines("hub-routes", &name, lines);
    }
}
