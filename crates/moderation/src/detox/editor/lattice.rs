//! The ways to combine a passage's proposals into one rewrite.

use std::ops::Range;

use crate::detox::passage::{Gap, Passage};

/// A path goes from the first word to the end, keeping a word (which scores 0) or taking a proposal at each step.
#[derive(Clone, Debug)]
pub struct Lattice {
    /// For each word, the proposals that start there and the word at which the path goes on.
    pub steps: Vec<Vec<(usize, usize)>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    pub proposals: Vec<usize>,
    pub score: f32,
}

impl Lattice {
    pub fn new<'a>(passage: &Passage, spans: impl Iterator<Item = &'a Range<usize>>) -> Self {
        let mut steps = vec![Vec::new(); passage.words.len()];
        for (proposal, words) in spans.enumerate() {
            // An edit's score depends on its neighbours, so the word right after it is kept.
            let next = words.end + usize::from(passage.gap(words.end) == Gap::Space);
            steps[words.start].push((proposal, next));
        }
        Self { steps }
    }

    /// The `count` paths with the highest sums of `scores`, best first. None takes a proposal that scores minus infinity.
    pub fn best(&self, scores: &[f32], count: usize) -> Vec<Path> {
        let mut onward = vec![vec![Path::default()]; self.steps.len() + 1];
        for (word, steps) in self.steps.iter().enumerate().rev() {
            let mut paths = onward[word + 1].clone();
            for &(proposal, next) in steps {
                for rest in &onward[next] {
                    let score = scores[proposal] + rest.score;
                    let place = paths.partition_point(|path| path.score >= score);
                    if place == count || score == f32::NEG_INFINITY {
                        break;
                    }
                    paths.insert(place, Path { proposals: [&[proposal], &rest.proposals[..]].concat(), score });
                    paths.truncate(count);
                }
            }
            onward[word] = paths;
        }
        onward.swap_remove(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_never_overlap_and_touch_only_across_punctuation() {
        let passage = Passage::flagging("a b, c", &[]);
        let lattice = Lattice::new(&passage, [0..1, 1..2, 2..3].iter());
        let paths: Vec<_> = lattice.best(&[1.0, 2.0, 4.0], 4).into_iter().map(|path| path.proposals).collect();
        assert_eq!(paths, [vec![1, 2], vec![0, 2], vec![2], vec![1]]);
    }
}
