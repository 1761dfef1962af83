//! Times of day, normalized to the 24-hour clock.

use super::cursor::Cursor;
use super::units::plain;
use super::{Entity, Kind, Reading, amounts, codes};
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
    let start = *next;
    let (said, part) = said_and_part(next)?;
    let afternoon = said.hour % 12 + 12;
    let open = part.is_none() && (1..12).contains(&said.hour) && !start.token(0)?.padded;
    let mut reading = Reading::new(Kind::Time, clock(on_24_hours(said.hour, part), said.minutes))
        .or(open.then(|| clock(afternoon, said.minutes)));
    if part.is_none() {
        // `room four fifteen` is a number, and `it costs four fifteen` a price.
        if let Some(number) = { start }.attempt(codes::spoken) {
            let price = number.normalized.parse::<f64>().ok().map(|cents| plain(cents / 100.0));
            let prices =
                price.iter().flat_map(|price| ["", " USD", " EUR", " GBP"].map(|code| format!("{price}{code}")));
            reading = reading.or([number.normalized]).or(prices);
        }
        // `до 3 часов` and `около 5` may be amounts.
        if !said.certain && start.token(-1).is_some_and(|word| word.ambiguous) {
            let amounts = { start }.attempt(amounts::amount).into_iter().flatten();
            reading = reading.or(amounts.flat_map(|it| [it.normalized].into_iter().chain(it.alternatives)));
        }
    }
    Some(reading)
}

/// `5-7 pm`, `from 9 to 5 pm`, `с 2 до 3 часов дня`. The first is the last such hour before the second.
pub fn range(next: &mut Cursor) -> Option<Vec<Entity>> {
    let start = *next;
    let from = hour_first(next).filter(|said| (1..=12).contains(&said.hour) && !start.tokens[start.at].padded)?;
    let middle = *next;
    next.pass_range_link(&start)?;
    let second = next.at;
    let (until, part) = said_and_part(next).filter(|(_, part)| part.is_some())?;
    // `ten to five pm` is one time.
    if !from.certain && { start }.attempt(minutes_first).is_some() && !start.is(-1, Symbol::From) {
        return None;
    }
    let until_hour = on_24_hours(until.hour, part);
    let wait =
        |hour: u32| (until_hour as i32 * 60 + until.minutes - hour as i32 * 60 - from.minutes).rem_euclid(24 * 60);
    let mut hours = [from.hour % 12, from.hour % 12 + 12];
    hours.sort_by_key(|&hour| wait(hour));
    // `moved from 8 to 7 pm` is no range.
    let other = (wait(hours[0]) > 8 * 60).then(|| clock(hours[1], from.minutes));
    let first = Reading::new(Kind::Time, clock(hours[0], from.minutes)).or(other).or([from.hour.to_string()]);
    Some(vec![
        middle.entity(start.at, first),
        next.entity(second, Reading::new(Kind::Time, clock(until_hour, until.minutes))),
    ])
}

/// Whether the words at the cursor can only be a time.
pub fn is_certain(next: &mut Cursor) -> bool {
    said_and_part(next).is_some_and(|(said, part)| said.certain || part.is_some())
}

/// What a number of hours is on the clock, before and after noon.
pub fn on_the_clock(hours: f64) -> Vec<String> {
    let minutes = (hours * 60.0).round() as i32;
    match hours {
        0.0..13.0 => vec![clock(0, minutes), clock(12, minutes % (12 * 60))],
        13.0..=24.0 => vec![clock(0, minutes)],
        _ => Vec::new(),
    }
}

fn said_and_part(next: &mut Cursor) -> Option<(Said, Option<Part>)> {
    let after_at = next.is(-1, Symbol::At) && !["in", "on", "на"].contains(&next.word(-1));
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
    let ends = next.is(0, Symbol::At)
        || matches!(next.symbol(0), Symbol::Stop | Symbol::Comma | Symbol::Day(_) | Symbol::Shift(_));
    // In `утром 3 человека` the number is no hour.
    let placed = next.tokens.get(start.wrapping_sub(1)).is_some_and(|token| token.is(Symbol::At));
    let part = part_after.or(part_before.filter(|_| said.certain || ends || placed || next.word(0).is_ascii()));
    let russian_hours = with_unit && !next.word(-1).is_ascii();
    (said.certain || part.is_some() || (after_at && (russian_hours || (ends && !with_unit)))).then_some((said, part))
}

fn on_24_hours(hour: u32, part: Option<Part>) -> u32 {
    match part {
        _ if hour > 12 => hour,
        Some(Part::Am | Part::Morning) => hour % 12,
        Some(Part::Night) if hour % 12 < 6 => hour % 12,
        Some(Part::Afternoon) if (10..12).contains(&hour) => hour,
        Some(_) => hour % 12 + 12,
        None => hour,
    }
}

/// `in the evening`, `утром`, but not a greeting.
pub fn part_of_day(next: &mut Cursor) -> Option<Reading> {
    let placed = next.is(-1, Symbol::At)
        || matches!(next.symbol(-1), Symbol::Shift(_) | Symbol::Day(_) | Symbol::Weekday(_))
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
    next.at += usize::from((next.symbol(0), next.symbol(1)) == (Symbol::A, Symbol::Quarter));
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
    // `2 minutes after 5` is a time, and `2 after 5 days` is none.
    let past = (plain || next.symbol(0) == Symbol::Past) && next.expect(Symbol::Past).is_some();
    // `from 5 to 7` is a range.
    let spelled = next.token(-1).is_some_and(|token| !token.is_digits()) && minutes % 5 == 0;
    let to = !past && (plain || spelled) && next.word(0).is_ascii() && next.expect(Symbol::To).is_some();
    let hour = hour(next)
        .filter(|_| !next.is_at_unit() || next.symbol(0) == Symbol::Part(Part::Night))
        .filter(|&hour| past || (to && (plain || hour < minutes as u32)))?;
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
    let after_at = next.is(-1, Symbol::At) && next.word(-1) != "in" && next.word(-1) != "since";
    let hour = hour(next)?;
    let certain = next.take(|symbol| (symbol == Symbol::OClock).then_some(())).is_some();
    let russian_unit = !next.word(0).is_ascii() && next.expect(Symbol::Unit(Unit::Hour)).is_some();
    let minutes = next.attempt(|next| {
        // `seven oh five`, `семь ноль ноль`.
        let padded = next.token(0)?.padded || (next.is(0, Symbol::Number(0.0)) && next.take(|_| Some(())).is_some());
        let minutes = if padded { next.take_any(digit)? } else { next.cardinal(1..=59)? };
        let named = russian_unit && next.expect(Symbol::Unit(Unit::Minute)).is_some();
        (named || (spelled && (padded || minutes >= 10))).then_some(minutes as i32)
    });
    // `twenty twenty` is a year, and `four fifteen six` a code.
    let spoken = spelled
        && !russian_unit
        && minutes.is_some()
        && (hour <= 12 || after_at)
        && (!next.is_at_unit() || next.symbol(0) == Symbol::Part(Part::Night) || next.word(0) == "дня")
        && !next.is(0, Symbol::Number(0.0))
        && !matches!(next.symbol(0), Symbol::Number(_));
    Some(Said { hour, minutes: minutes.unwrap_or(0), certain: certain || spoken })
}

/// The hour and minutes of `7.30`.
pub fn dotted(number: &str) -> Option<(u32, i32)> {
    let (hour, minutes) = number.split_once('.').filter(|(_, minutes)| minutes.len() == 2)?;
    Some((hour.parse().ok()?, minutes.parse().ok()?)).filter(|&(hour, minutes)| hour < 24 && minutes < 60)
}

fn digit(symbol: Symbol) -> Option<u32> {
    if let Symbol::Number(value @ 0.0..10.0) = symbol { Some(value as u32) } else { None }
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
