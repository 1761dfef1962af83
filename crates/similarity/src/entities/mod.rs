//! Named entities: names from a tagger, and dates, times and amounts from rules.
//!
//! `tokens` reads a text as symbols, which are the same in every language, and the rules in
//! `dates`, `times` and `amounts` read those.

mod amounts;
mod comparison;
mod cursor;
mod dates;
mod names;
#[cfg(test)]
mod tests;
mod times;
mod tokens;

use std::cmp::Reverse;
use std::convert::Infallible;
use std::ops::Range;

pub use comparison::{Comparison, merge};
use cursor::Cursor;
use evenkeel_common::Result;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;
pub use names::{decode, is_capitalized_in_sentence, missing_capitalized};
use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = EntityKind)]
pub enum Kind {
    Person,
    Place,
    Organization,
    /// Any other name, such as a nationality, an event or a title.
    Name,
    Date,
    Time,
    Duration,
    Money,
    Percent,
    Ordinal,
    Number,
}

impl Kind {
    pub fn is_name(self) -> bool {
        matches!(self, Self::Person | Self::Place | Self::Organization | Self::Name)
    }

    /// Reads the labels of CoNLL and OntoNotes. Dates and amounts are left to the rules, which normalize them.
    fn of_label(label: &str) -> Option<Self> {
        match label {
            "O" | "DATE" | "TIME" | "PERCENT" | "MONEY" | "QUANTITY" | "ORDINAL" | "CARDINAL" => None,
            "PER" | "PERSON" => Some(Self::Person),
            "LOC" | "LOCATION" | "GPE" | "FAC" => Some(Self::Place),
            "ORG" | "ORGANIZATION" => Some(Self::Organization),
            _ => Some(Self::Name),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub range: Range<usize>,
    pub kind: Kind,
    /// Equal for two ways of writing the same thing.
    pub normalized: String,
    alternatives: Vec<String>,
    tentative: bool,
}

impl Entity {
    fn new(range: Range<usize>, Reading { kind, normalized, alternatives, tentative }: Reading) -> Self {
        Self { range, kind, normalized, alternatives, tentative }
    }

    /// Sorts an entity before those that lie inside it.
    fn place(&self) -> (usize, Reverse<usize>) {
        (self.range.start, Reverse(self.range.end))
    }
}

/// What a rule makes of some tokens.
struct Reading {
    kind: Kind,
    normalized: String,
    /// What else the words could mean, as `7:30` could mean `19:30`.
    alternatives: Vec<String>,
    /// The words are more often no entity, like `may` and `that one`.
    tentative: bool,
}

impl Reading {
    fn new(kind: Kind, normalized: impl Into<String>) -> Self {
        Self { kind, normalized: normalized.into(), alternatives: Vec::new(), tentative: false }
    }

    fn or(mut self, alternatives: impl IntoIterator<Item = String>) -> Self {
        self.alternatives.extend(alternatives);
        self
    }

    fn tentative(self, tentative: bool) -> Self {
        Self { tentative, ..self }
    }
}

/// Each text's names, dates, times and amounts, in order.
pub fn find(job: &Job, texts: &[&str], language: Language) -> Result<Vec<Vec<Entity>>> {
    job.map(candidates(job, texts, language)?, |entities| certain(&entities))
}

/// The dates, times and amounts alone, which take microseconds and no model.
pub fn find_by_rules(text: &str, language: Language) -> Vec<Entity> {
    certain(&apply_rules(text, language))
}

/// Compares each source with its rewrite.
pub fn compare(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<Comparison>> {
    let texts = pairs.iter().flat_map(|&(source, rewrite)| [source, rewrite]).collect_vec();
    let found = candidates(job, &texts, language)?.into_iter().tuples::<(_, _)>().collect_vec();
    pairs
        .par_iter()
        .zip(found)
        .map(|(&texts, found)| Comparison::new(texts.into(), found.into(), || job.check()))
        .collect()
}

/// Compares the dates, times and amounts alone.
pub fn compare_by_rules(source: &str, rewrite: &str, language: Language) -> Comparison {
    let found = [source, rewrite].map(|text| apply_rules(text, language));
    let Ok(comparison) = Comparison::new([source, rewrite], found, || Ok::<_, Infallible>(()));
    comparison
}

fn certain(entities: &[Entity]) -> Vec<Entity> {
    comparison::standing(entities).filter(|(_, stands)| *stands).map(|(entity, _)| entity.clone()).collect()
}

fn candidates(job: &Job, texts: &[&str], language: Language) -> Result<Vec<Vec<Entity>>> {
    let found = texts.par_iter().map(|text| job.check().map(|()| apply_rules(text, language)));
    let mut found: Vec<_> = found.collect::<Result<_>>()?;
    if !texts.is_empty() && job.has(Role::Entities, language) {
        let tagger = job.model(Role::Entities, language)?;
        for ((entities, text), tokens) in found.iter_mut().zip(texts).zip(tagger.tag(texts)?) {
            job.check()?;
            entities.extend(names::decode(text, tagger.tags(), &tokens));
            entities.sort_by_key(Entity::place);
        }
    }
    Ok(found)
}

fn apply_rules(text: &str, language: Language) -> Vec<Entity> {
    const RULES: [fn(&mut Cursor) -> Option<Reading>; 7] = [
        dates::date,
        amounts::money,
        amounts::percent,
        times::time,
        amounts::duration,
        times::part_of_day,
        amounts::number,
    ];
    let tokens = tokens::read(text, language);
    let mut next = Cursor { tokens: &tokens, at: 0 };
    let mut entities = Vec::new();
    while let Some(first) = next.token(0) {
        match RULES.iter().find_map(|rule| next.attempt(rule)) {
            Some(reading) => entities.push(Entity::new(first.range.start..tokens[next.at - 1].range.end, reading)),
            None => next.at += 1,
        }
    }
    dates::carry_months(&mut entities);
    entities
}
