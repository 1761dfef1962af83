//! How natural a text is, as a corruption detector sees it.

use evenkeel_common::table::same_name;
use evenkeel_common::text::by_group;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Model;
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Role};
use serde::Serialize;
use utoipa::ToSchema;

/// The one label of the detectors that `evenkeel train fluency` makes.
pub const NATURAL: &str = "natural";
const NATURAL_NAMES: [&str; 3] = [NATURAL, "fluent", "acceptable"];
/// Those detectors learn from single sentences, and miss one damaged sentence in a page.
const TRAINED_WINDOW: usize = 64;

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[schema(as = FluencyResult)]
pub struct Report {
    pub language: Language,
    /// The chance that the text is as a person wrote it, and not damaged by editing. A long text gets its worst part's.
    #[schema(minimum = 0, maximum = 1)]
    pub fluency: f32,
}

pub fn report(job: &Job, texts: &[&str], language: LanguageChoice) -> Result<Vec<Report>> {
    let languages = job.map(texts, |text| language.resolve(text))?;
    let scores = by_group(&languages, texts, |language, texts| score(job, texts, language))?;
    Ok(languages.into_iter().zip(scores).map(|(language, fluency)| Report { language, fluency }).collect())
}

pub fn score(job: &Job, texts: &[&str], language: Language) -> Result<Vec<f32>> {
    let mut model = job.model(Role::Fluency, language)?;
    let natural = natural_label(&model)?;
    if model.labels() == [NATURAL] {
        let window = TRAINED_WINDOW.min(model.window());
        model = model.with_window(window);
    }
    let windows = model.classify(texts)?.into_iter();
    Ok(windows
        .map(|windows| windows.iter().map(|w| model.probabilities(&w.logits)[natural]).fold(1.0, f32::min))
        .collect())
}

/// Of two classes with no telling name, the second is the natural one, as in the published detector.
fn natural_label(model: &Model) -> Result<usize> {
    let labels = model.labels();
    let named = labels.iter().position(|label| NATURAL_NAMES.iter().any(|name| same_name(label, name)));
    named.or(matches!(labels.len(), 1 | 2).then(|| labels.len() - 1)).ok_or_else(|| {
        Error::Invalid(format!(
            "{} has no label named {NATURAL}, and is no two-class classifier; --use a corruption detector for fluency",
            model.name()
        ))
    })
}
