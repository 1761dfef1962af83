//! Finding toxic words with nothing but a classifier of texts: by how far the score falls without each.

use std::ops::Range;

use evenkeel_common::Result;
use evenkeel_common::stats::{logit, sigmoid};
use evenkeel_language::disguise::View;
use itertools::Itertools;

use super::thresholds::LIKELY;

/// Words are tried within passages of at most this many, so that the work grows linearly with a text.
const PASSAGE_WORDS: usize = 16;
/// Each round takes out one more word that is toxic only in its context.
const ROUNDS: usize = 3;
const WORTH_SEARCHING: f32 = 0.2;
/// There is a trial text for every word. Building only this many ahead bounds memory, and the wait for a deadline.
const SCORED_AT_ONCE: usize = 4096;

struct Passage<'a> {
    view: usize,
    text: &'a str,
    first_word: usize,
    words: &'a [(usize, Range<usize>)],
    /// The words that are not yet found toxic, and their score together.
    left: Vec<usize>,
    score: f32,
}

impl Passage<'_> {
    fn text(&self, words: impl Iterator<Item = usize>) -> String {
        words.map(|word| &self.text[self.words[word].1.clone()]).join(" ")
    }
}

/// A score for each word of each view. `toxicity` scores a batch of texts.
pub fn word_scores(views: &[View], toxicity: impl Fn(&[&str]) -> Result<Vec<f32>>) -> Result<Vec<Vec<f32>>> {
    let score_all = |texts: &mut dyn Iterator<Item = String>| -> Result<_> {
        let mut scores = Vec::new();
        for batch in &texts.chunks(SCORED_AT_ONCE) {
            scores.extend(toxicity(&batch.collect_vec().iter().map(String::as_str).collect_vec())?);
        }
        Ok(scores.into_iter())
    };
    let keep_above = |passages: &mut Vec<Passage>, floor: f32| -> Result<()> {
        let mut scores = score_all(&mut passages.iter().map(|passage| passage.text(passage.left.iter().copied())))?;
        passages.iter_mut().zip(&mut scores).for_each(|(passage, score)| passage.score = score);
        passages.retain(|passage| passage.score >= floor && !passage.left.is_empty());
        Ok(())
    };
    let mut scores = views.iter().map(|view| vec![0.0; view.words.len()]).collect_vec();
    let mut passages = passages(views);
    keep_above(&mut passages, WORTH_SEARCHING)?;

    // Two toxic words hide each other, since the score stays high without either. So first try each alone.
    let mut alone =
        score_all(&mut passages.iter().flat_map(|p| p.left.iter().map(|&word| p.text([word].into_iter()))))?;
    for passage in &mut passages {
        let scores = &mut scores[passage.view][passage.first_word..];
        passage.left.iter().zip(&mut alone).for_each(|(&word, score)| scores[word] = score.min(passage.score));
        passage.left.retain(|&word| scores[word] < LIKELY);
    }

    for _ in 0..ROUNDS {
        keep_above(&mut passages, LIKELY)?;
        let without = |p: &Passage, word: usize| p.text(p.left.iter().copied().filter(|&other| other != word));
        let mut rest = score_all(&mut passages.iter().flat_map(|p| p.left.iter().map(|&word| without(p, word))))?;
        for passage in &mut passages {
            let falls =
                rest.by_ref().take(passage.left.len()).map(|rest| logit(passage.score) - logit(rest)).collect_vec();
            let worst = falls.iter().position_max_by(|a, b| a.total_cmp(b)).expect("empty passages were dropped");
            let word = passage.left.remove(worst);
            scores[passage.view][passage.first_word + word] = sigmoid(falls[worst].max(0.0)).min(passage.score);
        }
    }
    Ok(scores)
}

fn passages<'a>(views: &'a [View]) -> Vec<Passage<'a>> {
    let of_view = |(index, view): (usize, &'a View)| {
        let text = view.text.as_str();
        view.words.chunks(PASSAGE_WORDS).enumerate().map(move |(number, words)| Passage {
            view: index,
            text,
            first_word: number * PASSAGE_WORDS,
            words,
            left: (0..words.len()).collect(),
            score: 0.0,
        })
    };
    views.iter().enumerate().flat_map(of_view).collect()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use evenkeel_language::disguise::{Expected, Reading, Respelling};

    use super::*;

    /// The toxic words, and how many words the classifier had to read.
    fn search(text: &str) -> (Vec<String>, usize) {
        let view = Reading::new(text, &Expected::default()).view(Respelling::Everything, |_| true);
        let read = Cell::new(0);
        let classify = |text: &&str| {
            read.set(read.get() + text.split(' ').count());
            if ["idiot", "moron", "shut up"].iter().any(|abuse| text.contains(abuse)) { 0.95 } else { 0.01 }
        };
        let scores =
            word_scores(std::slice::from_ref(&view), |texts| Ok(texts.iter().map(classify).collect())).unwrap();
        let toxic = view.words.iter().zip(&scores[0]).filter(|&(_, &score)| score >= LIKELY);
        (toxic.map(|((_, word), _)| view.text[word.clone()].to_owned()).collect(), read.get())
    }

    #[test]
    fn finds_words_that_hide_each_other_and_words_toxic_in_context() {
        assert_eq!(search("you idiot, you moron").0, ["idiot", "moron"]);
        assert_eq!(search("please shut up now").0, ["up"]);
        assert!(search("good morning").0.is_empty());
    }

    #[test]
    fn the_work_is_linear() {
        let work = |times| search(&"shut up you idiot ".repeat(times)).1;
        assert_eq!(work(400), 10 * work(40));
    }
}
