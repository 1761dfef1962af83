//! Reading a text through its disguises, so that the models see the plain spelling.
//!
//! This is a noisy-channel speller, with no list of disguised forms: `stand_ins` says what may be written for a letter,
//! `lexicon` how likely a word is, `decode` finds the best reading, and `reader` and `translit` decide whether to take it.

mod decode;
mod glyphs;
pub mod lexicon;
mod markup;
mod reader;
mod stand_ins;
mod translit;

use std::ops::Range;

pub use decode::Expected;
use decode::{Decoder, Piece};
use evenkeel_common::text::{Script, is_spaceless};
use evenkeel_common::{Check, NO_DEADLINE, Result};
use glyphs::Glyph;
use lexicon::Lexicon;
use reader::Reader;
pub(crate) use stand_ins::StandIns;

use crate::{Identified, Language, identify};

#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub source: Range<usize>,
    pub plain: String,
    /// `None` for a number.
    pub script: Option<Script>,
    /// It was only stretched, broken in two or run into another word, as happens with no wish to hide anything.
    casual: bool,
    /// It is a few characters of an id, which spell a word only by chance. Models are not shown it.
    in_code: bool,
}

impl Word {
    fn new(source: Range<usize>, plain: String) -> Self {
        Self { source, script: plain.chars().find_map(Script::of), plain, casual: false, in_code: false }
    }

    fn as_written(glyphs: &[Glyph]) -> Self {
        let source = glyphs[0].source.start..glyphs[glyphs.len() - 1].source.end;
        Self::new(source, glyphs.iter().map(|glyph| glyph.shown).collect())
    }
}

impl From<Piece> for Word {
    fn from(piece: Piece) -> Self {
        Self::new(piece.source, piece.word)
    }
}

/// A text and its words in plain spelling, in order.
pub struct Reading<'a> {
    pub text: &'a str,
    pub words: Vec<Word>,
    /// Of the plain spelling.
    pub language: Identified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Respelling {
    Everything,
    /// `sooo` and `lastnight` stay, so that on ordinary chat a published model gives its published scores.
    OnlyDisguises,
}

/// What a model is shown of a reading.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub text: String,
    /// The index of each word that is shown, and where it stands in `text`.
    pub words: Vec<(usize, Range<usize>)>,
}

impl<'a> Reading<'a> {
    pub fn new(text: &'a str, expected: &Expected) -> Self {
        Self::checked(text, expected, NO_DEADLINE).expect("only the check can fail")
    }

    /// `new` for work with a deadline: a long run of disguised letters can take a second to read.
    pub fn checked(text: &'a str, expected: &Expected, check: Check) -> Result<Self> {
        let decoder = Decoder { lexicon: Lexicon::built_in(), expected, check };
        let (glyphs, language) = (markup::strip(glyphs::glyphs(text), decoder), identify(text));
        let is_foreign = !lexicon::SCRIPTS.map(Language::of_script).contains(&language.language);
        let reader = Reader::new(decoder, &glyphs, is_foreign);
        let words = if is_foreign { reader.read() } else { translit::read_as_russian(&reader, reader.read()) };
        let mut reading = Self { text, words, language };
        if reading.words.iter().any(|word| word.plain != text[word.source.clone()]) {
            reading.language = identify(&reading.view(Respelling::Everything, |_| true).text);
        }
        check().map(|()| reading)
    }

    /// The text with the chosen words respelled and the others left out. An undisguised text is unchanged.
    pub fn view(&self, respelling: Respelling, shows: impl Fn(&Word) -> bool) -> View {
        let mut view = View { text: String::with_capacity(self.text.len()), words: Vec::new() };
        let mut copied = 0;
        for (index, word) in self.words.iter().enumerate() {
            view.push_gap(&self.text[copied..word.source.start]);
            copied = word.source.end;
            if shows(word) && !word.in_code {
                let as_written = word.casual && respelling == Respelling::OnlyDisguises;
                let joins = (as_written && view.text.ends_with(char::is_alphabetic))
                    || view.text.ends_with(is_spaceless)
                    || word.plain.starts_with(is_spaceless);
                if !joins && view.text.ends_with(sticks_to_words) {
                    view.text.push(' ');
                }
                let shown = if as_written { &self.text[word.source.clone()] } else { &word.plain };
                view.words.push((index, view.text.len()..view.text.len() + shown.len()));
                view.text.push_str(shown);
            } else if view.text.ends_with(' ') && self.text[copied..].starts_with(' ') {
                view.text.pop();
            }
        }
        view.push_gap(&self.text[copied..]);
        view
    }
}

impl View {
    fn push_gap(&mut self, gap: &str) {
        let mut visible = gap.chars().filter(|&character| !glyphs::is_invisible(character)).peekable();
        if visible.peek().is_some_and(|&first| sticks_to_words(first))
            && self.text.ends_with(|last: char| last.is_alphanumeric() && !is_spaceless(last))
        {
            self.text.push(' ');
        }
        self.text.extend(visible);
    }
}

/// WordPiece parts words at spaces and punctuation only, and makes one unknown token of a word with an emoji on it.
fn sticks_to_words(character: char) -> bool {
    let is_punctuation = character.is_ascii_punctuation() || matches!(character, '«' | '»' | '\u{2010}'..='\u{2027}');
    !is_punctuation && !character.is_whitespace()
}

#[cfg(test)]
mod tests;
