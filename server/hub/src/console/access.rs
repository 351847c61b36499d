//! What keeps other sites out: response headers, the cookie, and the checks on a post.

use axum::extract::{FromRequest, Request};
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use subtle::ConstantTimeEq;

use super::{Refusal, Visit};
use crate::model::sha256;

const COOKIE_NAME: &str = "trycore_console";
const FORM_BYTES: usize = 1 << 20;
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer`, a browser would post our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// The outermost middleware: refuses a post from another origin, and sets the policy headers.
pub async fn shield(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_same_origin(request.headers()) {
        next.run(request).await
    } else {
        Refusal::new(StatusCode::FORBIDDEN, "This form was sent by another site.").into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// The browser's own word comes first, since a proxy may have rewritten `Host`.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text(ORIGIN.as_str())) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == text(HOST.as_str()))
        }
        // No browser sent this, and the form's token still has to be right.
        (None, None) => true,
    }
}

/// The secret in the request's cookie.
pub fn cookie(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut pairs = lines.flat_map(|line| line.split(';')).filter_map(|it| it.split_once('='));
    let (_, value) = pairs.find(|(name, _)| name.trim() == COOKIE_NAME)?;
    String::from_utf8(hex::decode(value).ok()?).ok()
}

/// The `Set-Cookie` that keeps `secret` until the browser closes, or with none forgets it.
pub fn set_cookie(secret: Option<&str>, path: &str, secure: bool) -> String {
    let value = secret.map_or("; Max-Age=0".to_owned(), hex::encode);
    let secure = if secure { "; Secure" } else { "" };
    format!("{COOKIE_NAME}={value}; Path={path}; HttpOnly; SameSite=Strict{secure}")
}

/// Takes as long wherever the two differ.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

/// What forms carry to show that they came from a page that the bearer of `secret` was given.
pub fn form_token(secret: &str) -> String {
    sha256(&format!("console form {secret}"))
}

/// The fields of a form that carried its visit's token.
pub struct Posted<T>(pub Visit, pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Posted<T> {
    type Rejection = Refusal;

    async fn from_request(mut request: Request, _: &S) -> Result<Posted<T>, Refusal> {
        #[derive(Deserialize)]
        struct Signed {
            #[serde(default)]
            token: String,
        }

        let visit = request.extensions_mut().remove::<Visit>();
        let form = Form::read(request).await?;
        let Signed { token } = form.fields()?;
        let stale = || {
            Refusal::new(StatusCode::FORBIDDEN, "This form is not from this session. Reload it.")
        };
        let visit = visit.filter(|it| is_same_secret(&token, &it.form_token)).ok_or_else(stale)?;
        Ok(Posted(visit, form.fields()?))
    }
}

/// The body of a post, whoever sent it.
pub(super) struct Form(axum::body::Bytes);

impl Form {
    pub async fn read(request: Request) -> Result<Form, Refusal> {
        axum::body::to_bytes(request.into_body(), FORM_BYTES).await.map(Form).map_err(|_| {
            let message = format!("A form is at most {} MB.", FORM_BYTES >> 20);
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        })
    }

    pub fn fields<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        serde_urlencoded::from_bytes(&self.0)
            .map_err(|error| Refusal::invalid(format!("The form cannot be read: {error}.")))
    }
}
