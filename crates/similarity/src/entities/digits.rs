//! Numbers, clock times, dates and phone numbers that are written in digits.

use evenkeel_language::values::{Symbol, Values};
use itertools::Itertools;

/// The zeros of the ASCII, Arabic, Persian, Devanagari and full-width digits.
const ZEROS: [char; 5] = ['0', '٠', '۰', '०', '０'];

/// Matches one token of digits.
pub fn pattern(decimal_comma: bool) -> String {
    // An ordinary space more often parts two numbers than thousands, where the decimal mark is a point.
    let spaced = if decimal_comma {
        r"#{1,3}(\p{Zs}#{3})+([.,]#+)?!"
    } else {
        r"#{1,3}([\u{a0}\u{2009}\u{202f}]#{3})+([.,]#+)?!|#{1,3}( #{3})* 0##( #{3})*([.,]#+)?!|#{1,3}( #{3})+,##!"
    };
    let alternatives = [
        // Phone and card numbers.
        r"(\+#{1,3}[ .-]?|[18][ -]?)?(\(#{3}\) ?|#{3}[ .-])#{3}([ .-]#{4}|-##-##| ## ##)!",
        r"\+#{1,3}([ -]\(#{1,4}\))?([ -]#{2,4}){3,5}!|\+#{1,3}([ -]#{3,8}){2}!|\+#{10,14}!|#{4}( #{4}){3}!",
        r"#+(-#+){2,}",
        // Thousands.
        r"#{1,3}([,٬]#{3})+[.٫]#+|#{1,3}(\.#{3})+,#+|#{1,3}(['’]#{3})+([.,]#+)?|#{1,2}(,##)+,#{3}(\.#+)?!",
        r"#+([./]#+){2,}",
        r"#{1,3}([,٬]#{3}){2,}!",
        r"#{1,2}[:：]##(:00)?",
        spaced,
        r"#+([.,٫٬]#+)?",
    ];
    let digit = ZEROS.iter().map(|&zero| format!("{zero}-\\u{{{:x}}}", u32::from(zero) + 9)).join("");
    // `#` is a digit, and `!` the end of a word.
    alternatives.join("|").replace('#', &format!("[{digit}]")).replace('!', r"(?-u:\b)")
}

/// `None` if there is no digit.
pub fn in_ascii(written: &str) -> Option<String> {
    let digit =
        |sign: char| ZEROS.iter().find_map(|&zero| char::from_digit(u32::from(sign).checked_sub(zero.into())?, 10));
    let ascii = |sign| match sign {
        '٫' => '.',
        '٬' => ',',
        '：' => ':',
        _ => digit(sign).unwrap_or(sign),
    };
    written.contains(|sign| digit(sign).is_some()).then(|| written.chars().map(ascii).collect())
}

/// The symbol, and for a number like `1.299` what else it could be.
pub fn read(written: &str, values: &Values) -> (Symbol, Option<f64>) {
    let parts = written.split(['-', '.', '/', ':']).collect_vec();
    let numbers: Vec<u32> = parts.iter().map(|part| part.parse().unwrap_or(u32::MAX)).collect();
    let symbol = match numbers[..] {
        _ if written.starts_with('+') => Symbol::Code,
        [hour @ 0..=24, minute @ 0..60, ..] if written.contains(':') => Symbol::Clock(hour % 24, minute),
        [year @ 1000..=2999, month @ 1..=12, day @ 1..=31] => Symbol::Date(year, month, day),
        [first @ 1..=31, second @ 1..=31, year @ 0..=2999]
            if first.min(second) <= 12 && matches!(parts[2].len(), 2 | 4) =>
        {
            let month_first = second > 12 || (first <= 12 && values.month_first && !written.contains('.'));
            let (month, day) = if month_first { (first, second) } else { (second, first) };
            Symbol::Date(if year < 100 { 2000 + year } else { year }, month, day)
        }
        _ => return number(written, values).map_or((Symbol::Code, None), |(it, other)| (Symbol::Number(it), other)),
    };
    (symbol, None)
}

fn number(written: &str, values: &Values) -> Option<(f64, Option<f64>)> {
    let groups = written.split(|mark: char| mark.is_whitespace() || ".,'’".contains(mark)).collect_vec();
    let marks = written.matches(|mark: char| !mark.is_ascii_digit()).collect_vec();
    let (last, whole) = groups.split_last()?;
    // A longer number would lose digits as a float.
    let grouped: f64 = Some(groups.concat()).filter(|digits| digits.len() <= 15)?.parse().ok()?;
    let decimal = || format!("{}.{last}", whole.concat()).parse().ok();
    let is_decimal_mark = |mark: &str| [".", ","].contains(&mark);
    let could_group = last.len() == 3 && groups[0].len() <= 3 && !written.starts_with('0');
    match marks[..] {
        _ if marks.len() + 1 != groups.len() => None,
        [] => Some((grouped, None)),
        [","] if could_group && !values.decimal_comma => Some((grouped, None)),
        ["."] if could_group && values.decimal_comma => Some((grouped, decimal())),
        [mark] if is_decimal_mark(mark) => Some((decimal()?, could_group.then_some(grouped))),
        [first, .., mark] if is_decimal_mark(mark) && mark != first => Some((decimal()?, None)),
        // Two digits in a group are India's way.
        _ if could_group && whole[1..].iter().all(|group| group.len() == 3 || marks[0] == ",") => {
            Some((grouped, None)).filter(|_| groups.len() < 4 || marks[0] != "." || last.ends_with("00"))
        }
        _ => None,
    }
}
