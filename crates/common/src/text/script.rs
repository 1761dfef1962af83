//! The script of a letter.

use std::str::FromStr;

use unicode_script::UnicodeScript;

/// Unicode's Script property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Script(unicode_script::Script);

impl Script {
    pub const LATIN: Self = Self(unicode_script::Script::Latin);
    pub const CYRILLIC: Self = Self(unicode_script::Script::Cyrillic);

    /// `None` for anything but a letter.
    pub fn of(letter: char) -> Option<Self> {
        match letter {
            'a'..='z' | 'A'..='Z' => Some(Self::LATIN),
            'А'..='я' => Some(Self::CYRILLIC),
            _ => letter.is_alphabetic().then(|| Self(letter.script())),
        }
    }
}

impl FromStr for Script {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let script = unicode_script::Script::from_full_name(name);
        script
            .map(Self)
            .ok_or_else(|| format!("{name} is no script; give Unicode's name for one, such as Latin or Han"))
    }
}
