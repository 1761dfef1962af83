//! Russian typed in Latin letters. One word proves little, so the language is chosen for runs of words together.

use evenkeel_common::text::Script;

use super::Word;
use super::decode::Decoded;
use super::glyphs::Glyph;
use super::reader::{Reader, USUAL, name_margin, parts_margin};

/// Costs, in nats, of starting to write Russian in Latin letters, and of a change of language within a text.
const UNUSUAL: f32 = 4.0;
const CHANGE_OF_LANGUAGE: f32 = 3.0;
/// No one word decides for a whole text, and one that neither language knows says little.
const STRONGEST_EVIDENCE: f32 = 12.0;
const EVIDENCE_OF_UNKNOWN_WORD: f32 = 1.0;

/// A word's Russian reading, and how much likelier that is than the English.
struct Alternative {
    russian: Option<Decoded>,
    gain: f32,
}

pub fn read_as_russian(reader: &Reader, words: Vec<Word>) -> Vec<Word> {
    let written = |word: &Word| {
        let first = reader.glyphs.partition_point(|glyph| glyph.source.start < word.source.start);
        let end = reader.glyphs.partition_point(|glyph| glyph.source.start < word.source.end);
        &reader.glyphs[first..end]
    };
    // Words that were run together or respelled as English are judged as they were written.
    let groups: Vec<&[Word]> = words.chunk_by(|a, b| a.source.end == b.source.start && a.script == b.script).collect();
    let whole =
        |group: &[Word]| Word { source: group[0].source.start..group[group.len() - 1].source.end, ..group[0].clone() };
    let english_cost = |group: &[Word]| group.iter().map(|word| reader.decoder.cost_of(&word.plain)).sum::<f32>();
    let alternative = |group: &[Word]| match group[0].script {
        Some(Script::LATIN) => alternative(reader, written(&whole(group)), english_cost(group)),
        Some(Script::CYRILLIC) => Alternative { russian: None, gain: UNUSUAL },
        _ => Alternative { russian: None, gain: 0.0 },
    };
    let is_unusual = |group: &&&[Word]| group[0].script == Some(Script::LATIN) && english_cost(group) >= USUAL;
    if !groups.iter().filter(is_unusual).any(|group| alternative(group).gain > EVIDENCE_OF_UNKNOWN_WORD) {
        return words;
    }
    let alternatives: Vec<Alternative> = groups.iter().map(|group| alternative(group)).collect();
    let russian = russian_runs(&alternatives.iter().map(|alternative| alternative.gain).collect::<Vec<_>>());
    let readings =
        alternatives.iter().zip(&russian).filter_map(|(word, &chosen)| word.russian.as_ref().filter(|_| chosen));
    let known: Vec<&Decoded> = readings.filter(|reading| reading.is_known()).collect();
    // A few innocent words in an English text are names or chance, and not worth a second model.
    if !known.iter().any(|reading| reading.is_rude()) && 2 * known.len() < groups.len() {
        return words;
    }
    let mut read = Vec::with_capacity(words.len());
    for ((group, alternative), is_russian) in groups.iter().zip(alternatives).zip(russian) {
        match alternative.russian.filter(|_| is_russian) {
            Some(decoded) => read.extend(decoded.pieces.into_iter().map(Word::from)),
            None => read.extend_from_slice(group),
        }
    }
    read
}

fn alternative(reader: &Reader, written: &[Glyph], english_cost: f32) -> Alternative {
    let Some(russian) = reader.decoder.decode(written, Script::CYRILLIC) else {
        return Alternative { russian: None, gain: -STRONGEST_EVIDENCE };
    };
    let strongest = if russian.is_known() { STRONGEST_EVIDENCE } else { EVIDENCE_OF_UNKNOWN_WORD };
    let gain = (english_cost - russian.cost - name_margin(written) - parts_margin(&russian))
        .clamp(-STRONGEST_EVIDENCE, strongest);
    // A word that is likelier English stays so even amid Russian, as brands and swear words do.
    Alternative { russian: (gain > -CHANGE_OF_LANGUAGE).then_some(russian), gain }
}

/// The Viterbi path over two languages, given each word's gain from being Russian.
fn russian_runs(gains: &[f32]) -> Vec<bool> {
    let (mut english, mut russian) = (0.0, -UNUSUAL);
    let mut came_from_russian = Vec::with_capacity(gains.len());
    for gain in gains {
        let (leaving, entering) = (russian - CHANGE_OF_LANGUAGE, english - CHANGE_OF_LANGUAGE - UNUSUAL);
        came_from_russian.push([leaving > english, russian > entering]);
        (english, russian) = (leaving.max(english), entering.max(russian) + gain);
    }
    let mut is_russian = russian > english;
    let backwards = came_from_russian.iter().rev().map(|from| {
        let before = from[usize::from(is_russian)];
        std::mem::replace(&mut is_russian, before)
    });
    let mut path: Vec<bool> = backwards.collect();
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weak_evidence_needs_company() {
        assert_eq!(russian_runs(&[-9.0, 5.0, -9.0]), [false; 3]);
        assert_eq!(russian_runs(&[3.0, -1.0, 3.0]), [true; 3]);
        assert_eq!(russian_runs(&[-9.0, -9.0, 5.0, 5.0]), [false, false, true, true]);
    }
}
