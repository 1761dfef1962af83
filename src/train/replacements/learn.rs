//! Fitting the ranker, as a conditional random field over each text's lattice of edits.

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::Row;
use super::count::{count, usage};
use super::gain::{Gain, Target};
use crate::detox::editor::ranker::{Features, HIDDEN, Ranker};
use crate::detox::editor::{Lattice, Table, Usage, propose};

fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().map_or(default, |v| v.parse().unwrap())
}

/// A text's proposals come from the counts of the other folds, as a new text's would.
const FOLDS: usize = 10;

pub struct Example {
    lattice: Lattice,
    pub features: Vec<Features>,
    /// For each person's rewrite, each proposal's gain.
    gains: Vec<Vec<Gain>>,
}

pub fn examples(rows: &[&Row], ordinary: &Usage) -> Vec<Example> {
    let mut examples = Vec::with_capacity(rows.len());
    for fold in 0..FOLDS {
        let (own, others): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| row.group as usize % FOLDS == fold);
        let table = Table::new(&count(&others));
        let usage = usage(&others, ordinary);
        examples.extend(own.into_iter().map(|row| Example::new(&table, &usage, row)));
    }
    examples
}

pub fn fit(examples: &mut [Example], seed: u64) -> Ranker {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut learner = Learner::new(&mut rng);
    for _ in 0..knob("E1", 2.0) as usize {
        examples.shuffle(&mut rng);
        let (cost, sharp) = (knob("C1", 0.4), knob("S1", 2.0));
        examples
            .iter()
            .for_each(|example| learner.step(example, &example.imitation(&learner.scores(example), cost, sharp)));
    }
    for _ in 0..knob("E2", 2.0) as usize {
        examples.shuffle(&mut rng);
        let (cost, sharp) = (knob("C2", 0.2), knob("S2", 0.3));
        examples
            .iter()
            .for_each(|example| learner.step(example, &example.improvement(&learner.scores(example), cost, sharp)));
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

    /// How far to raise each proposal's score so that people's own edits become likelier.
    fn imitation(&self, scores: &[f32], cost: f32, sharp: f32) -> Vec<f32> {
        self.towards(scores, |_, gain| sharp * (gain.matched - cost * gain.written))
    }

    /// How far to raise each so that the expected gain grows.
    fn improvement(&self, scores: &[f32], cost: f32, sharp: f32) -> Vec<f32> {
        self.towards(scores, |score, gain| score + sharp * (gain.matched - cost * gain.written))
    }

    fn towards(&self, scores: &[f32], better: impl Fn(f32, &Gain) -> f32) -> Vec<f32> {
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
    rates: [f32; 3],
}

impl Learner {
    fn new(rng: &mut StdRng) -> Self {
        let mut ranker = Ranker::zeros();
        ranker.hidden.iter_mut().chain(&mut ranker.output).for_each(|weight| *weight = rng.random_range(-0.25..0.25));
        Self { ranker, squares: Ranker::zeros(), rates: [knob("LD", 0.08), knob("LS", 0.08), knob("EPS", 1.0)] }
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
        let [dense, sparse, eps] = self.rates;
        let update = |weights: &mut [f32], squares: &mut [f32], rate: f32, index: usize, gradient: f32| {
            squares[index] += gradient * gradient;
            weights[index] += rate * gradient / (squares[index] + eps).sqrt();
        };
        for (index, gradient) in hidden.into_iter().enumerate() {
            update(&mut self.ranker.hidden, &mut self.squares.hidden, dense, index, gradient);
        }
        for (index, gradient) in output.into_iter().enumerate() {
            update(&mut self.ranker.output, &mut self.squares.output, dense, index, gradient);
        }
        for (cue, gradient) in cues {
            update(&mut self.ranker.cues, &mut self.squares.cues, sparse, cue.into(), gradient);
        }
    }
}
