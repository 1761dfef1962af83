//! Numbers with no unit: ordinals, fractions, and what else a bare number could be.

use evenkeel_language::values::Symbol;

use super::cursor::Cursor;
use super::units::plain;
use super::{Doubt, Kind, Reading, codes, dates, times};

/// The name under which `$40` finds a `40` whose unit is left out, but not `40 people`.
pub fn of_anything(value: f64) -> String {
    format!("{} of anything", plain(value))
}

/// Adds the hour, day, place and code that the number at the cursor could be.
pub fn bare(mut reading: Reading, value: f64, number: &Cursor) -> Reading {
    let token = &number.tokens[number.at];
    let counts = number
        .token(1)
        .is_some_and(|word| word.symbol == Symbol::Word && word.length() > 2 && word.values.knows(Symbol::Measure("")));
    if !counts && !matches!(number.symbol(1), Symbol::Currency(_)) {
        reading.aliases.push(of_anything(value));
    }
    if value == 1.0 {
        // `one ticket` is `a ticket`, and `one` is often a pronoun.
        let is_pronoun = !token.is_digits()
            && (number.is(-1, Symbol::Pointer)
                || (matches!(number.symbol(-2), Symbol::A | Symbol::The)
                    && number.symbol(-1) == Symbol::Word
                    && !counts));
        reading.doubt = match (is_pronoun, counts || !token.is_digits()) {
            (true, _) => Doubt::Tentative,
            (_, true) => Doubt::Optional,
            _ => Doubt::None,
        };
    }
    let whole_hour = (value.fract() == 0.0 && (1.0..=24.0).contains(&value)).then_some((value as u32, 0));
    let hours = times::dotted(&token.folded).or(whole_hour).into_iter();
    let times = hours.flat_map(|(hour, minutes)| [hour, hour % 12 + 12].map(|hour| times::clock(hour, minutes)));
    // `UA 123` and `covid-19`.
    let letters = number.token(-1 - isize::from(number.symbol(-1) == Symbol::Dash)).filter(|it| it.is_letters());
    let figures = if token.is_digits() { token.folded.clone() } else { plain(value) };
    let code = letters.filter(|it| it.length() <= 8).map(|it| codes::normalize(&format!("{}{figures}", it.folded)));
    let suffixed = number.token(1).filter(|it| it.is_letters() && it.length() <= 2);
    reading
        .or(times)
        .or([ordinal(value)])
        .or(code)
        .or(suffixed.map(|it| codes::normalize(&format!("{figures}{}", it.folded))))
        .or(dates::dotted(&token.folded))
        .or(codes::other_dialling(&figures))
        .or(token.padded.then_some(figures))
}

/// `half`, `three quarters`, `a third of`, `3/4`, `1 1/2`, `две трети`.
pub fn fraction(next: &mut Cursor) -> Option<f64> {
    if let Some(value) = next.attempt(slashed) {
        return Some(value);
    }
    let mixed = next.attempt(|next| {
        let whole = next.token(0)?.is_digits().then(|| next.cardinal(1..=99))??;
        Some(f64::from(whole) + slashed(next)?)
    });
    if mixed.is_some() {
        return mixed;
    }
    let above = next.expect(Symbol::A).map(|()| 1).or_else(|| next.cardinal(1..=9));
    next.skip(&[Symbol::Dash]);
    let below = match next.symbol(0) {
        Symbol::Half => 2,
        Symbol::Quarter => 4,
        // `a third of them`, but not `a third time`.
        Symbol::Ordinal(_) if above.is_none() || next.symbol(1) == Symbol::Word => return None,
        _ => next
            .token(0)?
            .meanings()
            .find_map(|it| if let Symbol::Fraction(below) = it { Some(below) } else { None })?,
    };
    next.at += 1;
    Some(f64::from(above.unwrap_or(1)) / f64::from(below)).filter(|&value| value < 1.0)
}

/// Other denominators are more often dates, ratings or pressures.
fn slashed(next: &mut Cursor) -> Option<f64> {
    let above = next.cardinal(1..=7)?;
    next.expect(Symbol::Slash).or_else(|| next.expect(Symbol::OutOf))?;
    let below = next.cardinal(2..=8).filter(|below| [2, 3, 4, 8].contains(below) && above < *below)?;
    (next.symbol(0) != Symbol::Slash).then(|| f64::from(above) / f64::from(below))
}

/// A fraction of no unit. In words alone, it is often no value: `the second half`, `last quarter`.
pub fn part(next: &mut Cursor) -> Option<Reading> {
    let (start, mut as_date) = (*next, *next);
    let value = fraction(next)?;
    let counted = matches!(start.symbol(0), Symbol::Number(_));
    let percent = format!("{}%", (value * 100.0).round());
    Some(Reading::new(Kind::Number, plain(value)).or([percent]).or(dates::slashed(&mut as_date)).tentative(!counted))
}

/// An ordinal, or a word that may stand for a number, as `no` and `both` do.
pub fn word(next: &mut Cursor) -> Option<Reading> {
    let token = next.token(0)?;
    let reading = if let Symbol::Ordinal(place) = token.symbol {
        let mut reading = Reading::new(Kind::Ordinal, ordinal(place));
        // `eat first` and `first of all` count nothing, nor does Italian `secondo me`.
        let is_adverb =
            next.symbol(-1) == Symbol::Stop || (next.symbol(-1) != Symbol::The && next.symbol(1) != Symbol::Word);
        if !token.is_digits() && (place == 1.0 || !token.values.knows(Symbol::Weekday(""))) {
            reading.doubt = if is_adverb { Doubt::Tentative } else { Doubt::Optional };
        }
        reading
    } else {
        let value = token.meanings().find_map(|it| if let Symbol::Implied(value) = it { Some(value) } else { None })?;
        if value == 0 && next.symbol(1) != Symbol::Word {
            return None;
        }
        Reading::new(Kind::Number, value.to_string()).tentative(true)
    };
    next.at += 1;
    Some(reading)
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
