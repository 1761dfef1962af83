//! Dates. A calendar date is normalized as in ISO 8601, with `--` for a year that isn't given.

use super::cursor::Cursor;
use super::units::{Denomination, plain};
use super::{Entity, Kind, Reading, codes, numbers, times};
use evenkeel_language::values::{Symbol, Unit};

pub fn date(next: &mut Cursor) -> Option<Reading> {
    [day_first, month_first, weekday, relative, on_slashed, decade, year_alone]
        .iter()
        .find_map(|rule| next.attempt(rule))
}

/// What one end of a range of days says itself.
struct End {
    day: u32,
    month: Option<u32>,
    year: Option<u32>,
}

/// `March 10-12, 2024`, `the 3rd and 4th of May`, `с 10 по 12 марта`. Each end gets what only the other has.
pub fn range(next: &mut Cursor) -> Option<Vec<Entity>> {
    let start = *next;
    let first = end(next)?;
    let middle = *next;
    next.pass_range_link(&start).or_else(|| next.take(|symbol| (symbol == Symbol::And).then_some(())))?;
    next.skip(&[Symbol::The]);
    let second_start = next.at;
    let second = end(next)?;
    let month = first.month.or(second.month)?;
    let rises = first.day < second.day;
    if !(rises || (first.month.is_some() && second.month.is_some())) {
        return None;
    }
    let read = |end: &End, other: &End| {
        // December to January spans two years.
        let year = end.year.or(other.year.filter(|_| first.month.zip(second.month).is_none_or(|(a, b)| a <= b)));
        let month = end.month.unwrap_or(month);
        let alone = end.year.is_none().then(|| calendar(None, month, Some(end.day)).normalized);
        calendar(year, month, Some(end.day)).or(alone).or(end.month.is_none().then(|| end.day.to_string()))
    };
    Some(vec![middle.entity(start.at, read(&first, &second)), next.entity(second_start, read(&second, &first))])
}

fn end(next: &mut Cursor) -> Option<End> {
    let mut month_of_day = next.attempt(|next| month(next).inspect(|_| next.at += usize::from(next.word(0) == ".")));
    if times::is_certain(&mut { *next }) {
        return None;
    }
    let day = day(next).filter(|_| !next.is_at_unit())?;
    if month_of_day.is_none() {
        month_of_day = next.attempt(|next| {
            next.skip(&[Symbol::Of]);
            month(next).filter(|_| !is_modal(next) && !matches!(next.symbol(0), Symbol::Ordinal(_)))
        });
    }
    // `the 12th of this month` is a date of its own.
    if (next.symbol(0), next.symbol(2)) == (Symbol::Of, Symbol::Unit(Unit::Month)) {
        return None;
    }
    Some(End { day, month: month_of_day, year: next.attempt(year_after) })
}

/// `on 12/25`.
fn on_slashed(next: &mut Cursor) -> Option<Reading> {
    let placed = next.is(-1, Symbol::At) || matches!(next.symbol(-1), Symbol::Weekday(_));
    let mut as_fraction = *next;
    let date = slashed(next).filter(|_| placed && !next.is_at_unit() && next.symbol(0) != Symbol::Of)?;
    Some(Reading::new(Kind::Date, date).or(numbers::fraction(&mut as_fraction).map(plain)))
}

pub fn slashed(next: &mut Cursor) -> Option<String> {
    let values = next.token(0)?.values;
    let first = next.cardinal(1..=31)?;
    next.expect(Symbol::Slash)?;
    let second = next.cardinal(1..=31).filter(|&second| first.min(second) <= 12)?;
    let (month, day) =
        if second > 12 || (first <= 12 && values.month_first) { (first, second) } else { (second, first) };
    Some(calendar(None, month, Some(day)).normalized)
}

/// The date that `12.03` could be.
pub fn dotted(number: &str) -> Option<String> {
    let (day, month) = number.split_once('.').filter(|(_, month)| month.len() == 2)?;
    Some(calendar(None, month.parse().ok()?, Some(day.parse().ok()?)).normalized)
}

/// `the 1990s`, `the '90s`, `the nineties`. Alone, `30s` is half a minute.
fn decade(next: &mut Cursor) -> Option<Reading> {
    let placed = next.symbol(-1) == Symbol::The || ["'", "’"].contains(&next.word(-1));
    let year = next.take(|symbol| if let Symbol::Decade(year) = symbol { Some(year) } else { None }).or_else(|| {
        let year = next.cardinal(10..=2190).filter(|&year| year % 10 == 0 && (year >= 1500 || placed && year < 100))?;
        next.touching(-1).then(|| next.expect(Symbol::DecadeEnding))?.map(|()| year)
    })?;
    Some(Reading::new(Kind::Date, format!("{year}s")).or([format!("{}s", year % 100), format!("{year} seconds")]))
}

/// In `March 6th, and leave on the 9th`, the last number may be a day of the month before it.
pub fn carry_months(entities: &mut [Entity]) {
    let mut month = None;
    for entity in entities {
        let number = entity.normalized.trim_start_matches("this month, day ").trim_end_matches(char::is_alphabetic);
        if let Some(day) = number.parse().ok().filter(|day| (1..=31).contains(day)) {
            entity.alternatives.extend(month.map(|month| calendar(None, month, Some(day)).normalized));
            entity.alternatives.push(format!("this month, day {day}"));
        } else if let Some(date) = entity.normalized.strip_prefix("--") {
            month = date[..2].parse().ok();
        }
    }
}

fn calendar(year: Option<u32>, month: u32, day: Option<u32>) -> Reading {
    let year = year.map_or("-".into(), |year| year.to_string());
    Reading::new(Kind::Date, format!("{year}-{month:02}{}", day.map_or(String::new(), |day| format!("-{day:02}"))))
}

/// `the fourth of March`, `4 марта 2020 года`, `the 2nd of this month`.
fn day_first(next: &mut Cursor) -> Option<Reading> {
    let cardinal = matches!(next.symbol(0), Symbol::Number(_));
    let day = day(next)?;
    let of = next.expect(Symbol::Of).is_some();
    if of && let Some(shift) = next.attempt(|next| shifted(next, Unit::Month)) {
        return Some(Reading::new(Kind::Date, format!("{shift} month, day {day}")));
    }
    let month = month(next)?;
    // In `a table for 2 March 7th` and `2 may be enough`, the 2 is no day.
    let mut after = *next;
    let other_day = after.ordinal(1..=31).is_some();
    if cardinal && !of && (other_day || is_modal(next)) {
        return None;
    }
    Some(calendar(next.attempt(year_after), month, Some(day)))
}

/// Whether the month before the cursor is the verb `may`.
fn is_modal(next: &Cursor) -> bool {
    next.word(-1) == "may" && ["be", "have", "not", "need", "come", "go", "work", "do"].contains(&next.word(0))
}

/// `March 4th, 2020`, `March 2020`, `in March`.
fn month_first(next: &mut Cursor) -> Option<Reading> {
    let doubtful = is_doubtful(next);
    let month = month(next)?;
    let day = next.attempt(|next| {
        let abbreviated = next.word(-1) == "sept" || (next.word(-1).len() == 3 && month != 5);
        next.at += usize::from(abbreviated && next.word(0) == ".");
        next.skip(&[Symbol::The]);
        // In `March twenty twenty` the year follows.
        let counts = matches!(next.symbol(0), Symbol::Number(_)) && matches!(next.symbol(1), Symbol::Unit(_));
        let is_year = year(&mut { *next }).is_some();
        // Russian puts the day first.
        day(next).filter(|_| !counts && !is_year && next.word(-2).is_ascii())
    });
    let year = next.attempt(year_after);
    Some(calendar(year, month, day).tentative(doubtful && day.or(year).is_none()))
}

/// `next Tuesday`, `Tuesday next week`, `на следующей неделе во вторник`.
fn weekday(next: &mut Cursor) -> Option<Reading> {
    let doubtful = is_doubtful(next);
    let before = shift(next);
    if before.is_some() {
        next.skip(&[Symbol::Unit(Unit::Week), Symbol::Comma, Symbol::At]);
    }
    let day = next.take(|symbol| if let Symbol::Weekday(day) = symbol { Some(day) } else { None })?;
    let after = next.attempt(|next| {
        next.skip(&[Symbol::Comma, Symbol::Of, Symbol::At, Symbol::The]);
        shifted(next, Unit::Week)
    });
    Some(match after.or(before) {
        Some(shift) => Reading::new(Kind::Date, format!("{shift} {day}")),
        None => Reading::new(Kind::Date, day).or([format!("this {day}")]).tentative(doubtful),
    })
}

/// `tomorrow`, `the day after tomorrow`, `next week`, `2020-03-04`.
fn relative(next: &mut Cursor) -> Option<Reading> {
    let (length, name) = match (next.symbol(0), next.symbol(1), next.symbol(2)) {
        (Symbol::Date(year, month, day), ..) => (1, calendar(Some(year), month, Some(day)).normalized),
        (Symbol::Day(day), ..) => (1, day.into()),
        (Symbol::Unit(Unit::Day), Symbol::After, Symbol::Day("tomorrow")) => (3, "day after tomorrow".into()),
        (Symbol::Unit(Unit::Day), Symbol::Before, Symbol::Day("yesterday")) => (3, "day before yesterday".into()),
        (Symbol::Shift(shift), Symbol::Unit(unit @ (Unit::Weekend | Unit::Week | Unit::Month | Unit::Year)), _) => {
            (2, format!("{shift} {unit}"))
        }
        _ => return None,
    };
    next.at += length;
    Some(Reading::new(Kind::Date, name))
}

/// `in 2020`, `2020 года`. It is normalized as the bare number is, which may be the same year.
fn year_alone(next: &mut Cursor) -> Option<Reading> {
    let (placed, after_in) =
        (next.is(-1, Symbol::At) || next.is(-1, Symbol::From), ["in", "since", "year"].contains(&next.word(-1)));
    let year = year(next)?;
    // `1500 г` is more likely a weight.
    let unit = next.token(-1)?.meanings().find_map(Denomination::of).filter(|unit| unit.kind == Kind::Quantity);
    let named = next.is(-1, Symbol::Unit(Unit::Year)) && (unit.is_none() || placed || year % 50 != 0);
    let weight = unit.map(|unit| unit.read(year.into()).normalized);
    (named || (after_in && unit.is_none())).then(|| Reading::new(Kind::Date, year.to_string()).or(weight))
}

fn is_doubtful(next: &Cursor) -> bool {
    next.token(0).is_some_and(|token| token.ambiguous)
        && !next.is(-1, Symbol::At)
        && !matches!(next.symbol(-1), Symbol::Of | Symbol::Shift(_))
}

fn day(next: &mut Cursor) -> Option<u32> {
    next.ordinal(1..=31).or_else(|| next.cardinal(1..=31))
}

fn month(next: &mut Cursor) -> Option<u32> {
    next.take(|symbol| if let Symbol::Month(month) = symbol { Some(month) } else { None })
}

fn year_after(next: &mut Cursor) -> Option<u32> {
    next.skip(&[Symbol::Comma, Symbol::Of]);
    year(next)
}

fn year(next: &mut Cursor) -> Option<u32> {
    let year = next.cardinal(1500..=2199).or_else(|| next.ordinal(1500..=2199)).or_else(|| {
        // `nineteen eighty-four`.
        { *next }.cardinal(15..=21)?;
        codes::spoken(next)?.normalized.parse().ok().filter(|year| (1500..2200).contains(year))
    })?;
    if next.is(0, Symbol::Unit(Unit::Year)) && next.word(0).starts_with('г') {
        next.at += 1;
        return Some(year);
    }
    let opens_price = matches!(next.symbol(0), Symbol::Currency(_)) && next.touching(0) && !next.touching(-1);
    (!next.is_at_unit() || opens_price).then_some(year)
}

fn shift(next: &mut Cursor) -> Option<&'static str> {
    next.take(|symbol| if let Symbol::Shift(shift) = symbol { Some(shift) } else { None })
}

fn shifted(next: &mut Cursor, unit: Unit) -> Option<&'static str> {
    shift(next).filter(|_| next.expect(Symbol::Unit(unit)).is_some())
}
