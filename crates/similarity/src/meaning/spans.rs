//! Narrowing a faulty sentence to the words in which the fault must lie.

use std::ops::Range;

use evenkeel_common::text;
use evenkeel_language::stem;
use itertools::Itertools;

/// What is left of two sentences without the start and the end that they share. Where that is nothing, as opposite an
/// inserted `not`, both keep the next word.
pub fn differing(texts: [&str; 2], sentences: [Range<usize>; 2]) -> [Range<usize>; 2] {
    let tokens = [0, 1].map(|side| tokens(texts[side], &sentences[side]));
    let [source, rewrite] =
        [0, 1].map(|side| tokens[side].iter().map(|token| text::fold(&texts[side][token.clone()])).collect_vec());
    let shortest = source.len().min(rewrite.len());
    let mut start = source.iter().zip(&rewrite).take_while(|(a, b)| a == b).count();
    let mut end =
        source.iter().rev().zip(rewrite.iter().rev()).take(shortest - start).take_while(|(a, b)| a == b).count();
    if source == rewrite {
        start = 0;
    } else if start + end == shortest {
        (start, end) = if end > 0 { (start, end - 1) } else { (start.saturating_sub(1), 0) };
    }
    [0, 1].map(|side| {
        cover(&tokens[side][start..tokens[side].len() - end]).unwrap_or_else(|| trimmed(texts[side], &sentences[side]))
    })
}

/// From the sentence's first word that `other` lacks to its last, or the whole sentence if most of its words are new or none is.
pub fn unmatched(text: &str, sentence: Range<usize>, other: &str) -> Range<usize> {
    let mut known = text::words(other).map(|word| stem(&other[word])).counts();
    let words = text::words(&text[sentence.clone()]).map(|word| sentence.start + word.start..sentence.start + word.end);
    let words = words.collect_vec();
    let mut is_new = |word: &&Range<usize>| match known.get_mut(&stem(&text[(*word).clone()])) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    let new = words.iter().filter(&mut is_new).cloned().collect_vec();
    cover(&new).filter(|_| 3 * new.len() < 2 * words.len()).unwrap_or_else(|| trimmed(text, &sentence))
}

fn cover(tokens: &[Range<usize>]) -> Option<Range<usize>> {
    Some(tokens.first()?.start..tokens.last()?.end)
}

fn trimmed(text: &str, sentence: &Range<usize>) -> Range<usize> {
    let start = sentence.end - text[sentence.clone()].trim_start().len();
    start..start + text[sentence.clone()].trim().len()
}

/// The words and the other signs, but for a last full stop.
fn tokens(text: &str, sentence: &Range<usize>) -> Vec<Range<usize>> {
    let part = text[sentence.clone()].trim_end().trim_end_matches(['.', '。']);
    let (mut tokens, mut end) = (Vec::new(), 0);
    for word in text::words(part).chain(std::iter::once(part.len()..part.len())) {
        let signs = part[end..word.start].char_indices().filter(|(_, sign)| !sign.is_whitespace());
        tokens.extend(signs.map(|(at, sign)| end + at..end + at + sign.len_utf8()));
        end = word.end;
        tokens.extend((!word.is_empty()).then_some(word));
    }
    tokens.into_iter().map(|token| sentence.start + token.start..sentence.start + token.end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contradiction_lies_between_the_first_and_the_last_difference() {
        for (texts, expected) in [
            (["Prices rose last year.", "prices fell last year"], ["rose", "fell"]),
            (["Fly from Oslo to Рим today", "Fly from Рим to Oslo today"], ["Oslo to Рим", "Рим to Oslo"]),
            (["I will sign it", "I will not sign it"], ["sign", "not sign"]),
            (["It works.", "It works?"], ["works", "works?"]),
            (["5 MW ", "5 mW"], ["5 MW", "5 mW"]),
            (["...", "Yes"], ["...", "Yes"]),
        ] {
            let spans = differing(texts, texts.map(|text| 0..text.len()));
            assert_eq!([0, 1].map(|side| &texts[side][spans[side].clone()]), expected);
        }
    }

    #[test]
    fn an_addition_is_its_new_words_or_its_whole_sentence() {
        let text = "The trains leave at noon from platform nine. The fare is low. ";
        assert_eq!(&text[unmatched(text, 0..45, "At noon the train leaves.")], "from platform nine");
        assert_eq!(&text[unmatched(text, 45..text.len(), "At noon the train leaves.")], "The fare is low.");
    }
}
