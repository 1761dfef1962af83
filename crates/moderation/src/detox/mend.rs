//! Turning changes of words into edits that leave spacing, punctuation, capitals and articles right.

use std::ops::Range;

use evenkeel_common::text::{fold, words};
use evenkeel_language::WordClasses;

use super::edit::Edit;

/// Words to replace, with no thought for what stands around them. An empty replacement deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub range: Range<usize>,
    pub replacement: String,
}

impl Change {
    pub fn new(range: Range<usize>, replacement: &str) -> Self {
        Self { range, replacement: replacement.to_owned() }
    }
}

pub(super) const SENTENCE_ENDS: [char; 4] = ['.', '!', '?', '…'];
/// Brackets, quotation marks and chat's marks of emphasis, each opening one before its closing one.
const BRACKETS: [(char, char); 10] = [
    ('(', ')'),
    ('[', ']'),
    ('«', '»'),
    ('"', '"'),
    ('“', '”'),
    ('\'', '\''),
    ('‘', '’'),
    ('*', '*'),
    ('_', '_'),
    ('~', '~'),
];
/// No neighbouring word is looked for further away than this many bytes, so that time stays linear.
const REACH: usize = 64;

pub(super) fn is_space(mark: char) -> bool {
    matches!(mark, ' ' | '\u{a0}')
}

/// A space, a comma or a dash: what may be deleted along with the word beside it.
pub(super) fn is_soft(mark: char) -> bool {
    is_space(mark) || matches!(mark, ',' | '-' | '–' | '—')
}

/// `changes` are in order and don't overlap. Nothing in `protected`, which is sorted and disjoint, is edited in mending.
pub fn mend(text: &str, changes: &[Change], protected: &[Range<usize>], classes: WordClasses) -> Vec<Edit> {
    let changes = join_deletions(text, changes);
    let mut edits: Vec<Edit> = Vec::with_capacity(changes.len());
    for (index, change) in changes.iter().enumerate() {
        let Range { start, end } = change.range;
        let after = protected.partition_point(|range| range.start < end);
        let floor = protected[..after].last().map_or(0, |range| range.end.min(start));
        let floor = floor.max(edits.last().map_or(0, |edit| edit.range.end));
        let ceiling = protected.get(after).map_or(text.len(), |range| range.start);
        let next = changes.get(index + 1).map_or(text.len(), |next| next.range.start);
        let scope = EditScope { text, classes, free: floor..ceiling.min(next) };
        let edit = match change.replacement.as_str() {
            "" => scope.delete(start..end),
            replacement => {
                // The old word may have been run into a neighbour.
                let space = |mark: Option<char>| if mark.is_some_and(char::is_alphabetic) { " " } else { "" };
                let (before, after) = (space(text[..start].chars().next_back()), space(text[end..].chars().next()));
                Edit::new(start..end, format!("{before}{}{after}", scope.cased(start..end, replacement)))
            }
        };
        edits.push(scope.with_article(edit));
    }
    edits
}

/// Deletions with only punctuation between them are one.
fn join_deletions(text: &str, changes: &[Change]) -> Vec<Change> {
    let mut joined: Vec<Change> = Vec::with_capacity(changes.len());
    for change in changes {
        if let Some(last) =
            joined.last_mut().filter(|last| last.replacement.is_empty() && change.replacement.is_empty())
        {
            let opens = opens_sentence(&text[..last.range.start]);
            let goes_too = |mark| is_soft(mark) || (opens && SENTENCE_ENDS.contains(&mark));
            if text[last.range.end..change.range.start].chars().all(goes_too) {
                last.range.end = change.range.end;
                continue;
            }
        }
        joined.push(change.clone());
    }
    joined
}

fn opens_sentence(before: &str) -> bool {
    let (said, pause) = before.split_at(before.trim_end_matches(is_soft).len());
    // A full stop before a comma ends an abbreviation.
    said.is_empty() || said.ends_with(['\n', '\r']) || (said.ends_with(SENTENCE_ENDS) && !pause.contains(','))
}

/// A text, and the part of it that one edit may change without touching another edit or a protected range.
struct EditScope<'a> {
    text: &'a str,
    classes: WordClasses,
    free: Range<usize>,
}

impl EditScope<'_> {
    /// Where the run of `over` characters that ends at `from` starts, within the free part. `forward` is its mirror.
    fn back(&self, from: usize, over: impl Fn(char) -> bool) -> usize {
        self.free.start + self.text[self.free.start..from].trim_end_matches(over).len()
    }

    fn forward(&self, from: usize, over: impl Fn(char) -> bool) -> usize {
        self.free.end - self.text[from..self.free.end].trim_start_matches(over).len()
    }

    fn word_before(&self, end: usize) -> Option<Range<usize>> {
        let start = self.text.ceil_char_boundary(end.saturating_sub(REACH));
        words(&self.text[start..end])
            .last()
            .map(|word| start + word.start..start + word.end)
            .filter(|word| word.end == end)
    }

    fn word_after(&self, start: usize) -> &str {
        let ahead = &self.text[start..self.text.floor_char_boundary(start + REACH)];
        words(ahead).next().filter(|word| word.start == 0).map_or("", |word| &ahead[word])
    }

    fn delete(&self, words: Range<usize>) -> Edit {
        let Range { start, end } = self.with_brackets(words);
        let (left, right) = (self.back(start, is_soft), self.sparing_sign(end, self.forward(end, is_soft)));
        let rest = &self.text[right..];
        let line_ends = |rest: &str| rest.is_empty() || rest.starts_with(['\n', '\r']);
        if opens_sentence(&self.text[..start]) {
            let right = self.forward(right, |mark| is_soft(mark) || SENTENCE_ENDS.contains(&mark));
            return match line_ends(&self.text[right..]) {
                // The last space stays, since a long message's next piece may follow it.
                true if left > 0 => Edit::new(left..self.back(right, is_space).max(end), ""),
                true => Edit::new(left..right, ""),
                false => self.passing_on_capital(start..self.sparing_sign(end, right)),
            };
        }
        if line_ends(rest) || rest.starts_with(SENTENCE_ENDS) || rest.starts_with([')', '»', '”', ';']) {
            return Edit::new(left..self.back(right, is_space).max(end), "");
        }
        let (before, after) = (&self.text[left..start], &self.text[end..right]);
        let previous = self.word_before(left).map(|word| fold(&self.text[word]));
        let next = fold(self.word_after(right));
        let is_pause = |gap: &str| gap != "-" && !gap.chars().all(is_space);
        let Some(previous) = previous else { return Edit::new(start..right, "") };
        if next.is_empty() && !is_pause(after) {
            // An emoji, a smiley or a link follows.
            return Edit::new(left..end, if after.is_empty() && rest.starts_with(['@', '#', '"']) { " " } else { "" });
        }
        // A pause that only set the deleted words off goes with them.
        let needless = self.classes.leans_on_next(&previous) && !self.classes.opens_clause(&next);
        match (is_pause(before), is_pause(after)) {
            (true, true) if needless => Edit::new(left..right, " "),
            (false, true) => Edit::new(left..end, ""),
            (false, false) if before == "-" || before.is_empty() => Edit::new(left..end, ""),
            _ => Edit::new(start..right, ""),
        }
    }

    /// Where to end a deletion of the marks from `start` to `end`, so that `-20C` and `.NET` keep their own.
    fn sparing_sign(&self, start: usize, end: usize) -> usize {
        let is_sign = self.text[start..end].strip_suffix(['-', '.']).is_some_and(|rest| rest.ends_with(is_space));
        end - usize::from(
            is_sign && self.text[end..].starts_with(|next: char| next.is_ascii_digit() || next.is_ascii_uppercase()),
        )
    }

    /// Extends a deletion over the brackets that it would leave empty.
    fn with_brackets(&self, mut words: Range<usize>) -> Range<usize> {
        loop {
            let (before, after) = (&self.text[self.free.start..words.start], &self.text[words.end..self.free.end]);
            let pair = BRACKETS.iter().find(|(open, close)| before.ends_with(*open) && after.starts_with(*close));
            let Some((open, close)) = pair else { return words };
            words = words.start - open.len_utf8()..words.end + close.len_utf8();
        }
    }

    /// Deletes the start of a sentence, giving its capital to the word that now comes first.
    fn passing_on_capital(&self, range: Range<usize>) -> Edit {
        let next = self.word_after(range.end);
        let had_capital = self.text[range.clone()].starts_with(char::is_uppercase);
        if had_capital && range.end + next.len() <= self.free.end && !next.chars().any(char::is_uppercase) {
            Edit::new(range.start..range.end + next.len(), capitalized(next))
        } else {
            Edit::new(range, "")
        }
    }

    /// The replacement in the case of the words that it replaces.
    fn cased(&self, range: Range<usize>, replacement: &str) -> String {
        let original = &self.text[range.clone()];
        let shouts = |text: &str| text.chars().any(char::is_uppercase) && !text.chars().any(char::is_lowercase);
        let around =
            self.text.ceil_char_boundary(range.start.saturating_sub(16))..self.text.floor_char_boundary(range.end + 16);
        if shouts(&self.text[around]) {
            replacement.to_uppercase()
        } else if original.starts_with(char::is_uppercase) && opens_sentence(&self.text[..range.start]) {
            capitalized(replacement)
        } else {
            replacement.to_owned()
        }
    }

    /// Makes an English `a` or `an` before the edit agree with the word that now follows it.
    fn with_article(&self, edit: Edit) -> Edit {
        let article_end = self.back(edit.range.start, is_space);
        let next = if edit.replacement.is_empty() { self.word_after(edit.range.end) } else { &edit.replacement };
        let Some(article) = self.word_before(article_end).filter(|word| word.start >= self.free.start) else {
            return edit;
        };
        let written = &self.text[article.clone()];
        // Inside a sentence a capital `A` is a name, as of a vitamin or a plan.
        let is_article = matches!(written, "a" | "an")
            || (matches!(written, "A" | "An") && opens_sentence(&self.text[..article.start]));
        if !is_article || !next.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            return edit;
        }
        let Some(takes_an) = self.classes.takes_an(&fold(next)) else { return edit };
        let right = format!("{}{}", &written[..1], if takes_an { "n" } else { "" });
        if right == written {
            return edit;
        }
        let space = &self.text[article.end..edit.range.start];
        Edit::new(article.start..edit.range.end, format!("{right}{space}{}", edit.replacement))
    }
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use evenkeel_language::Language;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::detox::edit::apply;
    use crate::detox::protect::protected;

    /// `[old]` is deleted and `[old>new]` replaced.
    fn mended(marked: &str) -> String {
        let (mut text, mut changes) = (String::new(), Vec::new());
        for (index, piece) in marked.split(['[', ']']).enumerate() {
            let (old, new) = piece.split_once('>').unwrap_or((piece, ""));
            if index % 2 == 1 {
                changes.push(Change::new(text.len()..text.len() + old.len(), new));
            }
            text += old;
        }
        apply(&text, &mend(&text, &changes, &protected(&text, Vec::new()), Language::english().word_classes()))
    }

    #[test]
    fn leaves_a_text_as_a_person_would() {
        for (marked, expected) in [
            ("the [damn] train", "the train"),
            ("[Damn], we are late", "We are late"),
            ("[damn] we are late", "we are late"),
            ("[Damn], @bob is late", "@bob is late"),
            ("we are late, [idiot]!", "we are late!"),
            ("we are late [damn] !", "we are late !"),
            ("Late. [Damn]! [Crap]! Run.", "Late. Run."),
            ("Late. [Damn]! [Crap]!\nRun.", "Late.\nRun."),
            ("hello, [idiot], sit down", "hello, sit down"),
            ("move [your ass], we are late", "move, we are late"),
            ("я, [блин], не могу", "я не могу"),
            ("это ты, [блин], который опоздал", "это ты, который опоздал"),
            ("🚀🚀[shit], we missed it", "🚀🚀we missed it"),
            ("so late, [damn] 🎉", "so late 🎉"),
            ("опоздал, [блин]((", "опоздал(("),
            ("the boss ([idiot]) left", "the boss left"),
            ("a big-[ass] car", "a big car"),
            ("it is **[damn]** good", "it is good"),
            ("[Damn], .5 mg is right", ".5 mg is right"),
            ("[Damn], -20C outside", "-20C outside"),
            ("[блин] .опять дождь", "опять дождь"),
            ("it is [damn] -20C", "it is -20C"),
            ("not here. [damn]! ", "not here. "),
            ("born in the U.S., [idiot]? Say so", "born in the U.S.? Say so"),
            ("vitamin A [damn] improves it", "vitamin A improves it"),
            ("эти [гады>люди]потеряли", "эти люди потеряли"),
            ("буду делать[блин] завтра", "буду делать завтра"),
            ("a [damn] apple", "an apple"),
            ("An [awful>poor] plan", "A poor plan"),
            ("[Crap>nonsense] again", "Nonsense again"),
            ("STOP THIS [CRAP>nonsense]", "STOP THIS NONSENSE"),
        ] {
            assert_eq!(mended(marked), expected, "{marked}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn edits_stay_in_order_and_spare_emoji_and_line_breaks(
            text in "(a|An|Xy|яд|7|🎉|\n|,|\\.|-|\\(|\\)|\"| | ){0,16}",
            choices in prop::collection::vec(0..3, 16),
        ) {
            let chosen = words(&text).zip(choices).filter(|(_, choice)| *choice > 0);
            let changes: Vec<_> = chosen.map(|(word, choice)| Change::new(word, ["", "egg"][choice as usize - 1])).collect();
            let edits = mend(&text, &changes, &[], Language::english().word_classes());
            prop_assert!(edits.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));
            let kept = |text: &str| text.replace(|mark| mark != '🎉' && mark != '\n', "");
            prop_assert_eq!(kept(&apply(&text, &edits)), kept(&text));
        }
    }
}
