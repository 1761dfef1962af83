//! Examples as tokens and targets, split into a training and a held-out part, and dealt into batches.

use std::hash::{Hash, Hasher};

use evenkeel_common::{Error, Result};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::base::Base;
use super::{Example, Options};
use crate::model::{Sequence, Tokenizer};

pub struct Encoded {
    pub sequence: Sequence,
    /// One for each label.
    pub targets: Vec<Option<f32>>,
    /// The place in the sequence and the tag of each token that has one.
    pub tags: Vec<(usize, usize)>,
    pub source: Option<usize>,
    group: u64,
}

impl Hash for Encoded {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.sequence, &self.tags, self.source).hash(hasher);
        self.targets.iter().for_each(|target| target.map(f32::to_bits).hash(hasher));
    }
}

pub struct Split {
    pub training: Vec<Encoded>,
    pub validation: Vec<(Example, Encoded)>,
}

impl Split {
    /// `outputs` are the numbers of labels and of tags.
    pub fn new(examples: Vec<Example>, base: &Base, outputs: (usize, usize), options: &Options) -> Result<Self> {
        let encoded =
            examples.par_iter().map(|example| encode(example, &base.tokenizer, outputs)).collect::<Result<Vec<_>>>()?;
        let max_tokens = base.config.max_tokens.min(options.max_tokens.unwrap_or(usize::MAX));
        let (mut split, mut too_long) = (Self { training: Vec::new(), validation: Vec::new() }, 0);
        for (example, encoded) in examples.into_iter().zip(encoded) {
            let draw = xxh3_64_with_seed(&example.group.to_le_bytes(), options.seed) as f64 / u64::MAX as f64;
            if encoded.sequence.ids.len() > max_tokens {
                too_long += 1;
            } else if draw < options.validation {
                split.validation.push((example, encoded));
            } else {
                split.training.push(encoded);
            }
        }
        if too_long > 0 {
            tracing::warn!("{too_long} examples of over {max_tokens} tokens are left out");
        }
        if split.training.is_empty() {
            return Err(Error::Invalid(
                "no example is left to train on; give more rows, lower --validation or raise --max-tokens".into(),
            ));
        }
        let tokens: usize = split.training.iter().map(|example| example.sequence.ids.len()).sum();
        tracing::info!(training = split.training.len(), tokens, held_out = split.validation.len(), "examples");
        Ok(split)
    }

    /// The training examples of every step, shuffled anew for each epoch. Neighbours of one group stay together: a text
    /// beside its damaged copy shows what matters far sooner than either alone.
    pub fn batches(&self, epochs: f32, options: &Options) -> Vec<Vec<usize>> {
        let mut random = StdRng::seed_from_u64(options.seed);
        let epoch = || {
            let examples: Vec<usize> = (0..self.training.len()).collect();
            let mut runs: Vec<_> =
                examples.chunk_by(|&a, &b| self.training[a].group == self.training[b].group).collect();
            runs.shuffle(&mut random);
            runs.concat()
        };
        let count = (self.training.len() as f64 * f64::from(epochs)).ceil() as usize;
        let order: Vec<usize> = std::iter::repeat_with(epoch).flatten().take(count).collect();
        order.chunks(options.batch_size).map(<[usize]>::to_vec).collect()
    }
}

fn encode(example: &Example, tokenizer: &Tokenizer, (labels, tags): (usize, usize)) -> Result<Encoded> {
    let fits_labels =
        example.targets.len() <= labels && example.targets.iter().flatten().all(|target| (0.0..=1.0).contains(target));
    if !fits_labels || example.spans.iter().flatten().any(|(_, tag)| *tag >= tags) {
        return Err(Error::Internal("an example has a target that its task has no place for".into()));
    }
    let tokens = tokenizer.tokens(&example.text)?;
    let ids: Vec<u32> = tokens.iter().map(|token| token.id).collect();
    let sequence = match &example.pair {
        Some(pair) => tokenizer.pair(&ids, &tokenizer.tokens(pair)?.iter().map(|token| token.id).collect::<Vec<_>>()),
        None => tokenizer.single(ids.into_iter()),
    };
    let spelled = (tokenizer.prefix_len()..).zip(&tokens).filter(|(_, token)| tags > 0 && !token.range.is_empty());
    let tags = spelled.filter_map(|(place, token)| {
        let span = example
            .spans
            .as_ref()?
            .iter()
            .find(|(span, _)| span.start < token.range.end && token.range.start < span.end);
        Some((place, span.map_or(0, |(_, tag)| *tag)))
    });
    let targets = (0..labels).map(|label| example.targets.get(label).copied().flatten()).collect();
    Ok(Encoded { sequence, targets, tags: tags.collect(), source: example.source, group: example.group })
}
