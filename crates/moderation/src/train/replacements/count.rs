//! Counting what people did to each word and phrase.

use std::collections::BTreeMap;

use evenkeel_common::text::{fold, words};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::Row;
use crate::detox::align::{LONGEST_REPLACEMENT, changes};
use crate::detox::editor::{Counts, LONGEST_PHRASE, Tally, Token, Usage};
use crate::detox::passage::{Gap, Passage};
use crate::toxicity::thresholds::SUSPECT;
use crate::train::pairs::Pair;

/// A glossary's entry counts as this many people who made that change.
const ENTRY_SIGHTINGS: u32 = 2;

pub fn count(rows: &[&Row], glossary: &[Pair]) -> Counts {
    let vocabulary = shared_words(rows);
    let mut counts = Counts::default();
    for row in rows {
        let passage = &row.passage;
        for rewrite in row.rewrites {
            passage.words.iter().for_each(|word| tally(&mut counts.words, &word.form).seen += 1);
            for change in changes(passage.text, rewrite) {
                if change.source.is_empty() || change.only_respells(passage.text, rewrite) {
                    continue;
                }
                let span = passage.within(&change.source);
                let written = rewrite[change.rewrite].to_lowercase().replace('’', "'");
                let new = words(&written).map(|word| &written[word]).collect_vec();
                let usable = span.len() <= LONGEST_PHRASE
                    && new.len() <= LONGEST_REPLACEMENT
                    && written == new.join(" ")
                    && new.iter().all(|word| vocabulary.contains(&fold(word)));
                let record = |tally: &mut Tally, suspect: bool| {
                    tally.changed += 1;
                    if usable && suspect {
                        *tally.became.entry(written.clone()).or_default() += 1;
                    }
                };
                let changed = &passage.words[span.clone()];
                changed.iter().for_each(|word| record(tally(&mut counts.words, &word.form), word.score >= SUSPECT));
                if usable && changed.iter().any(|word| word.score >= SUSPECT) {
                    record(tally(&mut counts.phrases, &passage.phrase(span)), true);
                }
            }
        }
    }
    count_sightings(rows, &mut counts.phrases);
    glossary.iter().for_each(|entry| add_entry(&mut counts, entry));
    counts.words.retain(|_, tally| tally.seen >= 4 || !tally.became.is_empty());
    counts
}

fn add_entry(counts: &mut Counts, entry: &Pair) {
    let passage = Passage::unscored(&entry.toxic);
    let phrase = passage.phrase(0..passage.words.len());
    let as_word = (passage.words.len() == 1).then(|| tally(&mut counts.words, &phrase));
    for tally in [tally(&mut counts.phrases, &phrase)].into_iter().chain(as_word) {
        for replacement in &entry.neutral {
            (tally.seen, tally.changed) = (tally.seen + ENTRY_SIGHTINGS, tally.changed + ENTRY_SIGHTINGS);
            *tally.became.entry(replacement.to_lowercase()).or_default() += ENTRY_SIGHTINGS;
        }
    }
}

/// `ordinary` with people's rewrites added.
pub fn usage(rows: &[&Row], ordinary: &Usage) -> Usage {
    let mut usage = ordinary.clone();
    rows.iter().flat_map(|row| row.rewrites).for_each(|rewrite| add_text(&mut usage, rewrite));
    usage
}

pub fn add_text(usage: &mut Usage, text: &str) {
    let text = fold(text).replace('’', "'");
    let mut previous_end = None;
    usage.add(Token::sequence(words(&text).map(|word| {
        (
            previous_end
                .replace(word.end)
                .map_or(Gap::Stop, |end| Gap::of(&text[end..word.start], &text[word.clone()])),
            &text[word],
        )
    })));
}

fn tally<'a>(tallies: &'a mut BTreeMap<String, Tally>, key: &str) -> &'a mut Tally {
    tallies.entry(key.to_owned()).or_default()
}

/// Words in the rewrites of more than one text. The others are mostly typing mistakes and names.
fn shared_words(rows: &[&Row]) -> HashSet<String> {
    let mut texts: HashMap<String, usize> = HashMap::default();
    for row in rows {
        let forms = row.rewrites.iter().flat_map(|rewrite| words(rewrite).map(|word| fold(&rewrite[word])));
        forms.map(|form| form.replace('’', "'")).unique().for_each(|form| *texts.entry(form).or_default() += 1);
    }
    texts
        .into_iter()
        .filter(|(form, texts)| *texts > 1 && !form.contains(char::is_numeric))
        .map(|(form, _)| form)
        .collect()
}

/// Fills in `seen`, and drops the phrases of several words that only one text holds.
fn count_sightings(rows: &[&Row], phrases: &mut BTreeMap<String, Tally>) {
    let mut texts: HashMap<String, usize> = HashMap::default();
    for row in rows {
        let length = row.passage.words.len();
        for start in 0..length {
            for end in start + 1..=length.min(start + LONGEST_PHRASE) {
                let phrase = row.passage.phrase(start..end);
                if let Some(tally) = phrases.get_mut(&phrase) {
                    tally.seen += row.rewrites.len() as u32;
                    *texts.entry(phrase).or_default() += 1;
                }
            }
        }
    }
    phrases.retain(|phrase, _| !phrase.contains(' ') || texts.get(phrase).is_some_and(|texts| *texts > 1));
}
