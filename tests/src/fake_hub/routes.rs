//! What the fake hub does with each request.

use serde_json::{Value, json};

use super::catalogue::Shape::{Anything, List, Object, OneOf, Positive, Text, Upto};
use super::catalogue::{self, Fields};
use super::model::Outcome;
use super::{
    Applied, Conflict, Dialect, Model, PROJECT_ID, Request, Response, Route, dialect, sha256,
};

const RELEASE_GATES: &[&str] =
    &["security", "smell", "ux", "coherence", "stack_arch", "integration"];
const MIRRORABLE: &[&str] = &[
    "slice_opened",
    "phase_advanced",
    "phase_reverted",
    "gate_verdict",
    "wiring_checklist_seeded",
    "wiring_item_updated",
    "checkpoint_recorded",
    "progress_noted",
    "handoff_recorded",
];

/// How a request breaks the protocol.
type Violation = String;

pub fn answer(model: &mut Model, request: &Request) -> Response {
    let Some(agent) = request.token.as_ref().and_then(|token| model.agents.get(token)).cloned()
    else {
        return model.dialect.error(401, "unknown token");
    };
    let checked = body_fields(request.route).map_or(Ok(()), |f| catalogue::check(&request.body, f));
    let mut call = Call { model, request, agent };
    checked.and_then(|()| call.dispatch()).unwrap_or_else(|violation| {
        model.violations.push(format!("{violation}: {request}"));
        model.dialect.error(if request.route == Route::Unknown { 404 } else { 422 }, &violation)
    })
}

fn body_fields(route: Route) -> Option<Fields> {
    Some(match route {
        Route::Register => &[("harness_version", Text), ("asset_types", List)],
        Route::Claim => &[("context_hashes", Object), ("graph_version?", Positive)],
        Route::Renew => &[("agent_key", Text), ("slice_id", Text)],
        Route::Events => &[("events", List)],
        Route::Mirror => &[("transitions", List)],
        Route::Submit => {
            &[("client_event_id?", Text), ("pr_url?", Text), ("openspec_change?", Text)]
        }
        Route::Synced => &[
            ("from_hash?", Text),
            ("to_hash", Text),
            ("files_changed", List),
            ("local_hashes?", Object),
        ],
        Route::AssetProposal => &[
            ("path", Text),
            ("type_key", Text),
            ("content", Upto(200_000)),
            ("graph_version?", Positive),
        ],
        Route::ReleaseVerdict => &[
            ("release_line", Text),
            ("gate", OneOf(RELEASE_GATES)),
            ("status", OneOf(&["pass", "fail", "na"])),
            ("verdict", OneOf(&["PASS", "FAIL", "NA"])),
            ("evidence", Text),
        ],
        Route::FrontIntegration => {
            &[("merge_status", OneOf(&["pending", "merged", "conflict"])), ("re_smoke", Object)]
        }
        _ => return None,
    })
}

struct Call<'a> {
    model: &'a mut Model,
    request: &'a Request,
    agent: String,
}

fn ok(body: Value) -> Result<Response, Violation> {
    Ok(Response::json(200, body))
}

impl Call<'_> {
    fn dispatch(&mut self) -> Result<Response, Violation> {
        let (model, body) = (&*self.model, &self.request.body);
        match self.request.route {
            Route::Register => ok(json!({
                "agent_key": self.agent, "project_id": PROJECT_ID, "poll_interval_s": 30,
                "harness_version": body["harness_version"], "lease_ttl_s": model.lease_ttl_s,
                "manifest_hash": model.manifest_hash(), "catalog": {},
            })),
            Route::Context => ok(dialect::context(model, model.held_by(&self.agent))),
            Route::Claim => Ok(self.claim()),
            Route::Renew => self.renew(),
            Route::Verdict => self.direct("gate_verdict"),
            Route::Checkpoint => self.direct("checkpoint_recorded"),
            Route::Submit => self.direct("slice_submitted"),
            Route::Events => self.events(),
            Route::Manifest => ok(self.manifest()),
            Route::File => self.file(),
            Route::Mirror => self.mirror(),
            Route::Synced if body["to_hash"] != model.manifest_hash() => {
                Ok(model.dialect.error(422, "unknown manifest"))
            }
            Route::AssetProposal | Route::EpicProposal => {
                Ok(Response::json(201, json!({"id": "proposal-1"})))
            }
            Route::ReleaseVerdict => ok(json!({"release_status": "IN_PROGRESS"})),
            Route::Synced | Route::FrontIntegration => ok(json!({})),
            Route::Moved => Ok(model.dialect.error(404, "Not Found")),
            Route::Unknown => Err("no such route".to_owned()),
        }
    }

    fn claim(&mut self) -> Response {
        let (model, body) = (&mut *self.model, &self.request.body);
        if model.files.iter().any(|(path, text)| body["context_hashes"][path] != sha256(text)) {
            return model.dialect.conflict(Conflict::Drift, &model.manifest_hash());
        }
        if body["graph_version"].as_i64().is_some_and(|known| Some(known) != model.graph_version) {
            let stale =
                json!({"error": "graph_version_stale", "graph_version": model.graph_version});
            return Response::json(409, json!({"detail": stale}));
        }
        if model.held_by(&self.agent).is_none() {
            let mut open = model.slices.iter_mut().filter(|slice| slice.phase != "archived");
            if let Some(free) = open.find(|slice| slice.holder.is_none()) {
                free.holder = Some(self.agent.clone());
            }
        }
        match model.held_by(&self.agent) {
            Some(slice) => Response::json(200, dialect::claim(model, slice)),
            None => Response::empty(204),
        }
    }

    fn renew(&self) -> Result<Response, Violation> {
        let (model, body) = (&*self.model, &self.request.body);
        if body["agent_key"] != self.agent {
            return Err("another agent's key".to_owned());
        }
        match model.held_by(&self.agent).filter(|slice| body["slice_id"] == slice.id) {
            Some(_) => ok(json!({})),
            None => Ok(model.dialect.error(409, "lease no vigente")),
        }
    }

    fn event(&self, id: &Value, slice_id: &Value, event_type: &str, payload: Value) -> Applied {
        Applied {
            route: self.request.route,
            agent: self.agent.clone(),
            id: id.as_str().map(str::to_owned),
            slice_id: slice_id.as_str().map(str::to_owned),
            event_type: event_type.to_owned(),
            payload,
        }
    }

    /// An act on its own route.
    fn direct(&mut self, event_type: &str) -> Result<Response, Violation> {
        let dialect = self.model.dialect;
        let mut payload = self.request.body.as_object().ok_or("not a JSON object")?.clone();
        let id = payload.remove("client_event_id").filter(|_| dialect == Dialect::Live);
        let slice_id = match self.request.ids.first() {
            Some(in_path) => json!(in_path),
            None => payload.remove("slice_id").ok_or("no slice_id")?,
        };
        let payload = if event_type == "slice_submitted" { json!({}) } else { payload.into() };
        catalogue::check_payload(event_type, &payload)?;
        let event = self.event(&id.unwrap_or_default(), &slice_id, event_type, payload);
        Ok(match self.model.apply(event) {
            Outcome::Refused(status, reason) => dialect.error(status, &reason),
            _ => Response::json([200, 202, 201][dialect as usize], json!({})),
        })
    }

    fn events(&mut self) -> Result<Response, Violation> {
        let mut outcomes = Vec::new();
        for event in self.request.events() {
            catalogue::check_event(event)?;
            let (id, event_type) =
                (&event["client_event_id"], event["event_type"].as_str().unwrap());
            let event = self.event(id, &event["slice_id"], event_type, event["payload"].clone());
            outcomes.push((id.clone(), self.model.apply(event)));
        }
        ok(self.model.dialect.ack(outcomes))
    }

    fn mirror(&mut self) -> Result<Response, Violation> {
        if self.model.cut_over {
            return Ok(self.model.dialect.error(409, "mirroring is off"));
        }
        let transitions = self.request.body["transitions"].as_array().unwrap();
        let results = transitions.iter().map(|transition| {
            Ok(match self.transition(transition)? {
                Outcome::Accepted => json!({"status": "applied"}),
                Outcome::Duplicate => json!({"status": "duplicate"}),
                Outcome::Refused(_, reason) => json!({"status": "rejected", "reason": reason}),
            })
        });
        ok(json!({"results": results.collect::<Result<Value, Violation>>()?}))
    }

    fn transition(&mut self, transition: &Value) -> Result<Outcome, Violation> {
        const TRANSITION: Fields = &[
            ("client_event_id", Text),
            ("epic_code", Text),
            ("event_type", OneOf(MIRRORABLE)),
            ("payload", Anything),
        ];
        catalogue::check(transition, TRANSITION)?;
        let (event_type, payload) =
            (transition["event_type"].as_str().unwrap(), &transition["payload"]);
        // The payloads of these two are not known.
        if !["slice_opened", "phase_reverted"].contains(&event_type) {
            catalogue::check_payload(event_type, payload)?;
        }
        let slice = self.model.slices.iter().find(|slice| transition["epic_code"] == slice.code);
        let Some(slice_id) = slice.map(|slice| json!(slice.id)) else {
            return Ok(Outcome::Refused(422, "the epic is not in the graph".to_owned()));
        };
        let event =
            self.event(&transition["client_event_id"], &slice_id, event_type, payload.clone());
        Ok(self.model.apply(event))
    }

    fn manifest(&self) -> Value {
        let published = self.model.files.iter().map(|(path, content)| {
            json!({"path": path, "sha256": sha256(content), "type_key": "rule", "version": 1})
        });
        let unchecked = self.model.unchecked_files.iter().map(|(entry, _)| entry.clone());
        self.model
            .dialect
            .manifest(self.model.manifest_hash(), published.chain(unchecked).collect())
    }

    fn file(&self) -> Result<Response, Violation> {
        let (model, query) = (&*self.model, &self.request.query);
        let (path, sha) = query.get("path").zip(query.get("sha256")).ok_or("no path or sha256")?;
        let published = model.files.get(path).filter(|content| sha256(content) == *sha);
        let unchecked = model.unchecked_files.iter().find(|(entry, _)| entry["path"] == *path);
        Ok(match published.or(unchecked.map(|(_, content)| content)) {
            Some(content) if model.dialect == Dialect::Early => {
                Response::typed(200, "text/plain", content.clone())
            }
            Some(content) => Response::json(200, json!({"content": content})),
            None => model.dialect.error(404, "no such version"),
        })
    }
}
