//! `multipart/mixed` bodies whose parts are HTTP messages. Google's Python client ends its lines with a bare LF, which
//! the crates for `multipart/form-data` refuse.

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Request, StatusCode};
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use serde::Serialize;

const MOST_HEADERS: usize = 64;

pub fn boundary(headers: &HeaderMap) -> Result<String> {
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse::<mime::Mime>().ok());
    let boundary = media_type.and_then(|it| Some(it.get_param(mime::BOUNDARY)?.to_string()));
    boundary.ok_or_else(|| Error::Unreadable("a batch needs `Content-Type: multipart/mixed; boundary=..`".into()))
}

/// What lies between the boundaries.
pub fn split<'a>(body: &'a [u8], boundary: &'a str) -> Result<impl Iterator<Item = &'a [u8]> + Clone> {
    let marks = move |line: &[u8], ending: &[u8]| {
        let rest = line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(boundary.as_bytes()));
        rest.is_some_and(|rest| rest.trim_ascii_end() == ending)
    };
    let cut_short = || Error::Unreadable("the batch lacks its closing boundary; send all of it".into());
    let (end, _) = lines(body).find(|(_, line)| marks(line, b"--")).ok_or_else(cut_short)?;
    let edges = lines(&body[..end]).filter(move |(_, line)| marks(line, b"")).chain([(end, &[][..])]);
    Ok(edges.tuple_windows().map(move |((start, line), (end, _))| &body[start + line.len()..end]))
}

/// Each line, with its ending, after its offset.
fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line)))
}

pub struct Part<'a> {
    /// Its `Content-ID`, on one line and without the angle brackets.
    pub id: Option<String>,
    pub content: &'a [u8],
}

impl<'a> Part<'a> {
    pub fn read(part: &'a [u8]) -> Self {
        let blank = lines(part).find(|(_, line)| line.trim_ascii().is_empty());
        let (head, content) = part.split_at(blank.map_or(part.len(), |(offset, line)| offset + line.len()));
        // A long header goes on in lines that start with a space.
        let head = String::from_utf8_lossy(head).replace('\r', "").replace("\n ", " ").replace("\n\t", " ");
        let id = head
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.eq_ignore_ascii_case("content-id"));
        Self { id: id.map(|(_, id)| id.trim().trim_matches(['<', '>']).to_owned()), content }
    }
}

/// The HTTP request that a part holds. The part's end is its end, whatever its `Content-Length`.
pub fn request(content: &[u8]) -> Result<Request<&[u8]>> {
    let wrong = |cause: &dyn std::fmt::Display| Error::Unreadable(format!("the part is not an HTTP request: {cause}"));
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    // Google's own examples leave the version out.
    let (line, rest) = content.split_at(lines(content).next().map_or(0, |(_, line)| line.len()));
    let mut words = line.trim_ascii().split(|&byte| byte == b' ');
    let request = Request::builder().method(words.next().unwrap_or_default()).uri(words.next().unwrap_or_default());
    let httparse::Status::Complete((length, headers)) =
        httparse::parse_headers(rest, &mut headers).map_err(|cause| wrong(&cause))?
    else {
        return Err(wrong(&"no blank line ends its headers"));
    };
    let request = headers.iter().fold(request, |request, header| request.header(header.name, header.value));
    request.body(&rest[length..]).map_err(|cause| wrong(&cause))
}

pub struct Writer {
    boundary: String,
    body: String,
}

impl Default for Writer {
    fn default() -> Self {
        Self { boundary: format!("batch_{:032x}", rand::random::<u128>()), body: String::new() }
    }
}

impl Writer {
    pub fn content_type(&self) -> String {
        format!("multipart/mixed; boundary={}", self.boundary)
    }

    /// Adds the response to the part of this id.
    pub fn add(&mut self, id: Option<&str>, status: StatusCode, body: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(body).map_err(Error::internal)?;
        let id = id.map(|id| format!("Content-ID: <response-{id}>\r\n")).unwrap_or_default();
        self.body += &format!(
            "--{}\r\nContent-Type: application/http\r\n{id}\r\n\
             HTTP/1.1 {status}\r\nContent-Type: application/json; charset=UTF-8\r\nContent-Length: {}\r\n\r\n{json}\r\n",
            self.boundary,
            json.len()
        );
        Ok(())
    }

    pub fn finish(self) -> String {
        format!("{}--{}--\r\n", self.body, self.boundary)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn calls_are_read_with_either_line_ending(
            bodies in prop::collection::vec("\\{(--b|--b--|\n--bb|\n\nя|я| ){0,6}\\}", 0..5),
            end in "\r?\n",
            version in "( HTTP/1\\.1)?",
        ) {
            let part = |body| format!("--b{end}content-id: <a +{end} b>{end}{end}POST /x?key=k{version}{end}A: 1{end}{end}{body}{end}");
            let batch = format!("preamble{end}{}--b--", bodies.iter().map(part).join(""));
            let parts = split(batch.as_bytes(), "b").unwrap().map(Part::read).collect_vec();
            prop_assert_eq!(parts.len(), bodies.len());
            for (part, body) in parts.iter().zip(&bodies) {
                let request = request(part.content).unwrap();
                prop_assert_eq!((part.id.as_deref(), request.uri().query()), (Some("a + b"), Some("key=k")));
                prop_assert_eq!(request.body().trim_ascii_end(), body.as_bytes());
            }
            prop_assert!(split(&batch.as_bytes()[..batch.len() - 1], "b").is_err());
        }

        #[test]
        fn an_id_never_holds_a_line_break(part in "Content-ID:(\r|\n| |\t|<|a|:){0,12}") {
            prop_assert!(!Part::read(part.as_bytes()).id.unwrap().contains(['\r', '\n']));
        }
    }
}
