//! Dates. A calendar date is normalized as in ISO 8601, with `--` for a year that isn't given.

use super::cursor::Cursor;
use super::{Entity, Kind, Reading};
use evenkeel_language::values::{Symbol, Unit};

pub fn date(next: &mut Cursor) -> Option<Reading> {
    [day_first, month_first, weekday, relative, year_alone].iter().find_map(|rule| next.attempt(rule))
}

/// In `March 10-12` and `from March 6th to the 9th`, the last number may be a day of the month before it.
pub fn carry_months(entities: &mut [Entity]) {
    let mut month = None;
    for entity in entities {
        if let Some(day) =
            entity.normalized.trim_end_matches(char::is_alphabetic).parse().ok().filter(|day| (1..=31).contains(day))
        {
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
    if cardinal
        && !of
        && (other_day || (next.word(-1) == "may" && next.symbol(0) == Symbol::Word && is_verb(next.word(0))))
    {
        return None;
    }
    Some(calendar(next.attempt(year_after), month, Some(day)))
}

fn is_verb(word: &str) -> bool {
    ["be", "have", "not", "need", "come", "go", "work", "do"].contains(&word)
}

/// `March 4th, 2020`, `March 2020`, `in March`.
fn month_first(next: &mut Cursor) -> Option<Reading> {
    let doubtful = is_doubtful(next);
    let month = month(next)?;
    let day = next.attempt(|next| {
        let abbreviated = next.word(-1) == "sept" || (next.word(-1).len() == 3 && month != 5);
        next.at += usize::from(abbreviated && next.word(0) == ".");
        next.skip(&[Symbol::The]);
        let counts = matches!(next.symbol(0), Symbol::Number(_)) && matches!(next.symbol(1), Symbol::Unit(_));
        // Russian puts the day first.
        day(next).filter(|_| !counts && next.word(-2).is_ascii())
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
    let (start, after_in) = (next.at, ["in", "since", "year"].contains(&next.word(-1)));
    let year = year(next)?;
    (after_in || next.at > start + 1).then(|| Reading::new(Kind::Date, year.to_string()))
}

fn is_doubtful(next: &Cursor) -> bool {
    next.token(0).is_some_and(|token| token.ambiguous)
        && !matches!(next.symbol(-1), Symbol::At | Symbol::Of | Symbol::Shift(_))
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
    let year = next.cardinal(1500..=2199).or_else(|| next.ordinal(1500..=2199))?;
    if next.word(0).starts_with("год") || next.word(0) == "г" {
        next.at += 1;
    }
    (!matches!(next.symbol(0), Symbol::Currency(_) | Symbol::Unit(_))).then_some(year)
}

fn shift(next: &mut Cursor) -> Option<&'static str> {
    next.take(|symbol| if let Symbol::Shift(shift) = symbol { Some(shift) } else { None })
}

fn shifted(next: &mut Cursor, unit: Unit) -> Option<&'static str> {
    shift(next).filter(|_| next.expect(Symbol::Unit(unit)).is_some())
}
