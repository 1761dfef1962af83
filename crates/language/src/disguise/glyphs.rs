//! A text's words as a reader sees them: composed, unstyled, and without invisible characters or stacked accents.

use std::ops::{Range, RangeInclusive};

use evenkeel_common::text::{self, CodePoints, Script};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{compose, is_combining_mark};

use super::lexicon::{self, Letter};

/// Regional indicators. Two of them side by side are a country's flag.
const FLAG_LETTERS: RangeInclusive<char> = '\u{1f1e6}'..='\u{1f1ff}';
const SMALL_CAPITALS: &str = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘꞯʀꜱᴛᴜᴠᴡxʏᴢ";

/// One visible character, and the bytes that wrote it.
#[derive(Clone, Debug)]
pub struct Glyph {
    pub shown: char,
    pub source: Range<usize>,
}

impl Glyph {
    pub fn lower(&self) -> char {
        self.shown.to_lowercase().next().unwrap_or(self.shown)
    }

    pub fn letter(&self) -> Option<Letter> {
        lexicon::letter(self.lower())
    }

    pub fn is_apostrophe(&self) -> bool {
        matches!(self.shown, '\'' | '’')
    }
}

/// Unicode's default-ignorable characters, and the blank Braille cell.
pub fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
        | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}'
        | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
        || (character.is_control() && !character.is_whitespace())
}

pub fn glyphs(text: &str) -> Vec<Glyph> {
    let mut glyphs: Vec<Glyph> = Vec::with_capacity(text.len());
    for (start, character) in text.char_indices().filter(|&(_, character)| !is_invisible(character)) {
        let source = start..start + character.len_utf8();
        match glyphs.last_mut() {
            _ if character.is_ascii() || lexicon::letter(character).is_some() => {
                glyphs.push(Glyph { shown: character, source });
            }
            // Other scripts write their vowels with marks, so those stay.
            Some(base)
                if is_combining_mark(character)
                    && Script::of(base.shown).is_none_or(|script| lexicon::SCRIPTS.contains(&script)) =>
            {
                base.shown = compose(base.shown, character).unwrap_or(base.shown);
                base.source.end = source.end;
            }
            _ if FLAG_LETTERS.contains(&character) && is_in_flag(text, start) => {
                glyphs.push(Glyph { shown: character, source });
            }
            _ => glyphs.push(Glyph { shown: unstyled(character), source }),
        }
    }
    glyphs
}

fn is_in_flag(text: &str, start: usize) -> bool {
    let (before, rest) = text.split_at(start);
    let is_letter = |character: &char| FLAG_LETTERS.contains(character);
    before.chars().rev().take(2).take_while(is_letter).chain(rest.chars().take(3).take_while(is_letter)).count() == 2
}

/// Wide, mathematical, circled, boxed, bracketed, flag and small capital letters as ordinary ones.
fn unstyled(character: char) -> char {
    let latin = |index: u32| char::from(b'a' + index as u8);
    match character {
        '\u{1f110}'..='\u{1f189}' if (character as u32 - 0x1f110) % 32 < 26 => latin((character as u32 - 0x1f110) % 32),
        '⒜'..='⒵' => latin(character as u32 - '⒜' as u32),
        _ if FLAG_LETTERS.contains(&character) => latin(character as u32 - *FLAG_LETTERS.start() as u32),
        _ if !character.is_alphanumeric() => character,
        _ => match SMALL_CAPITALS.chars().position(|capital| capital == character) {
            Some(index) => latin(index as u32),
            None => itertools::Itertools::exactly_one(character.nfkc()).unwrap_or(character),
        },
    }
}

/// The words of the text that the glyphs show, as ranges of `glyphs`.
pub fn words(glyphs: &[Glyph]) -> Vec<Range<usize>> {
    let shown: String = glyphs.iter().map(|glyph| glyph.shown).collect();
    let mut offsets = CodePoints::new(&shown);
    text::words(&shown).map(|word| offsets.at(word.start)..offsets.at(word.end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        glyphs(text).iter().map(|glyph| glyph.shown).collect()
    }

    #[test]
    fn styles_marks_and_invisible_characters_go() {
        assert_eq!(shown("ｗ𝐨ⓡᴅ🆂 и\u{306}о\u{301}д ca\u{200d}t\u{336}"), "words йод cat");
    }

    #[test]
    fn other_scripts_keep_their_marks() {
        assert_eq!(shown("नमस्ते"), "नमस्ते");
        assert_eq!(words(&glyphs("नमस्ते")).len(), 1);
    }
}
