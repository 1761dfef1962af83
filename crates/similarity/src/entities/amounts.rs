//! Money, percentages, durations, ordinals and plain numbers.

use super::cursor::Cursor;
use super::{Kind, Reading, times};
use evenkeel_language::values::{Part, Symbol, Unit};

/// `$16.84`, `16 dollars and 84 cents`, `500 рублей`.
pub fn money(next: &mut Cursor) -> Option<Reading> {
    let currency = |symbol| if let Symbol::Currency(code) = symbol { Some(code) } else { None };
    let before = next.take(currency);
    let amount = next.number()?;
    // In `for 2 $50 each`, the sign belongs to the 50.
    let opens_another = next
        .token(0)
        .zip(next.token(1))
        .is_some_and(|(sign, number)| number.is_digits() && sign.range.end == number.range.start);
    let after = if opens_another { None } else { next.take(currency) };
    let code = before.or(after)?;
    let cents = next.attempt(|next| {
        next.skip(&[Symbol::And]);
        next.cardinal(0..=99).filter(|_| next.expect(Symbol::Cents).is_some())
    });
    Some(Reading::new(Kind::Money, format!("{} {code}", plain(amount + f64::from(cents.unwrap_or(0)) / 100.0))))
}

pub fn percent(next: &mut Cursor) -> Option<Reading> {
    let value = next.number()?;
    if next.word(0) == "per" && next.symbol(1) == Symbol::Cents {
        next.at += 2;
    } else {
        next.expect(Symbol::Percent)?;
    }
    Some(Reading::new(Kind::Percent, format!("{}%", plain(value))))
}

/// `90 minutes`, `an hour and a half`, `1 hour 30 minutes` and `полтора часа` are one duration.
pub fn duration(next: &mut Cursor) -> Option<Reading> {
    let counted = !matches!(next.symbol(0), Symbol::A | Symbol::Unit(_));
    let announced = matches!(next.symbol(-1), Symbol::After | Symbol::At) || next.word(-1) == "for";
    let (mut length, unit) = span(next)?;
    while let Some((more, _)) = next.attempt(|next| {
        next.skip(&[Symbol::And]);
        matches!(next.symbol(0), Symbol::Number(_))
            .then(|| span(next))?
            .filter(|&(more, of)| of == unit && more < length)
    }) {
        length += more;
    }
    let reading =
        Reading::new(Kind::Duration, format!("{} {unit}{}", plain(length), if length == 1.0 { "" } else { "s" }));
    // `на 7 часов` may be a time.
    let hours = (next.word(-1).starts_with("час") && length <= 24.0 * 60.0).then_some(length as i32);
    Some(
        reading
            .or(hours.into_iter().flat_map(|minutes| [0, 12].map(|half| times::clock(half, minutes))))
            .tentative(!counted && !announced),
    )
}

/// Hours come back as minutes, weeks as days.
fn span(next: &mut Cursor) -> Option<(f64, Unit)> {
    let mut count = match next.symbol(0) {
        // Russian has no article: `через час`.
        Symbol::Unit(_) if next.symbol(-1) == Symbol::After || next.word(-1) == "на" => 1.0,
        Symbol::A => next.take(|_| Some(1.0))?,
        Symbol::Half => next.take(|_| Some(0.5)).inspect(|_| next.skip(&[Symbol::Of, Symbol::A]))?,
        _ => next.number()?,
    };
    next.skip(&[Symbol::Dash]);
    let unit = next.take(|symbol| match symbol {
        Symbol::Unit(unit) => Some(unit),
        Symbol::Part(Part::Night) => Some(Unit::Night),
        _ => None,
    })?;
    if [0, 1, 2].map(|offset| next.symbol(offset)) == [Symbol::And, Symbol::A, Symbol::Half] {
        next.at += 3;
        count += 0.5;
    }
    Some(match unit {
        Unit::Hour => (count * 60.0, Unit::Minute),
        Unit::Week => (count * 7.0, Unit::Day),
        Unit::Year if count.fract() != 0.0 => (count * 12.0, Unit::Month),
        unit => (count, unit),
    })
}

pub fn number(next: &mut Cursor) -> Option<Reading> {
    let (written, symbol) = (next.word(0), next.symbol(0));
    let reading = match symbol {
        Symbol::Code => {
            let digits = written.replace(|mark: char| !mark.is_ascii_digit() && mark != '.', "");
            // A phone number without its country's code.
            let local = (digits.len() > 10 && written.contains('-')).then(|| digits[digits.len() - 10..].to_owned());
            Reading::new(Kind::Number, digits).or(local)
        }
        Symbol::Ordinal(place) => {
            Reading::new(Kind::Ordinal, ordinal(place)).tentative(written == "first" && is_adverb(next))
        }
        Symbol::Number(value) => {
            let whole_hour = (value.fract() == 0.0 && (1.0..=24.0).contains(&value)).then_some((value as u32, 0));
            let hours = times::dotted(written).or(whole_hour).into_iter();
            let times =
                hours.flat_map(|(hour, minutes)| [hour, hour % 12 + 12].map(|hour| times::clock(hour, minutes)));
            Reading::new(Kind::Number, plain(value)).or(times).or([ordinal(value)]).tentative(is_pronoun(next))
        }
        _ => {
            let value = match written {
                "no" | "без" if next.symbol(1) == Symbol::Word => "0",
                "single" | "myself" | "once" => "1",
                "couple" | "both" | "twice" | "пара" | "пару" | "оба" | "обе" | "дважды" => "2",
                _ => return None,
            };
            Reading::new(Kind::Number, value).tentative(true)
        }
    };
    next.at += 1;
    Some(reading)
}

/// The `one` of `that one`, `a nice one` and `one of them`.
fn is_pronoun(next: &Cursor) -> bool {
    const BEFORE: [&str; 12] =
        ["this", "that", "which", "any", "every", "each", "no", "another", "other", "the", "some", "ни"];
    let word = next.word(0);
    let alone = next.symbol(0) == Symbol::Number(1.0) && (word == "one" || word.starts_with("од"));
    let described = next.symbol(-1) == Symbol::Word
        && (matches!(next.symbol(-2), Symbol::A | Symbol::The) && next.symbol(1) != Symbol::Word);
    alone
        && (BEFORE.contains(&next.word(-1))
            || described
            || ["of", "that", "who", "which", "way", "из"].contains(&next.word(1)))
}

/// The `first` of `eat first` and `first of all`.
fn is_adverb(next: &Cursor) -> bool {
    next.symbol(-1) == Symbol::Stop || (next.symbol(-1) != Symbol::The && next.symbol(1) != Symbol::Word)
}

/// Without the noise that arithmetic leaves in the last digits.
fn plain(value: f64) -> String {
    let rounded = (value * 1e6).round() / 1e6;
    (if (0.001..1e9).contains(&value.abs()) { rounded } else { value }).to_string()
}

fn ordinal(place: f64) -> String {
    let suffix = match (place as u64 % 10, place as u64 % 100) {
        (_, 11..=13) => "th",
        (1, _) => "st",
        (2, _) => "nd",
        (3, _) => "rd",
        _ => "th",
    };
    format!("{place}{suffix}")
}
