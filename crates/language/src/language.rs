//! Telling languages apart by their script.

use evenkeel_common::text::Script;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    En,
    Ru,
    /// Mostly neither Latin nor Cyrillic.
    Other,
}

/// What a caller says of the language. `auto` goes by script.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LanguageChoice {
    #[default]
    Auto,
    Ru,
    En,
}

impl LanguageChoice {
    pub fn resolve(self, text: &str) -> Language {
        match self {
            Self::Auto => Letters::count(text).language(),
            Self::Ru => Language::Ru,
            Self::En => Language::En,
        }
    }
}

/// How many letters of each script a text has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Letters {
    pub latin: usize,
    pub cyrillic: usize,
    pub other: usize,
}

impl Letters {
    pub fn count(text: &str) -> Self {
        let mut letters = Self::default();
        for script in text.chars().filter_map(Script::of) {
            match script {
                Script::Latin => letters.latin += 1,
                Script::Cyrillic => letters.cyrillic += 1,
                Script::Other => letters.other += 1,
            }
        }
        letters
    }

    /// Russian borrows Latin names and terms freely and English borrows no Cyrillic, so a third Cyrillic is Russian.
    /// A text with no letters is English.
    pub fn language(self) -> Language {
        if self.other > self.latin + self.cyrillic {
            Language::Other
        } else if self.cyrillic > 0 && 2 * self.cyrillic >= self.latin {
            Language::Ru
        } else {
            Language::En
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_decides() {
        for (text, language) in [
            ("hello", Language::En),
            (")))", Language::En),
            ("купил роутер Huawei Mate Pro", Language::Ru),
            ("the word мир means both peace and world", Language::En),
            ("こんにちは ok", Language::Other),
        ] {
            assert_eq!(LanguageChoice::Auto.resolve(text), language, "{text}");
        }
    }
}
