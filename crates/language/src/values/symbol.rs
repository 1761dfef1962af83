//! What a word can mean to the grammar of values.

use super::measure;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Symbol {
    Number(f64),
    Ordinal(f64),
    /// Thousand, million or billion, which multiplies the number before it.
    Scale(f64),
    /// The `thirds` of `two thirds`.
    Fraction(u32),
    /// A word that can stand for a number, such as `couple`.
    Implied(u32),
    /// The `double` of `double five`.
    Repeat(u32),
    /// A word that `text2num` would take for a numeral, such as `hundreds`.
    NoNumeral,
    /// Digits that are no quantity, such as a phone number, or digits with letters.
    Code,
    /// A web or e-mail address.
    Link,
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
    /// A hundredth of this currency.
    Cents(&'static str),
    Percent,
    /// A unit of `units.toml`.
    Measure(&'static str),
    /// `square` or `cubic`.
    Power(i32),
    Per,
    /// The `x` of `2x4`.
    Times,
    Bound(Bound),
    /// `or more`.
    BoundAfter(Bound),
    Minus,
    BelowZero,
    OrdinalEnding,
    /// `the nineties`.
    Decade(u32),
    DecadeEnding,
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
    Ago,
    Later,
    /// `for two hours`.
    For,
    From,
    Between,
    OutOf,
    /// A preposition that times and dates follow.
    At,
    Of,
    The,
    A,
    And,
    Or,
    /// A word that leaves a value as it is: `in about two full days`.
    Filler,
    /// A word after which `one` is a pronoun.
    Pointer,
    /// A kind of street, with its abbreviation.
    Street(&'static str),
    /// The words of a spoken link.
    Dot,
    AtSign,
    Comma,
    Dash,
    Slash,
    /// Any other punctuation.
    Stop,
    /// Any other word.
    Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Default, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Millisecond,
    #[default]
    Second,
    Minute,
    Hour,
    Day,
    Night,
    Weekend,
    Week,
    Fortnight,
    Month,
    Year,
    Decade,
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

#[derive(Clone, Copy, Debug, PartialEq, Default, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Bound {
    #[default]
    AtLeast,
    AtMost,
    MoreThan,
    LessThan,
}

/// A symbol's name, and after a space its value if it has one.
pub(super) fn parse_symbol(key: &str) -> Option<Symbol> {
    let (name, value) = key.split_once(' ').unwrap_or((key, ""));
    // Packs are read once, and last as long as the program.
    let text = || Some(&*value.to_owned().leak()).filter(|text| !text.is_empty());
    let whole = |range: std::ops::Range<u32>| value.parse().ok().filter(|number| range.contains(number));
    Some(match name.parse().ok()? {
        Symbol::Number(_) => Symbol::Number(value.parse().ok()?),
        Symbol::Ordinal(_) => Symbol::Ordinal(value.parse().ok()?),
        Symbol::Scale(_) => Symbol::Scale(value.parse().ok()?),
        Symbol::Fraction(_) => Symbol::Fraction(whole(2..1001)?),
        Symbol::Implied(_) => Symbol::Implied(value.parse().ok()?),
        Symbol::Repeat(_) => Symbol::Repeat(whole(2..10)?),
        Symbol::Decade(_) => Symbol::Decade(whole(0..100)?),
        Symbol::Power(_) => Symbol::Power(whole(2..4)? as i32),
        Symbol::Clock(..) => Symbol::Clock(whole(0..24)?, 0),
        Symbol::Month(_) => Symbol::Month(whole(1..13)?),
        Symbol::Unit(_) => Symbol::Unit(value.parse().ok()?),
        Symbol::Part(_) => Symbol::Part(value.parse().ok()?),
        Symbol::Bound(_) => Symbol::Bound(value.parse().ok()?),
        Symbol::BoundAfter(_) => Symbol::BoundAfter(value.parse().ok()?),
        Symbol::Measure(_) => Symbol::Measure(measure(value).and_then(|_| text())?),
        Symbol::Weekday(_) => Symbol::Weekday(text()?),
        Symbol::Day(_) => Symbol::Day(text()?),
        Symbol::Shift(_) => Symbol::Shift(text()?),
        Symbol::Currency(_) => Symbol::Currency(text()?),
        Symbol::Cents(_) => Symbol::Cents(text()?),
        Symbol::Street(_) => Symbol::Street(text()?),
        Symbol::Date(..) => return None,
        plain => Some(plain).filter(|_| value.is_empty())?,
    })
}
