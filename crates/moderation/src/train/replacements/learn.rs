//! Fitting the ranker, as a conditional random field over each text's lattice of edits.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::Row;
use super::count::{count, usage};
use super::gain::{Gain, Target};
use crate::detox::editor::ranker::{Features, HIDDEN, Ranker};
use crate::detox::editor::{Lattice, Table, Usage, propose};
use crate::train::pairs::Pair;

/// A text's proposals come from the counts of the other folds, as a new text's would.
const FOLDS: usize = 10;
const DENSE_RATE: f32 = 0.08;
const CUE_RATE: f32 = 0.12;

/// A part of training, which moves the ranker towards the rewrites that gain most.
struct Stage {
    epochs: usize,
    /// The share of the ranker's own scores in what it moves towards.
    own: f32,
    /// How much a letter of gain counts against those scores.
    sharpness: f32,
    /// What each letter written costs, in letters matched.
    letter_cost: f32,
}

/// The first stage imitates people's edits. That favours deletion, since no single replacement is likelier. The second
/// raises the expected gain, which also rewards a replacement that is often nearly right.
const STAGES: [Stage; 2] = [
    Stage { epochs: 2, own: 0.0, sharpness: 2.0, letter_cost: 0.4 },
    Stage { epochs: 3, own: 1.0, sharpness: 0.3, letter_cost: 0.17 },
];

pub struct Example {
    lattice: Lattice,
    features: Vec<Features>,
    /// For each person's rewrite, each proposal's gain.
    gains: Vec<Vec<Gain>>,
}

pub fn examples(rows: &[&Row], glossary: &[Pair], ordinary: &Usage) -> Vec<Example> {
    let mut examples = Vec::with_capacity(rows.len());
    for fold in 0..FOLDS {
        let (own, others): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.group as usize % FOLDS == fold);
        let table = Table::new(&count(&others, glossary));
        let usage = usage(&others, ordinary);
        examples.extend(own.into_iter().map(|row| Example::new(&table, &usage, row)));
    }
    examples
}

pub fn fit(examples: &mut [Example], seed: u64) -> Ranker {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut learner = Learner::new(&mut rng);
    for stage in &STAGES {
        for _ in 0..stage.epochs {
            examples.shuffle(&mut rng);
            examples.iter().for_each(|example| learner.step(example, &example.steps(&learner.scores(example), stage)));
        }
    }
    learner.ranker
}

impl Example {
    fn new(table: &Table, usage: &Usage, row: &Row) -> Self {
        let proposals = propose(table, usage, &row.passage);
        let targets: Vec<_> = row.rewrites.iter().map(|rewrite| Target::new(row.passage.text, rewrite)).collect();
        let mut gains = vec![Vec::with_capacity(proposals.len()); targets.len()];
        for proposal in &proposals {
            let replacement = &table.replacements[proposal.replacement].text;
            let difference = targets[0].difference(row.passage.bytes(&proposal.words), replacement);
            gains.iter_mut().zip(&targets).for_each(|(gains, target)| gains.push(target.gain(&difference)));
        }
        let lattice = Lattice::new(&row.passage, proposals.iter().map(|proposal| &proposal.words));
        Self { lattice, features: proposals.into_iter().map(|proposal| proposal.features).collect(), gains }
    }

    /// How far to raise each proposal's score.
    fn steps(&self, scores: &[f32], stage: &Stage) -> Vec<f32> {
        let better = |score: f32, gain: &Gain| {
            stage.own * score + stage.sharpness * (gain.matched - stage.letter_cost * gain.written)
        };
        let mut steps: Vec<f32> = marginals(&self.lattice, scores).iter().map(|share| -share).collect();
        for gains in &self.gains {
            let wanted: Vec<f32> = scores.iter().zip(gains).map(|(score, gain)| better(*score, gain)).collect();
            for (step, share) in steps.iter_mut().zip(marginals(&self.lattice, &wanted)) {
                *step += share / self.gains.len() as f32;
            }
        }
        steps
    }
}

/// The probability of each proposal, when a path's is proportional to the exponent of its score.
fn marginals(lattice: &Lattice, scores: &[f32]) -> Vec<f32> {
    let log_add = |a: f32, b: f32| a.max(b) + (-(a - b).abs()).exp().ln_1p();
    let length = lattice.steps.len();
    let mut onward = vec![0.0; length + 1];
    for (word, steps) in lattice.steps.iter().enumerate().rev() {
        onward[word] = steps.iter().map(|(edit, next)| scores[*edit] + onward[*next]).fold(onward[word + 1], log_add);
    }
    let mut reached = vec![0.0; length + 1];
    reached[0] = 1.0;
    let mut shares = vec![0.0; scores.len()];
    for (word, steps) in lattice.steps.iter().enumerate() {
        reached[word + 1] += reached[word] * (onward[word + 1] - onward[word]).exp();
        for &(edit, next) in steps {
            shares[edit] = reached[word] * (scores[edit] + onward[next] - onward[word]).exp();
            reached[next] += shares[edit];
        }
    }
    shares
}

/// AdaGrad, which suits cues that are seen from once to thousands of times.
struct Learner {
    ranker: Ranker,
    squares: Ranker,
}

impl Learner {
    fn new(rng: &mut StdRng) -> Self {
        let mut ranker = Ranker::zeros();
        ranker.hidden.iter_mut().chain(&mut ranker.output).for_each(|weight| *weight = rng.random_range(-0.25..0.25));
        Self { ranker, squares: Ranker::zeros() }
    }

    fn scores(&self, example: &Example) -> Vec<f32> {
        example.features.iter().map(|features| self.ranker.score(features)).collect()
    }

    fn step(&mut self, example: &Example, steps: &[f32]) {
        let mut hidden = vec![0.0; self.ranker.hidden.len()];
        let mut output = [0.0; HIDDEN];
        let mut cues = std::collections::BTreeMap::<u16, f32>::new();
        for (features, step) in example.features.iter().zip(steps).filter(|(_, step)| step.abs() > 1e-3) {
            let activations = self.ranker.activations(features);
            output.iter_mut().zip(activations).for_each(|(sum, activation)| *sum += step * activation);
            let back: [f32; HIDDEN] =
                std::array::from_fn(|unit| if activations[unit] > 0.0 { step * self.ranker.output[unit] } else { 0.0 });
            for (measure, row) in features.measures.iter().zip(hidden.as_chunks_mut::<HIDDEN>().0) {
                row.iter_mut().zip(back).for_each(|(sum, back)| *sum += measure * back);
            }
            features.cues.iter().for_each(|cue| *cues.entry(*cue).or_default() += step);
        }
        let update = |weights: &mut [f32], squares: &mut [f32], rate: f32, index: usize, gradient: f32| {
            squares[index] += gradient * gradient;
            weights[index] += rate * gradient / (squares[index] + 1.0).sqrt();
        };
        for (index, gradient) in hidden.into_iter().enumerate() {
            update(&mut self.ranker.hidden, &mut self.squares.hidden, DENSE_RATE, index, gradient);
        }
        for (index, gradient) in output.into_iter().enumerate() {
            update(&mut self.ranker.output, &mut self.squares.output, DENSE_RATE, index, gradient);
        }
        for (cue, gradient) in cues {
            update(&mut self.ranker.cues, &mut self.squares.cues, CUE_RATE, cue.into(), gradient);
        }
    }
}
