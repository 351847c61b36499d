//! Export and restore. Both go through a temporary file, so that a project of any size passes in
//! bounded memory and a slow client never holds a transaction open.

use std::io::{self, BufReader, BufWriter, Seek};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;
use tokio_util::io::{ReaderStream, StreamReader};

use super::Api;
use super::caller::Caller;
use super::exchange::{JSON_LINES, Output, Shape};
use super::route::{Route, admit, blocking};
use crate::error::{Error, Result};
use crate::hub::Person;
use crate::views::Restored;

const EXPORT_BYTES: u64 = 8 << 30;

pub fn routes() -> [Route; 2] {
    [
        Route {
            api: Person::API,
            method: Method::GET,
            path: format!("{}/export", Person::PREFIX),
            summary: "Export the project",
            input: |_| Shape::Nothing,
            output: |_| Shape::Lines,
            needs_body: false,
            may_be_empty: false,
            handler: get(export),
        },
        Route {
            api: Person::API,
            method: Method::POST,
            path: format!("{}/restore", Person::PREFIX),
            summary: "Load an export into an unused project",
            input: |_| Shape::Lines,
            output: Json::<Restored>::shape,
            needs_body: true,
            may_be_empty: false,
            handler: post(restore),
        },
    ]
}

async fn export(State(api): State<Arc<Api>>, parts: Parts) -> Result<Response> {
    let (call, _) = admit::<Person>(api, parts).await?;
    let spool = blocking(move || {
        let mut spool = tempfile::tempfile().map_err(spool_failed)?;
        call.hub.export(&call.by, BufWriter::new(&spool))?;
        spool.rewind().map(|()| spool).map_err(spool_failed)
    });
    let lines = ReaderStream::new(tokio::fs::File::from_std(spool.await?));
    Ok(([(CONTENT_TYPE, JSON_LINES)], Body::from_stream(lines)).into_response())
}

async fn restore(State(api): State<Arc<Api>>, request: Request) -> Result<Json<Restored>> {
    let (parts, body) = request.into_parts();
    let (call, _) = admit::<Person>(api, parts).await?;
    let mut spool = tokio::fs::File::from_std(tempfile::tempfile().map_err(spool_failed)?);
    let mut upload =
        StreamReader::new(body.into_data_stream().map_err(io::Error::other)).take(EXPORT_BYTES + 1);
    if tokio::io::copy(&mut upload, &mut spool).await.map_err(spool_failed)? > EXPORT_BYTES {
        return Err(Error::TooLarge(format!("an export is at most {} GB", EXPORT_BYTES >> 30)));
    }
    let mut spool = spool.into_std().await;
    blocking(move || {
        spool.rewind().map_err(spool_failed)?;
        call.hub.restore(&call.by, BufReader::new(spool)).map(Json)
    })
    .await
}

fn spool_failed(cause: io::Error) -> Error {
    Error::Storage(format!("the hub cannot keep the export in its temporary folder: {cause}"))
}
