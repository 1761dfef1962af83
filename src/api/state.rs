//! What the handlers share.

use std::ops::Deref;
use std::sync::Arc;

use evenkeel_common::{Error, Result};
use evenkeel_models::Models;
use evenkeel_moderation::detox::Detox;
use evenkeel_moderation::toxicity::Toxicity;
use evenkeel_recsys::store;
use evenkeel_recsys::store::Store;
use evenkeel_similarity::Similarity;
use itertools::Itertools;
use strum::VariantArray;

use super::http::access::Access;
use super::http::body::BodyReader;
use super::http::limits::Limits;
use super::work::Threads;
use super::{Feature, Settings};
use crate::config::Config;

#[derive(Clone)]
pub struct AppState(Arc<Services>);

pub struct Services {
    pub settings: Settings,
    pub access: Access,
    pub bodies: BodyReader,
    /// A batch is read before its keys are known, so strangers' batches must not take the other bodies' memory.
    pub batch_bodies: BodyReader,
    pub threads: Threads,
    pub models: Models,
    pub toxicity: Arc<Toxicity>,
    pub detox: Detox,
    pub similarity: Similarity,
    store: Option<Store>,
}

impl AppState {
    /// Opens the database and starts loading the models.
    pub async fn new(settings: Settings, access: Access, store: &store::Settings, config: &Config) -> Result<Self> {
        let toxicity = config.toxicity()?;
        let (detox, similarity) = (config.detox(toxicity.clone())?, config.similarity()?);
        let store = if settings.enable.contains(&Feature::Bias) { Some(Store::open(store).await?) } else { None };

        let enabled = Feature::VARIANTS.iter().filter(|feature| settings.enable.contains(feature));
        let roles = enabled.flat_map(|feature| feature.roles()).copied().unique().collect_vec();
        let models = config.models()?;
        models.load_in_background(&roles)?;
        let [bodies, batch_bodies] =
            [(); 2].map(|()| BodyReader::new(&settings.limits, settings.timeouts.body_timeout));
        Ok(Self(Arc::new(Services {
            settings,
            access,
            bodies,
            batch_bodies,
            threads: Threads::default(),
            models,
            toxicity,
            detox,
            similarity,
            store,
        })))
    }
}

impl Services {
    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    pub fn store(&self) -> Result<&Store> {
        self.store.as_ref().ok_or_else(|| Error::NotFound("this server has no database; add `bias` to --enable".into()))
    }
}

impl Deref for AppState {
    type Target = Services;

    fn deref(&self) -> &Services {
        &self.0
    }
}
