//! Cutting two texts into passages that should say the same. A faithful rewrite may split, merge and reorder sentences.

use std::collections::VecDeque;
use std::ops::Range;

use evenkeel_common::{Result, stats, text};
use evenkeel_engine::inference::Model;
use evenkeel_models::Job;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

/// A pair of up to this many tokens is read whole, as the model was trained to.
const SHORT_PAIR: usize = 96;
/// A sentence looks for its partner among this many on either side of its own place.
const REACH: usize = 48;
/// What the whole text's distance costs a partner, against the share of words and the cosine that it has in common.
const DISTANCE_COST: f64 = 0.3;
/// An endless sentence is cut after one word in this many.
const WORDS_A_PIECE: u64 = 16;

/// Some sentences of the source and of the rewrite, in order, with the space after each. One side may have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Passage {
    pub sides: [Vec<Range<usize>>; 2],
    pub tokens: usize,
}

impl Passage {
    pub fn texts(&self, texts: [&str; 2]) -> [String; 2] {
        [0, 1].map(|side| self.sides[side].iter().map(|sentence| &texts[side][sentence.clone()]).collect())
    }

    /// Where a range of one of `texts` lies in the whole text. It ends with the sentence that it starts in.
    pub fn locate(&self, side: usize, mut range: Range<usize>) -> Option<Range<usize>> {
        for sentence in &self.sides[side] {
            if range.start < sentence.len() {
                return Some(sentence.start + range.start..sentence.end.min(sentence.start + range.end));
            }
            range = range.start - sentence.len()..range.end - sentence.len();
        }
        None
    }

    pub fn join(&mut self, other: &Self) {
        self.tokens += other.tokens;
        for (own, others) in self.sides.iter_mut().zip(&other.sides) {
            own.extend_from_slice(others);
            own.sort_by_key(|sentence| sentence.start);
        }
    }
}

/// Equal for two texts that differ only in spaces and a last full stop.
pub fn wording(text: &str) -> String {
    let text = text.trim();
    text.strip_suffix(['.', '。', '।']).filter(|rest| !rest.is_empty()).unwrap_or(text).split_whitespace().join(" ")
}

struct Sentence<'a> {
    side: usize,
    range: Range<usize>,
    text: &'a str,
    tokens: usize,
    /// From 0 to 1.
    place: f64,
}

/// Every sentence is in one passage, and each passage fits the `model`. `embed` pairs sentences that share no word.
pub fn cut(
    job: &Job,
    model: &Model,
    embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>>,
    texts: [&str; 2],
) -> Result<Vec<Passage>> {
    let mut all = Vec::new();
    for (side, text) in texts.into_iter().enumerate() {
        for (range, tokens) in pieces(model, text)? {
            let place = (range.start + range.end) as f64 / (2 * text.len()) as f64;
            all.push(Sentence { side, text: &text[range.clone()], range, tokens, place });
        }
    }
    let room = model.pair_window();
    if all.iter().map(|sentence| sentence.tokens).sum::<usize>() <= SHORT_PAIR.min(room) {
        let whole = gather(&all, (1..all.len()).map(|other| (0, other)), room).pop();
        return Ok(vec![whole.unwrap_or_default()]);
    }
    Ok(gather(&all, links(&all, embed, || job.check())?, room))
}

/// The sentences with their numbers of tokens. One that would crowd its partner out of the window is cut further.
fn pieces(model: &Model, text: &str) -> Result<Vec<(Range<usize>, usize)>> {
    let (cutter, mut pieces) = (model.clone().with_window(model.pair_window() / 3), Vec::new());
    let windows = |part: Range<usize>| {
        let shifted =
            |(range, tokens): (Range<usize>, usize)| (part.start + range.start..part.start + range.end, tokens);
        Ok::<Vec<_>, evenkeel_common::Error>(cutter.windows(&text[part.clone()])?.into_iter().map(shifted).collect())
    };
    for sentence in sentences(text) {
        match windows(sentence.clone())? {
            whole if whole.len() == 1 => pieces.extend(whole),
            _ => {
                // The words choose the places, so both texts are cut alike however one's length has changed.
                let words =
                    text::words(&text[sentence.clone()]).map(|it| sentence.start + it.start..sentence.start + it.end);
                let is_cut = |word: &Range<usize>| xxh3_64(text[word.clone()].as_bytes()).is_multiple_of(WORDS_A_PIECE);
                let cuts = words.tuple_windows().filter(|(word, _)| is_cut(word)).map(|(_, next)| next.start);
                for (start, end) in [sentence.start].into_iter().chain(cuts).chain([sentence.end]).tuple_windows() {
                    pieces.extend(windows(start..end)?);
                }
            }
        }
    }
    Ok(pieces)
}

/// Unicode's rules also end a sentence at `Dr.` and at each blank line.
fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_abbreviation = |word: &str| match word.chars().count() {
        1 => true,
        2 | 3 => word.starts_with(char::is_uppercase) && word.ends_with(char::is_lowercase),
        _ => false,
    };
    let goes_on = move |sentence: &str| {
        let before_stop = sentence.trim_end_matches(' ').strip_suffix('.');
        before_stop
            .and_then(|rest| rest.rsplit(|c: char| !c.is_alphanumeric()).next())
            .is_some_and(|word| word.starts_with(char::is_alphabetic) && is_abbreviation(word))
    };
    let is_blank = |range: &Range<usize>| text[range.clone()].trim().is_empty();
    let joined = text::sentences(text).coalesce(move |first, second| {
        if is_blank(&second) || goes_on(&text[first.clone()]) {
            Ok(first.start..second.end)
        } else {
            Err((first, second))
        }
    });
    joined.filter(move |sentence| !is_blank(sentence))
}

/// Equal sentences are linked first. Each of the rest is linked to its likeliest partner, the surest first.
fn links(
    all: &[Sentence],
    embed: impl Fn(&[&str]) -> Result<Vec<Vec<f32>>>,
    check: impl Fn() -> Result<()>,
) -> Result<Vec<(usize, usize)>> {
    let (mut links, mut waiting) = (Vec::new(), HashMap::<String, VecDeque<usize>>::default());
    for (at, sentence) in all.iter().enumerate() {
        let equals = waiting.entry(wording(sentence.text)).or_default();
        match sentence.side {
            0 => equals.push_back(at),
            _ => links.extend(equals.pop_front().map(|equal| (equal, at))),
        }
    }
    let linked: HashSet<usize> = links.iter().flat_map(|&(a, b)| [a, b]).collect();
    let sides = [0, 1].map(|side| all.iter().positions(|sentence| sentence.side == side).collect_vec());
    let open = sides.each_ref().map(|side| side.iter().copied().filter(|at| !linked.contains(at)).collect_vec());
    let mut vectors = vec![Vec::new(); all.len()];
    if open.iter().all(|side| !side.is_empty()) && open.iter().any(|side| side.len() > 1) {
        let embedded = embed(&open.iter().flatten().map(|&at| all[at].text.trim()).collect_vec())?;
        open.iter().flatten().zip(embedded).for_each(|(&at, vector)| vectors[at] = vector);
    }
    let words = all.iter().map(|sentence| word_starts(sentence.text)).collect_vec();
    let mut guesses = Vec::new();
    for &at in open.iter().flatten() {
        check()?;
        let other_side = 1 - all[at].side;
        let others = if open[other_side].is_empty() { &sides[other_side] } else { &open[other_side] };
        let middle = others.partition_point(|&other| all[other].place < all[at].place);
        let fit = |&other: &usize| {
            let shared = words[at].intersection(&words[other]).count() as f64 / words[at].len().max(1) as f64;
            let distance = (all[at].place - all[other].place).abs();
            (shared + stats::cosine(&vectors[at], &vectors[other]) - DISTANCE_COST * distance, (at, other))
        };
        let near = &others[middle.saturating_sub(REACH)..others.len().min(middle + REACH)];
        guesses.extend(near.iter().map(fit).max_by(|a, b| a.0.total_cmp(&b.0)));
    }
    links.extend(guesses.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, link)| link));
    Ok(links)
}

/// A word's first letters stand for its stem in any language.
fn word_starts(text: &str) -> HashSet<String> {
    text::words(text).map(|word| text::fold(&text[word]).chars().take(5).collect()).collect()
}

/// Linked sentences share a passage, unless it would then have more than `room` tokens.
fn gather(all: &[Sentence], links: impl IntoIterator<Item = (usize, usize)>, room: usize) -> Vec<Passage> {
    let alone = |sentence: &Sentence| {
        let mut passage = Passage { tokens: sentence.tokens, ..Passage::default() };
        passage.sides[sentence.side].push(sentence.range.clone());
        passage
    };
    let (mut passages, mut owners) = (all.iter().map(alone).collect_vec(), (0..all.len()).collect_vec());
    for (a, b) in links {
        let [a, b] = [a, b].map(|mut at| {
            while owners[at] != at {
                at = owners[at];
            }
            at
        });
        let (first, second) = (a.min(b), a.max(b));
        if first != second && passages[first].tokens + passages[second].tokens <= room {
            let joined = std::mem::take(&mut passages[second]);
            passages[first].join(&joined);
            owners[second] = first;
        }
    }
    passages.into_iter().filter(|passage| passage.sides.iter().any(|side| !side.is_empty())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// With a token for each byte, and no embeddings.
    fn passages(texts: [&str; 2], room: usize) -> Vec<Passage> {
        let of_side = |side: usize| {
            let (text, size) = (texts[side], texts[side].len() as f64);
            sentences(text).map(move |range| Sentence {
                side,
                text: &text[range.clone()],
                tokens: range.len(),
                place: range.start as f64 / size,
                range,
            })
        };
        let all = of_side(0).chain(of_side(1)).collect_vec();
        gather(&all, links(&all, |texts| Ok(vec![Vec::new(); texts.len()]), || Ok(())).unwrap(), room)
    }

    #[test]
    fn split_merged_and_moved_sentences_find_their_partners() {
        let texts = [
            "Dr. Lee's cat sleeps. It purrs loudly. Pay the bill and close the account. Trains leave at noon.",
            "Trains leave at noon. The cat of Dr. Lee sleeps and purrs loudly. Pay the bill. Then close the account.",
        ];
        let found =
            passages(texts, 500).iter().map(|it| it.texts(texts).map(|text| text.trim().to_owned())).collect_vec();
        assert_eq!(
            found,
            [
                ["Dr. Lee's cat sleeps. It purrs loudly.", "The cat of Dr. Lee sleeps and purrs loudly."],
                ["Pay the bill and close the account.", "Pay the bill. Then close the account."],
                ["Trains leave at noon.", "Trains leave at noon."],
            ]
        );
    }

    #[test]
    fn only_spaces_and_a_last_full_stop_are_no_part_of_the_wording() {
        assert_eq!(wording(" It is\n late. "), wording("It is late"));
        assert_ne!(wording("It is late?"), wording("It is late"));
        assert_ne!(wording("."), wording(""));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_sentence_is_in_one_passage_that_fits(source in "([AЯ][ab ]{0,6}[.!\n] ){0,8}", rewrite in "([AЯ][ab ]{0,6}[.!\n] ?){0,8}", room in 10..60usize) {
            let texts = [&*source, &*rewrite];
            let found = passages(texts, room);
            prop_assert!(found.iter().all(|it| it.tokens <= room || it.sides.concat().len() == 1));
            for side in [0, 1] {
                let held = found.iter().flat_map(|it| it.sides[side].clone()).sorted_by_key(|it| it.start).collect_vec();
                prop_assert_eq!(held, sentences(texts[side]).collect_vec());
                for passage in &found {
                    let joined = &passage.texts(texts)[side];
                    for (at, letter) in joined.match_indices(['A', 'Я']) {
                        prop_assert_eq!(&texts[side][passage.locate(side, at..at + letter.len()).unwrap()], letter);
                    }
                }
            }
        }
    }
}
