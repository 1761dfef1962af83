//! Moments as microseconds since 1970 in UTC, and the ways in which logs and queries spell them.

use std::ops::RangeInclusive;
use std::time::Duration;

use evenkeel_common::Error;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

pub type Micros = i64;

const PERIODS: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_secs(3_155_760_000);
/// Only spellings in which the day can't be taken for the month.
const DATE_FORMATS: [&str; 3] = ["%Y/%m/%d", "%d.%m.%Y", "%d %b %Y"];

pub fn now() -> Micros {
    Timestamp::now().as_microsecond()
}

pub fn span(duration: Duration) -> Micros {
    duration.as_micros().try_into().unwrap_or(Micros::MAX)
}

/// RFC 3339.
pub fn format(time: Micros) -> String {
    Timestamp::from_microsecond(time).unwrap_or(Timestamp::MIN).to_string()
}

/// RFC 3339, a date and time with no offset (taken as UTC), or seconds, milliseconds or finer units since 1970.
pub fn parse(text: &str) -> Result<Micros, String> {
    let time = compact_date(text).or_else(|| text.parse().map_or_else(|_| written(text), epoch));
    time.map(|time| time.as_microsecond()).ok_or_else(|| {
        format!("{text:.40} is not a time; write it like 2025-01-31T12:00:00Z, or as epoch seconds or milliseconds")
    })
}

/// A time in a query, which may also be `now` or `now-15m`.
pub fn parse_bound(parameter: &str, text: &str, now: Micros) -> evenkeel_common::Result<Micros> {
    let time = match text.trim().strip_prefix("now") {
        Some("") => Ok(now),
        Some(offset) => offset
            .strip_prefix('-')
            .and_then(|ago| humantime::parse_duration(ago).ok())
            .map(|ago| now.saturating_sub(span(ago)))
            .ok_or_else(|| format!("{text:.40} is not a time; write it like now-15m or now-7d")),
        // An offset's `+` that was not escaped in a URL arrives as a space.
        None if text.contains('T') && !text.ends_with("UTC") => parse(&text.trim().replace(' ', "+")),
        None => parse(text.trim()),
    };
    time.map_err(|cause| Error::Invalid(format!("{parameter}: {cause}")))
}

/// A length of time in a query, such as `5m` or `30d`.
pub fn parse_period(parameter: &str, text: &str) -> evenkeel_common::Result<Duration> {
    humantime::parse_duration(text).ok().filter(|period| PERIODS.contains(period)).ok_or_else(|| {
        Error::Invalid(format!(
            "{parameter}: {text:.40} is not a period from 1ms to 100y; write it like 5m, 12h or 30d"
        ))
    })
}

/// Like `20250131`, which as epoch seconds would be a moment in August 1970.
fn compact_date(text: &str) -> Option<Timestamp> {
    if text.len() != 8 || !text.starts_with("20") || !text.is_ascii() {
        return None;
    }
    written(&format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]))
}

fn epoch(number: f64) -> Option<Timestamp> {
    // The size tells the unit: a number that is past the year 5138 in one unit is only 1973 in the next finer one.
    let (_, micros) =
        [(1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (1e20, 1e-3)].into_iter().find(|unit| number.abs() < unit.0)?;
    Timestamp::from_microsecond((number * micros).round() as i64).ok()
}

fn written(text: &str) -> Option<Timestamp> {
    let iso = |text: &str| {
        let civil = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        text.parse().ok().or_else(civil)
    };
    let text = text.strip_suffix(" UTC").unwrap_or(text);
    iso(text).or_else(|| {
        DATE_FORMATS.iter().find_map(|format| {
            let (date, length) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
            let date = date.to_date().ok().filter(|date| date.year() >= 1000)?;
            iso(&format!("{date}{}", &text[length..]))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_moment_is_the_same() {
        let spellings = [
            "2025-01-31T12:00:00Z",
            "2025-01-31 17:30:00+05:30",
            "2025-01-31 12:00:00 UTC",
            "2025/01/31 12:00",
            "31.01.2025 12:00:00",
            "31 Jan 2025 13:00:00+0100",
            "1738324800",
            "1738324800000",
        ];
        for text in spellings {
            assert_eq!(parse(text), Ok(1_738_324_800_000_000), "{text}");
        }
        assert_eq!(parse_bound("from", "now-15m", 1_000_000_000).unwrap(), 100_000_000);
    }

    #[test]
    fn a_date_without_dashes_is_not_epoch_seconds() {
        assert_eq!(parse("20250131"), Ok(1_738_281_600_000_000));
        assert_eq!(parse("20259999"), Ok(20_259_999_000_000));
    }

    #[test]
    fn ambiguous_dates_are_refused() {
        for text in ["01/02/2025", "01/02/25", "NaN", "soon", "1e30"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
