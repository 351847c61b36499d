//! Requests with exactly the headers that a test gives, and no redirect followed.

use reqwest::redirect::Policy;
use reqwest::{Client, Method};
use trycore_tests::sandbox::DEADLINE;
use trycore_tests::served::Reply;

pub type Headers<'a> = &'a [(&'a str, &'a str)];

pub fn get(url: &str, headers: Headers) -> Reply {
    send(Method::GET, url, headers, "")
}

pub fn post(url: &str, headers: Headers, form: &str) -> Reply {
    send(Method::POST, url, headers, form)
}

#[expect(deprecated, reason = "ring is the one provider that the workspace builds")]
fn send(method: Method, url: &str, headers: Headers, body: &str) -> Reply {
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    let mut request = client.timeout(DEADLINE).build().unwrap().request(method, url);
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let response = request.body(body.to_owned()).send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Reply { status, headers, text: response.text().await.unwrap() }
    })
}

#[track_caller]
pub fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers[name].to_str().unwrap()
}

/// The `Cookie` that a browser would send after this reply.
#[track_caller]
pub fn cookie(reply: &Reply) -> String {
    header(reply, "set-cookie").split(';').next().unwrap().to_owned()
}

/// The value of a page's first hidden field of this name.
#[track_caller]
pub fn field(page: &Reply, name: &str) -> String {
    let (_, rest) = page.text.split_once(&format!("name=\"{name}\" value=\"")).expect(name);
    rest.split('"').next().unwrap().to_owned()
}
