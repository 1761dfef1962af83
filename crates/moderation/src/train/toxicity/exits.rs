//! `evenkeel train exits`: heads on early layers, so that plainly clean text costs a fraction of a pass.

use std::path::PathBuf;

use evenkeel_common::Result;
use evenkeel_engine::train::{Input, exits};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use super::{require_own, tables};
use crate::toxicity::classifier::lowercase;

/// `evenkeel train exits --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub model: PathBuf,
    pub tables: Vec<Input>,
    pub held_out: Vec<Input>,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    require_own(&recipe.model)?;
    let report = exits::fit(&recipe.model, &read(&recipe.tables)?, &read(&recipe.held_out)?, &models.engine)?;
    println!("Held-out texts with no label:");
    for (layer, share) in report.left {
        println!("{:>8.1}% leave after layer {layer}", 100.0 * share);
    }
    println!("Held-out texts with a label that leave early, and so lose it:");
    for (label, labelled, lost) in report.lost {
        println!("{lost:>9} of {labelled} {label}");
    }
    Ok(())
}

/// Labels are not needed: the model is its own teacher.
fn read(inputs: &[Input]) -> Result<Vec<String>> {
    let (mut all, mut random) = (Vec::new(), StdRng::seed_from_u64(1));
    for Input { path, rows } in inputs {
        let mut texts = tables::read(path, true)?;
        texts.shuffle(&mut random);
        all.extend(texts.iter().cycle().take(rows.unwrap_or(texts.len())).map(|text| lowercase(&text.text)));
    }
    Ok(all)
}
