//! Amounts in their sentence: the two ends of a range, bounds, and time that lies ahead or behind.

use evenkeel_language::values::{Bound, Symbol};

use super::cursor::Cursor;
use super::terms::{self, Term};
use super::tokens::Token;
use super::units::{Denomination, plain};
use super::{Doubt, Entity, Kind, Reading, times};

/// How many tokens away a negation or a word like `limit` can bear on an amount.
const REACH: isize = 8;

/// Those that can't be a time of day.
pub fn measured(next: &mut Cursor) -> Option<Vec<Entity>> {
    next.attempt(range)
        .or_else(|| amount(next).filter(|it| ![Kind::Number, Kind::Duration, Kind::Code].contains(&it[0].kind)))
}

/// `5-7 kg`, `$2 to 3 million`, `от 10 до 15%`. Each end gets the unit and the scale that only the other has.
fn range(next: &mut Cursor) -> Option<Vec<Entity>> {
    let start = *next;
    let first = terms::term(next).filter(|it| it.doubt == Doubt::None)?;
    let middle = *next;
    next.pass_range_link(&start)?;
    let second_start = *next;
    let second = terms::term(next).filter(|it| it.doubt == Doubt::None)?;
    let mut ahead = second_start;
    let is_bare = |term: &Term| term.kind() == Kind::Number;
    // `ten to five` is a time, and in `2 to 5 March` the date's rule has gone first.
    if is_bare(&first) && is_bare(&second) && second.scale == 1.0 && second.value <= first.value
        || times::is_certain(&mut ahead)
    {
        return None;
    }
    let mut ends = [first.clone(), second.clone()];
    if first.scale == 1.0 && first.value.abs() < 1000.0 && first.value.abs() < 10.0 * second.value.abs() / second.scale
    {
        ends[0].value *= second.scale;
        ends[0].scale = second.scale;
    }
    if is_bare(&first) && !is_bare(&second) {
        (ends[0].units, ends[0].unit) = (second.units.clone(), None);
    } else if is_bare(&second) && first.kind() == Kind::Money {
        ends[1].units.clone_from(&first.units);
    }
    let shift = if second.kind() == Kind::Duration { shift(&start, next) } else { None };
    let in_hours = second.unit.is_some_and(|unit| unit.is(Symbol::OClock)) && shift.is_none();
    let read = |shared: &Term, own: &Term| {
        let mut reading = shared.read().or([own.read().normalized]);
        reading.doubt = Doubt::None;
        if in_hours {
            reading = reading.or(times::on_the_clock(shared.value));
        }
        if shared.kind() == Kind::Duration { shifted(reading, shift.as_ref(), &start) } else { reading }
    };
    // `5-10 kg` is also `at least 5 kg and at most 10 kg`.
    let bounded = |reading: Reading, bound| reading.clone().or_as(reading.map(|it| with_bound(bound, it)));
    Some(vec![
        middle.entity(start.at, bounded(read(&ends[0], &first), Bound::AtLeast)),
        next.entity(second_start.at, bounded(read(&ends[1], &second), Bound::AtMost)),
    ])
}

pub fn amount(next: &mut Cursor) -> Option<Vec<Entity>> {
    let mut start = *next;
    let term = terms::term(next)?;
    let mut reading = term.read();
    let before =
        start.look_back(|token| if let Symbol::Bound(bound) = token.symbol { Some((bound, token)) } else { None });
    let after = (before.is_none() && term.bound.is_none()).then(|| next.attempt(bound_after)).flatten();
    if term.kind() == Kind::Duration {
        let shift = shift(&start, next);
        let announced = start.is(-1, Symbol::At) || start.is(-1, Symbol::For);
        if shift.is_some() || announced || before.is_some() {
            reading.doubt =
                if announced || start.is(-1, Symbol::After) { Doubt::None } else { reading.doubt.min(Doubt::Optional) };
        }
        // `на 7 часов` and `19h` may be times. The small hours are too unlikely.
        if shift.is_none()
            && term.unit.is_some_and(|it| it.is(Symbol::OClock) && (announced || it.length() == 1))
            && term.value > 5.0
        {
            reading = reading.or(times::on_the_clock(term.value));
        }
        reading = shifted(reading, shift.as_ref(), &start);
        start.at = shift.map_or(start.at, |shift| shift.start);
    }
    let negated = start.nearby(REACH).any(|it| it.symbol != Symbol::Without && start.is_negation(it));
    let bound = before.or(after).map(|(bound, word)| {
        // `over two days` may be how long, and where we don't know the words for bounds, a sign may be one of them.
        let sure = !word.ambiguous
            && word.values.knows(Symbol::Bound(bound))
            && !(term.kind() == Kind::Duration && word.is(Symbol::For));
        (bound, sure)
    });
    let inner =
        term.bound.map(|bound| (bound, term.number.token(0).is_some_and(|it| it.values.knows(Symbol::Bound(bound)))));
    let reading = match bound.or(inner).filter(|_| reading.doubt != Doubt::Tentative && reading.kind != Kind::Code) {
        Some((bound, sure)) => bounded(reading, &term, bound, sure, negated),
        None => {
            let hints = start.nearby(REACH).flat_map(|token| token.meanings()).filter_map(|symbol| match symbol {
                Symbol::Bound(bound) | Symbol::BoundAfter(bound) => Some(bound),
                _ => None,
            });
            let hints = hints.flat_map(|bound| [Some(bound), negated.then(|| opposite(bound))]).flatten();
            let alternatives: Vec<String> = hints.map(|bound| with_bound(bound, &reading.normalized)).collect();
            reading.or(alternatives)
        }
    };
    Some(vec![next.entity(start.at, reading)])
}

/// `18 or older`, `3 at least`.
fn bound_after<'a>(next: &mut Cursor<'a>) -> Option<(Bound, &'a Token)> {
    let word = next.token(0)?;
    let ends_clause = matches!(next.symbol(1), Symbol::Stop | Symbol::Comma);
    let bound = match word.symbol {
        Symbol::Bound(bound @ (Bound::AtLeast | Bound::AtMost)) if ends_clause => next.take(|_| Some(bound)),
        _ => terms::bound_after(next),
    };
    bound.map(|bound| (bound, word))
}

fn bounded(plain_reading: Reading, term: &Term, bound: Bound, sure: bool, negated: bool) -> Reading {
    let under = |bound| Reading { doubt: Doubt::None, ..plain_reading.clone().map(|it| with_bound(bound, it)) };
    let (other, step) = match bound {
        Bound::AtLeast => (Bound::MoreThan, -1.0),
        Bound::MoreThan => (Bound::AtLeast, 1.0),
        Bound::AtMost => (Bound::LessThan, 1.0),
        Bound::LessThan => (Bound::AtMost, -1.0),
    };
    // Whether the bound itself is inside matters for a small count, and to few writers elsewhere.
    let is_count = term.units[0] == Denomination::NONE && term.value.fract() == 0.0 && term.value < 100.0;
    let mut reading = match is_count {
        true => under(bound).or([with_bound(other, &plain(term.value + step))]),
        false => under(bound).or_as(under(other)),
    };
    if negated {
        reading = reading.or_as(under(opposite(bound)));
    }
    if sure { reading } else { reading.or_as(plain_reading) }
}

fn opposite(bound: Bound) -> Bound {
    match bound {
        Bound::AtLeast => Bound::LessThan,
        Bound::LessThan => Bound::AtLeast,
        Bound::AtMost => Bound::MoreThan,
        Bound::MoreThan => Bound::AtMost,
    }
}

fn with_bound(bound: Bound, amount: &str) -> String {
    let words = match bound {
        Bound::AtLeast => "at least",
        Bound::AtMost => "at most",
        Bound::MoreThan => "more than",
        Bound::LessThan => "less than",
    };
    format!("{words} {amount}")
}

/// The words that put a duration in the future or the past.
struct Shift {
    ahead: bool,
    sure: bool,
    /// The first token of them and the duration.
    start: usize,
}

fn shift(start: &Cursor, next: &mut Cursor) -> Option<Shift> {
    if let Some(word) = next.token(0).filter(|it| matches!(it.symbol, Symbol::Ago | Symbol::Later)) {
        next.at += 1;
        return Some(Shift { ahead: word.symbol != Symbol::Ago, sure: !word.ambiguous, start: start.at });
    }
    let mut opening = *start;
    let word = opening.look_back(|it| it.is(Symbol::After).then_some(it))?;
    // `I haven't been in two years` looks back.
    let sure = !word.ambiguous && (word.symbol != Symbol::At || !start.nearby(REACH).any(|it| start.is_negation(it)));
    Some(Shift { ahead: true, sure, start: opening.at })
}

fn shifted(reading: Reading, shift: Option<&Shift>, start: &Cursor) -> Reading {
    let moved = |ahead: bool| {
        let mut moved = reading.clone().map(|it| if ahead { format!("in {it}") } else { format!("{it} ago") });
        let named = match (reading.normalized.as_str(), ahead) {
            ("1 day", true) => "tomorrow",
            ("1 day", false) => "yesterday",
            ("2 days", true) => "day after tomorrow",
            ("2 days", false) => "day before yesterday",
            ("7 days", true) => "next week",
            ("7 days", false) => "last week",
            ("1 month", true) => "next month",
            ("1 month", false) => "last month",
            ("1 year", true) => "next year",
            ("1 year", false) => "last year",
            _ => return moved,
        };
        moved.alternatives.push(named.into());
        moved
    };
    match shift {
        Some(shift) if shift.sure => moved(shift.ahead),
        Some(shift) => moved(shift.ahead).or_as(reading.clone()),
        // `It takes two days` is `it is done in two days`, but `for two days` is neither.
        None if start.symbol(-1) == Symbol::For || (start.is(-1, Symbol::For) && start.symbol(-1) == Symbol::At) => {
            reading
        }
        None => {
            let behind = start.nearby(REACH).any(|it| it.is(Symbol::Ago) || it.symbol == Symbol::Shift("last"));
            let [ahead, behind] = [Some(moved(true).normalized), behind.then(|| moved(false).normalized)];
            reading.or(ahead).or(behind)
        }
    }
}
