//! Web and e-mail addresses.

use std::ops::Range;

use evenkeel_common::text;
use evenkeel_language::values::Symbol;
use linkify::{LinkFinder, LinkKind};

use super::cursor::Cursor;
use super::{Kind, Reading};

/// With no scheme, `www.` or path, only these tell a site from `notes.txt` or a missing space after a full stop.
const COMMON_DOMAINS: &str =
    "com org net edu gov io co ai app dev info biz eu uk us ca au de fr nl pl cz se br ru ua jp kr cn рф";

/// Each address, without its scheme, `www.` and last slash, and with its host in lower case.
pub fn find(text: &str) -> Vec<(Range<usize>, String)> {
    let mut finder = LinkFinder::new();
    finder.url_must_have_scheme(false);
    // Chinese and Japanese put no space after a link.
    let ends_link =
        |sign: char| sign.is_whitespace() || text::is_spaceless(sign) || "。、，！？（）「」«»“”".contains(sign);
    let mut found = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(ends_link) {
        let run = piece.strip_suffix(ends_link).unwrap_or(piece);
        // The finder takes only Latin top-level domains, so it is shown one of as many bytes.
        let shown = run.contains(['.', ':']).then(|| run.replace(".рф", ".xnrf"));
        for link in shown.iter().flat_map(|shown| finder.links(shown)) {
            let Some(written) = run.get(link.start()..link.end()) else { continue };
            let address = if *link.kind() == LinkKind::Email { Some(written.to_lowercase()) } else { site(written) };
            found.extend(address.map(|address| (start + link.start()..start + link.end(), address)));
        }
        start += piece.len();
    }
    found
}

fn site(written: &str) -> Option<String> {
    let (scheme, rest) = written.split_once("://").unwrap_or(("", written));
    let (host, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (domain, host) = (host.rsplit('.').next()?, host.to_lowercase());
    let sure = !scheme.is_empty()
        || host.starts_with("www.")
        || (path.len() > 1 && host.is_ascii() && domain.bytes().all(|byte| byte.is_ascii_lowercase()))
        || (is_common(&domain.to_lowercase()) && (domain.len() > 2 || !domain.contains(char::is_uppercase)));
    sure.then(|| format!("{}{}", host.trim_start_matches("www."), path.trim_end_matches('/')))
}

fn is_common(domain: &str) -> bool {
    COMMON_DOMAINS.split(' ').any(|common| common == domain)
}

/// A written address, or `anna at example dot com`.
pub fn link(next: &mut Cursor) -> Option<Reading> {
    const MOST_WORDS: usize = 8;
    let first = next.token(0)?;
    if next.expect(Symbol::Link).is_some() {
        return Some(Reading::new(Kind::Link, &first.folded));
    }
    if !first.is_letters() || !(next.is(1, Symbol::Dot) || next.is(1, Symbol::AtSign)) {
        return None;
    }
    let mut address = first.folded.clone();
    let mut sure = None;
    let mut ahead = *next;
    ahead.at += 1;
    for _ in 0..MOST_WORDS {
        let mark = match ahead.token(0) {
            Some(token) if token.is(Symbol::Dot) => '.',
            Some(token) if token.is(Symbol::AtSign) && !address.contains('@') => '@',
            _ => break,
        };
        let Some(word) = ahead.token(1).filter(|word| word.symbol != Symbol::Link && word.is_letters()) else { break };
        address = format!("{address}{mark}{}", word.folded);
        ahead.at += 2;
        if mark == '.' && is_common(&word.folded) {
            sure = Some((ahead, address.trim_start_matches("www.").to_owned()));
        }
    }
    let (end, address) = sure?;
    *next = end;
    // In `look at example dot com` there is no user.
    let site = address.split_once('@').map(|(_, site)| site.trim_start_matches("www.").to_owned());
    Some(Reading::new(Kind::Link, address).or(site))
}
