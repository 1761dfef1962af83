//! What no rewrite may do, however well it scores: change a negation, or put in a word of another script.

use std::ops::Range;

use evenkeel_common::text::{Script, fold, words};
use evenkeel_common::{Check, Result};
use evenkeel_language::WordClasses;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::edit::Edit;
use crate::toxicity::{Span, Verdict, plain_spelling};

/// An edit is judged with at most this many bytes of its clause on either side, so that time stays linear.
const CONTEXT_BYTES: usize = 80;
const CLAUSE_ENDS: [char; 8] = ['.', '!', '?', '…', ',', ';', ':', '\n'];

/// Whether each edit keeps the text's negations and its script.
pub(super) fn is_faithful(text: &str, edits: &[Edit], classes: WordClasses, check: Check) -> Result<bool> {
    let script = main_script(text);
    // A diff may give `do not` for `don't` as two edits.
    let joined = edits.iter().cloned().coalesce(|a, b| match text.get(a.range.end..b.range.start) {
        Some(gap @ ("" | " ")) => Ok(Edit::new(a.range.start..b.range.end, a.replacement + gap + &b.replacement)),
        _ => Err((a, b)),
    });
    for edit in joined {
        if !keeps_script(script, &text[edit.range.clone()], &edit.replacement)
            || !keeps_negation(text, &edit, classes, check)?
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The verdict's toxic spans without the negations in them, which the classifier marks along with the abuse beside them.
pub(super) fn removable_spans(text: &str, mut verdict: Verdict) -> Vec<Range<usize>> {
    let classes = verdict.language.word_classes();
    let is_negation = |word: &&mut Span| classes.is_negation(&fold(&text[word.range.clone()]));
    verdict.words.iter_mut().filter(is_negation).for_each(|word| word.score = 0.0);
    verdict.spans(text).into_iter().map(|span| span.range).collect()
}

fn keeps_negation(text: &str, edit: &Edit, classes: WordClasses, check: Check) -> Result<bool> {
    let Range { start, end } = edit.range;
    let left = &text[text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
    let right = &text[end..text.floor_char_boundary(end + CONTEXT_BYTES)];
    let (left, right) = (left.rsplit(CLAUSE_ENDS).next().unwrap_or(""), right.split(CLAUSE_ENDS).next().unwrap_or(""));
    let clause_with = |middle: &str| {
        let clause = plain_spelling(&[left, middle, right].concat(), check);
        clause.map(|clause| words(&clause).map(|word| clause[word].to_owned()).collect_vec())
    };
    let (before, after) = (clause_with(&text[start..end])?, clause_with(&edit.replacement)?);
    Ok(negations(&before, classes) == negations(&after, classes)
        && !has_opposite(&before, &after, classes)
        && !has_opposite(&after, &before, classes))
}

fn negations(clause: &[String], classes: WordClasses) -> usize {
    // In `ничего не понял` the first word only agrees with the second.
    let by_concord = clause.iter().any(|word| classes.is_negative_concord(word));
    clause.iter().filter(|word| classes.is_negation(word)).count().max(by_concord.into())
}

/// Whether `these` have a word with a negative prefix, such as `unfair`, where `those` have it without.
fn has_opposite(these: &[String], those: &[String], classes: WordClasses) -> bool {
    let [these, those] = [these, those].map(|words| words.iter().map(String::as_str).collect::<foldhash::HashSet<_>>());
    let mut roots = these.difference(&those).flat_map(|word| classes.without_negative_prefix(word));
    roots.any(|root| those.contains(root) && !these.contains(root))
}

/// The script of most of the text's letters.
pub(super) fn main_script(text: &str) -> Option<Script> {
    let counts = scripts(text).counts();
    scripts(text).unique().max_by_key(|script| counts[script])
}

/// Whether each new word is in the text's `main` script, or in that of a word that it replaces. A disguised word that
/// mixes scripts vouches for neither.
pub(super) fn keeps_script(main: Option<Script>, original: &str, replacement: &str) -> bool {
    let replaced = || words(original).map(|word| &original[word]);
    let is_in = |word: &str, script| scripts(word).all(|own| Some(own) == script);
    words(replacement).map(|word| &replacement[word]).all(|new| {
        let script = scripts(new).next();
        let same_script = |old: &str| scripts(old).next().is_some() && is_in(old, script) && is_in(new, script);
        is_in(new, main) || replaced().any(|old| same_script(old) || fold(old) == fold(new))
    })
}

/// The script of each letter. A wide or circled letter has that of its plain form.
fn scripts(text: &str) -> impl Iterator<Item = Script> {
    text.nfkc().filter_map(Script::of)
}

#[cfg(test)]
mod tests {
    use evenkeel_common::NO_DEADLINE;
    use evenkeel_language::Language;

    use super::*;
    use crate::detox::edit::diff;

    fn assert_all(faithful: bool, pairs: &[(&str, &str)]) {
        for (text, rewrite) in pairs {
            assert_eq!(
                is_faithful(text, &diff(text, rewrite), Language::english().word_classes(), NO_DEADLINE).unwrap(),
                faithful,
                "{text} -> {rewrite}"
            );
        }
    }

    #[test]
    fn a_negation_may_not_be_added_dropped_or_moved() {
        let changed = [
            ("I fucking want to kill myself", "I don't want to kill myself"),
            ("it doesn’t fucking work", "it does work"),
            ("i didnt fucking order it", "i did order it"),
            ("I don 't fucking care", "I care"),
            ("I will n0t fucking pay", "I will pay"),
            ("some idiot took it", "nobody took it"),
            ("I don't damn well agree", "I don't not agree"),
            ("I can't pay and I damn can leave", "I can pay and I can't leave"),
            ("this is damn fair", "this is unfair"),
            ("я, блин, согласен", "я не согласен"),
            ("туда, блин, нельзя", "туда можно"),
            ("я не знаю, а в ответ ни хрена", "я не знаю, а в ответ все"),
            ("это пиздец неудобно", "это удобно"),
        ];
        assert_all(false, &changed);
    }

    #[test]
    fn a_negation_may_be_reworded() {
        let kept = [
            ("I don't give a shit", "I don't care"),
            ("I do not fucking know", "I don't know"),
            ("no fucking way", "no way"),
            ("that is stupid", "that is unwise"),
            ("я нихуя не понял", "я ничего не понял"),
            ("я ни хрена не понял", "я не понял"),
        ];
        assert_all(true, &kept);
    }

    #[test]
    fn a_new_word_is_in_the_script_of_the_text_or_of_the_word_that_it_replaces() {
        let foreign = [
            ("eto polnoe govno", "eto polnoe ерунда"),
            ("это полное говно", "это полное nonsense"),
            ("what a shit day, друг", "what a плохой day, друг"),
            ("what an idiоt he is", "what an человек he is"),
            ("what a shit day", "what a 悪い day"),
        ];
        assert_all(false, &foreign);
        let own = [
            ("this whole patch is говно", "this whole patch is ерунда"),
            ("это полное govno", "это полное безобразие"),
            ("ｗｈａｔ ａ ｓｈｉｔ ｄａｙ", "ｗｈａｔ ａ bad ｄａｙ"),
        ];
        assert_all(true, &own);
    }

    #[test]
    fn a_negation_that_was_marked_with_the_abuse_is_not_removed() {
        let text = "I don't fucking agree";
        let words = words(text).zip([0.0, 0.7, 0.9, 0.0]).map(|(range, score)| Span { range, score }).collect();
        let verdict = Verdict::toxic_with([].into(), words);
        assert_eq!(removable_spans(text, verdict).into_iter().map(|span| &text[span]).collect_vec(), ["fucking"]);
    }
}
