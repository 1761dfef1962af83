//! Fitting a classifier's early exits to its own scores, which takes no labels.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{Device, Tensor};
use evenkeel_common::{Error, Result, progress};
use itertools::{Itertools, izip};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::optimizer::{Adam, schedule};
use super::variables::{Variables, summed_gradients, zeros};
use super::{cross_entropy, on_threads};
use crate::inference;
use crate::kernels::plain::PlainLinear;
use crate::model::adapter::write_tensors;
use crate::model::exits::{CEILINGS, Exit, Exits, FILE, MODULES};
use crate::model::{Batch, Checkpoint, Devices, LoadOptions, LoadedEncoder, Sequence, Source};

/// Later exits would save too little to pay for themselves.
const LAYERS: [usize; 6] = [1, 2, 3, 4, 6, 8];
/// For each token. More would cost a noticeable share of a layer.
const FEATURES: usize = 64;
/// Longer texts are cut, since chat is short.
const WINDOW: usize = 48;
const BATCH: usize = 32;
const PART: usize = 16;
const LEARNING_RATE: f64 = 3e-3;
/// Of the held-out texts that the whole model gives a label, at most this share may leave early.
const LOST: f64 = 0.007;
/// In tenths of a logit. A text that leaves keeps its guesses as scores, so they must stay low.
const HIGHEST_CEILING: i16 = -20;

/// What became of the held-out texts.
pub struct Report {
    /// Each exit's layer, and the share of the texts with no label that left there.
    pub left: Vec<(usize, f64)>,
    /// Each label, how many texts have it, and how many of those left early.
    pub lost: Vec<(String, usize, usize)>,
}

/// Writes the exits of the adapter in `folder`. They learn from `texts`, and `held_out` decides how sure they must be.
pub fn fit(folder: &Path, texts: &[String], held_out: &[String], models: &inference::Settings) -> Result<Report> {
    on_threads(models, || {
        let checkpoint = Checkpoint::open(&Source::Path(folder.to_owned()), &models.hub)?;
        let is_adapter = checkpoint.adapter_rank() > 0;
        let teacher =
            LoadedEncoder::load(checkpoint, &LoadOptions { devices: Devices::cpu(), ..models.load_options()? })?;
        if !is_adapter || !teacher.config.multi_label || teacher.config.labels.is_empty() {
            return Err(Error::Invalid("exits need an adapter whose labels are independent of each other".into()));
        }
        let (mut sequences, held_out) = (windows(&teacher, texts)?, windows(&teacher, held_out)?);
        sequences.shuffle(&mut StdRng::seed_from_u64(1));
        let mut pupil = Pupil::new(&teacher, &sequences[..sequences.len().min(4 * BATCH)])?;
        pupil.learn(&sequences)?;
        let scored = held_out.par_chunks(PART).map(|part| pupil.score(part)).collect::<Result<Vec<_>>>()?;
        let scored = scored.into_iter().flatten().collect_vec();
        let exits = highest_ceilings(&scored, &teacher.config.labels)?;
        pupil.write(&folder.join(FILE), &exits.ceilings)?;
        Ok(report(&scored, &exits, &pupil.layers, &teacher.config.labels))
    })
}

fn windows(model: &LoadedEncoder, texts: &[String]) -> Result<Vec<Sequence>> {
    let size = WINDOW.min(model.tokenizer.text_budget(model.config.max_tokens));
    let windows = texts.par_iter().map(|text| model.tokenizer.windows(text, size)).collect::<Result<Vec<_>>>()?;
    let sequences = windows.iter().flatten().map(|window| model.tokenizer.single(window.ids())).collect_vec();
    if sequences.is_empty() { Err(Error::Invalid("the tables have no texts".into())) } else { Ok(sequences) }
}

struct Pupil<'a> {
    teacher: &'a LoadedEncoder,
    layers: Vec<usize>,
    heads: Vec<Head>,
    variables: Variables,
}

struct Head {
    linears: [PlainLinear; 2],
    /// A few of a state's channels are far larger than the rest, so the head learns on standardized ones.
    mean: Tensor,
    deviation: Tensor,
}

impl Head {
    /// With the standardizing folded in.
    fn linears(&self) -> Result<[PlainLinear; 2]> {
        let [tokens, output] = &self.linears;
        let weight = tokens.weight.broadcast_div(&self.deviation)?;
        let bias = (&tokens.bias - weight.broadcast_mul(&self.mean)?.sum(1)?)?;
        Ok([PlainLinear { weight, bias }, PlainLinear { weight: output.weight.clone(), bias: output.bias.clone() }])
    }
}

/// One text's logits.
struct Scored {
    by_exit: Vec<Vec<f32>>,
    by_teacher: Vec<f32>,
}

impl Scored {
    fn exit(&self, exits: &Exits) -> Option<usize> {
        self.by_exit.iter().position(|logits| exits.lets_out(logits))
    }

    fn has(&self, label: usize) -> bool {
        self.by_teacher[label] >= 0.0
    }
}

impl<'a> Pupil<'a> {
    fn new(teacher: &'a LoadedEncoder, samples: &[Sequence]) -> Result<Self> {
        let layers = LAYERS.into_iter().filter(|&layer| layer < teacher.config.layers).collect_vec();
        let (mut variables, mut heads) = (Variables::new(1), Vec::new());
        for states in teacher.network().states_and_logits(&samples.iter().collect(), &layers)?.0 {
            let mut linear = |outputs, inputs| {
                let weight = variables.uniform((outputs, inputs), inputs)?;
                Ok::<_, Error>(PlainLinear { weight: variables.add(&weight)?, bias: variables.add(&zeros(outputs)?)? })
            };
            let linears = [linear(FEATURES, states.dim(1)?)?, linear(teacher.config.labels.len(), 2 * FEATURES)?];
            let deviation = (states.var_keepdim(0)? + 1e-6)?.sqrt()?;
            heads.push(Head { linears, mean: states.mean_keepdim(0)?, deviation });
        }
        Ok(Self { teacher, layers, heads, variables })
    }

    /// Each exit's, and the teacher's.
    fn logits(&self, sequences: &[Sequence]) -> Result<(Vec<Tensor>, Tensor)> {
        let batch: Batch = sequences.iter().collect();
        let (states, taught) = self.teacher.network().states_and_logits(&batch, &self.layers)?;
        let guesses = izip!(&self.layers, &self.heads, &states).map(|(&layer, head, states)| {
            Exit { layer, linears: head.linears()?.map(|linear| Box::new(linear) as _) }.logits(states, &batch)
        });
        Ok((guesses.try_collect()?, taught))
    }

    /// One pass, since the states of all the texts would not fit in memory and cost more than the learning does.
    fn learn(&mut self, sequences: &[Sequence]) -> Result<()> {
        let (mut adam, steps) = (Adam::new(&self.variables.all, 0)?, sequences.len().div_ceil(BATCH));
        let bar = progress::rows("training", Some(steps as u64));
        for batch in sequences.chunks(BATCH) {
            let (loss, gradients) = summed_gradients(&self.variables.all, batch.par_chunks(PART), |part| {
                let (guesses, taught) = self.logits(part)?;
                let losses = cross_entropy(&Tensor::stack(&guesses, 0)?, &candle_nn::ops::sigmoid(&taught)?)?;
                Ok((losses.sum_all()? / (batch.len() * guesses.len()) as f64)?)
            })?;
            adam.update(&gradients, LEARNING_RATE * schedule(adam.step, steps))?;
            bar.set_message(format!("loss {loss:.3}"));
            bar.inc(1);
        }
        bar.finish_and_clear();
        Ok(())
    }

    fn score(&self, sequences: &[Sequence]) -> Result<Vec<Scored>> {
        let (guesses, taught) = self.logits(sequences)?;
        let rows = izip!(Tensor::stack(&guesses, 1)?.to_vec3()?, taught.to_vec2()?);
        Ok(rows.map(|(by_exit, by_teacher)| Scored { by_exit, by_teacher }).collect())
    }

    fn write(&self, path: &Path, ceilings: &[f32]) -> Result<()> {
        let mut tensors = HashMap::from([(CEILINGS.to_owned(), Tensor::new(ceilings, &Device::Cpu)?)]);
        for (layer, head) in izip!(&self.layers, &self.heads) {
            for (module, PlainLinear { weight, bias }) in izip!(MODULES, head.linears()?) {
                tensors
                    .extend([(format!("{layer}.{module}.weight"), weight), (format!("{layer}.{module}.bias"), bias)]);
            }
        }
        write_tensors(path, tensors)
    }
}

/// How many texts have the label, and how many of those leave.
fn losses(scored: &[Scored], exits: &Exits, label: usize) -> (usize, usize) {
    let labelled = scored.iter().filter(|text| text.has(label));
    (labelled.clone().count(), labelled.filter(|text| text.exit(exits).is_some()).count())
}

/// Each label's ceiling comes down until few enough of its texts leave.
fn highest_ceilings(scored: &[Scored], labels: &[String]) -> Result<Exits> {
    if !scored.iter().any(|text| (0..labels.len()).any(|label| text.has(label))) {
        return Err(Error::Invalid("the model gives no held-out text a label; add texts that it flags".into()));
    }
    let mut tenths = vec![HIGHEST_CEILING; labels.len()];
    loop {
        let exits = Exits { heads: Vec::new(), ceilings: tenths.iter().map(|&it| f32::from(it) / 10.0).collect() };
        let losses = (0..labels.len()).map(|label| losses(scored, &exits, label));
        let too_high = losses.positions(|(labelled, lost)| lost as f64 > LOST * labelled as f64).collect_vec();
        if too_high.is_empty() {
            return Ok(exits);
        }
        too_high.into_iter().for_each(|label| tenths[label] -= 1);
    }
}

fn report(scored: &[Scored], exits: &Exits, layers: &[usize], labels: &[String]) -> Report {
    let clean = scored.iter().filter(|text| !(0..labels.len()).any(|label| text.has(label)));
    let (count, by_exit) = (clean.clone().count().max(1), clean.filter_map(|text| text.exit(exits)).counts());
    let share = |exit| by_exit.get(&exit).map_or(0.0, |&left| left as f64 / count as f64);
    let lost = labels.iter().enumerate().map(|(label, name)| {
        let (labelled, lost) = losses(scored, exits, label);
        (name.clone(), labelled, lost)
    });
    Report {
        left: layers.iter().enumerate().map(|(exit, &layer)| (layer, share(exit))).collect(),
        lost: lost.collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ceiling_stops_under_the_guess_for_a_labelled_text() {
        let text =
            |guesses: [f32; 2], truth: [f32; 2]| Scored { by_exit: vec![guesses.into()], by_teacher: truth.into() };
        let scored = [text([-6.05, -5.05], [-9.0, 2.0]), text([-7.0, -8.0], [-9.0, -9.0])];
        let exits = highest_ceilings(&scored, &["toxic".into(), "self_harm".into()]).unwrap();
        assert_eq!(exits.ceilings, [-2.0, -5.1]);
        assert_eq!(scored.map(|text| text.exit(&exits)), [None, Some(0)]);
    }
}
