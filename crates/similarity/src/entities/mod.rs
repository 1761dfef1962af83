//! Named entities: names from a tagger, and dates, times and amounts from rules.
//!
//! `tokens` reads a text as symbols, which are the same in every language, and the rules in `links`, `dates`, `times`,
//! `amounts`, `codes` and `numbers` read those.

mod amounts;
mod casing;
mod codes;
mod comparison;
mod cursor;
mod dates;
mod digits;
mod links;
mod names;
mod numbers;
mod numerals;
mod terms;
#[cfg(test)]
mod tests;
mod times;
mod tokens;
mod units;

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
use units::Size;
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
    /// A length, weight, temperature or other measure.
    Quantity,
    Ordinal,
    Number,
    /// Digits with letters, such as a seat or a flight.
    Code,
    /// A web or e-mail address.
    Link,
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
    aliases: Vec<String>,
    sizes: Vec<Size>,
    doubt: Doubt,
}

impl Entity {
    fn new(range: Range<usize>, Reading { kind, normalized, alternatives, aliases, sizes, doubt }: Reading) -> Self {
        Self { range, kind, normalized, alternatives, aliases, sizes, doubt }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.normalized].into_iter().chain(&self.aliases)
    }

    /// Sorts an entity before those that lie inside it.
    fn place(&self) -> (usize, Reverse<usize>) {
        (self.range.start, Reverse(self.range.end))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt {
    None,
    /// A rewrite may drop it, as `one ticket` becomes `a ticket`, but may not put another in its place.
    Optional,
    /// The words are more often no entity, like `may` and `that one`.
    Tentative,
}

/// What a rule makes of some tokens.
#[derive(Clone)]
struct Reading {
    kind: Kind,
    normalized: String,
    /// What else the words could mean, as `7:30` could mean `19:30`.
    alternatives: Vec<String>,
    /// More names under which another text's readings find it.
    aliases: Vec<String>,
    sizes: Vec<Size>,
    doubt: Doubt,
}

impl Reading {
    fn new(kind: Kind, normalized: impl Into<String>) -> Self {
        let (alternatives, aliases, sizes) = Default::default();
        Self { kind, normalized: normalized.into(), alternatives, aliases, sizes, doubt: Doubt::None }
    }

    fn or(mut self, alternatives: impl IntoIterator<Item = String>) -> Self {
        self.alternatives.extend(alternatives);
        self
    }

    /// It could also mean all that `other` could.
    fn or_as(mut self, other: Self) -> Self {
        self.aliases.extend(other.aliases);
        self.sizes.extend(other.sizes);
        self.or([other.normalized]).or(other.alternatives)
    }

    /// Says the same of each thing that it could mean.
    fn map(mut self, say: impl Fn(&str) -> String) -> Self {
        let bases = self.sizes.iter_mut().map(|size| &mut size.base);
        for name in itertools::chain!([&mut self.normalized], &mut self.alternatives, &mut self.aliases, bases) {
            *name = say(name);
        }
        self
    }

    fn tentative(self, tentative: bool) -> Self {
        Self { doubt: if tentative { Doubt::Tentative } else { self.doubt }, ..self }
    }
}

/// Each text's names, dates, times and amounts, in order.
pub fn find(job: &Job, texts: &[&str], language: Language) -> Result<Vec<Vec<Entity>>> {
    job.map(candidates(job, texts, texts, language)?, |entities| certain(&entities))
}

/// The dates, times and amounts alone, which take microseconds and no model.
pub fn find_by_rules(text: &str, language: Language) -> Vec<Entity> {
    certain(&apply_rules(text, language))
}

/// Compares each source with its rewrite.
pub fn compare(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<Comparison>> {
    let texts = pairs.iter().flat_map(|&(source, rewrite)| [source, rewrite]).collect_vec();
    let cased = casing::restore(job, &texts, language)?;
    let cased = cased.iter().map(|text| &**text).collect_vec();
    let found = candidates(job, &texts, &cased, language)?.into_iter().tuples::<(_, _)>().collect_vec();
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

/// The tagger reads `cased`, which has the same offsets as `texts`.
fn candidates(job: &Job, texts: &[&str], cased: &[&str], language: Language) -> Result<Vec<Vec<Entity>>> {
    let found = texts.par_iter().map(|text| job.check().map(|()| apply_rules(text, language)));
    let mut found: Vec<_> = found.collect::<Result<_>>()?;
    if !texts.is_empty() && job.has(Role::Entities, language) {
        let tagger = job.model(Role::Entities, language)?;
        for ((entities, text), tokens) in found.iter_mut().zip(cased).zip(tagger.tag(cased)?) {
            job.check()?;
            add_names(entities, names::decode(text, tagger.tags(), &tokens));
        }
    }
    Ok(found)
}

/// Taggers take `USD`, `Celsius` and the parts of a link for names.
fn add_names(values: &mut Vec<Entity>, mut names: Vec<Entity>) {
    names.retain(|name| {
        let value = values.get(values.partition_point(|value| value.range.end < name.range.end));
        value.is_none_or(|value| value.range.start > name.range.start || value.doubt == Doubt::Tentative)
    });
    values.append(&mut names);
    values.sort_by_key(Entity::place);
}

fn apply_rules(text: &str, language: Language) -> Vec<Entity> {
    fn one(next: &mut Cursor, rule: fn(&mut Cursor) -> Option<Reading>) -> Option<Vec<Entity>> {
        let start = next.at;
        rule(next).map(|reading| vec![next.entity(start, reading)])
    }
    type Rule = fn(&mut Cursor) -> Option<Vec<Entity>>;
    const RULES: [Rule; 12] = [
        |next| one(next, links::link),
        |next| one(next, codes::code),
        dates::range,
        |next| one(next, dates::date),
        times::range,
        amounts::measured,
        |next| one(next, times::time),
        |next| one(next, codes::spoken),
        amounts::amount,
        |next| one(next, times::part_of_day),
        |next| one(next, numbers::part),
        |next| one(next, numbers::word),
    ];
    let tokens = tokens::read(text, language);
    let mut next = Cursor { tokens: &tokens, at: 0, floor: 0, language };
    let mut entities = Vec::new();
    while next.at < tokens.len() {
        match RULES.iter().find_map(|rule| next.attempt(rule)) {
            Some(found) => {
                entities.extend(found);
                next.floor = next.at;
            }
            None => next.at += 1,
        }
    }
    dates::carry_months(&mut entities);
    entities
}
