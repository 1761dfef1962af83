//! `evenkeel train fluency`: a corruption detector, from natural texts and damaged copies of them.

mod damage;
mod rewrites;

use std::ops::Range;
use std::path::{Path, PathBuf};

use damage::Damager;
use evenkeel_common::table::{Lines, Names, Table};
use evenkeel_common::text::{fold, words};
use evenkeel_common::{Error, Result, stats};
use evenkeel_engine::train::{Defaults, Example, Options, Task, Validated, fit};
use foldhash::HashMap;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use xxhash_rust::xxh3::xxh3_64;

use super::pairs::{self, Pair, TEXT, TOXIC_SIDE};
use crate::detox::align::{Change, changes};
use crate::toxicity::fluency::NATURAL;

const ACCEPTABLE: Names = &["acceptable", "fluent", "natural"];
const CORRECTED: Names = &["corrected"];
/// One damaged word is lost in a longer text, which also costs more to learn from.
const MOST_WORDS: usize = 20;
/// Only training uses the tags. Being told where the damage is, the detector needs far fewer examples.
const TAGS: [&str; 2] = ["O", "damaged"];
const TAG_WEIGHT: f32 = 4.0;

/// What to train on, and how. `evenkeel train fluency --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub files: Vec<PathBuf>,
    pub max_texts: Option<usize>,
    pub max_pairs: Option<usize>,
    pub options: Options,
}

/// A text and the chance that it is natural.
type Labelled = (String, f32);

enum Corpus {
    /// Each text alone, or after its corrected form.
    Texts(Vec<Vec<Labelled>>),
    Pairs(Vec<Pair>),
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(recipe.options.seed);
    let corpora: Vec<Corpus> = recipe.files.iter().map(|path| read(path)).try_collect()?;
    let mut damager = Damager::default();
    for corpus in &corpora {
        match corpus {
            Corpus::Texts(texts) => texts.iter().for_each(|forms| damager.learn(&forms[0].0)),
            Corpus::Pairs(pairs) => pairs.iter().for_each(|pair| rewrites::learn(&mut damager, pair)),
        }
    }
    let made = corpora.into_iter().map(|corpus| examples(corpus, &recipe, &damager, &mut random)).collect_vec();
    let files =
        made.iter().zip(&recipe.files).flat_map(|(made, file)| made.iter().map(move |it| (it.group, file))).collect();
    let examples = made.concat();
    if !examples.iter().any(|example| example.targets[0] < Some(0.5)) {
        return Err(Error::Invalid(format!("no text could be damaged; give sentences of 3 to {MOST_WORDS} words")));
    }
    let defaults = Defaults { base: "FacebookAI/xlm-roberta-base", epochs: 1.0, learning_rate: 6e-4, rank: 8 };
    let task = Task {
        labels: vec![NATURAL.to_owned()],
        tags: TAGS.map(String::from).into(),
        tag_weight: TAG_WEIGHT,
        examples,
        defaults,
    };
    report(&fit(task, &recipe.options, &models.engine)?.validation, &files);
    Ok(())
}

fn read(path: &Path) -> Result<Corpus> {
    if pairs::is_list(path) {
        return Lines::open(path)?.map_ok(|line| vec![(line.trim().to_owned(), 1.0)]).try_collect().map(Corpus::Texts);
    }
    let table = Table::open(path, &[&[TEXT, TOXIC_SIDE].concat()])?;
    let Some(text) = table.optional(TEXT) else { return pairs::read_rewritten(path).map(Corpus::Pairs) };
    let (acceptable, corrected) = (table.optional(ACCEPTABLE), table.optional(CORRECTED));
    let texts = table.map(|row| {
        let row = row?;
        let label = acceptable.map_or(Ok(1.0), |column| super::toxicity::tables::probability(&row, column))?;
        let corrected = corrected.map(|column| row.text(column)).filter(|text| !text.is_empty());
        let forms = corrected.map(|text| (text, 1.0)).into_iter().chain([(row.text(text), label)]);
        Ok(forms.map(|(text, label)| (text.to_owned(), label)).collect())
    });
    texts.try_collect().map(Corpus::Texts)
}

fn examples(corpus: Corpus, recipe: &Recipe, damager: &Damager, random: &mut StdRng) -> Vec<Example> {
    let is_short = |text: &str| (1..=MOST_WORDS).contains(&words(text).count());
    let (mut groups, most): (Vec<Vec<Labelled>>, _) = match corpus {
        Corpus::Texts(texts) => {
            let with_copy = |mut forms: Vec<Labelled>| {
                if let [(text, 0.5..)] = &forms[..] {
                    forms.extend(damager.damage(text, random));
                }
                forms
            };
            (texts.into_iter().filter(|forms| is_short(&forms[0].0)).map(with_copy).collect(), recipe.max_texts)
        }
        Corpus::Pairs(pairs) => {
            let short = pairs.iter().filter(|pair| is_short(&pair.toxic));
            (short.map(|pair| rewrites::examples(damager, pair, random)).collect(), recipe.max_pairs)
        }
    };
    groups.shuffle(random);
    let examples = groups.into_iter().take(most.unwrap_or(usize::MAX)).flat_map(|texts| {
        let (natural, is_natural) = (texts[0].0.clone(), texts[0].1 >= 0.5);
        let group = xxh3_64(fold(&natural).as_bytes());
        texts.into_iter().map(move |(text, label)| Example {
            spans: is_natural.then(|| damaged_words(&text, &natural).map(|words| (words, 1)).collect()),
            text,
            targets: vec![Some(label)],
            group,
            ..Example::default()
        })
    });
    examples.collect()
}

/// The wrong words, and those on either side of a cut.
fn damaged_words<'a>(damaged: &'a str, natural: &str) -> impl Iterator<Item = Range<usize>> + use<'a> {
    changes(damaged, natural).into_iter().map(|Change { source, .. }| {
        let before = words(&damaged[..source.start]).last().map_or(source.start, |word| word.start);
        let after = words(&damaged[source.end..]).next().map_or(source.end, |word| source.end + word.end);
        if source.is_empty() { before..after } else { source }
    })
}

/// `files` has the file that each group came from.
fn report(validation: &[Validated], files: &HashMap<u64, &PathBuf>) {
    // Texts that a table calls unacceptable are no damaged copies.
    let with_copies = validation.iter().filter(|row| row.example.spans.is_some());
    for (file, rows) in
        with_copies.into_group_map_by(|row| files[&row.example.group]).into_iter().sorted_by_key(|(file, _)| *file)
    {
        let (scores, natural): (Vec<f64>, Vec<bool>) =
            rows.iter().map(|row| (f64::from(row.logits[0]), row.example.targets[0] >= Some(0.5))).unzip();
        if let Some(auc) = stats::roc_auc(&scores, &natural) {
            eprintln!("ROC AUC on {} held-out texts and damaged copies of {}: {auc:.3}", rows.len(), file.display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_marked_where_it_shows() {
        let marked = |text: &'static str| damaged_words(text, "we sat on the floor").map(|at| &text[at]).collect_vec();
        assert_eq!([marked("we sat the floor"), marked("we sit on the floor")], [["sat the"], ["sit"]]);
        assert!(marked("we sat on the floor").is_empty());
    }
}
