//! Reading a text as symbols, with each number as one token however it is written.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use evenkeel_common::text;
use evenkeel_common::text::Script;
use evenkeel_language::Language;
use itertools::Itertools;
use regex::Regex;

use evenkeel_language::values::{self, Symbol, Unit};

#[derive(Clone, Debug)]
pub struct Token {
    pub range: Range<usize>,
    pub folded: String,
    pub symbol: Symbol,
    /// It names a month or a day, but may be an ordinary word.
    pub ambiguous: bool,
}

impl Token {
    pub fn is_digits(&self) -> bool {
        self.folded.starts_with(|first: char| first.is_ascii_digit())
    }

    fn absorb(&mut self, next: &Self, symbol: Symbol) {
        self.range.end = next.range.end;
        self.symbol = symbol;
    }
}

/// `grouped` is how the language sets off thousands.
fn pattern(grouped: &str) -> Regex {
    let alternatives = [
        r"(\+[0-9]{1,3}[ -]?|8[ -]?)?(\([0-9]{3}\) ?|[0-9]{3}[ -])[0-9]{3}-[0-9]{2}-?[0-9]{2}(?-u:\b)",
        r"[0-9]+(-[0-9]+){2,}",
        r"[0-9]+([./][0-9]+){2,}",
        r"[0-9]{1,2}:[0-5][0-9](:00)?",
        grouped,
        r"[0-9]+([.,][0-9]+)?",
        r#"(?i:[ap]\.m(?-u:\b)\.?|o["’' ]clock)"#,
        r"\p{L}[\p{L}\p{M}]*(['’]\p{L}+)*",
        r"\S",
    ];
    Regex::new(&alternatives.join("|")).expect("the patterns above are valid")
}

static DECIMAL_POINT: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]{1,3}(,[0-9]{3})+(\.[0-9]+)?(?-u:\b)"));
static DECIMAL_COMMA: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]{1,3}(\p{Zs}[0-9]{3})+([.,][0-9]+)?(?-u:\b)"));

pub fn read(text: &str, language: Language) -> Vec<Token> {
    let mut tokens = Vec::new();
    for found in if language.values().decimal_comma { &DECIMAL_COMMA } else { &DECIMAL_POINT }.find_iter(text) {
        let (range, mut folded) = (found.range(), text::fold(found.as_str()));
        if folded.ends_with("clock") {
            folded = folded.replace(['"', '’', ' '], "'");
        }
        let words = language.of_word(&folded).values();
        let mut token = Token { range, ambiguous: words.is_ambiguous(&folded), folded, symbol: Symbol::Stop };
        // In `на4али` the digit stands for a letter.
        let is_cyrillic = |letter| Script::of(letter) == Some(Script::CYRILLIC);
        if token.is_digits()
            && text[..found.start()].ends_with(is_cyrillic)
            && text[found.end()..].starts_with(is_cyrillic)
            && found.len() == 1
        {
            token.symbol = Symbol::Word;
        } else if token.is_digits() {
            token.symbol = digits(&token.folded, language);
        } else if token.folded.ends_with(|last: char| last.is_ascii_digit()) {
            token.symbol = Symbol::Code;
        } else if let Some(symbol) = words.symbol(&token.folded).or_else(|| values::sign(&token.folded)) {
            token.symbol = symbol;
        } else if let Some(symbol @ (Symbol::Ordinal(_) | Symbol::Unit(_))) =
            token.folded.strip_prefix("пол").and_then(|rest| words.symbol(rest))
        {
            // `полвторого` and `полчаса` are two words each.
            let middle = token.range.start + "пол".len();
            let (range, folded) = (token.range.start..middle, "пол".into());
            tokens.push(Token { range, folded, symbol: Symbol::Half, ambiguous: false });
            (token.range.start, token.symbol) = (middle, symbol);
        } else if token.folded.starts_with(char::is_alphabetic) {
            token.symbol = Symbol::Word;
        }
        tokens.push(token);
    }
    let numerals = language.of_words_in(Script::LATIN).values().numerals.as_deref();
    if let Some(numerals) = numerals.and_then(text2num::get_interpreter_for) {
        read_numerals(&mut tokens, &numerals);
    }
    join_numbers(tokens)
}

fn digits(written: &str, language: Language) -> Symbol {
    let parts = written.split(['-', '.', '/', ':']).collect_vec();
    let numbers: Vec<u32> = parts.iter().map(|part| part.parse().unwrap_or(u32::MAX)).collect();
    match numbers[..] {
        [hour @ 0..=24, minute, ..] if written.contains(':') => Symbol::Clock(hour % 24, minute),
        [year @ 1000..=2999, month @ 1..=12, day @ 1..=31] => Symbol::Date(year, month, day),
        [first @ 1..=31, second @ 1..=31, year @ 0..=2999]
            if first.min(second) <= 12 && matches!(parts[2].len(), 2 | 4) =>
        {
            let month_first = second > 12 || (first <= 12 && language.values().month_first && !written.contains('.'));
            let (month, day) = if month_first { (first, second) } else { (second, first) };
            Symbol::Date(if year < 100 { 2000 + year } else { year }, month, day)
        }
        _ => {
            let grouped =
                !language.values().decimal_comma && parts[0].rsplit_once(',').is_some_and(|(_, end)| end.len() == 3);
            let plain = written.replace(',', if grouped { "" } else { "." }).replace(char::is_whitespace, "");
            // A longer number would lose digits as a float.
            plain.parse().ok().filter(|_| plain.len() <= 15).map_or(Symbol::Code, Symbol::Number)
        }
    }
}

impl text2num::Token for &Token {
    fn text(&self) -> Cow<'_, str> {
        self.folded.as_str().into()
    }

    fn text_lowercase(&self) -> Cow<'_, str> {
        self.text()
    }

    /// `text2num` would read `ones`, `tens` and `o`.
    fn not_a_number_part(&self) -> bool {
        self.folded.ends_with('s') || self.folded == "o"
    }
}

fn read_numerals(tokens: &mut Vec<Token>, numerals: &text2num::Language) {
    for index in 1..tokens.len() {
        let before = &tokens[index - 1];
        let counted =
            before.symbol == Symbol::A || before.folded == "one" || matches!(before.symbol, Symbol::Number(_));
        if counted && tokens[index].folded == "second" {
            (tokens[index].symbol, tokens[index].folded) = (Symbol::Unit(Unit::Second), "seconds".into());
        }
    }
    for number in text2num::find_numbers(tokens.iter(), numerals, 0.0) {
        tokens[number.start].range.end = tokens[number.end - 1].range.end;
        tokens[number.start].symbol = match tokens[number.start].folded.as_str() {
            _ if number.is_ordinal => Symbol::Ordinal(number.value),
            "thousand" | "million" | "billion" if number.end == number.start + 1 => Symbol::Scale(number.value),
            _ => Symbol::Number(number.value),
        };
        tokens[number.start + 1..number.end].iter_mut().for_each(|joined| joined.range = 0..0);
    }
    tokens.retain(|token| !token.range.is_empty());
}

/// Joins `двадцать пять`, `2 million`, `5k`, `two and a half`, `4th`, `4-го` and `-5`.
fn join_numbers(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.split_off_first() {
        let mut token = first.clone();
        if let Symbol::Scale(scale) = token.symbol {
            token.symbol = Symbol::Number(scale);
        }
        let mut last = first;
        while let Symbol::Number(value) = token.symbol
            && let Some((count, symbol)) = continuation(value, last, rest)
        {
            last = &rest[count - 1];
            token.absorb(last, symbol);
            rest = &rest[count..];
        }
        if let (Symbol::Number(value), [earlier @ .., sign]) = (token.symbol, joined.as_slice()) {
            let touches = sign.range.end == token.range.start && token.is_digits();
            let opens = earlier.last().is_none_or(|word| word.range.end < sign.range.start && !word.is_digits());
            if sign.symbol == Symbol::Minus || (sign.symbol == Symbol::Dash && touches && opens) {
                (token.range.start, token.symbol) = (sign.range.start, Symbol::Number(0.0 - value));
                joined.pop();
            }
        }
        joined.push(token);
    }
    joined
}

/// How many of the `next` tokens belong to the number that ends with `last`, and what it is with them.
fn continuation(value: f64, last: &Token, next: &[Token]) -> Option<(usize, Symbol)> {
    const ORDINAL_ENDINGS: [&str; 17] =
        ["st", "nd", "rd", "th", "й", "я", "е", "м", "ю", "го", "му", "ый", "ой", "ая", "ое", "ом", "ого"];
    let touches = |token: &Token| last.is_digits() && token.range.start == last.range.end;
    let is_ending = |token: &Token| ORDINAL_ENDINGS.contains(&token.folded.as_str());
    // `двадцать` has room for up to 9, and `сто` for up to 99.
    let has_room = |token: &Token, more: f64| {
        let place = 10f64.powf(more.log10().floor() + 1.0);
        let spelled = !last.is_digits() && !token.is_digits();
        (spelled || matches!(last.symbol, Symbol::Scale(_))) && more >= 1.0 && value > 10.0 && value % place == 0.0
    };
    let first = next.first()?;
    let symbol = |index: usize| next.get(index).map(|token| token.symbol);
    Some(match first.symbol {
        // In `два миллиона триста тысяч` only `триста` is multiplied.
        Symbol::Scale(scale) if value >= 1e3 * scale => (1, Symbol::Number(value + value % 1e3 * (scale - 1.0))),
        Symbol::Scale(scale) => (1, Symbol::Number(value * scale)),
        Symbol::Number(more) if has_room(first, more) => (1, Symbol::Number(value + more)),
        Symbol::Ordinal(more) if has_room(first, more) => (1, Symbol::Ordinal(value + more)),
        Symbol::And if symbol(1) == Some(Symbol::Half) => (2, Symbol::Number(value + 0.5)),
        Symbol::And if (symbol(1), symbol(2)) == (Some(Symbol::A), Some(Symbol::Half)) => {
            (3, Symbol::Number(value + 0.5))
        }
        Symbol::Dash if touches(first) && next.get(1).is_some_and(is_ending) => (2, Symbol::Ordinal(value)),
        // `5м` is metres.
        _ if touches(first) && is_ending(first) && first.folded != "м" => (1, Symbol::Ordinal(value)),
        _ if touches(first) && ["k", "к"].contains(&first.folded.as_str()) => (1, Symbol::Number(value * 1e3)),
        _ => return None,
    })
}
