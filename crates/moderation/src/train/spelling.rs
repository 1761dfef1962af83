//! `evenkeel train spelling`: the statistics of words and letters with which disguises are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use evenkeel_common::table::{Names, Table, check_not_input};
use evenkeel_common::text::{Script, fold, words};
use evenkeel_common::{Error, Result};
use evenkeel_language::disguise::lexicon;
use evenkeel_language::disguise::lexicon::{CONTEXT, Entry, Gram, KnownWord, Letter, Lexicon, Prefix, WORD_END};
use foldhash::HashMap;
use itertools::Itertools;

use super::toxicity::tables;

const WORD: Names = &["word"];
const FREQUENCY: Names = &["frequency"];

/// Toxic tables are no fair sample of a language, so they only add to the frequencies.
const WEIGHT_OF_TEXTS: f64 = 0.03;
const FREQUENCY_OF_REAL_WORD: f64 = 3e-5;
const FEWEST_SIGHTINGS: u32 = 3;
const TOXIC_SHARE_OF_RUDE_WORD: f64 = 0.8;
const FEWEST_OF_LONG_GRAM: u32 = 3;

/// What to train on, and how. `evenkeel train spelling --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub tables: Vec<PathBuf>,
    pub frequencies: PathBuf,
    pub words: usize,
    pub output: PathBuf,
}

#[derive(Default)]
struct Seen {
    frequency: f64,
    times: u32,
    times_toxic: u32,
}

impl Seen {
    fn is_rude(&self) -> bool {
        self.times >= FEWEST_SIGHTINGS
            && f64::from(self.times_toxic) >= TOXIC_SHARE_OF_RUDE_WORD * f64::from(self.times + 1)
    }
}

pub fn run(recipe: Recipe) -> Result<()> {
    check_not_input(&recipe.output, recipe.tables.iter().chain([&recipe.frequencies]))?;
    let seen = count_words(&recipe)?;
    let mut entries = Vec::new();
    for script in lexicon::SCRIPTS {
        let of_script = || seen.iter().filter(move |(word, _)| lexicon::script_of(word[0]) == script);
        let total: f64 = of_script().map(|(_, seen)| f64::from(seen.times)).sum();
        let frequency =
            |seen: &Seen| seen.frequency + WEIGHT_OF_TEXTS * f64::from(seen.times.saturating_sub(1)) / total.max(1.0);
        let ranked = of_script()
            .map(|(word, seen)| (word, frequency(seen), seen.is_rude()))
            .sorted_by(|a, b| b.1.total_cmp(&a.1));
        let kept =
            ranked.enumerate().filter(|&(rank, (_, frequency, rude))| rude || (rank < recipe.words && frequency > 0.0));
        let kept = kept.map(|(_, word)| word).collect_vec();
        let rude_words = kept.iter().filter(|(.., rude)| *rude).map(|(word, ..)| word);
        let prefixes: BTreeSet<Prefix> =
            rude_words.flat_map(|word| (1..=word.len()).map(|n| Prefix::of(&word[..n]))).collect();
        entries.extend(prefixes.into_iter().map(Entry::RudePrefix));
        entries.extend(kept.iter().map(|&(word, frequency, rude)| {
            Entry::Word(Prefix::of(word), KnownWord { cost: -frequency.ln() as f32, rude })
        }));
        entries.extend(letter_model(kept.iter().map(|(word, ..)| word.as_slice()), script));
    }
    fs::write(&recipe.output, Lexicon::new(&entries).bytes()).map_err(Error::file(&recipe.output))?;
    eprintln!("wrote {} entries to {}", entries.len(), recipe.output.display());
    Ok(())
}

fn count_words(recipe: &Recipe) -> Result<BTreeMap<Vec<Letter>, Seen>> {
    let mut seen: BTreeMap<Vec<Letter>, Seen> = BTreeMap::new();
    let spell = |word: &str| lexicon::spell(&fold(word));
    let table = Table::open(&recipe.frequencies, &[WORD, FREQUENCY])?;
    let (word, frequency) = (table.column(WORD)?, table.column(FREQUENCY)?);
    for row in table {
        let row = row?;
        if let Some(letters) = spell(row.text(word)) {
            let share = Some(row.number(frequency)?).filter(|share| (0.0..=1.0).contains(share));
            seen.entry(letters).or_default().frequency +=
                share.ok_or_else(|| row.error_in(frequency, "give the word's share of all words, from 0 to 1"))?;
        }
    }
    for path in &recipe.tables {
        for text in tables::read(path, false)? {
            for letters in words(&text.text).filter_map(|word| spell(&text.text[word])) {
                let seen = seen.entry(letters).or_default();
                seen.times += 1;
                seen.times_toxic += u32::from(text.is_toxic());
            }
        }
    }
    // Stretched words such as `sooo` are disguises, though lists of frequencies hold them.
    let is_stretched = |word: &[Letter]| word.len() > 3 && word.windows(3).any(|run| run.iter().all_equal());
    seen.retain(|word, seen| !is_stretched(word) || seen.frequency > FREQUENCY_OF_REAL_WORD);
    Ok(seen)
}

/// Witten-Bell interpolation. Each word counts once, since unknown words resemble rare words, not frequent ones.
fn letter_model<'a>(words: impl Iterator<Item = &'a [Letter]>, script: Script) -> Vec<Entry> {
    let mut counts: HashMap<Gram, u32> = HashMap::default();
    for word in words {
        let mut gram = Gram::word_start(script);
        for &letter in word.iter().chain(&[WORD_END]) {
            gram = gram.then(letter);
            (1..=gram.length()).for_each(|length| *counts.entry(gram.last(length)).or_default() += 1);
        }
    }
    // How often each context was followed by a letter, and by how many different ones.
    let mut contexts: HashMap<Gram, (f32, f32)> = HashMap::default();
    for (gram, &count) in &counts {
        let (total, different) = contexts.entry(gram.without_last()).or_default();
        (*total, *different) = (*total + count as f32, *different + 1.0);
    }
    let probability = |gram: Gram| {
        (1..=gram.length()).map(|length| gram.last(length)).fold(1.0 / 32.0, |shorter, gram| {
            let (total, different) = contexts[&gram.without_last()];
            (counts[&gram] as f32 + different * shorter) / (total + different)
        })
    };
    let backoff = |gram: Gram| contexts.get(&gram).map_or(0.0, |(total, different)| (1.0 + total / different).ln());
    let kept = counts.iter().filter(|&(gram, &count)| gram.length() <= CONTEXT || count >= FEWEST_OF_LONG_GRAM);
    let grams = kept.map(|(&gram, _)| gram).sorted();
    grams.map(|gram| Entry::Letters { gram, cost: -probability(gram).ln(), backoff: backoff(gram) }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_cost_less_in_an_order_that_was_seen() {
        let spell = |word| lexicon::spell(word).unwrap();
        let words = ["string", "strong", "sing", "ring", "song"].map(spell);
        let lexicon = Lexicon::new(&letter_model(words.iter().map(Vec::as_slice), Script::LATIN));
        assert!(lexicon.spelling_cost(&spell("sting")) + 3.0 < lexicon.spelling_cost(&spell("gnits")));
    }
}
