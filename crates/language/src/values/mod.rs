//! Each language's words for numbers, dates, times, money and measures, as symbols that one grammar reads.

mod symbol;

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Deserialize;
use symbol::parse_symbol;
pub use symbol::{Bound, Part, Symbol, Unit};

/// An entry of `units.toml`: a value in this unit is `(value - zero) * is` of the unit `of`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    pub is: f64,
    pub of: String,
    #[serde(default)]
    pub zero: f64,
    #[serde(default)]
    pub system: String,
}

pub fn measure(name: &str) -> Option<&'static Measure> {
    static UNITS: LazyLock<HashMap<String, Measure>> = LazyLock::new(|| {
        toml::from_str(include_str!("../../../../languages/units.toml")).expect("the units are valid")
    });
    UNITS.get(name)
}

static SIGNS: LazyLock<Values> =
    LazyLock::new(|| toml::from_str(include_str!("../../../../languages/signs.toml")).expect("the signs are valid"));

/// How one language writes values. Its methods take a folded word, or a phrase's tokens with a space between each two.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "File")]
pub struct Values {
    /// Thousands are then set off by spaces or points.
    pub decimal_comma: bool,
    /// In a date such as 3/4/2025.
    pub month_first: bool,
    /// The code under which the `text2num` crate knows its numerals.
    pub numerals: Option<String>,
    /// Numerals that are written together with the next word.
    pub prefixes: Vec<String>,
    meanings: HashMap<String, Vec<Symbol>>,
    openings: HashSet<String>,
    ambiguous: HashSet<String>,
    known: HashSet<Discriminant<Symbol>>,
}

impl Values {
    /// The usual meaning and then the others, from the pack or else from the signs that all languages share.
    pub fn meanings(&self, folded: &str) -> Option<&[Symbol]> {
        self.meanings.get(folded).or_else(|| SIGNS.meanings.get(folded)).map(Vec::as_slice)
    }

    /// Whether a longer phrase starts so.
    pub fn opens_phrase(&self, folded: &str) -> bool {
        self.openings.contains(folded) || SIGNS.openings.contains(folded)
    }

    /// Whether it is often an ordinary word or a name.
    pub fn is_ambiguous(&self, folded: &str) -> bool {
        self.ambiguous.contains(folded) || SIGNS.ambiguous.contains(folded)
    }

    /// Whether the pack has words for symbols of this kind, whatever their values.
    pub fn knows(&self, symbol: Symbol) -> bool {
        self.known.contains(&discriminant(&symbol))
    }
}

/// `values.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    decimal_comma: bool,
    month_first: bool,
    numerals: Option<String>,
    few_numerals: bool,
    adjective_endings: String,
    ambiguous: String,
    prefixes: String,
    words: BTreeMap<String, String>,
    also: BTreeMap<String, String>,
}

impl File {
    /// `stem/a,b` is the stem with each ending, and `stem*` is an adjective.
    fn forms<'a>(&'a self, list: &'a str) -> impl Iterator<Item = String> + 'a {
        list.split_whitespace().flat_map(|word| {
            let adjective = word.strip_suffix('*').map(|stem| (stem, self.adjective_endings.as_str()));
            let inflected = word.split_once('/').filter(|(stem, _)| !stem.is_empty());
            let (stem, endings) = adjective.or(inflected).unwrap_or((word, ""));
            endings.split(',').map(move |ending| spaced(&format!("{stem}{ending}")))
        })
    }
}

/// `sq._ft` as a text's tokens would give it: `sq . ft`.
fn spaced(phrase: &str) -> String {
    static TOKEN: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(&format!("{WORD}|[^_]")).expect("the pattern is valid"));
    TOKEN.find_iter(phrase).map(|token| token.as_str()).join(" ")
}

/// The pattern of a token of letters. Where words have no spaces between them, each letter is one.
pub const WORD: &str = r"(?x: [\p{Han}\p{Hiragana}\p{Katakana}] | \p{Hangul}+
    | [\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]
      (?: ['’]? [[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]] )* )";

impl TryFrom<File> for Values {
    type Error = String;

    fn try_from(file: File) -> Result<Self, String> {
        let symbol =
            |key| parse_symbol(key).ok_or_else(|| format!("`{key}` is no symbol, as `month 3` and `half` are"));
        let mut meanings: HashMap<String, Vec<Symbol>> = HashMap::default();
        let mut known = HashSet::default();
        for (key, list) in &file.words {
            let symbol = symbol(key)?;
            known.insert(discriminant(&symbol));
            for word in file.forms(list) {
                if meanings.insert(word.clone(), vec![symbol]).is_some_and(|earlier| earlier != [symbol]) {
                    return Err(format!("`{word}` has two meanings; move the rarer one to [also]"));
                }
            }
        }
        for (key, list) in &file.also {
            let symbol = symbol(key)?;
            for word in file.forms(list) {
                let plain = if word.contains(char::is_alphabetic) { Symbol::Word } else { Symbol::Stop };
                meanings.entry(word).or_insert_with(|| vec![plain]).push(symbol);
            }
        }
        let openings =
            meanings.keys().flat_map(|phrase| phrase.match_indices(' ').map(|(end, _)| phrase[..end].into())).collect();
        let numerals = meanings.iter().filter(|(_, all)| matches!(all[0], Symbol::Number(_) | Symbol::Scale(_)));
        let unsure = numerals.filter(|_| file.few_numerals).map(|(word, _)| word.clone());
        let (ambiguous, prefixes) =
            (file.forms(&file.ambiguous).chain(unsure).collect(), file.forms(&file.prefixes).collect());
        let File { decimal_comma, month_first, numerals, .. } = file;
        Ok(Self { decimal_comma, month_first, numerals, prefixes, meanings, openings, ambiguous, known })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_gets_each_ending_and_one_usual_meaning() {
        let values: Values =
            toml::from_str("[words]\n'month 3' = 'maart/,s'\nhalf = 'half'\n[also]\npast = 'half'").unwrap();
        assert_eq!(values.meanings("maarts").unwrap(), [Symbol::Month(3)]);
        assert_eq!(values.meanings("half").unwrap(), [Symbol::Half, Symbol::Past]);
        for wrong in ["'month 13' = 'x'", "moon = 'x'", "'measure ell' = 'x'", "half = 'x'\nquarter = 'x'"] {
            assert!(toml::from_str::<Values>(&format!("[words]\n{wrong}")).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_phrase_is_found_by_its_tokens_and_signs_are_shared() {
        let values: Values = toml::from_str("[words]\npercent = 'v._h.'").unwrap();
        assert!(values.opens_phrase("v .") && values.meanings("v . h .").is_some());
        assert_eq!(values.meanings("kg").unwrap(), [Symbol::Measure("kg")]);
    }
}
