//! `evenkeel train entities`: a multilingual tagger of names, with no labelled data.
//!
//! It first learns the English tagger's labels. It then labels Russian texts itself, corrected by how the corpus
//! capitalizes each word, and is trained again on both languages.

use std::ops::Range;
use std::path::PathBuf;

use evenkeel_common::table::Lines;
use evenkeel_common::{Error, Result, progress, text};
use evenkeel_engine::inference::{Model, TokenScores};
use evenkeel_engine::train::{Defaults, Example, Options, Task, fit};
use evenkeel_language::{Language, stem};
use evenkeel_models::{Models, Role};
use foldhash::HashMap;
use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64;

use crate::entities;
use crate::entities::Kind;

const TAGS: [&str; 5] = ["O", "I-PER", "I-LOC", "I-ORG", "I-MISC"];
const DEFAULTS: Defaults = Defaults {
    base: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    epochs: 1.0,
    learning_rate: 2e-3,
    rank: 6,
};
/// Chat often has no capitals, so this share of the examples loses its own.
const LOWER_CASE_SHARE: f64 = 0.15;
const TEXTS_AT_ONCE: usize = 256;

/// What to train on, and how. `evenkeel train entities --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub english: Vec<PathBuf>,
    pub russian: Vec<PathBuf>,
    pub texts: usize,
    pub options: Options,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(recipe.options.seed);
    let (english, russian) = (read(&recipe.english, &mut random)?, read(&recipe.russian, &mut random)?);
    let train = |examples| {
        let task = Task {
            labels: Vec::new(),
            tags: TAGS.map(String::from).into(),
            tag_weight: 1.0,
            examples,
            defaults: DEFAULTS,
        };
        fit(task, &recipe.options, &models.engine)
    };
    let tagger =
        |models: &evenkeel_models::Settings, language| Models::new(models)?.job().model(Role::Entities, language);

    let mut examples = label(&tagger(models, Language::english())?, &english, recipe.texts, None, &mut random)?;
    train(examples.clone())?;
    if !russian.is_empty() {
        let adapted =
            models.clone().with_model(Language::russian(), Role::Entities, &recipe.options.output.to_string_lossy());
        let capitals = Capitals::count(&russian);
        examples.extend(label(
            &tagger(&adapted, Language::russian())?,
            &russian,
            recipe.texts,
            Some(&capitals),
            &mut random,
        )?);
        train(examples)?;
    }
    Ok(())
}

fn read(paths: &[PathBuf], random: &mut StdRng) -> Result<Vec<String>> {
    let lines: Vec<String> =
        paths.iter().map(|path| Lines::open(path)).flatten_ok().map(Result::flatten).try_collect()?;
    let mut texts = lines.into_iter().filter(|line| !line.trim().is_empty()).unique().collect_vec();
    texts.shuffle(random);
    Ok(texts)
}

fn label(
    tagger: &Model,
    texts: &[String],
    wanted: usize,
    capitals: Option<&Capitals>,
    random: &mut StdRng,
) -> Result<Vec<Example>> {
    let (mut with_names, mut without) = (Vec::new(), Vec::new());
    let bar = progress::rows("labelling", Some(texts.len() as u64));
    for texts in texts.chunks(TEXTS_AT_ONCE) {
        let texts = texts.iter().map(String::as_str).collect_vec();
        for (text, mut tokens) in texts.iter().zip(tagger.tag(&texts)?) {
            capitals.inspect(|capitals| capitals.correct(text, &mut tokens));
            let spans = entities::decode(text, tagger.tags(), &tokens)
                .into_iter()
                .map(|name| (name.range, tag(name.kind)))
                .collect_vec();
            // The spans hold only while each letter keeps its length.
            let may_lower =
                text.chars().all(|letter| letter.to_lowercase().map(char::len_utf8).eq([letter.len_utf8()]));
            let written = if may_lower && random.random_bool(LOWER_CASE_SHARE) {
                text.to_lowercase()
            } else {
                (*text).to_owned()
            };
            let list = if spans.is_empty() { &mut without } else { &mut with_names };
            list.push(Example {
                text: written,
                spans: Some(spans),
                group: xxh3_64(text.as_bytes()),
                ..Example::default()
            });
        }
        bar.inc(texts.len() as u64);
        if with_names.len() >= wanted {
            break;
        }
    }
    bar.finish_and_clear();
    if with_names.is_empty() {
        return Err(Error::Invalid("no name was found in the texts; give more, with their usual capitals".into()));
    }
    Ok(with_names.into_iter().take(wanted).chain(without.into_iter().take(wanted / 2)).collect())
}

fn tag(kind: Kind) -> usize {
    [Kind::Person, Kind::Place, Kind::Organization]
        .iter()
        .position(|known| *known == kind)
        .map_or(TAGS.len() - 1, |at| at + 1)
}

/// For each stem, how often it has a capital inside a sentence, and how often it is in lower case.
struct Capitals(HashMap<String, (usize, usize)>);

impl Capitals {
    fn count(texts: &[String]) -> Self {
        let mut counts: HashMap<_, (usize, usize)> = HashMap::default();
        for text in texts {
            for word in text::words(text) {
                let (capital, lower) = counts.entry(stem(&text[word.clone()])).or_default();
                *lower += usize::from(text[word.clone()].starts_with(char::is_lowercase));
                *capital += usize::from(entities::is_capitalized_in_sentence(text, word));
            }
        }
        Self(counts)
    }

    /// `None` where the capitals don't tell, as for the first word of `Нижний Новгород`.
    fn is_name(&self, text: &str, word: Range<usize>) -> Option<bool> {
        let &(capital, lower) = self.0.get(&stem(&text[word.clone()]))?;
        let is_lower = text[word.clone()].starts_with(char::is_lowercase);
        if capital > lower {
            Some(true)
        } else {
            (!entities::is_capitalized_in_sentence(text, word) && capital * 4 < lower && (is_lower || lower > 1))
                .then_some(false)
        }
    }

    /// Overrules the tagger on whether a word is a name, and leaves it the choice of the kind.
    fn correct(&self, text: &str, tokens: &mut [TokenScores]) {
        for word in text::words(text) {
            let first = tokens.partition_point(|token| token.range.end <= word.start);
            if let (Some(token), Some(is_name)) = (tokens.get_mut(first), self.is_name(text, word)) {
                token.logits[0] = if is_name { f32::MIN } else { f32::MAX };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_word_is_a_name_if_it_has_a_capital_elsewhere() {
        let capitals = Capitals::count(&["я живу в Казани", "этот дурак", "два дурака"].map(String::from));
        let verdicts = ["Казань", "Дурак", "Иван"].map(|word| capitals.is_name(word, 0..word.len()));
        assert_eq!(verdicts, [Some(true), Some(false), None]);
    }
}
