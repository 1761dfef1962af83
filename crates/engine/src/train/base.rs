//! The model that training starts from.

use evenkeel_common::{Error, Result};

use crate::inference;
use crate::model::{Architecture, Checkpoint, Config, Tokenizer, Weights, adapter};

pub struct Base {
    pub checkpoint: Checkpoint,
    pub weights: Weights,
    pub config: Config,
    pub tokenizer: Tokenizer,
}

impl Base {
    pub fn open(name: &str, models: &inference::Settings) -> Result<Self> {
        let open = || {
            let checkpoint = Checkpoint::open(&name.parse()?, &models.hub)?;
            let weights = Weights::open(&checkpoint)?;
            let config = Config::read(&checkpoint, &weights)?;
            if config.architecture == Architecture::Deberta {
                return Err(Error::Invalid(
                    "DeBERTa v1 can be run but not trained; use a BERT, RoBERTa, XLM-R, DistilBERT or later DeBERTa base".into(),
                ));
            }
            if let Some(name) = weights.replaced_in_body().min() {
                return Err(adapter::unsupported(&format!("replaces {name}, which a new adapter would lose")));
            }
            Ok(Self { tokenizer: Tokenizer::open(&checkpoint)?, checkpoint, weights, config })
        };
        open().map_err(|cause| cause.prefixed(&format!("the base {name} can't be loaded")))
    }
}
