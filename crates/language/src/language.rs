//! A language's id, which gives access to its pack.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use evenkeel_common::Result;
use evenkeel_common::text::{Script, fold};
use itertools::Itertools;
use rust_stemmers::Stemmer;
use serde::de::DeserializeOwned;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

use crate::pack::{Pack, packs};
use crate::values::Values;
use crate::{Letters, WordClasses};

#[derive(Clone, Copy)]
pub struct Language(pub(crate) &'static Pack);

impl Language {
    /// Every language that has a pack, and `other`.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        packs().iter().map(Self)
    }

    /// Stands for every language that has no pack.
    pub fn other() -> Self {
        Self::built_in("other")
    }

    pub fn english() -> Self {
        Self::built_in("en")
    }

    pub fn russian() -> Self {
        Self::built_in("ru")
    }

    fn built_in(code: &str) -> Self {
        code.parse().expect("a built-in pack can't be taken away")
    }

    /// The language that words of this script are taken for when nothing more is known.
    pub fn of_script(script: Script) -> Self {
        let writers = Self::all().filter(|language| language.is_written_in(script));
        writers.min_by_key(|language| !language.0.manifest.default_for_scripts).unwrap_or_else(Self::other)
    }

    /// The language of a word in a text of this one: an English word may stand in a Russian text.
    pub fn of_word(self, word: &str) -> Self {
        word.chars().find_map(Script::of).map_or(self, |script| self.of_words_in(script))
    }

    /// `of_word`, for every word of the script.
    pub fn of_words_in(self, script: Script) -> Self {
        if self.is_written_in(script) { self } else { Self::of_script(script) }
    }

    pub fn code(self) -> &'static str {
        &self.0.code
    }

    pub fn scripts(self) -> &'static [Script] {
        &self.0.manifest.scripts
    }

    pub fn is_written_in(self, script: Script) -> bool {
        self.scripts().contains(&script)
    }

    /// The scripts of other languages that its models can read too.
    pub fn borrowed_scripts(self) -> &'static [Script] {
        &self.0.manifest.borrowed_scripts
    }

    /// How many Latin letters one of its own counts for.
    pub fn letter_weight(self) -> usize {
        self.0.manifest.letter_weight.unwrap_or(1)
    }

    pub fn word_classes(self) -> WordClasses {
        WordClasses(self)
    }

    pub fn values(self) -> &'static Values {
        &self.0.values
    }

    /// A TOML file of the pack that another crate gives meaning to. One that the pack lacks gives the default.
    pub fn part<T: DeserializeOwned + Default>(self, file: &str) -> Result<T> {
        self.0.files.parse(file)
    }
}

/// The Snowball stem of the folded word, in the language of its script.
pub fn stem(word: &str) -> String {
    let folded = fold(word);
    match Letters::count(word).language().0.manifest.stemmer {
        Some(algorithm) => Stemmer::create(algorithm).stem(&folded).into_owned(),
        None => folded,
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        let found = Self::all().find(|language| language.code() == code);
        found.ok_or_else(|| format!("the language is one of {}, not {code}", Self::all().join(", ")))
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code())
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code())
    }
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.code() == other.code()
    }
}

impl Eq for Language {}

impl Ord for Language {
    fn cmp(&self, other: &Self) -> Ordering {
        self.code().cmp(other.code())
    }
}

impl PartialOrd for Language {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Language {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.code().hash(hasher);
    }
}

impl serde::Serialize for Language {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.code())
    }
}

impl utoipa::ToSchema for Language {}

impl utoipa::PartialSchema for Language {
    fn schema() -> RefOr<Schema> {
        one_of(Self::all().map(Self::code), "A language's code, or `other` for any that evenkeel has no pack for.")
    }
}

pub(crate) fn one_of(names: impl Iterator<Item = &'static str>, description: &str) -> RefOr<Schema> {
    ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names)).description(Some(description)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_a_word_share_a_stem() {
        assert_eq!(stem("Ёжики"), stem("ежиков"));
        assert_eq!(stem("Trains"), stem("train"));
    }

    #[test]
    fn a_word_in_another_script_is_in_that_script_s_language() {
        let languages = ["привет", "hello", "γεια", "42"].map(|word| Language::russian().of_word(word).code());
        assert_eq!(languages, ["ru", "en", "other", "ru"]);
    }
}
