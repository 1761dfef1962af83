//! Every edit worth considering in a passage, described for the ranker.

use std::ops::Range;

use evenkeel_language::WordClasses;
use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::ranker::{CUES, Features, MEASURES};
use super::table::{DELETION, Entry, ReplacementId, Table, View, ending};
use super::usage::{Token, Usage};
use crate::detox::passage::{Gap, Passage, Word};
use crate::toxicity::thresholds::{LIKELY, SUSPECT};

/// The most words that one edit replaces. A run of suspects of any length can still be deleted.
pub const LONGEST_PHRASE: usize = 5;
/// A word that people changed this often is worth trying to edit, whatever its score.
const OFTEN_CHANGED: f32 = 0.5;

/// Put `replacement` in place of `words`.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub words: Range<usize>,
    pub replacement: ReplacementId,
    pub features: Features,
}

pub fn propose(table: &Table, usage: &Usage, passage: &Passage) -> Vec<Proposal> {
    let rate = |word: &Word| {
        let known = [View::Form, View::Stem].into_iter().find_map(|view| table.word(view, &word.form, &word.stem));
        known.map_or(0.0, Entry::rate)
    };
    let rates: Vec<f32> = passage.words.iter().map(rate).collect();
    let suspects = passage.words.iter().zip(&rates);
    let suspects: Vec<bool> =
        suspects.map(|(word, rate)| !word.locked && (word.suspicion() >= SUSPECT || *rate >= OFTEN_CHANGED)).collect();

    let mut proposals = Vec::new();
    for words in spans(passage, &suspects) {
        let site = Site::new(table, passage, &rates, words.clone());
        let innocent = suspects[words.clone()].iter().filter(|suspect| !**suspect).count();
        // Taking several innocent words along is only for idioms that people were seen to change.
        if innocent > 2 && site.phrase.is_none() {
            continue;
        }
        proposals.extend(site.replacements(innocent).into_iter().map(|replacement| Proposal {
            words: words.clone(),
            replacement,
            features: site.features(usage, replacement),
        }));
    }
    proposals
}

/// Runs of words that hold a suspect, and cross no punctuation and no locked word.
fn spans(passage: &Passage, suspects: &[bool]) -> Vec<Range<usize>> {
    let continues = |index: usize| passage.gap(index) == Gap::Space && !passage.words[index].locked;
    let can_cut = |index: usize| !passage.splits_word(index);
    let mut spans = Vec::new();
    for start in (0..suspects.len()).filter(|start| !passage.words[*start].locked && can_cut(*start)) {
        let ends = (start + 1..=start + LONGEST_PHRASE).take_while(|end| *end == start + 1 || continues(end - 1));
        spans.extend(ends.filter(|end| can_cut(*end) && suspects[start..*end].contains(&true)).map(|end| start..end));
        if suspects[start] && !(continues(start) && suspects[start - 1]) {
            let end = (start + 1..).find(|end| !(continues(*end) && suspects[*end])).unwrap_or(start);
            spans.extend((end - start > LONGEST_PHRASE).then_some(start..end));
        }
    }
    spans
}

/// A run of words with what is known of it.
struct Site<'a> {
    table: &'a Table,
    classes: WordClasses,
    /// Its most toxic word.
    head: &'a Word,
    last: &'a Word,
    phrase: Option<&'a Entry>,
    by_head: [Option<&'a Entry>; View::ALL.len()],
    by_last: [Option<&'a Entry>; View::ALL.len()],
    text: String,
    before: [Token; 2],
    after: [Token; 2],
    /// Deleting it would leave a word such as `the` or `для` with nothing after it.
    needed: bool,
    measures: Vec<f32>,
    context: Context,
}

/// Hashes of the words in and around a site.
struct Context {
    phrase: u64,
    head: u64,
    head_ending: u64,
    /// The site with its toxic words blanked: `the _`, `give a _`.
    shape: u64,
    first: u64,
    last: u64,
    left: u64,
    right: u64,
    left_ending: u64,
    right_ending: u64,
    gaps: u64,
}

impl<'a> Site<'a> {
    fn new(table: &'a Table, passage: &'a Passage, rates: &[f32], span: Range<usize>) -> Self {
        let words = &passage.words[span.clone()];
        let guilt = |index: &usize| passage.words[*index].score + rates[*index];
        let head = span.clone().max_by(|a, b| guilt(a).total_cmp(&guilt(b))).unwrap_or(span.start);
        let (head, last) = (&passage.words[head], &words[words.len() - 1]);
        let text = passage.phrase(span.clone());
        let phrase = table.phrase(&text);
        let views = |word: &Word| View::ALL.map(|view| table.word(view, &word.form, &word.stem));

        let (gap_before, gap_after) = (passage.gap(span.start), passage.gap(span.end));
        let left = (gap_before == Gap::Space).then(|| span.start - 1);
        let right = (gap_after == Gap::Space).then_some(span.end);
        let score = |index: Option<usize>| index.map_or(0.0, |index| passage.words[index].score);
        let rate = |index: Option<usize>| index.map_or(0.0, |index| rates[index]);
        let scores = || words.iter().map(|word| word.score);
        let letters = |word: &Word| word.form.chars().count() as f32 / 10.0;
        let measures = vec![
            words.len().min(LONGEST_PHRASE) as f32 / 3.0,
            head.score,
            scores().fold(1.0, f32::min),
            scores().sum::<f32>().min(4.0),
            scores().map(|score| 1.0 - score).sum::<f32>().min(4.0),
            words.iter().map(|word| letters(word) * (1.0 - word.score)).sum::<f32>().min(4.0),
            words.iter().map(letters).sum::<f32>().min(4.0),
            rates[span.clone()].iter().sum::<f32>().min(4.0),
            rates[span.clone()].iter().copied().fold(1.0, f32::min),
            words[0].score,
            last.score,
            score(left),
            score(right),
            rate(left),
            rate(right),
            f32::from(gap_before == Gap::Stop),
            f32::from(gap_before == Gap::Pause),
            f32::from(gap_after == Gap::Stop),
            f32::from(gap_after == Gap::Pause),
            (passage.words.len().min(30) as f32).ln() / 3.0,
            passage.words.iter().map(|word| word.score).fold(0.0, f32::max) - head.score,
            phrase.map_or(0.0, Entry::rate),
        ];

        let hash = |text: &str| xxh3_64(text.as_bytes());
        let form = |index: Option<usize>| index.map_or("", |index| passage.words[index].form.as_str());
        let blank = |word: &'a Word| if word.score >= LIKELY && word.form.len() > 3 { "_" } else { word.form.as_str() };
        let context = Context {
            phrase: hash(&text),
            head: hash(&head.stem),
            head_ending: hash(ending(&head.form, 2)),
            shape: hash(&words.iter().map(blank).dedup().join(" ")),
            first: hash(&words[0].form),
            last: hash(&last.form),
            left: hash(form(left)),
            right: hash(form(right)),
            left_ending: hash(ending(form(left), 2)),
            right_ending: hash(ending(form(right), 2)),
            gaps: gap_before as u64 * 3 + gap_after as u64,
        };
        let token = |index: Option<usize>| index.map_or(Token::PUNCTUATION, |_| Token::new(form(index)));
        let far_left = left.filter(|left| passage.gap(*left) == Gap::Space).map(|left| left - 1);
        let far_right = right.map(|right| right + 1).filter(|next| passage.gap(*next) == Gap::Space);
        let (before, after) = ([far_left, left].map(token), [right, far_right].map(token));
        let needed = passage.classes.leaves_hanging(form(left), form(right));
        let (by_head, by_last) = (views(head), views(last));
        Self {
            table,
            classes: passage.classes,
            head,
            last,
            phrase,
            by_head,
            by_last,
            text,
            before,
            after,
            needed,
            measures,
            context,
        }
    }

    fn replacements(&self, innocent_words: usize) -> Vec<ReplacementId> {
        let best = |entry: Option<&'a Entry>, count| entry.into_iter().flat_map(move |e| &e.best).copied().take(count);
        let mut found: Vec<_> = (!self.needed).then_some(DELETION).into_iter().chain(best(self.phrase, 8)).collect();
        if innocent_words <= 1 {
            for (word, views) in [(self.head, &self.by_head), (self.last, &self.by_last)] {
                found.extend(views.iter().zip([6, 3, 2, 3, 4]).flat_map(|(entry, count)| best(*entry, count)));
                let related = best(views[View::Stem as usize], 3).chain(best(views[View::Root as usize], 2));
                found.extend(related.map(|replacement| self.table.inflect(replacement, &word.form)));
            }
        }
        let advised =
            [self.head, self.last].into_iter().flat_map(|word| &word.advice).flat_map(|it| it.texts().take(4));
        found.extend(advised.filter_map(|text| self.table.find(text)));
        // A group's name, such as `украинцы`, may replace only the slurs for which people wrote it.
        let known = [self.phrase, self.by_head[View::Stem as usize]];
        let names_group =
            |id: &ReplacementId| self.table.replacements[*id].text.split(' ').any(|word| self.classes.is_group(word));
        found.retain(|id| {
            !names_group(id) || known.iter().flatten().any(|entry| entry.best.iter().take(3).contains(id))
        });
        // `thats` for `that's` is spelling, which is the writer's business.
        let letters = |text: &'a str| text.chars().filter(|letter| letter.is_alphanumeric());
        let own: String = self.text.chars().filter(|letter| letter.is_alphanumeric()).collect();
        found.into_iter().unique().filter(|id| !letters(&self.table.replacements[*id].text).eq(own.chars())).collect()
    }

    fn features(&self, usage: &Usage, id: ReplacementId) -> Features {
        let replacement = &self.table.replacements[id];
        let mut measures = Vec::with_capacity(MEASURES);
        measures.extend(&self.measures);
        measures.extend([
            f32::from(id == DELETION),
            replacement.text.chars().count() as f32 / 10.0,
            replacement.text.matches(' ').count() as f32,
            (replacement.uses.min(500) as f32).ln_1p() / 4.0,
            replacement.rudeness,
            self.table.agreement(&self.head.form, id).sqrt(),
            self.table.agreement(&self.last.form, id).sqrt(),
            f32::from(replacement.text.split(' ').any(|word| self.text.split(' ').contains(&word))),
        ]);
        let by_last = [View::Form, View::Stem, View::Ending].map(|view| self.by_last[view as usize]);
        for entry in [self.phrase].iter().chain(&self.by_head).chain(&by_last) {
            measures.extend(entry.map_or([0.0; 3], |entry| {
                let share = |count: Option<&u32>| (*count.unwrap_or(&0) as f32 / (entry.changed as f32 + 1.0)).sqrt();
                let evidence = (entry.changed as f32).ln_1p() / 4.0;
                [evidence, share(entry.by_replacement.get(&id)), share(entry.by_family.get(&replacement.family))]
            }));
        }
        let new = replacement.text.split_whitespace().map(Token::new).collect_vec();
        measures.extend(usage.fit(self.before, &new, self.after));
        Features::new(&measures, self.cues(&replacement.text))
    }

    fn cues(&self, replacement: &str) -> [u64; CUES] {
        let Context { phrase, head, head_ending, shape, first, last, left, right, left_ending, right_ending, gaps } =
            self.context;
        let hash = |text: &str| xxh3_64(text.as_bytes());
        let (whole, end) = (hash(replacement), hash(ending(replacement, 2)));
        let deletes = u64::from(replacement.is_empty());
        let cues: [[u64; 3]; CUES] = [
            [whole, 0, 0],
            [whole, gaps, 0],
            [whole, left, 0],
            [whole, right, 0],
            [whole, left_ending, 0],
            [whole, shape, 0],
            [whole, head, left],
            [whole, head, right],
            [end, left, 0],
            [end, left_ending, head_ending],
            [end, right_ending, head_ending],
            [deletes, left, 0],
            [deletes, right, 0],
            [deletes, left_ending, gaps],
            [deletes, right_ending, gaps],
            [deletes, head_ending, gaps],
            [deletes, head, gaps],
            [deletes, shape, 0],
            [deletes, shape, left],
            [deletes, first, 0],
            [deletes, last, 0],
            [deletes, phrase, left],
        ];
        std::array::from_fn(|kind| xxh3_64_with_seed(cues[kind].map(u64::to_le_bytes).as_flattened(), kind as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detox::editor::Counts;

    fn phrases(passage: &Passage) -> Vec<String> {
        let proposals = propose(&Table::new(&Counts::default()), &Usage::empty(), passage);
        proposals.into_iter().map(|proposal| passage.phrase(proposal.words)).collect()
    }

    #[test]
    fn an_edit_crosses_no_punctuation_and_no_locked_word() {
        let mut passage = Passage::flagging("so, the damn Volvo broke", &["damn"]);
        passage.lock(&(13..18));
        assert_eq!(phrases(&passage), ["the damn", "damn"]);
    }

    #[test]
    fn a_run_of_abuse_of_any_length_can_go_at_once() {
        let text = "crap ".repeat(9);
        assert!(phrases(&Passage::flagging(&text, &["crap"])).contains(&text.trim().to_owned()));
    }
}
