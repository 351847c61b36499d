//! The frame around every page, and the page that says no.

use std::fmt::Display;

use axum::http::header::{ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

use super::access;
use crate::error::Error;
use crate::hub::Person;
use crate::model::sha256;

/// What a handler gives.
pub type Answer = Result<Response, Refusal>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Tab {
    Board,
    Graph,
    Runs,
    Inbox,
    Work,
}

/// An admitted request: who looks, and at which console.
#[derive(Clone)]
pub struct Visit {
    pub person: Person,
    /// The path below which the pages lie.
    pub base: String,
    /// The repository or the project.
    pub place: String,
    pub tabs: &'static [Tab],
    /// How many things the inbox has.
    pub waiting: usize,
    /// What the header offers beside the tabs.
    pub menu: Markup,
    /// What to do when the server stops answering.
    pub if_lost: &'static str,
    pub(super) form_token: String,
    /// The `ETag` of the version that the browser shows.
    shown: Option<HeaderValue>,
}

pub struct Page {
    pub tab: Tab,
    pub title: String,
    pub body: Markup,
}

/// Why a request is not served.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Tab {
    pub fn path(self) -> String {
        self.to_string().to_lowercase()
    }
}

impl Visit {
    /// The visit of whoever showed `secret`.
    pub fn new(person: Person, base: String, secret: &str, headers: &HeaderMap) -> Visit {
        Visit {
            place: person.project.clone(),
            person,
            base,
            tabs: &[Tab::Board, Tab::Graph, Tab::Inbox],
            waiting: 0,
            menu: Markup::default(),
            if_lost: "It catches up when the hub answers again.",
            form_token: access::form_token(secret),
            shown: headers.get(IF_NONE_MATCH).cloned(),
        }
    }

    pub fn href(&self, path: impl Display) -> String {
        format!("{}/{path}", self.base)
    }

    /// A form that posts `fields`, and the controls in `body`, to `path`.
    pub fn form(&self, path: &str, fields: &[(&str, &str)], body: Markup) -> Markup {
        html! {
            // Going back, a browser would put a draft into whichever form now has its place.
            form method="post" action=(self.href(path)) autocomplete="off" {
                // Enter in a field presses a form's first button, and this one does nothing.
                input type="submit" formmethod="dialog" hidden;
                input type="hidden" name="token" value=(self.form_token);
                @for (name, value) in fields { input type="hidden" name=(name) value=(value); }
                (body)
                p.problem role="alert" data-own {}
            }
        }
    }

    /// Builds a page away from the threads that serve requests, where it may block.
    pub async fn show(
        self,
        build: impl FnOnce(&Visit) -> Result<Page, Refusal> + Send + 'static,
    ) -> Answer {
        let render = move || {
            let html = self.frame(build(&self)?).into_string();
            let tag = format!("\"{:.32}\"", sha256(&html));
            Ok(if self.shown.is_some_and(|shown| shown.as_bytes().ends_with(tag.as_bytes())) {
                (StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response()
            } else {
                ([(ETAG, tag)], Html(html)).into_response()
            })
        };
        tokio::task::spawn_blocking(render).await.map_err(Refusal::failed)?
    }

    /// The answer to a form. The script shows the message and stays where it is.
    pub fn done(&self, message: impl Display) -> Answer {
        let way_back = html! { a.button href=(self.href("inbox")) { "Back to the inbox" } };
        Ok(lone_page(&message.to_string(), way_back).into_response())
    }

    fn frame(&self, Page { tab, title, body }: Page) -> Markup {
        let count = if self.waiting > 0 { format!("({}) ", self.waiting) } else { String::new() };
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header #top {
                span.brand {
                    img src="/console/icon.svg" alt=""; b { "trycore" } span { (self.place) }
                }
                nav aria-label="Pages" {
                    @for &other in self.tabs {
                        a href=(self.href(other.path()))
                            aria-current=[(other == tab).then_some("page")] {
                            (other)
                            @if other == Tab::Inbox && self.waiting > 0 {
                                span.count { (self.waiting) }
                            }
                        }
                    }
                }
                (self.menu)
            }
            p #lost role="alert" hidden {
                "Not connected, so this page may be out of date. "
                (super::parts::prose(self.if_lost))
            }
            p #refused role="alert" hidden { span {} " " a href="" { "Reload" } }
            main #main tabindex="-1" { (body) }
            p #toast role="status" {}
        };
        document(&format!("{count}{title} · {}", self.place), true, body)
    }
}

fn document(title: &str, live: bool, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="/console/icon.svg";
                link rel="stylesheet" href="/console/style.css";
                @if live { script type="module" src="/console/live.js" {} }
            }
            body { (body) }
        }
    }
}

/// A message by itself, which tells nothing of the console behind it.
pub(super) fn lone_page(message: &str, more: Markup) -> Html<String> {
    let body = html! {
        main.lone.card {
            h1.brand { img src="/console/icon.svg" alt=""; "trycore" }
            p #message { (super::parts::prose(message)) }
            (more)
        }
    };
    Html(document("trycore", false, body).into_string())
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Display) -> Refusal {
        Refusal { status, message: super::parts::sentence(&message.to_string()) }
    }

    pub fn invalid(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message)
    }

    /// The state of things forbids it.
    pub fn conflict(message: impl Display) -> Refusal {
        Refusal::new(StatusCode::CONFLICT, message)
    }

    pub fn failed(cause: impl Display) -> Refusal {
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    pub fn no_such_page() -> Refusal {
        Refusal::new(StatusCode::NOT_FOUND, "There is no such page.")
    }

    /// The thing that a form was about is no longer what the person saw.
    pub fn overtaken() -> Refusal {
        Refusal::conflict("This has changed since you read it. Look again.")
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        let message = error.to_string();
        Refusal::new(error.into_response().status(), message)
    }
}

impl From<trycore_base::error::Error> for Refusal {
    fn from(error: trycore_base::error::Error) -> Refusal {
        Refusal::failed(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, lone_page(&self.message, Markup::default())).into_response()
    }
}
