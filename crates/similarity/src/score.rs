//! Scoring pairs with any of the metrics.

use std::collections::BTreeMap;

use evenkeel_common::{Error, Result};
use evenkeel_language::{Language, LanguageChoice, Letters};
use evenkeel_models::{Job, Role};
use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use utoipa::ToSchema;

use super::batches::TEXT_BYTES_AT_ONCE;
use super::bertscore::{self, BertScore, Idf};
use super::blend::Blend;
use super::entities::{self, Comparison};
use super::meaning::{Compared, Head, Meaning, Verdict};
use super::overlap::{BleuCounts, ChrfCounts, Rouge};
use super::summary::Counts;
use super::{Metric, Settings, Summary, batches, cross_encoder, vectors};

/// Pairs that go to a model in one call. It bounds the memory that their tokens and vectors take.
const PAIRS_AT_ONCE: usize = 1024;

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SimilarityPair)]
pub struct Pair {
    pub source: String,
    pub rewrite: String,
    /// When given, the metrics compare the rewrite with these, but for blank ones. Entities are still compared with the
    /// source's.
    #[serde(default)]
    pub references: Vec<String>,
}

impl Pair {
    /// What the metrics compare the rewrite with.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        let references = self.references.iter().filter(|text| !text.trim().is_empty());
        let source = references.clone().next().is_none().then_some(&self.source);
        references.chain(source).map(String::as_str)
    }

    /// Of both texts together. If their scripts differ it is the source's, unless only the rewrite's models read both.
    pub fn language(&self, choice: LanguageChoice) -> Language {
        language_of(&self.source, &self.rewrite, choice)
    }
}

pub(crate) fn language_of(source: &str, rewrite: &str, choice: LanguageChoice) -> Language {
    if Letters::count(source).language() == Letters::count(rewrite).language() {
        return choice.resolve(&format!("{source} {rewrite}"));
    }
    let of_source = choice.resolve(source);
    if of_source.borrowed_scripts().is_empty() { choice.resolve(rewrite) } else { of_source }
}

#[derive(Default)]
pub struct Options {
    pub language: LanguageChoice,
    pub metrics: Vec<Metric>,
    pub entities: bool,
    pub verdict: bool,
    /// BERTScore's weights of tokens, which are otherwise equal.
    pub idf: Option<Idf>,
}

#[derive(Clone, Debug, Default)]
pub struct Scored {
    pub scores: BTreeMap<Metric, f64>,
    pub bertscore: Option<BertScore>,
    pub entities: Option<Comparison>,
    pub verdict: Option<Verdict>,
}

impl Scored {
    /// Each score merged with the entities' overlap.
    pub fn merged(&self) -> Option<BTreeMap<Metric, f64>> {
        let Comparison { overlap, share, .. } = *self.entities.as_ref()?;
        Some(self.scores.iter().map(|(&metric, &score)| (metric, entities::merge(score, overlap, share))).collect())
    }
}

pub struct Similarity {
    settings: Settings,
}

impl Similarity {
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.bertscore_layer == Some(0) {
            return Err(Error::Invalid("--bertscore-layer counts from 1".into()));
        }
        Ok(Self { settings: settings.clone() })
    }

    /// Scores the pairs, and adds them to the `summary`.
    pub fn score(&self, job: &Job, pairs: &[Pair], options: &Options, summary: &mut Summary) -> Result<Vec<Scored>> {
        let (mut results, counts) = count_overlap(job, pairs, &options.metrics)?;
        let with_models =
            options.metrics.iter().copied().filter(|metric| metric.role().is_some()).unique().collect_vec();
        if options.entities || options.verdict || !with_models.is_empty() {
            let rows = job
                .checked(pairs.iter().zip(&mut results))
                .process_results(|rows| rows.into_group_map_by(|(pair, _)| pair.language(options.language)))?;
            for (language, mut rows) in rows.into_iter().sorted_by_key(|(language, _)| *language) {
                // This also refuses a metric that has no model before any other has run.
                for &metric in &with_models {
                    summary.note_model(metric, self.describe(job, metric, language, options)?);
                }
                let (by_meaning, by_others): (Vec<_>, Vec<_>) =
                    with_models.iter().partition(|metric| metric.role_in(job, language) == Some(Role::Meaning));
                for rows in rows.chunks_mut(PAIRS_AT_ONCE) {
                    if options.verdict || !by_meaning.is_empty() {
                        ask_meaning(job, &by_meaning, options.verdict, language, rows)?;
                    }
                    for &metric in &by_others {
                        self.ask_model(job, metric, language, options, rows)?;
                    }
                    if options.entities {
                        let texts = rows.iter().map(|(pair, _)| (&*pair.source, &*pair.rewrite)).collect_vec();
                        for ((_, scored), found) in rows.iter_mut().zip(entities::compare(job, &texts, language)?) {
                            scored.entities = Some(found);
                        }
                    }
                }
            }
        }
        summary.add(&results, counts);
        Ok(results)
    }

    fn describe(&self, job: &Job, metric: Metric, language: Language, options: &Options) -> Result<String> {
        Ok(match metric.role_in(job, language) {
            Some(Role::WordVectors) | None => job.word_vectors(language).map(|_| format!("{language}.word_vectors"))?,
            Some(Role::Bertscore) => {
                let model = job.model(Role::Bertscore, language)?;
                let layer = bertscore::layer(&model, self.settings.bertscore_layer)?;
                format!("{} at layer {layer}, {}", model.name(), if options.idf.is_some() { "IDF" } else { "no IDF" })
            }
            Some(Role::Meaning) if metric == Metric::Preservation && job.has(Role::Grader, language) => {
                let (meaning, grader) = (job.model(Role::Meaning, language)?, job.model(Role::Grader, language)?);
                format!("geometric mean of {} and {}", meaning.name(), grader.name())
            }
            Some(role) => {
                let model = job.model(role, language)?;
                match Blend::of(&model)?.filter(|blend| role == Role::Preservation && blend.uses_embedding()) {
                    Some(_) => {
                        format!("{} blended with {}", model.name(), job.model(Role::Embedding, language)?.name())
                    }
                    None => model.name().to_owned(),
                }
            }
        })
    }

    /// With several references, a pair's score is the best one's.
    fn ask_model(
        &self,
        job: &Job,
        metric: Metric,
        language: Language,
        options: &Options,
        rows: &mut [(&Pair, &mut Scored)],
    ) -> Result<()> {
        let pairs = rows.iter().map(|(pair, _)| *pair).collect_vec();
        let texts = pairs.iter().flat_map(|pair| pair.targets().map(|target| (target, &*pair.rewrite))).collect_vec();
        let mut details = Vec::new();
        let scores = match metric {
            Metric::Preservation => cross_encoder::preservation(job, &texts, language)?,
            Metric::Bleurt => cross_encoder::bleurt(job, &texts, language)?,
            Metric::Embedding => vectors::embedding(job, &texts, language)?,
            Metric::WordVectors => vectors::word_vectors(job, &texts, language)?,
            _ => {
                details = bertscore::score(job, &texts, language, self.settings.bertscore_layer, options.idf.as_ref())?;
                details.iter().map(|score| score.f1).collect()
            }
        };
        let mut scores = scores.into_iter().enumerate();
        for (pair, scored) in rows {
            if let Some((best, score)) = scores.by_ref().take(pair.targets().count()).max_by(|a, b| a.1.total_cmp(&b.1))
            {
                scored.scores.insert(metric, score);
                scored.bertscore = details.get(best).copied().or(scored.bertscore);
            }
        }
        Ok(())
    }
}

/// One reading of a pair gives its `preservation`, its `entailment` and its verdict.
fn ask_meaning(
    job: &Job,
    metrics: &[Metric],
    verdict: bool,
    language: Language,
    rows: &mut [(&Pair, &mut Scored)],
) -> Result<()> {
    let meaning = Meaning::new(job, language)?;
    let pairs = rows.iter().map(|(pair, _)| *pair).collect_vec();
    let with_sources = pairs.iter().filter(|_| verdict).map(|pair| (&*pair.source, &*pair.rewrite)).collect_vec();
    let with_targets = pairs.iter().flat_map(|pair| pair.targets().map(|target| (target, &*pair.rewrite)));
    let texts: IndexSet<_> = with_targets.filter(|_| !metrics.is_empty()).chain(with_sources.iter().copied()).collect();
    let mut compared = Vec::new();
    for texts in batches::by_bytes(&texts.iter().copied().collect_vec(), TEXT_BYTES_AT_ONCE) {
        let mut more = meaning.compare(texts, language)?;
        if metrics.contains(&Metric::Preservation) {
            meaning.grade(texts, &mut more, language)?;
        }
        compared.extend(more);
    }
    let of = |pair: (&str, &str)| &compared[texts.get_index_of(&pair).expect("every pair was compared")];
    for &metric in metrics {
        let (heads, score): (&[Head], fn(&Compared) -> f64) = match metric {
            Metric::Preservation => (&[Head::Kept], Compared::preservation),
            _ => (&[Head::Forward, Head::Backward], Compared::entailment),
        };
        meaning.require(heads, &metric.to_string())?;
        for (pair, scored) in rows.iter_mut() {
            let best = pair.targets().map(|target| score(of((target, &pair.rewrite)))).fold(0.0, f64::max);
            scored.scores.insert(metric, best);
        }
    }
    if verdict {
        let verdicts = meaning.verdicts(&with_sources, &with_sources.iter().map(|&pair| of(pair)).collect_vec())?;
        rows.iter_mut().zip(verdicts).for_each(|((_, scored), verdict)| scored.verdict = Some(verdict));
    }
    Ok(())
}

fn count_overlap(job: &Job, pairs: &[Pair], metrics: &[Metric]) -> Result<(Vec<Scored>, Counts)> {
    const PAIRS_A_TASK: usize = 32;
    let metrics = metrics.iter().copied().filter(|metric| metric.role().is_none()).unique().collect_vec();
    let mut results = vec![Scored::default(); pairs.len()];
    let tasks = pairs.par_chunks(PAIRS_A_TASK).zip(results.par_chunks_mut(PAIRS_A_TASK)).map(|(pairs, results)| {
        let mut counts = Counts::default();
        for (pair, scored) in pairs.iter().zip(results) {
            scored.scores = overlap_scores(job, pair, &metrics, &mut counts)?;
        }
        Ok::<_, Error>(counts)
    });
    let counts = tasks.try_reduce(Counts::default, |sum, counts| Ok(sum + counts))?;
    Ok((results, counts))
}

fn overlap_scores(job: &Job, pair: &Pair, metrics: &[Metric], counts: &mut Counts) -> Result<BTreeMap<Metric, f64>> {
    let (text, targets, check) = (&*pair.rewrite, || job.checked(pair.targets()), || job.check());
    let rouge = if metrics
        .iter()
        .any(|metric| matches!(metric, Metric::Rouge1 | Metric::Rouge2 | Metric::Rouge3 | Metric::RougeL))
    {
        targets().process_results(|all| Rouge::new(text, all))?
    } else {
        Rouge::default()
    };
    let mut score = |metric| match metric {
        Metric::Bleu => {
            targets().process_results(|all| tally(&mut counts.bleu, BleuCounts::of_words(text, all)).smoothed())
        }
        Metric::BleuChar => targets()
            .process_results(|all| tally(&mut counts.bleu_char, BleuCounts::of_characters(text, all)).unsmoothed()),
        Metric::Chrf => targets().process_results(|all| tally(&mut counts.chrf, ChrfCounts::new(text, all)).score()),
        Metric::ChrfPp => {
            targets().process_results(|all| tally(&mut counts.chrf_pp, ChrfCounts::with_words(text, all)).score())
        }
        Metric::Rouge1 => rouge.ngrams(1, check),
        Metric::Rouge2 => rouge.ngrams(2, check),
        Metric::Rouge3 => rouge.ngrams(3, check),
        _ => rouge.subsequence(check),
    };
    metrics.iter().map(|&metric| Ok((metric, score(metric)?))).collect()
}

fn tally<C: Copy + std::ops::AddAssign>(sum: &mut C, counts: C) -> C {
    *sum += counts;
    counts
}
