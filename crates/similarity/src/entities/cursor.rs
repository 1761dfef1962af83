//! The rules' place in a text's tokens.

use std::ops::RangeInclusive;

use evenkeel_language::Language;
use evenkeel_language::values::Symbol;

use super::tokens::Token;
use super::units::Denomination;
use super::{Entity, Reading};

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tokens: &'a [Token],
    pub at: usize,
    /// The tokens before this one belong to earlier entities, or lie before those.
    pub floor: usize,
    pub language: Language,
}

impl<'a> Cursor<'a> {
    /// The token `offset` places ahead, or behind.
    pub fn token(&self, offset: isize) -> Option<&'a Token> {
        self.tokens.get(self.at.checked_add_signed(offset)?)
    }

    /// Both ends of the text read as `Stop`.
    pub fn symbol(&self, offset: isize) -> Symbol {
        self.token(offset).map_or(Symbol::Stop, |token| token.symbol)
    }

    pub fn word(&self, offset: isize) -> &'a str {
        self.token(offset).map_or("", |token| &token.folded)
    }

    /// Whether the token has this meaning, if only as a rarer one.
    pub fn is(&self, offset: isize, symbol: Symbol) -> bool {
        self.token(offset).is_some_and(|token| token.is(symbol))
    }

    /// Whether the token touches the one after it.
    pub fn touching(&self, offset: isize) -> bool {
        self.token(offset).zip(self.token(offset + 1)).is_some_and(|(token, next)| token.touches(next))
    }

    /// Whether the number before the cursor counts money, time or a measure.
    pub fn is_at_unit(&self) -> bool {
        let symbol = self.symbol(isize::from(self.symbol(0) == Symbol::Dash));
        Denomination::of(symbol).is_some() || matches!(symbol, Symbol::Power(_))
    }

    pub fn is_negation(&self, token: &Token) -> bool {
        self.language.word_classes().is_negation(&token.folded)
    }

    /// The tokens of the same sentence, up to `reach` on each side.
    pub fn nearby(&self, reach: isize) -> impl Iterator<Item = &'a Token> {
        let side = move |step: isize| {
            let tokens = (1..=reach).map_while(move |distance| self.token(step * distance));
            tokens.take_while(|token| ![".", "!", "?", ";"].contains(&token.folded.as_str()))
        };
        side(-1).chain(side(1))
    }

    /// The entity from the token `start` up to the cursor.
    pub fn entity(&self, start: usize, reading: Reading) -> Entity {
        Entity::new(self.tokens[start].range.start..self.tokens[self.at - 1].range.end, reading)
    }

    /// Moves back to the token before the cursor and its fillers, if no entity has it and `read` makes something of it.
    pub fn look_back<T>(&mut self, read: impl Fn(&'a Token) -> Option<T>) -> Option<T> {
        for at in (self.floor..self.at).rev().take(3) {
            if let Some(found) = read(&self.tokens[at]) {
                self.at = at;
                return Some(found);
            }
            if !self.tokens[at].is(Symbol::Filler) {
                break;
            }
        }
        None
    }

    /// Moves past what joins the two ends of the range that begins at `start`.
    pub fn pass_range_link(&mut self, start: &Self) -> Option<()> {
        let and = start.symbol(-1) == Symbol::Between && self.symbol(0) == Symbol::And;
        let links = and || [Symbol::Dash, Symbol::To, Symbol::Or].iter().any(|&link| self.is(0, link));
        self.take(|_| links.then_some(()))
    }

    /// Moves on only if the rule matches.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        rule(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Moves past the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(Symbol) -> Option<T>) -> Option<T> {
        read(self.token(0)?.symbol).inspect(|_| self.at += 1)
    }

    /// `take`, for the token's rarer meanings too.
    pub fn take_any<T>(&mut self, read: impl FnMut(Symbol) -> Option<T>) -> Option<T> {
        self.token(0)?.meanings().find_map(read).inspect(|_| self.at += 1)
    }

    pub fn expect(&mut self, symbol: Symbol) -> Option<()> {
        self.take_any(|next| (next == symbol).then_some(()))
    }

    /// Moves past those of the symbols that come next, in this order.
    pub fn skip(&mut self, symbols: &[Symbol]) {
        for &symbol in symbols {
            self.expect(symbol);
        }
    }

    pub fn number(&mut self) -> Option<f64> {
        self.take(|symbol| if let Symbol::Number(value) = symbol { Some(value) } else { None })
    }

    pub fn cardinal(&mut self, range: RangeInclusive<u32>) -> Option<u32> {
        self.attempt(|next| whole(next.number()?, range))
    }

    pub fn ordinal(&mut self, range: RangeInclusive<u32>) -> Option<u32> {
        self.take(|symbol| if let Symbol::Ordinal(value) = symbol { whole(value, range) } else { None })
    }
}

fn whole(value: f64, range: RangeInclusive<u32>) -> Option<u32> {
    Some(value as u32).filter(|&whole| f64::from(whole) == value && range.contains(&whole))
}
