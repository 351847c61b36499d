//! The console of a team's hub. The cookie holds an admin's token, so that any replica can check
//! it, and revoking the token ends the session.

use axum::extract::{Path, Request, State};
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::access::{self, Form, Posted};
use super::page::lone_page;
use super::{Answer, Refusal, Visit, inbox};
use crate::error::{Error, Result};
use crate::hub::{Bearer, DEFAULT_PROJECT, Hub, Person};

const ROOT: &str = "/console";

pub fn router(hub: Hub) -> Router {
    let project = Router::new()
        .route("/inbox", get(show_inbox).with_state(hub.clone()))
        .route("/sign-out", post(sign_out))
        .merge(super::pages(hub.clone()))
        .route_layer(middleware::from_fn_with_state(hub.clone(), admit));
    let entrance = get(async || Redirect::to(&board_of(DEFAULT_PROJECT))).post(sign_in);
    Router::new()
        .route(ROOT, entrance.with_state(hub))
        .route("/", get(async || Redirect::to(ROOT)))
        .route("/console/", get(async || Redirect::to(ROOT)))
        .route("/console/{*rest}", get(async || Refusal::no_such_page()))
        .nest("/console/projects/{project}", project)
        .merge(super::assets())
        .route_layer(middleware::from_fn(access::shield))
}

fn base_of(project: &str) -> String {
    format!("{ROOT}/projects/{project}")
}

fn board_of(project: &str) -> String {
    format!("{}/board", base_of(project))
}

#[derive(Deserialize)]
struct Within {
    project: String,
}

async fn admit(
    State(hub): State<Hub>,
    Path(Within { project }): Path<Within>,
    mut request: Request,
    next: Next,
) -> Answer {
    let headers = request.headers().clone();
    let page = request.uri().path_and_query().filter(|_| request.method().is_safe());
    let asked = page.map(|page| format!("{}{page}", base_of(&project))).unwrap_or_default();
    let visit = tokio::task::spawn_blocking(move || visit(&hub, project, &headers));
    match visit.await.map_err(Refusal::failed)? {
        Ok(visit) => {
            request.extensions_mut().insert(visit);
            Ok(next.run(request).await)
        }
        Err(Error::Unauthorized) => Ok(sign_in_page("Sign in with an admin's token.", &asked)),
        Err(error) => Err(error.into()),
    }
}

fn visit(hub: &Hub, project: String, headers: &HeaderMap) -> Result<Visit> {
    let secret = access::cookie(headers).ok_or(Error::Unauthorized)?;
    let base = base_of(&project);
    let mut visit =
        Visit::new(Person { name: admin(hub, &secret)?, project }, base, &secret, headers);
    visit.waiting = inbox::count(hub, &visit.person)?;
    visit.menu = menu(hub, &visit)?;
    Ok(visit)
}

/// The name of the admin whose token this is.
fn admin(hub: &Hub, secret: &str) -> Result<String> {
    let token = hub.authenticate(secret)?;
    match token.project {
        None => Ok(token.name),
        Some(project) => Err(hub.forbid(&Bearer { key: token.name, project }, "the console")),
    }
}

fn menu(hub: &Hub, visit: &Visit) -> Result<Markup> {
    Ok(html! {
        details.menu {
            summary { (visit.person.name) }
            div.card {
                span.quiet { "Projects" }
                @for project in hub.projects()? { a href=(board_of(&project.id)) { (project.id) } }
                (visit.form("sign-out", &[], html! { button data-leaves { "Sign out" } }))
            }
        }
    })
}

/// `next` is the page that was asked for.
fn sign_in_page(message: &str, next: &str) -> Response {
    let form = html! {
        form method="post" action=(ROOT) {
            input type="hidden" name="next" value=(next);
            label.field { span { "Token" } input type="password" name="secret" required autofocus; }
            button.primary { "Sign in" }
        }
    };
    (StatusCode::UNAUTHORIZED, lone_page(message, form)).into_response()
}

async fn sign_in(State(hub): State<Hub>, request: Request) -> Answer {
    #[derive(Deserialize)]
    struct Credentials {
        secret: String,
        #[serde(default)]
        next: String,
    }

    // Only the browser knows whether it speaks TLS, which may end at a proxy.
    let origin = request.headers().get(ORIGIN);
    let secure = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let Credentials { secret, next } = Form::read(request).await?.fields()?;
    let is_ours = next.starts_with(&base_of("")) && next.chars().all(|c| c.is_ascii_graphic());
    let next = if is_ours { next.as_str() } else { ROOT };
    let cookie = access::set_cookie(Some(secret.trim()), ROOT, secure);
    let checked = tokio::task::spawn_blocking(move || admin(&hub, secret.trim()));
    match checked.await.map_err(Refusal::failed)? {
        Ok(_) => Ok(([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()),
        Err(Error::Unauthorized) => Ok(sign_in_page("That token is unknown or revoked.", next)),
        Err(Error::Forbidden(_)) => {
            Ok(sign_in_page("That is an agent's token. Use an admin's.", next))
        }
        Err(error) => Err(error.into()),
    }
}

async fn sign_out(_: Posted<IgnoredAny>) -> Response {
    ([(SET_COOKIE, access::set_cookie(None, ROOT, false))], Redirect::to(ROOT)).into_response()
}

async fn show_inbox(State(hub): State<Hub>, Extension(visit): Extension<Visit>) -> Answer {
    visit.show(move |visit| Ok(inbox::page(&inbox::items(&hub, visit)?))).await
}
