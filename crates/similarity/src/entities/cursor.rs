//! The rules' place in a text's tokens.

use std::ops::RangeInclusive;

use super::tokens::Token;
use evenkeel_language::values::Symbol;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tokens: &'a [Token],
    pub at: usize,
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

    /// Moves on only if the rule matches.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        rule(&mut ahead).inspect(|_| *self = ahead)
    }

    /// Moves past the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(Symbol) -> Option<T>) -> Option<T> {
        read(self.token(0)?.symbol).inspect(|_| self.at += 1)
    }

    pub fn expect(&mut self, symbol: Symbol) -> Option<()> {
        self.take(|next| (next == symbol).then_some(()))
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
