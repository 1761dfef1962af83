//! What a caller says of the language.

use std::str::FromStr;

use itertools::Itertools;
use serde::de::{self, Deserialize};
use utoipa::openapi::{RefOr, Schema};

use super::identify;
use crate::Language;

const AUTO: &str = "auto";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LanguageChoice {
    #[default]
    Auto,
    Given(Language),
}

impl LanguageChoice {
    /// The given language, or else the one that the text is surely in, or else the default for its script.
    pub fn resolve(self, text: &str) -> Language {
        self.given().unwrap_or_else(|| identify(text).or_default())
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
