//! An upload's body as a stream of bytes: the file itself, or a multipart form with one file.

use std::error::Error as _;
use std::io::{self, Read};

use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderName, StatusCode};
use bytes::{Buf, Bytes};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::input::{Format, Input, upload_too_large};
use futures_util::{Stream, StreamExt};
use http_body_util::Limited;
use tokio::sync::mpsc;

use super::format_of;
use crate::api::{AppState, Problem};

/// How far the client may run ahead of the parser, in pieces of up to a few hundred kilobytes.
const PIECES_AHEAD: usize = 16;

/// Stands for the body in the OpenAPI document.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct UploadedFile(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

pub struct Upload(Input);

impl Upload {
    /// `?format=` beats the `Content-Type`.
    pub fn into_input(self, format: Option<Format>) -> Input {
        Input { format: format.or(self.0.format), ..self.0 }
    }
}

impl FromRequest<AppState> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        let settings = state.store()?.settings();
        let limit = settings.max_upload_bytes;
        let headers = request.headers();
        let header = |name: HeaderName| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if header(CONTENT_LENGTH).parse().is_ok_and(|length: u64| length > limit) {
            return Err(upload_too_large(limit).into());
        }
        if !matches!(header(CONTENT_ENCODING), "" | "identity" | "gzip" | "x-gzip") {
            let detail = "an upload's Content-Encoding may only be gzip; send it so, or uncompressed";
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, detail));
        }

        let format = format_of(header(CONTENT_TYPE));
        let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
        if header(CONTENT_TYPE).to_ascii_lowercase().starts_with("multipart/") {
            let request =
                request.map(|body| axum::body::Body::new(Limited::new(body, limit.try_into().unwrap_or(usize::MAX))));
            let form = Multipart::from_request(request, state).await;
            let form = form.map_err(|refusal| Error::Unreadable(format!("the form can't be read: {refusal}")))?;
            tokio::spawn(async move { sender.send(forward_form(form, &sender, limit).await.map(|()| None)).await });
        } else {
            let pieces = request.into_body().into_data_stream().map(|piece| piece.map_err(|cause| cut_short(&cause)));
            tokio::spawn(async move { sender.send(forward(pieces, &sender).await.map(|()| None)).await });
        }
        let input = Input::new("the upload", Pieces { receiver, piece: Some(Bytes::new()) });
        Ok(Self(Input { format, max_bytes: Some(limit), limits: settings.limits, ..input }))
    }
}

/// `None` says that the body has ended well. Without it, a stop is a failure, and nothing is stored.
type Piece = Result<Option<Bytes>>;

async fn forward(pieces: impl Stream<Item = Result<Bytes>>, sender: &mpsc::Sender<Piece>) -> Result<()> {
    let mut pieces = std::pin::pin!(pieces.take_until(sender.closed()));
    while let Some(piece) = pieces.next().await {
        sender.send(Ok(Some(piece?))).await.map_err(|_| Error::Cancelled)?;
    }
    Ok(())
}

async fn forward_form(mut form: Multipart, sender: &mpsc::Sender<Piece>, limit: u64) -> Result<()> {
    let broken = |cause: axum::extract::multipart::MultipartError| match cause.status() {
        StatusCode::PAYLOAD_TOO_LARGE => upload_too_large(limit),
        _ => cut_short(cause.source().unwrap_or(&cause)),
    };
    let not_one = || Error::Invalid("the form should hold one file and nothing else; put settings in the query".into());
    let file = form.next_field().await.map_err(broken)?.ok_or_else(not_one)?;
    if file.file_name().is_none() && file.name() != Some("file") {
        return Err(not_one());
    }
    forward(file.map(|piece| piece.map_err(broken)), sender).await?;
    if !sender.is_closed() && form.next_field().await.map_err(broken)?.is_some() {
        return Err(not_one());
    }
    Ok(())
}

fn cut_short(cause: &dyn std::error::Error) -> Error {
    Error::Unreadable(format!("the upload was cut short ({cause}), so nothing was stored; send it again"))
}

struct Pieces {
    receiver: mpsc::Receiver<Piece>,
    piece: Option<Bytes>,
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.as_ref().is_some_and(Bytes::is_empty) {
            self.piece = self.receiver.blocking_recv().unwrap_or(Err(Error::Cancelled)).map_err(io::Error::other)?;
        }
        self.piece.as_mut().map_or(Ok(0), |piece| piece.reader().read(buffer))
    }
}
