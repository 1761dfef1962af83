//! How well metrics agree with people, by the method of Babakov and others (2022).

mod analysis;
mod bootstrap;
mod causes;
mod html;
mod system_level;
mod table;
mod training_set;

use std::collections::BTreeMap;

pub use analysis::{Correlations, MetricResult, Validation};
pub use causes::Cause;
use evenkeel_common::{Error, Result};
use evenkeel_language::LanguageChoice;
use evenkeel_models::{Job, Role, builtin};
pub use html::render;
use indexmap::IndexMap;
use itertools::Itertools;
use strum::VariantArray;
pub use table::read_table;
pub use training_set::TrainingSet;

use self::causes::Diagnosis;
use super::{Metric, Options, Pair, Similarity, Summary, entities};

pub const DEFAULT_WORST: usize = 35;
/// Every two are compared, and each is resampled a thousand times.
const MAX_METRICS: usize = 64;
const PAIRS_AT_ONCE: usize = 512;

/// Pairs with people's scores. Each list has one value for each pair.
#[derive(Default)]
pub struct Judgements {
    pub pairs: Vec<Pair>,
    pub human: Vec<f64>,
    /// Each person's score, or nothing where they aren't known.
    pub votes: Vec<Vec<f64>>,
    /// Scores computed elsewhere, with NaN for a pair that has none.
    pub scores: IndexMap<String, Vec<f64>>,
    /// The entities' overlap and share, if they too were computed elsewhere.
    pub entities: Option<Vec<(f64, f64)>>,
    /// The system that made each rewrite, blank where it isn't known. Empty if none is.
    pub systems: Vec<String>,
    /// Where each pair starts in its file, or nothing.
    pub lines: Vec<u64>,
    /// What the report should say of how these were read.
    pub notes: Vec<String>,
}

pub struct Study<'a> {
    /// Each is one of the given scores, or else a metric to compute.
    pub metrics: &'a [String],
    pub language: LanguageChoice,
    /// How many of each metric's worst-ranked pairs to list.
    pub worst: usize,
}

/// A metric's scores, and where they came from.
struct Series {
    name: String,
    method: String,
    scores: Vec<f64>,
}

impl Series {
    /// The values of the pairs that have a score.
    fn where_scored<T: Copy>(&self, values: &[T]) -> Vec<T> {
        values.iter().zip(&self.scores).filter(|(_, score)| !score.is_nan()).map(|(&value, _)| value).collect()
    }
}

impl Similarity {
    /// `on_progress` is told of each further lot of pairs that has been scored.
    pub fn validate(
        &self,
        job: &Job,
        judgements: &Judgements,
        study: &Study,
        on_progress: &dyn Fn(usize),
    ) -> Result<Validation> {
        let names = study.metrics.iter().unique().collect_vec();
        if !(1..=MAX_METRICS).contains(&names.len()) {
            return Err(Error::Invalid(format!("metrics has {} names; give from 1 to {MAX_METRICS}", names.len())));
        }
        check_entities(judgements)?;
        let to_compute = names.iter().filter(|name| !judgements.scores.contains_key(**name));
        let metrics: Vec<Metric> =
            to_compute.map(|name| name.parse().map_err(|_| unknown(name, judgements))).try_collect()?;
        let options = Options {
            language: study.language,
            metrics,
            entities: judgements.entities.is_none(),
            ..Options::default()
        };

        let (mut summary, mut computed) = (Summary::default(), BTreeMap::<String, Vec<f64>>::new());
        let mut entities = judgements.entities.clone().unwrap_or_default();
        let mut diagnoses = BTreeMap::new();
        for pairs in judgements.pairs.chunks(PAIRS_AT_ONCE) {
            for (pair, scored) in pairs.iter().zip(self.score(job, pairs, &options, &mut summary)?) {
                job.check()?;
                scored
                    .scores
                    .iter()
                    .for_each(|(metric, &score)| computed.entry(metric.to_string()).or_default().push(score));
                if let Some(found) = scored.entities {
                    diagnoses.insert(entities.len(), causes::diagnose(&pair.source, &pair.rewrite, &found));
                    entities.push((found.overlap, found.share));
                }
            }
            on_progress(pairs.len());
        }

        let mut methods: BTreeMap<_, _> =
            summary.methods().into_iter().map(|(metric, method)| (metric.to_string(), method)).collect();
        let series = names.iter().map(|&name| Series {
            name: name.clone(),
            method: methods.remove(name).unwrap_or("given".into()),
            scores: computed.remove(name).or_else(|| judgements.scores.get(name).cloned()).unwrap_or_default(),
        });
        let series = series.collect_vec();
        let worst = job.map(&series, |series| analysis::worst_ranked(series, &judgements.human, study.worst))?;
        let undiagnosed =
            worst.iter().flatten().map(|ranked| ranked.index).filter(|index| !diagnoses.contains_key(index));
        diagnoses.extend(diagnose(job, &judgements.pairs, undiagnosed.unique().collect(), study.language)?);

        let mut validation = analysis::analyse(job, judgements, series, &entities, worst, &diagnoses)?;
        validation.notes.extend_from_slice(&judgements.notes);
        if names.iter().any(|name| **name == Metric::Preservation.to_string()) {
            validation.notes.extend(training_notes(job, &judgements.pairs, &options)?);
        }
        Ok(validation)
    }
}

/// Percentages would be merged without complaint, into scores that mean nothing.
fn check_entities(judgements: &Judgements) -> Result<()> {
    for (index, &(overlap, share)) in judgements.entities.iter().flatten().enumerate() {
        if ![overlap, share].iter().all(|value| (0.0..=1.0).contains(value)) {
            return Err(Error::Invalid(format!(
                "pairs[{index}] has an overlap of {overlap} and a share of {share}; give both from 0 to 1"
            )));
        }
    }
    Ok(())
}

fn unknown(name: &str, judgements: &Judgements) -> Error {
    let known =
        Metric::VARIANTS.iter().map(Metric::to_string).chain(judgements.scores.keys().cloned()).unique().join(", ");
    Error::Invalid(format!("metrics: {name} is neither a metric nor a given score; choose from {known}"))
}

fn diagnose(job: &Job, pairs: &[Pair], rows: Vec<usize>, choice: LanguageChoice) -> Result<Vec<(usize, Diagnosis)>> {
    let mut diagnoses = Vec::new();
    let groups =
        job.checked(rows).process_results(|rows| rows.into_group_map_by(|&row| pairs[row].language(choice)))?;
    for (language, rows) in groups {
        for rows in rows.chunks(PAIRS_AT_ONCE) {
            let texts = rows.iter().map(|&row| (&*pairs[row].source, &*pairs[row].rewrite)).collect_vec();
            for (&row, (source, rewrite), found) in
                itertools::izip!(rows, &texts, entities::compare(job, &texts, language)?)
            {
                job.check()?;
                diagnoses.push((row, causes::diagnose(source, rewrite, &found)));
            }
        }
    }
    Ok(diagnoses)
}

/// Warns of pairs that `preservation` has seen. A given score of that name is taken to be the built-in models'.
fn training_notes(job: &Job, pairs: &[Pair], options: &Options) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let languages = job.map(pairs, |pair| pair.language(options.language))?;
    for language in languages.into_iter().unique() {
        let roles: &[Role] = match Metric::Preservation.role_in(job, language) {
            Some(Role::Meaning) => &[Role::Meaning, Role::Grader],
            _ => &[Role::Preservation],
        };
        let (subject, sets): (_, Vec<_>) = if options.metrics.contains(&Metric::Preservation) {
            let sets = |&role| job.model(role, language)?.attachment(TrainingSet::FILE, TrainingSet::parse);
            (
                "preservation",
                roles.iter().filter(|&&role| job.has(role, language)).map(sets).flatten_ok().try_collect()?,
            )
        } else {
            let folders = ["meaning".to_owned(), format!("{language}-preservation")];
            let files = folders.iter().filter_map(|folder| builtin::file(&format!("{folder}/{}", TrainingSet::FILE)));
            (
                "The built-in preservation",
                files.map(|bytes| TrainingSet::parse(&bytes)).map_ok(Into::into).try_collect()?,
            )
        };
        for set in sets.iter().flat_map(|sets| sets.iter()) {
            let mut held = job.checked(pairs).filter_ok(|pair| set.holds(&pair.source, &pair.rewrite));
            let (seen, all, name) = (held.fold_ok(0, |seen, _| seen + 1)?, pairs.len(), &set.name);
            notes.extend((seen > 0).then(|| format!(
                "{subject} was trained on {name}, which holds {seen} of these {all} pairs, so its correlation here is too high. Its model card gives the held-out figure."
            )));
        }
    }
    Ok(notes.into_iter().unique().collect())
}
