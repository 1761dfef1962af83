//! Markup inside a word, which a chat hides from its readers: `id||io||t`, `f<b>u</b>ck`, `mo§4ron`, `m&#111;ron`.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::decode::Decoder;
use super::glyphs::Glyph;
use super::lexicon::Prefix;
use super::reader::COMMON;

const SHORTEST_WORD: usize = 4;

/// Tags that take no free text, since whatever is dropped here no model sees.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let tags = "a|b|i|u|s|q|em|tt|big|del|ins|sub|sup|wbr|code|font|mark|span|small|color|strong|spoiler";
    let pattern = format!(
        r#"(?x)
        (?<entity> &\#?[[:alnum:]]{{2,8}}; )
        | (?<certain> (?i: [<\[]/?(?:{tags})/?[>\]] | §[0-9a-fk-or] ) | <!--+> | \|\| | ~~ )
        | (?<emphasis> \*+ | _+ | `+ )
        | (?<colour> &[0-9a-fk-or] | \^[0-9] )"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

pub fn strip(glyphs: Vec<Glyph>, decoder: Decoder) -> Vec<Glyph> {
    if !glyphs.iter().any(|glyph| may_open(glyph.shown)) {
        return glyphs;
    }
    let chunks = glyphs.chunk_by(|a, b| a.shown.is_whitespace() == b.shown.is_whitespace());
    chunks.flat_map(|chunk| strip_chunk(chunk, decoder)).collect()
}

fn may_open(character: char) -> bool {
    matches!(character, '&' | '<' | '[' | '§' | '|' | '~' | '*' | '_' | '`' | '^')
}

/// Stars also mask letters, and `&` also means "and", so those go only if that gives the likelier words.
fn strip_chunk(chunk: &[Glyph], decoder: Decoder) -> Vec<Glyph> {
    let shown: String = chunk.iter().map(|glyph| glyph.shown).collect();
    let found = MARKUP.captures_iter(&shown).collect_vec();
    let marks = found.iter().filter_map(|found| Some(found.name("emphasis")?.as_str())).counts();
    let mut offsets = evenkeel_common::text::CodePoints::new(&shown);
    let (mut certain, mut doubtful): (Vec<Replacement>, Vec<Replacement>) = Default::default();
    for found in &found {
        let whole = found.get_match();
        let glyphs = offsets.at(whole.start())..offsets.at(whole.end());
        if found.name("entity").is_some() {
            let decoded = html_escape::decode_html_entities(whole.as_str()).chars().exactly_one().ok();
            certain.extend(decoded.map(|character| (glyphs, Some(character))));
        } else if found.name("certain").is_some() {
            certain.push((glyphs, None));
        } else if marks.get(whole.as_str()).is_none_or(|count| count % 2 == 0) {
            doubtful.push((glyphs, None));
        }
    }
    let all = certain.iter().merge_by(&doubtful, |a, b| a.0.start < b.0.start);
    let bare = replaced(chunk, all);
    if !doubtful.is_empty() && is_one_real_word(&bare, decoder) { bare } else { replaced(chunk, certain.iter()) }
}

/// Some glyphs of a chunk, and the character that they stand for, if any.
type Replacement = (Range<usize>, Option<char>);

fn replaced<'a>(chunk: &[Glyph], replacements: impl Iterator<Item = &'a Replacement>) -> Vec<Glyph> {
    let (mut kept, mut copied) = (Vec::with_capacity(chunk.len()), 0);
    for (glyphs, character) in replacements {
        kept.extend_from_slice(&chunk[copied..glyphs.start]);
        let source = chunk[glyphs.start].source.start..chunk[glyphs.end - 1].source.end;
        kept.extend(character.map(|shown| Glyph { shown, source }));
        copied = glyphs.end;
    }
    kept.extend_from_slice(&chunk[copied..]);
    kept
}

fn is_one_real_word(chunk: &[Glyph], decoder: Decoder) -> bool {
    let Ok(word) = super::glyphs::words(chunk).into_iter().exactly_one() else { return false };
    let known =
        Prefix::default().then_all(chunk[word.clone()].iter().map(Glyph::letter)).and_then(|it| decoder.known(it));
    word.len() >= SHORTEST_WORD && known.is_some_and(|known| known.rude || known.cost < COMMON)
}
