//! Who is calling, and whether they may.

use std::time::Instant;

use axum::extract::Query;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use serde::Deserialize;

use super::route::PathParams;
use super::strangers::Recognition;
use super::{AdminAccess, Api};
use crate::error::{Error, Result};
use crate::hub::{Bearer, DEFAULT_PROJECT, Person};
use crate::model::access::TokenInfo;
use crate::model::limits;

pub trait Caller: Sized + Send + 'static {
    /// The name of the API that this kind of caller uses, and where it is mounted.
    const API: &'static str;
    const PREFIX: &'static str;
    const BODY_BYTES: usize;

    fn identify(api: &Api, request: &Parts, path: &PathParams) -> Result<Self>;
}

impl Caller for Bearer {
    const API: &'static str = "agent";
    const PREFIX: &'static str = "/api/orchestrator";
    const BODY_BYTES: usize = limits::BODY_BYTES;

    fn identify(api: &Api, request: &Parts, path: &PathParams) -> Result<Bearer> {
        let token = bearer(api, request)?.ok_or(Error::Unauthorized)?;
        let not_an_agent =
            || Error::Forbidden("this route takes an agent's token, not an admin's".into());
        let agent = Bearer { key: token.name, project: token.project.ok_or_else(not_an_agent)? };
        for (param, own) in [("project", &agent.project), ("agent_key", &agent.key)] {
            if path.get(param).is_some_and(|named| named != own) {
                return Err(api.hub.forbid(&agent, &describe(request)));
            }
        }
        Ok(agent)
    }
}

impl Caller for Person {
    const API: &'static str = "admin";
    const PREFIX: &'static str = "/api/admin";
    const BODY_BYTES: usize = limits::ADMIN_BODY_BYTES;

    fn identify(api: &Api, request: &Parts, _: &PathParams) -> Result<Person> {
        #[derive(Deserialize)]
        struct Selection {
            project: Option<String>,
        }

        let name = match bearer(api, request)? {
            None if api.admin_access == AdminAccess::Owner => Person::owner().name,
            None => return Err(Error::Unauthorized),
            Some(TokenInfo { name, project: None, .. }) => name,
            Some(TokenInfo { name, project: Some(project), .. }) => {
                return Err(api.hub.forbid(&Bearer { key: name, project }, &describe(request)));
            }
        };
        let Query(Selection { project }) =
            Query::try_from_uri(&request.uri).map_err(Error::invalid)?;
        Ok(Person { name, project: project.unwrap_or_else(|| DEFAULT_PROJECT.to_owned()) })
    }
}

/// The valid token that the request bears; none if it has no `Authorization` at all.
fn bearer(api: &Api, request: &Parts) -> Result<Option<TokenInfo>> {
    let Some(header) = request.headers.get(AUTHORIZATION) else { return Ok(None) };
    let words = header.to_str().ok().and_then(|header| header.split_once(' '));
    let (_, secret) = words
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or(Error::Unauthorized)?;
    let token = api.hub.authenticate(secret.trim())?;
    Recognition::grant(request);
    api.limiter.admit(&token.id, Instant::now())?;
    Ok(Some(token))
}

fn describe(request: &Parts) -> String {
    format!("{} {:.200}", request.method, request.uri.path())
}
