//! Deciding which words are disguised. A reading replaces what was written only when it is clearly the likelier.

use std::ops::Range;

use evenkeel_common::text::{Script, is_spaceless};
use itertools::Itertools;

use super::Word;
use super::decode::{Decoded, Decoder, Piece};
use super::glyphs::{self, Glyph};
use super::lexicon::{self, Letter, Prefix};
use super::stand_ins::is_symbol;

/// Costs, in nats. A word below `USUAL` is never questioned.
pub const USUAL: f32 = 13.0;
pub const COMMON: f32 = 11.5;
const FUNCTION_WORD: f32 = 7.0;
const NUMBER: f32 = 6.0;
const STRAY_SYMBOL: f32 = 3.5;
const FOREIGN_LETTER: f32 = 4.0;
const JUNK_LETTER: f32 = 5.0;

/// How much likelier a reading must be, and how much more if the word may be a name.
const MARGIN: f32 = 2.0;
const NAME_MARGIN: f32 = 4.0;
const STRAY_SPACE_MARGIN: f32 = 6.0;
/// Parting a word gains little when none of the parts is rude, and changes the score of an undisguised text.
const INNOCENT_PARTS_MARGIN: f32 = 6.0;

const MOST_PARTS: usize = 4;
const WIDEST_LETTER_GAP: usize = 3;
/// Random characters spell a word of up to this many letters now and then, and a longer one hardly ever.
const LONGEST_BY_CHANCE: usize = 4;
const SHORTEST_AMID_JUNK: usize = 4;
/// A longer one is words run together, which the identifier may take for any language.
const LONGEST_FOREIGN_WORD: usize = 30;

pub struct Reader<'a> {
    pub decoder: Decoder<'a>,
    pub glyphs: &'a [Glyph],
    pub words: Vec<Range<usize>>,
    /// The text is in a language that the lexicon lacks, so an unknown word is no sign of a disguise.
    is_foreign: bool,
}

/// Some words of the text, counted, and what they read as.
type Joined = (usize, Decoded);

impl<'a> Reader<'a> {
    pub fn new(decoder: Decoder<'a>, glyphs: &'a [Glyph], is_foreign: bool) -> Self {
        Self { decoder, glyphs, words: glyphs::words(glyphs), is_foreign }
    }

    pub fn read(&self) -> Vec<Word> {
        let mut read: Vec<Word> = Vec::with_capacity(self.words.len());
        let (mut at, mut spaced_until, mut cluster_until) = (0, 0, 0);
        while at < self.words.len() {
            if self.is_in_code(at) {
                read.push(Word { in_code: true, ..Word::as_written(self.word(at)) });
                at += 1;
                continue;
            }
            // A run that did not read as a whole is not tried again from each of its words, which would be quadratic.
            let joined = self
                .spaced_letters(at, &mut spaced_until)
                .or_else(|| self.with_symbols(at, &mut cluster_until))
                .or_else(|| self.broken_word(at).filter(|_| !self.is_foreign))
                .or_else(|| Some((1, self.respelled(at).or_else(|| self.amid_junk(at))?)));
            match joined {
                Some((count, decoded)) => {
                    let casual = self.is_casual(at..at + count, &decoded);
                    read.extend(decoded.pieces.into_iter().map(|piece| Word { casual, ..piece.into() }));
                    at += count;
                }
                None => {
                    read.push(Word::as_written(self.word(at)));
                    at += 1;
                }
            }
        }
        read
    }

    fn word(&self, at: usize) -> &'a [Glyph] {
        &self.glyphs[self.words[at].clone()]
    }

    /// Whether the words are of plain letters, and the reading only drops repeats or mends a space or so.
    fn is_casual(&self, words: Range<usize>, decoded: &Decoded) -> bool {
        let written = &self.glyphs[self.words[words.start].start..self.words[words.end - 1].end];
        let source = decoded.pieces.iter().map(|piece| piece.source.len()).sum::<usize>();
        let letters: String = written.iter().map(Glyph::lower).filter(|&shown| shown != ' ').collect();
        let is_plain = written.iter().map(|glyph| glyph.shown.len_utf8()).sum::<usize>() == source;
        let is_slight = words.len() <= 2 && (decoded.pieces.len() <= 2 || !decoded.is_rude());
        let drops_letter =
            letters.chars().dedup().ne(decoded.pieces.iter().flat_map(|piece| piece.word.chars()).dedup());
        is_plain && is_slight && !(drops_letter && decoded.is_rude()) && lexicon::spell(&letters).is_some()
    }

    /// What stands between this word and the one before.
    fn gap(&self, at: usize) -> &'a [Glyph] {
        &self.glyphs[at.checked_sub(1).map_or(0, |before| self.words[before].end)..self.words[at].start]
    }

    /// How many words from `at` on go together.
    fn run(&self, at: usize, continues: impl Fn(usize) -> bool) -> usize {
        1 + (at + 1..self.words.len()).take_while(|&next| continues(next)).count()
    }

    /// `sh1t` in `a8_sh1t-Qz0`: short, no plain word, and joined to two parts that spell nothing.
    fn is_in_code(&self, at: usize) -> bool {
        let is_joined = |part: usize| matches!(self.gap(part), [Glyph { shown: '-' | '_', .. }]);
        let has_digit = |part: usize| self.word(part).iter().any(|glyph| glyph.shown.is_numeric());
        let is_junk = |&part: &usize| {
            let word = self.word(part);
            let is_odd = has_digit(part) || self.literal_cost(word) >= USUAL;
            let has_letter = word.iter().any(|glyph| glyph.shown.is_ascii_alphabetic());
            is_odd && has_letter && !self.best(word).is_some_and(|read| read.is_rude() || is_convincing(&read, word))
        };
        let before = (1..=at).rev().take(2).take_while(|&part| is_joined(part)).map(|part| part - 1);
        let after = (at + 1..self.words.len()).take(2).take_while(|&part| is_joined(part));
        let length = self.word(at).len();
        let by_chance = length < LONGEST_BY_CHANCE || (length == LONGEST_BY_CHANCE && has_digit(at));
        by_chance && before.chain(after).filter(is_junk).count() >= 2
    }

    /// `m o r o n`, `д.у.р.а.к`.
    fn spaced_letters(&self, at: usize, tried_until: &mut usize) -> Option<Joined> {
        let is_single = |at: usize| matches!(self.word(at), [glyph] if !is_spaceless(glyph.shown));
        if at < *tried_until || !is_single(at) {
            return None;
        }
        let count = self.run(at, |next| is_single(next) && self.gap(next).len() <= WIDEST_LETTER_GAP);
        *tried_until = at + count;
        let run = &self.glyphs[self.words[at].start..self.words[at + count - 1].end];
        let letters: Vec<Glyph> = run.iter().filter(|glyph| glyph.shown.is_alphanumeric()).cloned().collect();
        if count < 3 || 2 * letters.iter().filter(|glyph| glyph.shown.is_alphabetic()).count() < count {
            return None;
        }
        // In `s h ! t` the symbol is a letter, and in `s*h*i*t` it is a gap.
        let is_letter = |glyph: &&Glyph| glyph.shown.is_alphanumeric() || is_symbol(glyph.shown);
        let with_symbols: Vec<Glyph> = run.iter().filter(is_letter).cloned().collect();
        let readings = [self.best(&letters), (with_symbols.len() > count).then(|| self.best(&with_symbols)).flatten()];
        let in_russian = self.decoder.decode(&letters, Script::CYRILLIC).filter(|read| read.is_rude() && count > 3);
        let decoded = readings.into_iter().chain([in_russian]).flatten().min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        let is_real = |piece: &Piece| {
            piece.word.chars().count() >= 3 && piece.known.is_some_and(|known| known.rude || known.cost < COMMON)
        };
        (count > 4 || decoded.pieces.iter().any(is_real)).then_some((count, decoded))
    }

    /// `$tupid`, `id!ot`, `д*рак`.
    fn with_symbols(&self, at: usize, tried_until: &mut usize) -> Option<Joined> {
        if at < *tried_until {
            return None;
        }
        let count = self
            .run(at, |next| !self.gap(next).is_empty() && self.gap(next).iter().all(|glyph| is_symbol(glyph.shown)));
        *tried_until = at + count;
        let inner = self.words[at].start..self.words[at + count - 1].end;
        let before = self.gap(at).iter().rev().take(2).take_while(|glyph| matches!(glyph.shown, '$' | '@' | '!'));
        let after = self.glyphs[inner.end..].iter().take(8).take_while(|glyph| matches!(glyph.shown, '$' | '@' | '*'));
        let (before, after) = (before.count(), after.count());
        if count == 1 && before + after == 0 {
            return None;
        }
        let words_cost: f32 = (at..at + count).map(|part| self.literal_cost(self.word(part))).sum();
        let edges = [0, before].into_iter().dedup().cartesian_product([0, after].into_iter().dedup().collect_vec());
        let gains = edges.filter_map(|(before, after)| {
            let cluster = &self.glyphs[inner.start - before..inner.end + after];
            let symbols = cluster.iter().filter(|glyph| is_symbol(glyph.shown)).count();
            let letters = cluster.iter().filter(|glyph| glyph.shown.is_alphabetic()).count();
            let digits = cluster.len() - symbols - letters;
            let decoded = (symbols > 0 && letters > digits).then(|| self.best(cluster))??;
            let gain = words_cost + STRAY_SYMBOL * symbols as f32 - decoded.cost;
            (is_convincing(&decoded, cluster) && gain > 0.0).then_some((gain, decoded))
        });
        gains.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, decoded)| (count, decoded))
    }

    /// `idi ot`, `ду-рак`. Only a rude word is put together, and only from whole parts, so `push it` stays apart.
    fn broken_word(&self, at: usize) -> Option<Joined> {
        let mut joined = Prefix::default();
        let mut longest = None;
        for part in (at..self.words.len()).take(MOST_PARTS).take_while(|&part| part == at || self.gap(part).len() == 1)
        {
            let Some(longer) = joined.then_all(self.word(part).iter().map(Glyph::letter)) else { break };
            joined = longer;
            if let Some(known) =
                self.decoder.known(joined).filter(|known| known.rude && part > at && !self.is_rude(part))
            {
                let apart: f32 = (at..=part).map(|part| self.literal_cost(self.word(part))).sum();
                let gap_margin = |part| if self.gap(part)[0].shown == ' ' { STRAY_SPACE_MARGIN } else { 2.0 * MARGIN };
                let margin = (at + 1..=part).map(gap_margin).sum::<f32>() + name_margin(self.word(part));
                longest = (apart - known.cost > margin).then_some(part).or(longest);
            }
            if self.is_rude(part) || !self.decoder.may_hide(joined) {
                break;
            }
        }
        let glyphs = (at..=longest?).flat_map(|part| self.word(part)).cloned().collect_vec();
        Some((longest? - at + 1, self.best(&glyphs)?))
    }

    fn is_rude(&self, at: usize) -> bool {
        let word =
            Prefix::default().then_all(self.word(at).iter().map(Glyph::letter)).filter(|_| self.word(at).len() > 2);
        word.and_then(|word| self.decoder.known(word)).is_some_and(|known| known.rude && known.cost < COMMON)
    }

    /// One word with look-alikes, digits, repeats or missing spaces.
    fn respelled(&self, at: usize) -> Option<Decoded> {
        let word = self.word(at);
        let letters = word.iter().filter(|glyph| glyph.shown.is_alphabetic()).count();
        let has_digits = word.iter().any(|glyph| glyph.shown.is_numeric());
        if letters == 0 || (letters == 1 && !self.may_be_word_with_one_letter(at)) {
            return None;
        }
        let mixes_scripts = !word.iter().filter_map(|glyph| Script::of(glyph.shown)).all_equal();
        let is_stretched = || word.iter().map(Glyph::lower).tuple_windows().any(|(a, b, c)| a == b && b == c);
        let may_be_foreign = self.is_foreign && word.len() <= LONGEST_FOREIGN_WORD;
        if may_be_foreign && !(has_digits || mixes_scripts || is_stretched()) {
            return None;
        }
        let literal = self.literal_cost(word);
        if literal < USUAL && !has_digits {
            return None;
        }
        let decoded = self.best(word).filter(|decoded| !may_be_foreign || decoded.pieces.len() == 1)?;
        let accepted = if mixes_scripts {
            decoded.cost < literal
        } else if letters == 1 {
            decoded.is_rude()
        } else {
            is_convincing(&decoded, word)
                && decoded.cost + MARGIN + name_margin(word) + parts_margin(&decoded) < literal
        };
        accepted.then_some(decoded)
    }

    /// `qshit`, `xshitx`: no known word, but a common rude one with a letter stuck on at either end or both.
    fn amid_junk(&self, at: usize) -> Option<Decoded> {
        let word = self.word(at);
        let known =
            |glyphs: &[Glyph]| self.decoder.known(Prefix::default().then_all(glyphs.iter().map(Glyph::letter))?);
        if self.is_foreign || word.len() <= SHORTEST_AMID_JUNK || name_margin(word) > 0.0 || known(word).is_some() {
            return None;
        }
        let (last, literal) = (word.len() - 1, self.literal_cost(word));
        let cores = [&word[1..], &word[..last], &word[1..last]].into_iter().filter(|it| it.len() >= SHORTEST_AMID_JUNK);
        let readings = cores.filter_map(|core| {
            let known = known(core).filter(|known| known.rude && known.cost < USUAL)?;
            let cost = known.cost + JUNK_LETTER * (word.len() - core.len()) as f32;
            let source = word[0].source.start..word[last].source.end;
            let piece = Piece { word: core.iter().map(Glyph::lower).collect(), source, known: Some(known) };
            (cost + MARGIN < literal).then_some(Decoded { pieces: vec![piece], cost })
        });
        readings.min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// A letter and digits are nearly always a model or a measure, unless in lower case after a word like `your`.
    fn may_be_word_with_one_letter(&self, at: usize) -> bool {
        let word = self.word(at);
        word.len() > 2 && word[0].shown.is_lowercase() && at > 0 && self.literal_cost(self.word(at - 1)) < FUNCTION_WORD
    }

    /// The best reading in any alphabet that the glyphs use.
    fn best(&self, glyphs: &[Glyph]) -> Option<Decoded> {
        let uses = |script: &Script| glyphs.iter().any(|glyph| Script::of(glyph.shown) == Some(*script));
        let readings = lexicon::SCRIPTS.into_iter().filter(uses);
        readings.filter_map(|script| self.decoder.decode(glyphs, script)).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// The cost of a word taken as written: its runs of one alphabet as words, and its digits as numbers.
    pub fn literal_cost(&self, word: &[Glyph]) -> f32 {
        let letters = word.iter().filter(|glyph| !glyph.is_apostrophe()).map(Glyph::letter);
        if let Some(known) = Prefix::default().then_all(letters).and_then(|word| self.decoder.known(word)) {
            return known.cost;
        }
        let before_apostrophe = word.split(Glyph::is_apostrophe).next().unwrap_or(word);
        let alphabet = |glyph: &Glyph| glyph.letter().map(lexicon::script_of);
        let runs = before_apostrophe.chunk_by(|a, b| alphabet(a) == alphabet(b));
        let costs = runs.map(|run| match run.iter().map(Glyph::letter).collect::<Option<Vec<Letter>>>() {
            Some(letters) => self.decoder.word_cost(&letters),
            None if run[0].shown.is_numeric() => NUMBER,
            None => FOREIGN_LETTER * run.len() as f32,
        });
        // No run of characters is less likely than a random code of its length.
        costs.sum::<f32>().min(8.0 + 3.5 * word.len() as f32)
    }
}

/// Nearly anything can be read as some rare or short word, and `50ft` as `soft`.
fn is_convincing(decoded: &Decoded, written: &[Glyph]) -> bool {
    let common = decoded.pieces.iter().all(|piece| piece.known.is_some_and(|known| known.cost < COMMON));
    let letters = written.iter().filter(|glyph| glyph.shown.is_alphabetic()).count();
    let long_enough = letters > 3 || (letters > 1 && letters < written.len() && written[0].shown.is_alphabetic());
    // Chance seldom spells long words, so those may be rare ones.
    let length: usize = decoded.pieces.iter().map(|piece| piece.word.chars().count()).sum();
    let beyond_chance = letters > 1 && length >= if decoded.pieces.len() == 1 { 5 } else { 10 };
    decoded.is_known() && (decoded.is_rude() || beyond_chance || (common && long_enough))
}

pub fn parts_margin(decoded: &Decoded) -> f32 {
    if decoded.pieces.len() > 1 && !decoded.is_rude() { INNOCENT_PARTS_MARGIN } else { 0.0 }
}

pub fn name_margin(word: &[Glyph]) -> f32 {
    let capitalized = word[0].shown.is_uppercase() && word[1..].iter().all(|glyph| !glyph.shown.is_uppercase());
    if capitalized { NAME_MARGIN } else { 0.0 }
}
