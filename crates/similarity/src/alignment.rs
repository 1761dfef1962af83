//! Cutting two texts that don't fit a cross-encoder into pairs of windows that say the same thing.

use std::borrow::Cow;

use evenkeel_common::{Result, text};
use evenkeel_engine::inference::Model;
use evenkeel_language::stem;
use evenkeel_models::Job;
use foldhash::HashSet;
use itertools::Itertools;

/// Cross-encoders are trained on sentences, and overlook a change in a window much longer than this many tokens.
const SOURCE_WINDOW: usize = 64;
/// What the whole text's distance costs a sentence, against the share of its words that a window has.
const DISTANCE_COST: f64 = 0.5;

/// A window of each text. One that has no partner is paired with an empty one.
pub type Windows<'a> = (&'a str, Cow<'a, str>);

pub fn align<'a>(job: &Job, model: &Model, source: &'a str, rewrite: &'a str) -> Result<Vec<Windows<'a>>> {
    let room = model.pair_window();
    // An ASCII text has no more tokens than bytes, but for one that marks its start.
    let surely_fits = source.len() + rewrite.len() + 2 <= room && source.is_ascii() && rewrite.is_ascii();
    if surely_fits || model.token_ids(source)?.len() + model.token_ids(rewrite)?.len() <= room {
        return Ok(vec![(source, rewrite.into())]);
    }
    let source_room = SOURCE_WINDOW.min(room / 3);
    let windows = model.clone().with_window(source_room).windows(source)?;
    let mut windows = windows.into_iter().map(|(range, _)| &source[range]).peekable();
    let (mut aligned, mut rewrite) = (Vec::new(), rewrite);
    while let Some(window) = windows.next_if(|window| rewrite.starts_with(window)) {
        aligned.push((window, window.into()));
        rewrite = &rewrite[window.len()..];
    }
    let windows = windows.collect_vec();
    if windows.is_empty() {
        aligned.push(("", rewrite.into()));
        return Ok(aligned);
    }

    // A sentence longer than a window is cut as the source's was.
    let cutter = model.clone().with_window(source_room);
    let mut pieces = Vec::new();
    for sentence in text::sentences(rewrite).map(|range| &rewrite[range]) {
        pieces.extend(cutter.windows(sentence)?.into_iter().map(|(range, _)| &sentence[range]));
    }
    // Trimming a window can change its first word's tokens, so some room is left.
    let cutter = model.clone().with_window((room - source_room) * 3 / 4);
    for (window, partner) in windows.iter().zip(distribute(&windows, &pieces, || job.check())?) {
        let parts = cutter.windows(&partner)?.into_iter().map(|(range, _)| &partner[range]).collect_vec();
        let words = stems(window);
        let best = parts.iter().position_max_by_key(|part| stems(part).intersection(&words).count());
        for (index, part) in parts.into_iter().enumerate() {
            aligned.push((if Some(index) == best { window } else { "" }, part.to_owned().into()));
        }
    }
    Ok(aligned)
}

/// Gives each piece to the window that has most of its words, and of equal ones to that at the same place in its text.
fn distribute(windows: &[&str], pieces: &[&str], check: impl Fn() -> Result<()>) -> Result<Vec<String>> {
    let places = |parts: &[&str]| {
        let total = parts.iter().map(|part| part.len()).sum::<usize>().max(1) as f64;
        let ends = parts.iter().scan(0, |end, part| Some(*end + part.len()).inspect(|now| *end = *now));
        std::iter::once(0).chain(ends).map(|end| end as f64 / total).tuple_windows().collect::<Vec<(f64, f64)>>()
    };
    let windows = windows.iter().map(|window| stems(window)).zip(places(windows)).collect_vec();
    let mut partners = vec![String::new(); windows.len()];
    for (piece, (start, end)) in pieces.iter().zip(places(pieces)) {
        check()?;
        let (words, middle) = (stems(piece), f64::midpoint(start, end));
        let fits = windows.iter().map(|(known, (start, end))| {
            let shared = words.intersection(known).count() as f64 / words.len().max(1) as f64;
            shared - DISTANCE_COST * (middle - middle.clamp(*start, *end)).abs()
        });
        partners[fits.position_max_by(f64::total_cmp).unwrap_or(0)].push_str(piece);
    }
    Ok(partners)
}

fn stems(text: &str) -> HashSet<String> {
    text::words(text).map(|word| stem(&text[word])).collect()
}

#[cfg(test)]
mod tests {
    use super::distribute;

    #[test]
    fn a_dropped_or_moved_sentence_leaves_the_others_with_their_partners() {
        let windows = ["The cat sleeps. It purrs. ", "Pay the bill today. ", "Trains leave at noon."];
        let partners =
            distribute(&windows, &["A train leaves at noon. ", "Our cat is sleeping. ", "It purred."], || Ok(()))
                .unwrap();
        assert_eq!(partners, ["Our cat is sleeping. It purred.", "", "A train leaves at noon. "]);
    }
}
