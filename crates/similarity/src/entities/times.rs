//! Times of day, normalized to the 24-hour clock.

use super::cursor::Cursor;
use super::{Kind, Reading};
use evenkeel_language::values::{Part, Symbol, Unit};

/// A time as it was said, before the part of the day is known.
#[derive(Clone, Copy)]
struct Said {
    hour: u32,
    /// Negative for `a quarter to`.
    minutes: i32,
    /// Whether the words can only be a time, unlike a bare `7` or `7 часов`.
    certain: bool,
}

pub fn time(next: &mut Cursor) -> Option<Reading> {
    let after_at = next.symbol(-1) == Symbol::At && !["in", "on", "на"].contains(&next.word(-1));
    let part_before = next.attempt(named_part).inspect(|_| next.skip(&[Symbol::At]));
    let start = next.at;
    let said = [minutes_first, hour_first].iter().find_map(|rule| next.attempt(rule))?;
    let with_unit = next.at > start + 1 || next.word(-1).starts_with("час");
    let part_after = next.attempt(|next| {
        // `3 дня` and `3 ночи` are durations, while `3 часа дня` and `в 3 ночи` are times.
        let may_count = !said.certain && !with_unit;
        if next.word(0) == "дня" && !may_count {
            return next.take(|_| Some(Part::Afternoon));
        }
        let counts_nights =
            may_count && next.symbol(0) == Symbol::Part(Part::Night) && (!after_at || next.word(0) == "night");
        next.skip(&[Symbol::At, Symbol::The, Symbol::Shift("this")]);
        part(next).filter(|_| !counts_nights)
    });
    if matches!(part_after, Some(Part::Am | Part::Pm)) {
        // `2 pm in the afternoon` is one time.
        next.attempt(|next| next.expect(Symbol::At).and(next.expect(Symbol::The)).and(named_part(next)));
    }
    let ends = matches!(next.symbol(0), Symbol::Stop | Symbol::Comma | Symbol::At | Symbol::Day(_) | Symbol::Shift(_));
    // In `утром 3 человека` the number is no hour.
    let placed = next.tokens.get(start.wrapping_sub(1)).is_some_and(|token| token.symbol == Symbol::At);
    let part = part_after.or(part_before.filter(|_| said.certain || ends || placed || next.word(0).is_ascii()));
    let russian_hours = with_unit && !next.word(-1).is_ascii();
    if !(said.certain || part.is_some() || (after_at && (russian_hours || (ends && !with_unit)))) {
        return None;
    }
    let afternoon = said.hour % 12 + 12;
    let hour = match part {
        _ if said.hour > 12 => said.hour,
        Some(Part::Am | Part::Morning) => said.hour % 12,
        Some(Part::Night) if said.hour % 12 < 6 => said.hour % 12,
        Some(Part::Afternoon) if (10..12).contains(&said.hour) => said.hour,
        Some(_) => afternoon,
        None => said.hour,
    };
    let open = part.is_none() && (1..12).contains(&said.hour);
    Some(Reading::new(Kind::Time, clock(hour, said.minutes)).or(open.then(|| clock(afternoon, said.minutes))))
}

/// `in the evening`, `утром`, but not a greeting.
pub fn part_of_day(next: &mut Cursor) -> Option<Reading> {
    let placed = matches!(next.symbol(-1), Symbol::At | Symbol::Shift(_) | Symbol::Day(_) | Symbol::Weekday(_))
        || (next.symbol(-2), next.symbol(-1)) == (Symbol::At, Symbol::The)
        || ["утром", "днем", "вечером", "ночью"].contains(&next.word(0));
    Some(Reading::new(Kind::Time, named_part(next)?.to_string()).tentative(!placed))
}

pub fn clock(hour: u32, minutes: i32) -> String {
    let minutes = (hour as i32 * 60 + minutes).rem_euclid(24 * 60);
    format!("{:02}:{:02}", minutes / 60, minutes % 60)
}

/// `half past one`, `ten to five`, `половина второго`, `десять минут пятого`, `без четверти три`.
fn minutes_first(next: &mut Cursor) -> Option<Said> {
    let without = next.expect(Symbol::Without).is_some();
    let fraction = next.take(|symbol| match symbol {
        Symbol::Half => Some(30),
        Symbol::Quarter => Some(15),
        _ => None,
    });
    let minutes = fraction.or_else(|| next.cardinal(1..=59))? as i32;
    let plain = fraction.is_some() | next.expect(Symbol::Unit(Unit::Minute)).is_some();
    next.skip(&[Symbol::Dash]);
    if without {
        return Some(Said { hour: hour(next)?, minutes: -minutes, certain: true });
    }
    if plain
        && !next.word(0).is_ascii()
        && let Some(running) = next.ordinal(1..=12)
    {
        return Some(Said { hour: (running + 10) % 12 + 1, minutes, certain: true });
    }
    let past = next.expect(Symbol::Past).is_some();
    // `from 5 to 7` is a range.
    let spelled = next.token(-1).is_some_and(|token| !token.is_digits()) && minutes % 5 == 0;
    let to = !past && (plain || spelled) && next.expect(Symbol::To).is_some();
    let hour = hour(next).filter(|&hour| past || (to && (plain || hour < minutes as u32)))?;
    Some(Said { hour, minutes: if past { minutes } else { -minutes }, certain: true })
}

/// `1:30`, `seven thirty`, `7.30`, `6 o'clock`, `7 часов 30 минут`.
fn hour_first(next: &mut Cursor) -> Option<Said> {
    if let Symbol::Clock(hour, minutes) = next.symbol(0) {
        next.at += 1;
        return Some(Said { hour, minutes: minutes as i32, certain: true });
    }
    if let Some((hour, minutes)) = dotted(next.word(0)) {
        next.at += 1;
        return Some(Said { hour, minutes, certain: false });
    }
    let spelled = next.token(0).is_some_and(|token| !token.is_digits());
    let hour = hour(next)?;
    let certain = next.expect(Symbol::OClock).is_some();
    let russian_unit = !next.word(0).is_ascii() && next.expect(Symbol::Unit(Unit::Hour)).is_some();
    let minutes = next.attempt(|next| {
        let minutes = next.cardinal(1..=59)?;
        let named = russian_unit && next.expect(Symbol::Unit(Unit::Minute)).is_some();
        (named || (spelled && minutes >= 10)).then_some(minutes as i32)
    });
    let spoken = spelled
        && !russian_unit
        && minutes.is_some()
        && !matches!(next.symbol(0), Symbol::Unit(_) | Symbol::Currency(_));
    Some(Said { hour, minutes: minutes.unwrap_or(0), certain: certain || spoken })
}

/// The hour and minutes of `7.30`.
pub fn dotted(number: &str) -> Option<(u32, i32)> {
    let (hour, minutes) = number.split_once('.').filter(|(_, minutes)| minutes.len() == 2)?;
    Some((hour.parse().ok()?, minutes.parse().ok()?)).filter(|&(hour, minutes)| hour < 24 && minutes < 60)
}

fn hour(next: &mut Cursor) -> Option<u32> {
    if next.word(0) == "час" { next.take(|_| Some(1)) } else { next.cardinal(0..=24) }
}

fn part(next: &mut Cursor) -> Option<Part> {
    next.take(|symbol| if let Symbol::Part(part) = symbol { Some(part) } else { None })
}

fn named_part(next: &mut Cursor) -> Option<Part> {
    part(next).filter(|part| !matches!(part, Part::Am | Part::Pm))
}
