//! Seats, flights, phone numbers and other strings of digits, written or spoken.

use evenkeel_common::text::Script;
use evenkeel_language::values::Symbol;
use itertools::Itertools;

use super::cursor::Cursor;
use super::tokens::Token;
use super::{Kind, Reading};

/// Makes one token of `UA123`, `B-52` and `555-0134`. Digits with one letter, as in `12A` and `5L`, are left to `terms`.
pub fn join(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while !rest.is_empty() {
        let run;
        (run, rest) = rest.split_at(run_length(rest));
        if is_code(run) {
            let mut code = run[0].clone();
            code.absorb(&run[run.len() - 1], Symbol::Code);
            code.folded = run.iter().map(|piece| &piece.folded).join("");
            joined.push(code);
        } else {
            joined.extend_from_slice(run);
        }
    }
    joined
}

/// Letters and digits that touch, or have a hyphen between them.
fn run_length(tokens: &[Token]) -> usize {
    let is_piece = |token: &Token| match token.symbol {
        Symbol::Number(_) | Symbol::Code if token.is_digits() => true,
        _ => is_alphabet(token) && (token.upper || token.length() <= 3),
    };
    let mut length = 1;
    while let [last, next, after @ ..] = &tokens[length - 1..]
        && is_piece(last)
        && last.touches(next)
    {
        let hyphened = after.first().filter(|it| next.folded == "-" && next.touches(it) && is_piece(it));
        length += match hyphened {
            _ if is_piece(next) => 1,
            Some(it) if [last, it].iter().all(|piece| piece.upper || piece.is_digits()) => 2,
            _ => break,
        };
    }
    length
}

pub fn is_alphabet(token: &Token) -> bool {
    let script = token.folded.chars().next().and_then(Script::of);
    [Some(Script::LATIN), Some(Script::CYRILLIC)].contains(&script) && !token.folded.contains([' ', '\''])
}

fn is_code(run: &[Token]) -> bool {
    let (letters, digits) = (run.iter().filter(|it| it.is_letters()), run.iter().filter(|it| it.is_digits()));
    // `5kg`, `7PM`, `USD100`, `1h30m`, `2x4` and `4Mar` are no codes.
    let is_suffix = |token: &Token| {
        let means = |symbol| !matches!(symbol, Symbol::Word | Symbol::A | Symbol::At | Symbol::And | Symbol::Number(_));
        token.meanings().any(means) && !(token.upper && token.length() == 1 && token.symbol != Symbol::Times)
    };
    match run {
        // A phone number, unless it is a range of round numbers.
        [first, _, second] if letters.clone().next().is_none() => {
            let round = [first, second].iter().all(|it| it.folded.ends_with('0')) && !second.padded;
            (first.length(), second.length()) == (3, 4)
                && !round
                && first.other.is_none()
                && second.folded.parse::<u32>().is_ok()
        }
        // `m2`.
        [unit, power] if matches!(unit.symbol, Symbol::Measure(_)) && !unit.upper && power.length() == 1 => false,
        [number, letter] if number.is_digits() && letter.length() == 1 => false,
        [first, ..] => {
            let opens = first.is_digits()
                || (first.length() > 1 || first.symbol == Symbol::Times) && first.symbol != Symbol::Word;
            digits.count() > 0 && letters.clone().count() > 0 && !(opens && letters.clone().all(is_suffix))
        }
        [] => false,
    }
}

/// In capitals and with no marks. Cyrillic letters that look like Latin ones are those.
pub fn normalize(written: &str) -> String {
    let latin =
        |letter| "АВЕКМНОРСТУХ".chars().zip("ABEKMHOPCTYX".chars()).find(|it| it.0 == letter).map_or(letter, |it| it.1);
    written.to_uppercase().chars().filter(|&sign| sign.is_alphanumeric() || sign == '.').map(latin).collect()
}

pub fn code(next: &mut Cursor) -> Option<Reading> {
    let written = next.word(0);
    next.expect(Symbol::Code)?;
    let code = normalize(written);
    if code.contains(char::is_alphabetic) {
        return Some(Reading::new(Kind::Code, code));
    }
    // Points part a version or an IP address, but mean nothing in a phone number.
    let is_phone = code.split('.').map(str::len).eq([3, 3, 4]);
    Some(figures(if is_phone { code.replace('.', "") } else { code }))
}

/// Digits that are no quantity.
fn figures(digits: String) -> Reading {
    let unpadded = Some(digits.trim_start_matches('0').to_owned()).filter(|it| !it.is_empty());
    Reading::new(Kind::Number, &digits).or(unpadded).or(other_dialling(&digits))
}

/// A phone number without its country's code, or with a trunk prefix in its place.
pub fn other_dialling(digits: &str) -> Vec<String> {
    match digits.len() {
        11..=13 if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            let local = &digits[digits.len() - 10..];
            ["", "0", "8"].map(|trunk| format!("{trunk}{local}")).into()
        }
        _ => Vec::new(),
    }
}

/// `four one five`, `room two oh seven`, `double five six`, `nineteen eighty-four`, `сорок пять двенадцать`.
pub fn spoken(next: &mut Cursor) -> Option<Reading> {
    const MOST: usize = 32;
    let in_digits = next.token(0)?.is_digits();
    let mut groups = vec![group(next, in_digits, true)?];
    while groups.len() < MOST
        && let Some(more) = next.attempt(|next| {
            next.skip(&[Symbol::Dash]);
            group(next, in_digits, false).filter(|_| !next.is_at_unit())
        })
    {
        groups.push(more);
    }
    let digits = groups.concat();
    // `two three` is more often a guess, and `two twenty-dollar bills` ends at the unit.
    let enough = digits.len() >= 3 && groups.len() >= 2 && (!in_digits || groups.len() >= 3);
    let hour = (groups.len() >= 2 && digits.len() == 4).then(|| format!("{}:{}", &digits[..2], &digits[2..]));
    enough.then(|| figures(digits).or(hour))
}

/// One number of a spoken string, as digits.
fn group(next: &mut Cursor, in_digits: bool, first: bool) -> Option<String> {
    let times = next.take_any(|symbol| if let Symbol::Repeat(times) = symbol { Some(times) } else { None });
    let token = next.token(0).filter(|token| token.is_digits() == in_digits)?;
    // `oh` is a zero only among digits.
    let is_oh = token.also.contains(&Symbol::Number(0.0)) && (!first || times.is_some());
    let value = if is_oh { next.take(|_| Some(0))? } else { next.cardinal(0..=if in_digits { 9 } else { 999 })? };
    let digits = if token.padded { token.folded.rsplit(' ').next()?.to_owned() } else { value.to_string() };
    (!token.ambiguous).then(|| digits.repeat(times.unwrap_or(1) as usize))
}
