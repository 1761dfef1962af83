//! Each language's words for numbers, dates, times and money, as symbols that one grammar reads.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Symbol {
    Number(f64),
    Ordinal(f64),
    /// Thousand, million or billion, which multiplies the number before it.
    Scale(f64),
    /// Digits that are no quantity, such as a phone number.
    Code,
    Clock(u32, u32),
    /// Year, month and day in digits.
    Date(u32, u32, u32),
    Month(u32),
    Weekday(&'static str),
    /// A day named from today.
    Day(&'static str),
    Shift(&'static str),
    Unit(Unit),
    Part(Part),
    Currency(&'static str),
    Cents,
    Percent,
    Minus,
    Half,
    Quarter,
    OClock,
    /// `half past one`.
    Past,
    /// `a quarter to one`.
    To,
    /// `без четверти час`.
    Without,
    /// `через час`, `the day after tomorrow`.
    After,
    Before,
    /// A preposition that times and dates follow.
    At,
    Of,
    The,
    A,
    And,
    Comma,
    Dash,
    /// Any other punctuation.
    Stop,
    /// Any other word.
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Default, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    #[default]
    Second,
    Minute,
    Hour,
    Day,
    Night,
    Weekend,
    Week,
    Month,
    Year,
}

/// A part of the day.
#[derive(Clone, Copy, Debug, PartialEq, Default, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    #[default]
    Am,
    Pm,
    Morning,
    Afternoon,
    Evening,
    Night,
}

/// The symbol of a sign, which is the same in every language.
pub fn sign(written: &str) -> Option<Symbol> {
    Some(match written {
        "$" => Symbol::Currency("USD"),
        "€" => Symbol::Currency("EUR"),
        "£" => Symbol::Currency("GBP"),
        "₽" => Symbol::Currency("RUB"),
        "₴" => Symbol::Currency("UAH"),
        "₸" => Symbol::Currency("KZT"),
        "¥" => Symbol::Currency("JPY"),
        "₹" => Symbol::Currency("INR"),
        "%" => Symbol::Percent,
        "−" => Symbol::Minus,
        "," => Symbol::Comma,
        "-" | "‑" | "–" => Symbol::Dash,
        _ => return None,
    })
}

/// How one language writes values.
#[derive(Default, Deserialize)]
#[serde(try_from = "File")]
pub struct Values {
    /// Thousands are then set off by spaces.
    pub decimal_comma: bool,
    /// In a date such as 3/4/2025.
    pub month_first: bool,
    /// The code under which the `text2num` crate knows its numerals.
    pub numerals: Option<String>,
    symbols: HashMap<String, Symbol>,
    ambiguous: HashSet<String>,
}

impl Values {
    pub fn symbol(&self, folded: &str) -> Option<Symbol> {
        self.symbols.get(folded).copied()
    }

    /// Names of months and days that are also ordinary words or people's names.
    pub fn is_ambiguous(&self, folded: &str) -> bool {
        self.ambiguous.contains(folded)
    }
}

/// `values.toml`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    decimal_comma: bool,
    month_first: bool,
    numerals: Option<String>,
    adjective_endings: String,
    ambiguous: String,
    words: BTreeMap<String, String>,
}

impl File {
    /// `stem/a,b` is the stem with each ending, and `stem*` is an adjective.
    fn forms<'a>(&'a self, list: &'a str) -> impl Iterator<Item = String> + 'a {
        list.split_whitespace().flat_map(|word| {
            let adjective = word.strip_suffix('*').map(|stem| (stem, self.adjective_endings.as_str()));
            let (stem, endings) = adjective.or(word.split_once('/')).unwrap_or((word, ""));
            endings.split(',').map(move |ending| format!("{stem}{ending}"))
        })
    }
}

impl TryFrom<File> for Values {
    type Error = String;

    fn try_from(file: File) -> Result<Self, String> {
        let mut symbols = HashMap::default();
        for (key, list) in &file.words {
            let symbol =
                parse_symbol(key).ok_or_else(|| format!("`{key}` is no symbol, as `month 3` and `half` are"))?;
            for word in file.forms(list) {
                if symbols.insert(word.clone(), symbol).is_some_and(|earlier| earlier != symbol) {
                    return Err(format!("`{word}` has two meanings; keep one"));
                }
            }
        }
        let ambiguous = file.forms(&file.ambiguous).collect();
        let File { decimal_comma, month_first, numerals, .. } = file;
        Ok(Self { decimal_comma, month_first, numerals, symbols, ambiguous })
    }
}

/// A symbol's name, and after a space its value if it has one.
fn parse_symbol(key: &str) -> Option<Symbol> {
    let (name, value) = key.split_once(' ').unwrap_or((key, ""));
    // Packs are read once, and last as long as the program.
    let text = || Some(&*value.to_owned().leak()).filter(|text| !text.is_empty());
    Some(match name.parse().ok()? {
        Symbol::Number(_) => Symbol::Number(value.parse().ok()?),
        Symbol::Ordinal(_) => Symbol::Ordinal(value.parse().ok()?),
        Symbol::Scale(_) => Symbol::Scale(value.parse().ok()?),
        Symbol::Clock(..) => Symbol::Clock(value.parse().ok().filter(|hour| *hour < 24)?, 0),
        Symbol::Month(_) => Symbol::Month(value.parse().ok().filter(|month| (1..=12).contains(month))?),
        Symbol::Unit(_) => Symbol::Unit(value.parse().ok()?),
        Symbol::Part(_) => Symbol::Part(value.parse().ok()?),
        Symbol::Weekday(_) => Symbol::Weekday(text()?),
        Symbol::Day(_) => Symbol::Day(text()?),
        Symbol::Shift(_) => Symbol::Shift(text()?),
        Symbol::Currency(_) => Symbol::Currency(text()?),
        Symbol::Date(..) => return None,
        plain => Some(plain).filter(|_| value.is_empty())?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_gets_each_ending_and_one_meaning() {
        let values: Values = toml::from_str("[words]\n'month 3' = 'maart/,s'\nhalf = 'half'").unwrap();
        assert_eq!([values.symbol("maarts"), values.symbol("half")], [Some(Symbol::Month(3)), Some(Symbol::Half)]);
        for wrong in ["'month 13' = 'x'", "moon = 'x'", "half = 'x'\nquarter = 'x'"] {
            assert!(toml::from_str::<Values>(&format!("[words]\n{wrong}")).is_err(), "{wrong}");
        }
    }
}
