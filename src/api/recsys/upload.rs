//! An upload's body as streams of bytes: the file itself, or the files of a multipart form.

use std::error::Error as _;
use std::io::{self, Read};

use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderName, StatusCode};
use bytes::{Buf, Bytes};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::input::{Format, Input, Limits, Mapping, upload_too_large};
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

    pub fn into_log(self, format: Option<Format>, map: Option<&str>, titles: Option<bool>) -> Result<Input> {
        let mapping = Mapping::parse(map.unwrap_or_default())?;
        Ok(Input { mapping, titles: titles.unwrap_or(true), ..self.into_input(format) })
    }
}

impl FromRequest<AppState> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        Ok(Files::open(request, state, &[]).await?.next().await?.1)
    }
}

/// What a file in a form is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Catalog,
    Order,
    /// The route's own file, which comes last.
    Main,
}

/// The parts that may come before a log: each one's name in the form, and what errors call it.
const BEFORE_A_LOG: &[Leading] = &[("catalog", "the catalog", Part::Catalog), ("order", "the item order", Part::Order)];

type Leading = (&'static str, &'static str, Part);

/// A log's upload. Each file must be read to its end before the next is asked for.
pub struct Files(mpsc::Receiver<Result<(Part, Upload)>>);

impl FromRequest<AppState> for Files {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &AppState) -> Result<Self, Problem> {
        Self::open(request, state, BEFORE_A_LOG).await
    }
}

impl Files {
    pub async fn next(&mut self) -> Result<(Part, Upload)> {
        self.0.recv().await.unwrap_or(Err(Error::Cancelled))
    }

    async fn open(request: Request, state: &AppState, leading: &'static [Leading]) -> Result<Self, Problem> {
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
        let (files, receiver) = mpsc::channel(1);
        let feed = Feed { files, format, limit, limits: settings.limits };
        if header(CONTENT_TYPE).to_ascii_lowercase().starts_with("multipart/") {
            let request =
                request.map(|body| axum::body::Body::new(Limited::new(body, limit.try_into().unwrap_or(usize::MAX))));
            let form = Multipart::from_request(request, state).await;
            let form = form.map_err(|refusal| Error::Unreadable(format!("the form can't be read: {refusal}")))?;
            tokio::spawn(async move {
                if let Err(error) = feed.forward_form(form, leading).await {
                    _ = feed.files.send(Err(error)).await;
                }
            });
        } else {
            let pieces = request.into_body().into_data_stream().map(|piece| piece.map_err(|cause| cut_short(&cause)));
            let sender = feed.start(Part::Main, "the upload".into()).await?;
            tokio::spawn(async move { sender.send(forward(pieces, &sender).await.map(|()| None)).await });
        }
        Ok(Self(receiver))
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

/// The sending end of [`Files`].
struct Feed {
    files: mpsc::Sender<Result<(Part, Upload)>>,
    format: Option<Format>,
    limit: u64,
    limits: Limits,
}

impl Feed {
    /// Announces a file, and gives the way to send its bytes.
    async fn start(&self, part: Part, name: String) -> Result<mpsc::Sender<Piece>> {
        let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
        let input = Input::new(name, Pieces { receiver, piece: Some(Bytes::new()) });
        let input = Input { format: self.format, max_bytes: Some(self.limit), limits: self.limits, ..input };
        self.files.send(Ok((part, Upload(input)))).await.map_err(|_| Error::Cancelled)?;
        Ok(sender)
    }

    async fn forward_form(&self, mut form: Multipart, leading: &[Leading]) -> Result<()> {
        let broken = |cause: axum::extract::multipart::MultipartError| match cause.status() {
            StatusCode::PAYLOAD_TOO_LARGE => upload_too_large(self.limit),
            _ => cut_short(cause.source().unwrap_or(&cause)),
        };
        let not_one = || {
            let rest =
                if leading.is_empty() { "nothing else" } else { "before it at most a catalog and an order part" };
            Error::Invalid(format!("the form should hold one file, and {rest}; put settings in the query"))
        };
        let mut allowed = leading.to_vec();
        loop {
            let file = form.next_field().await.map_err(broken)?.ok_or_else(not_one)?;
            let (title, part) = match allowed.iter().position(|(name, ..)| file.name() == Some(name)) {
                Some(at) => (allowed[at].1, allowed.swap_remove(at).2),
                None if file.file_name().is_none() && !matches!(file.name(), Some("file" | "log")) => {
                    return Err(not_one());
                }
                None => (if leading.is_empty() { "the upload" } else { "the log" }, Part::Main),
            };
            let name = file.file_name().map_or_else(|| title.to_owned(), |name| format!("{title} {name:.100}"));
            let sender = self.start(part, name).await?;
            let mut outcome = forward(file.map(|piece| piece.map_err(broken)), &sender).await;
            if part == Part::Main && outcome.is_ok() && !sender.is_closed() {
                outcome =
                    form.next_field().await.map_err(broken).and_then(|more| more.map_or(Ok(()), |_| Err(not_one())));
            }
            let is_refused = sender.send(outcome.clone().map(|()| None)).await.is_err();
            if part == Part::Main || is_refused || outcome.is_err() {
                return outcome;
            }
        }
    }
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
