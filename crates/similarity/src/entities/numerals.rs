//! Numbers that are spelled out, or made of several tokens.

use std::borrow::Cow;

use evenkeel_common::text::Script;
use evenkeel_language::Language;
use evenkeel_language::values::{Symbol, Unit};

use super::tokens::Token;

pub fn read(mut tokens: Vec<Token>, language: Language) -> Vec<Token> {
    let numerals = language.of_words_in(Script::LATIN).values().numerals.as_deref();
    if let Some(numerals) = numerals.and_then(text2num::get_interpreter_for) {
        read_spelled(&mut tokens, &numerals);
    }
    join(tokens)
}

impl text2num::Token for &Token {
    fn text(&self) -> Cow<'_, str> {
        self.folded.as_str().into()
    }

    fn text_lowercase(&self) -> Cow<'_, str> {
        self.text()
    }

    fn not_a_number_part(&self) -> bool {
        !matches!(self.symbol, Symbol::Word | Symbol::And | Symbol::Dash)
    }
}

fn read_spelled(tokens: &mut Vec<Token>, numerals: &text2num::Language) {
    let mut between = None;
    for index in 0..tokens.len() {
        let before = index.checked_sub(1).map(|before| &tokens[before]);
        let counted = before.is_some_and(|it| matches!(it.symbol, Symbol::A | Symbol::Number(_)) || it.folded == "one");
        let token = &mut tokens[index];
        match token.symbol {
            // `a second` is no ordinal.
            Symbol::Word if counted && token.folded.len() > 3 && token.is(Symbol::Unit(Unit::Second)) => {
                token.symbol = Symbol::Unit(Unit::Second);
            }
            Symbol::Between => between = Some(index),
            // `between one hundred and two hundred` is two numbers.
            Symbol::And if between.take().is_some_and(|start| index - start <= 4) => token.symbol = Symbol::To,
            _ => {}
        }
    }
    for number in text2num::find_numbers(tokens.iter(), numerals, 0.0) {
        let (last, alone) = (&tokens[number.end - 1], number.end == number.start + 1);
        let scale = text2num::text2digits(&last.folded, numerals).ok().and_then(|digits| digits.parse().ok());
        let (end, scale) = (last.range.end, scale.filter(|scale| [1e2, 1e3, 1e6, 1e9].contains(scale)));
        let token = &mut tokens[number.start];
        token.range.end = end;
        token.symbol = match scale {
            _ if number.is_ordinal => Symbol::Ordinal(number.value),
            Some(scale) if alone => Symbol::Scale(scale),
            _ => Symbol::Number(number.value),
        };
        token.scale = scale.unwrap_or(1.0);
        token.padded = matches!(number.text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        token.ambiguous &= alone;
        if token.padded {
            token.folded = format!("{} {}", token.folded, number.text);
        }
        tokens[number.start + 1..number.end].iter_mut().for_each(|joined| joined.range = 0..0);
    }
    tokens.retain(|token| !token.range.is_empty());
}

/// Joins `двадцать пять`, `2 million`, `5k`, `two and a half`, `1 1/2`, `.5`, `4th` and `4-го`, and finds minus signs.
fn join(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.split_off_first() {
        let (mut token, mut last, before) = (first.clone(), first, joined.last());
        let free =
            before.is_none_or(|it| !it.touches(first) || matches!(it.symbol, Symbol::Currency(_) | Symbol::Minus));
        let next = rest.first().filter(|next| first.touches(next));
        match (token.symbol, next.map(|next| (next, next.symbol))) {
            (Symbol::Scale(scale), _) => (token.symbol, token.scale) = (Symbol::Number(scale), scale),
            (Symbol::Dash, Some((next, symbol))) if next.is_digits() || matches!(symbol, Symbol::Currency(_)) => {
                let opens = free || before.is_some_and(|it| ["(", "[", "=", ":", "\""].contains(&it.folded.as_str()));
                if opens && !before.is_some_and(Token::is_digits) && !["~", "—"].contains(&first.folded.as_str()) {
                    token.symbol = Symbol::Minus;
                }
            }
            (Symbol::Stop, Some((next, Symbol::Number(_)))) if free && first.folded == "." => {
                if let Ok(value) = format!("0.{}", next.folded).parse() {
                    token.absorb(next, Symbol::Number(value));
                    (token.folded, last, rest) = (format!("0.{}", next.folded), next, &rest[1..]);
                }
            }
            _ => {}
        }
        let priced = before.is_some_and(|it| matches!(it.symbol, Symbol::Currency(_)));
        let mut larger = token.scale;
        while let Symbol::Number(value) = token.symbol
            && let Some((count, symbol, scale)) = continuation(value, larger, last, rest, priced)
        {
            last = &rest[count - 1];
            token.absorb(last, symbol);
            token.scale = scale;
            larger = if let Symbol::Scale(word) = last.symbol { word } else { larger };
            // `1.250 million` has a decimal point in any language.
            if let Some(other) = token.other.take().filter(|&other| other < value && scale > 1.0) {
                token.symbol = Symbol::Number(other * scale);
            }
            rest = &rest[count..];
        }
        joined.push(token);
    }
    joined
}

/// How many of the `next` tokens belong to the number that ends with `last`, what it is with them, and its scale.
/// `larger` is the last scale that it has had.
fn continuation(value: f64, larger: f64, last: &Token, next: &[Token], priced: bool) -> Option<(usize, Symbol, f64)> {
    let first = next.first()?;
    let touches = last.is_digits() && last.touches(first);
    let symbol = |index: usize| next.get(index).map_or(Symbol::Stop, |token| token.symbol);
    // `двадцать` has room for up to 9, and `сто` for up to 99. In `$2 million 5 years ago` the 5 is another number.
    let has_room = |more: f64| {
        let place = 10f64.powf(more.log10().floor() + 1.0);
        let follows = if first.is_digits() {
            matches!(last.symbol, Symbol::Scale(_)) && (more >= 100.0 || last.touches(first))
        } else {
            !last.is_digits()
        };
        follows
            && more >= 1.0
            && (value > 10.0 || larger > 1.0)
            && value % place == 0.0
            && !first.padded
            && (last.ambiguous || !first.ambiguous)
    };
    let plus = |count, more: f64| Some((count, Symbol::Number(value + more), 1.0));
    if let Some(scale) = short_scale(value, touches, next, priced) {
        return Some((1, Symbol::Number(value * scale), scale));
    }
    match first.symbol {
        // In `два миллиона триста тысяч` only `триста` is multiplied.
        Symbol::Scale(scale) if larger > scale => {
            Some((1, Symbol::Number(value + value % larger * (scale - 1.0)), 1.0))
        }
        Symbol::Scale(scale) => Some((1, Symbol::Number(value * scale), scale)),
        Symbol::Number(more) if has_room(more) => plus(1, more),
        Symbol::Ordinal(more) if has_room(more) => Some((1, Symbol::Ordinal(value + more), 1.0)),
        // `1½`.
        Symbol::Number(more) if last.is_digits() && more < 1.0 && !first.is_digits() && !first.is_letters() => {
            plus(1, more)
        }
        Symbol::And => match (symbol(1), symbol(2)) {
            (Symbol::Half, _) => plus(2, 0.5),
            (Symbol::Quarter, _) => plus(2, 0.25),
            (Symbol::A, Symbol::Half) => plus(3, 0.5),
            (Symbol::A, Symbol::Quarter) => plus(3, 0.25),
            (Symbol::Number(3.0), Symbol::Quarter) => plus(3, 0.75),
            _ => None,
        },
        Symbol::Dash if touches && next.get(1).is_some_and(|it| it.is(Symbol::OrdinalEnding) && first.touches(it)) => {
            Some((2, Symbol::Ordinal(value), 1.0))
        }
        Symbol::OrdinalEnding if touches => Some((1, Symbol::Ordinal(value), 1.0)),
        _ => None,
    }
}

/// The scale of `5k`, `$3m`, `2.5B` and `5 т. р.`. Alone, `3m` is a length and `12B` a seat.
fn short_scale(value: f64, touches: bool, next: &[Token], priced: bool) -> Option<f64> {
    let (word, after) = (next.first()?, next.get(1));
    let scale =
        word.also.iter().find_map(|symbol| if let Symbol::Scale(scale) = symbol { Some(*scale) } else { None })?;
    let priced_after = after.is_some_and(|it| matches!(it.symbol, Symbol::Currency(_)));
    let goes_on = after.is_some_and(|it| word.touches(it) && it.is_digits());
    let plain = word.upper || !matches!(word.symbol, Symbol::Measure(_));
    let alone = plain && (scale < 1e9 || value.fract() != 0.0);
    let joins = match (touches, word.length()) {
        (true, _) => priced || priced_after || alone,
        (false, 1) => word.symbol != Symbol::At && (priced_after || (priced && word.upper)),
        (false, _) => priced || priced_after || word.symbol == Symbol::Word,
    };
    (joins && !goes_on).then_some(scale)
}
