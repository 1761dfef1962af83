//! One number with its sign and its unit: `-$40`, `half a kilo`, `5 ft 10 in`, `три четверти часа`.

use evenkeel_language::values::{Bound, Symbol};
use itertools::Itertools;

use super::cursor::Cursor;
use super::tokens::Token;
use super::units::{Denomination, plain};
use super::{Doubt, Kind, Reading, codes, numbers};

#[derive(Clone)]
pub struct Term<'a> {
    /// The place of its number's first token.
    pub number: Cursor<'a>,
    pub value: f64,
    /// The scale that is part of the value, as in `2 million`.
    pub scale: f64,
    /// The usual meaning first. It is `Denomination::NONE` for a bare number.
    pub units: Vec<Denomination>,
    /// The word for them.
    pub unit: Option<&'a Token>,
    /// In `3 or more days`.
    pub bound: Option<Bound>,
    pub doubt: Doubt,
}

impl Term<'_> {
    pub fn kind(&self) -> Kind {
        self.units[0].kind
    }

    pub fn read(&self) -> Reading {
        let token = &self.number.tokens[self.number.at];
        let other = token.other.map(|other| other.copysign(self.value)).filter(|_| self.scale == 1.0);
        // No price has three decimals.
        let is_price = self.kind() == Kind::Money;
        let value = other.filter(|other| is_price && other.abs() > self.value.abs()).unwrap_or(self.value);
        let others = self.units[1..].iter().map(|unit| unit.read(value));
        let mut reading = others.fold(self.units[0].read(value), Reading::or_as);
        if !is_price
            && (token.values.decimal_comma || self.kind() == Kind::Number && self.number.symbol(1) == Symbol::Word)
        {
            reading = reading.or(other.map(|other| self.units[0].read(other).normalized));
        }
        reading = match self.kind() {
            Kind::Number => numbers::bare(reading, value, &self.number),
            // An unknown word may stand between a number and its unit of time, or the unit be left out, as in an age.
            kind if kind == Kind::Duration || self.unit.is_some_and(|it| it.ambiguous) => reading.or([plain(value)]),
            _ => reading.or([numbers::of_anything(value)]),
        };
        if let Some(unit) = self.unit.filter(|unit| token.is_digits() && codes::is_alphabet(unit) && unit.length() <= 2)
        {
            let code = codes::normalize(&format!("{}{}", token.folded, unit.folded));
            let is_code = token.touches(unit) && unit.length() == 1 && (unit.upper || self.kind() == Kind::Number);
            reading = if is_code && !token.folded.contains(['.', ',']) {
                let meanings = self.units.iter().filter(|it| **it != Denomination::NONE).map(|it| it.read(value));
                meanings.fold(Reading::new(Kind::Code, code), Reading::or_as)
            } else {
                reading.or([code])
            };
        }
        reading.doubt = reading.doubt.max(self.doubt);
        reading
    }
}

pub fn term<'a>(next: &mut Cursor<'a>) -> Option<Term<'a>> {
    // `10 minus 5` has no negative number.
    let mut negative = !matches!(next.symbol(-1), Symbol::Number(_)) && next.expect(Symbol::Minus).is_some();
    let currency = next.token(0).filter(|it| matches!(it.symbol, Symbol::Currency(_)) && is_short(it));
    next.at += usize::from(currency.is_some());
    negative |= currency.is_some() && next.expect(Symbol::Minus).is_some();
    let mut term = count(next).filter(|term| currency.is_none() || term.doubt == Doubt::None)?;
    if let Some(currency) = currency {
        term.units = currency.meanings().filter_map(Denomination::of).collect();
    }
    term.bound = next.attempt(bound_after);
    let counted = next.attempt(|next| denominate(next, &mut term)).is_some() || currency.is_some();
    if !counted && term.scale == 1.0 && !matches!(term.number.symbol(0), Symbol::Number(_)) {
        return None;
    }
    negative |= next.expect(Symbol::BelowZero).is_some();
    term.value *= if negative { -1.0 } else { 1.0 };
    Some(term)
}

/// A sign or a code, which can stand before the number.
fn is_short(currency: &Token) -> bool {
    !currency.is_letters()
        || currency.folded.contains('$')
        || (currency.folded.is_ascii() && currency.folded.trim_end_matches(" .").len() <= 3)
}

pub fn bound_after(next: &mut Cursor) -> Option<Bound> {
    let is_sum = !next.token(0)?.is_letters() && (!next.touching(-1) || matches!(next.symbol(1), Symbol::Number(_)));
    next.take(|symbol| if let Symbol::BoundAfter(bound) = symbol { Some(bound) } else { None }).filter(|_| !is_sum)
}

fn count<'a>(next: &mut Cursor<'a>) -> Option<Term<'a>> {
    let (number, token) = (*next, next.token(0)?);
    let (mut scale, mut doubt) = (1.0, Doubt::None);
    let value = if let Some(value) = next.attempt(numbers::fraction) {
        next.skip(&[Symbol::Dash, Symbol::Of, Symbol::A]);
        // `half a million`.
        match next.token(0).filter(|it| it.symbol == Symbol::Number(it.scale) && it.scale > 1.0) {
            Some(word) => (scale, next.at) = (word.scale, next.at + 1),
            None if !next.is_at_unit() => return None,
            None => {}
        }
        value * scale
    } else if let Some(value) = next.number() {
        scale = token.scale;
        doubt = if token.ambiguous { Doubt::Tentative } else { doubt };
        value
    } else {
        doubt = Doubt::Tentative;
        match token.symbol {
            Symbol::A => next.take(|_| Some(1.0))?,
            Symbol::Implied(value @ 1..) => next.take(|_| Some(value.into())).inspect(|_| next.skip(&[Symbol::Of]))?,
            // Russian has no article: `через час`, `килограмм яблок`.
            Symbol::Unit(_) | Symbol::Measure(_) if !token.values.knows(Symbol::A) && token.length() > 2 => 1.0,
            _ => return None,
        }
    };
    Some(Term { scale, ..bare(number, value, doubt) })
}

fn bare(number: Cursor, value: f64, doubt: Doubt) -> Term {
    Term { number, value, scale: 1.0, units: vec![Denomination::NONE], unit: None, bound: None, doubt }
}

/// Moves past the unit, and any smaller parts after it. A word that is only seldom a unit is noted and left in place.
fn denominate<'a>(next: &mut Cursor<'a>, term: &mut Term<'a>) -> Option<()> {
    let (start, priced) = (next.at, term.kind() == Kind::Money);
    let hyphened = next.touching(-1) && next.touching(0) && next.expect(Symbol::Dash).is_some();
    next.skip(&[Symbol::Filler]);
    let power = next.take(|symbol| if let Symbol::Power(power) = symbol { Some(power) } else { None });
    let word = next.token(0)?;
    let attached = word.is_letters() && next.touching(-1) && next.at > term.number.at;
    // In `for 2 $50 each`, the sign belongs to the 50.
    let opens_another = matches!(word.symbol, Symbol::Currency(_))
        && !word.is_letters()
        && matches!(next.symbol(1), Symbol::Number(_))
        && (next.touching(0) || !next.touching(-1) && !word.values.decimal_comma);
    let raise = |unit: Denomination| power.map_or(Some(unit), |power| unit.raised(power));
    let mut units = word.meanings().filter_map(Denomination::of).filter_map(raise).collect_vec();
    units.retain(|unit| !opens_another && (!priced || unit.kind == Kind::Money && unit.factor == 1.0));
    next.at += 1;
    if priced {
        // `$5 CAD`, `$5 and 50 cents`.
        match units.is_empty() {
            true => next.at = start,
            false if word.length() == 3 => term.units = units,
            false => {}
        }
        add_smaller_parts(next, term.units[0], &mut term.value);
        return Some(());
    }
    let usual = Denomination::of(word.symbol).is_some() || ((hyphened || attached) && word.length() > 3);
    if let Some(derived) = units.first().and_then(|unit| next.attempt(|next| unit.derived(next))) {
        units = vec![derived];
    } else if let Some(&unit) = units.iter().find(|&&unit| add_smaller_parts(next, unit, &mut term.value)) {
        units = vec![unit];
    } else if !usual || units.is_empty() {
        let is_letter = attached && word.length() == 1 && word.symbol != Symbol::Times && codes::is_alphabet(word);
        if !units.is_empty() || word.length() == 1 {
            term.units.extend(units);
            term.unit = Some(word);
        }
        return is_letter.then_some(());
    }
    (term.units, term.unit) = (units, Some(word));
    Some(())
}

/// `1 hour 30 minutes`, `1h30`, `an hour and a quarter`, `5 руб. 50 коп.`.
fn add_smaller_parts(next: &mut Cursor, unit: Denomination, value: &mut f64) -> bool {
    let (start, mut larger) = (next.at, unit.factor);
    while value.fract() == 0.0 || next.at > start {
        let smaller = next.attempt(|next| {
            let after_hours = next.touching(-1) && next.is(-1, Symbol::OClock);
            if next.expect(Symbol::And).is_some()
                && larger == unit.factor
                && let Some(part) =
                    next.attempt(numbers::fraction).filter(|_| !next.is_at_unit() && !next.is(0, Symbol::Of))
            {
                return Some((part * larger, 0.0));
            }
            let count = next.number()?;
            // Any currency's hundredths will do, since `cents` names several.
            let is_part = |it: &Denomination| {
                it.factor < larger && (it.base == unit.base || it.kind == Kind::Money && unit.kind == Kind::Money)
            };
            let factor = next.take_any(|symbol| Denomination::of(symbol).filter(is_part)).map(|it| it.factor);
            let factor = factor.or(after_hours.then_some(60.0))?;
            Some((count * factor, factor)).filter(|&(amount, _)| amount < larger && unit.kind != Kind::Number)
        });
        let Some((amount, factor)) = smaller else { break };
        (*value, larger) = (*value + amount / unit.factor, factor);
    }
    next.at > start
}
