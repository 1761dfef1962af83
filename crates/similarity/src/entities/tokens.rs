//! Reading a text as symbols, with each number, code and phrase as one token however it is written.

use std::ops::Range;
use std::sync::LazyLock;

use evenkeel_common::text::{self, Script};
use evenkeel_language::Language;
use evenkeel_language::values::{self, Symbol, Values};
use regex::Regex;

use super::{codes, digits, links, numerals};

#[derive(Clone, Debug)]
pub struct Token {
    pub range: Range<usize>,
    pub folded: String,
    pub symbol: Symbol,
    /// Its rarer meanings.
    pub also: &'static [Symbol],
    /// It may be an ordinary word.
    pub ambiguous: bool,
    /// It has capitals and no other letters.
    pub upper: bool,
    /// The pack of its own script.
    pub values: &'static Values,
    /// Of a number: the scale that it ends in, as `2 million` does, or else 1.
    pub scale: f64,
    /// Of a number: what it is if its point or comma is the other kind of mark.
    pub other: Option<f64>,
    /// Of a number: it starts with a zero that its value doesn't show.
    pub padded: bool,
}

impl Token {
    fn new(range: Range<usize>, folded: String, values: &'static Values) -> Self {
        let (symbol, also) = (if folded.starts_with(char::is_alphabetic) { Symbol::Word } else { Symbol::Stop }, &[]);
        Self {
            range,
            folded,
            symbol,
            also,
            ambiguous: false,
            upper: false,
            values,
            scale: 1.0,
            other: None,
            padded: false,
        }
    }

    pub fn is_digits(&self) -> bool {
        self.folded.starts_with(|first: char| first.is_ascii_digit())
    }

    pub fn is_letters(&self) -> bool {
        self.folded.starts_with(char::is_alphabetic)
    }

    pub fn length(&self) -> usize {
        self.folded.chars().count()
    }

    pub fn touches(&self, next: &Self) -> bool {
        self.range.end == next.range.start
    }

    pub fn meanings(&self) -> impl Iterator<Item = Symbol> + use<> {
        std::iter::once(self.symbol).chain(self.also.iter().copied())
    }

    pub fn is(&self, symbol: Symbol) -> bool {
        self.meanings().any(|meaning| meaning == symbol)
    }

    pub fn absorb(&mut self, next: &Self, symbol: Symbol) {
        (self.range.end, self.symbol, self.also) = (next.range.end, symbol, &[]);
    }

    fn look_up(&mut self) -> bool {
        self.ambiguous = self.values.is_ambiguous(&self.folded);
        let found = self.values.meanings(&self.folded).and_then(<[_]>::split_first);
        found.inspect(|&(&symbol, also)| (self.symbol, self.also) = (symbol, also)).is_some()
    }
}

fn pattern(decimal_comma: bool) -> Regex {
    let alternatives = [&digits::pattern(decimal_comma), r#"(?i:o["’' ]clock)"#, values::WORD, r"\S"];
    Regex::new(&alternatives.join("|")).expect("the patterns are valid")
}

pub fn read(text: &str, language: Language) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut from = 0;
    for (range, address) in links::find(text) {
        cut(text, from..range.start, language, &mut tokens);
        from = range.end;
        tokens.push(Token { symbol: Symbol::Link, ..Token::new(range, address, language.values()) });
    }
    cut(text, from..text.len(), language, &mut tokens);
    numerals::read(codes::join(join_phrases(tokens)), language)
}

fn cut(text: &str, part: Range<usize>, language: Language, tokens: &mut Vec<Token>) {
    static DECIMAL_POINT: LazyLock<Regex> = LazyLock::new(|| pattern(false));
    static DECIMAL_COMMA: LazyLock<Regex> = LazyLock::new(|| pattern(true));
    let pattern = if language.values().decimal_comma { &DECIMAL_COMMA } else { &DECIMAL_POINT };
    for found in pattern.find_iter(&text[part.clone()]) {
        let (range, written) = (part.start + found.start()..part.start + found.end(), found.as_str());
        if let Some(figures) = digits::in_ascii(written) {
            // In `на4али` the digit stands for a letter.
            let is_cyrillic = |letter: char| Script::of(letter) == Some(Script::CYRILLIC) && letter.is_lowercase();
            let inside_word = text[..range.start].ends_with(is_cyrillic) && text[range.end..].starts_with(is_cyrillic);
            let mut token = Token::new(range, figures, language.values());
            if inside_word && written.len() == 1 {
                token.symbol = Symbol::Word;
            } else {
                (token.symbol, token.other) = digits::read(&token.folded, token.values);
                token.padded = matches!(token.folded.as_bytes(), [b'0', b'0'..=b'9', ..]);
            }
            tokens.push(token);
            continue;
        }
        let mut folded = text::fold(written);
        if written.chars().nth(1).is_some() {
            folded = folded.replace(['"', '’', ' '], "'");
        }
        let values = language.of_word(&folded).values();
        let mut token = Token::new(range, folded, values);
        token.upper = written.contains(char::is_uppercase) && !written.contains(char::is_lowercase);
        match (!token.look_up()).then(|| split_compound(&token, written)).flatten() {
            Some(parts) => tokens.extend(parts),
            None => tokens.push(token),
        }
    }
}

/// `полчаса`, `полвторого` and `двухдневный` are two words each.
fn split_compound(token: &Token, written: &str) -> Option<[Token; 2]> {
    token.values.prefixes.iter().rev().find_map(|prefix| {
        let rest = token.folded.strip_prefix(prefix).filter(|rest| rest.chars().count() >= 3)?;
        let middle = token.range.start + written.char_indices().nth(prefix.chars().count())?.0;
        let mut first = Token::new(token.range.start..middle, prefix.clone(), token.values);
        let mut second = Token::new(middle..token.range.end, rest.into(), token.values);
        first.look_up();
        second.look_up();
        let counted = second.meanings().any(|symbol| {
            matches!(symbol, Symbol::Unit(_) | Symbol::Measure(_) | Symbol::Scale(_) | Symbol::Percent)
                || (first.symbol == Symbol::Half && matches!(symbol, Symbol::Ordinal(_)))
        });
        // `двухкомнатная` has a number in it, and `семинарист` has none.
        first.ambiguous = !counted;
        (counted || (first.symbol != Symbol::Half && second.length() >= 5)).then_some([first, second])
    })
}

/// Makes one token of each longest run that the pack lists, such as `at least` or `тыс.`.
fn join_phrases(tokens: Vec<Token>) -> Vec<Token> {
    let mut joined = Vec::with_capacity(tokens.len());
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.split_off_first() {
        let (mut token, mut phrase, mut taken) = (first.clone(), first.folded.clone(), 0);
        for (index, next) in rest.iter().enumerate() {
            if !first.values.opens_phrase(&phrase) {
                break;
            }
            phrase = format!("{phrase} {}", next.folded);
            let mut longer = Token::new(first.range.start..next.range.end, phrase.clone(), first.values);
            // In `gave us $5` the sign is no part of a phrase.
            let apart = matches!(next.symbol, Symbol::Currency(_)) && !next.is_letters() && !first.touches(next);
            if !apart && longer.look_up() {
                (token, taken) = (longer, index + 1);
            }
        }
        rest = &rest[taken..];
        joined.push(token);
    }
    joined
}
