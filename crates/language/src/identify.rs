//! Telling languages apart by their scripts.

use std::str::FromStr;

use evenkeel_common::text::Script;
use itertools::Itertools;
use serde::de::{self, Deserialize};
use utoipa::openapi::{RefOr, Schema};

use crate::Language;

const AUTO: &str = "auto";

/// What a caller says of the language.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LanguageChoice {
    #[default]
    Auto,
    Given(Language),
}

impl LanguageChoice {
    pub fn resolve(self, text: &str) -> Language {
        self.given().unwrap_or_else(|| Letters::count(text).language())
    }

    pub fn given(self) -> Option<Language> {
        if let Self::Given(language) = self { Some(language) } else { None }
    }

    fn names() -> impl Iterator<Item = &'static str> {
        [AUTO].into_iter().chain(Language::all().filter(|&language| language != Language::other()).map(Language::code))
    }
}

impl FromStr for LanguageChoice {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            AUTO => Ok(Self::Auto),
            _ if Self::names().any(|known| known == name) => name.parse().map(Self::Given),
            _ => Err(format!("unknown language `{name}`, expected one of {}", Self::names().join(", "))),
        }
    }
}

impl<'de> Deserialize<'de> for LanguageChoice {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl utoipa::ToSchema for LanguageChoice {}

impl utoipa::PartialSchema for LanguageChoice {
    fn schema() -> RefOr<Schema> {
        crate::language::one_of(Self::names(), "The texts' language. `auto` finds each text's own.")
    }
}

/// How many letters of each script a text has.
#[derive(Clone, Debug, Default)]
pub struct Letters(Vec<(Script, usize)>);

impl Letters {
    pub fn count(text: &str) -> Self {
        let mut counts: Vec<(Script, usize)> = Vec::new();
        for script in text.chars().filter_map(Script::of) {
            match counts.iter_mut().find(|(counted, _)| *counted == script) {
                Some((_, count)) => *count += 1,
                None => counts.push((script, 1)),
            }
        }
        Self(counts)
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn of(&self, script: Script) -> usize {
        self.0.iter().find(|(counted, _)| *counted == script).map_or(0, |(_, count)| *count)
    }

    /// The language of the script that has the most weight. A text with no letters is taken for one in Latin letters.
    pub fn language(&self) -> Language {
        let counts = self.0.iter().map(|&(script, count)| (Language::of_script(script), count));
        let (unknown, known): (Vec<_>, Vec<_>) = counts.partition(|(language, _)| language.scripts().is_empty());
        if 2 * unknown.iter().map(|(_, count)| count).sum::<usize>() > self.total() {
            return Language::other();
        }
        let weight = |language: &Language| {
            let letter = language.0.manifest.letter_weight.unwrap_or(1);
            (letter * language.scripts().iter().map(|&script| self.of(script)).sum::<usize>(), letter)
        };
        let heaviest = known.into_iter().map(|(language, _)| language).max_by_key(weight);
        heaviest.unwrap_or_else(|| Language::of_script(Script::LATIN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_decides() {
        for (text, language) in [
            ("hello", "en"),
            (")))", "en"),
            ("купил роутер Huawei Mate Pro", "ru"),
            ("the word мир means both peace and world", "en"),
            ("γεια σου ok", "other"),
        ] {
            assert_eq!(LanguageChoice::Auto.resolve(text).code(), language, "{text}");
        }
    }
}
