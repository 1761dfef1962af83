//! Which entities a rewrite keeps, loses and adds.

use std::cell::LazyCell;

use evenkeel_common::text;
use evenkeel_language::stem;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::units::Size;
use super::{Doubt, Entity, Kind, names};

/// The entities of a source and its rewrite, each in the order of its text.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub source: Vec<Entity>,
    pub rewrite: Vec<Entity>,
    /// The Jaccard index of the two sets of normalized entities, and 1 when both are empty.
    pub overlap: f64,
    /// The part of both texts' words that lie in an entity.
    pub share: f64,
}

impl Comparison {
    /// Each text's entities are read again in the light of the other's, since taggers and writers are not consistent.
    /// Many similar names take quadratic time, which an error of `check` cuts short.
    pub(super) fn new<E>(
        texts: [&str; 2],
        found: [Vec<Entity>; 2],
        check: impl Fn() -> Result<(), E>,
    ) -> Result<Self, E> {
        let names = || found.iter().flatten().filter(|entity| entity.kind.is_name());
        let [mut source, mut rewrite] = found.clone();
        for (text, entities) in texts.into_iter().zip([&mut source, &mut rewrite]) {
            check()?;
            entities.extend(names::recognize(text, names(), &check)?);
            // Two readings of the same words, such as `park blvd` and `park boulevard`, come in one order in both texts.
            entities.sort_by(|a, b| {
                let by_kind = b.kind.is_name().cmp(&a.kind.is_name());
                a.place().cmp(&b.place()).then(by_kind).then_with(|| b.normalized.cmp(&a.normalized))
            });
            entities.dedup_by(|a, b| {
                a.range == b.range && (a.normalized == b.normalized || a.kind.is_name() && b.kind.is_name())
            });
        }
        let (mut source, mut rewrite) = (confirmed(&source, &rewrite), confirmed(&rewrite, &source));
        adopt_readings(texts[1], &mut rewrite, &source, &check)?;
        adopt_readings(texts[0], &mut source, &rewrite, &check)?;
        let (source, rewrite) = (required(texts, &source, &rewrite), required([texts[1], texts[0]], &rewrite, &source));

        let (in_source, in_rewrite) = (normalized(&source), normalized(&rewrite));
        let (common, all) = (in_source.intersection(&in_rewrite).count(), in_source.union(&in_rewrite).count());
        let [(inside, words), (more_inside, more_words)] =
            [words_inside(texts[0], &source), words_inside(texts[1], &rewrite)];
        let overlap = if all == 0 { 1.0 } else { common as f64 / all as f64 };
        Ok(Self { overlap, share: (inside + more_inside) as f64 / (words + more_words).max(1) as f64, source, rewrite })
    }

    /// Each mention of what the rewrite lacks.
    pub fn lost(&self) -> Vec<&Entity> {
        missing(&self.source, &self.rewrite)
    }

    /// Each mention of what the source lacks.
    pub fn added(&self) -> Vec<&Entity> {
        missing(&self.rewrite, &self.source)
    }
}

/// Babakov and others' merge of a metric with the entities' overlap.
pub fn merge(score: f64, overlap: f64, share: f64) -> f64 {
    score * (1.0 - share) + overlap * share
}

fn normalized(entities: &[Entity]) -> HashSet<&str> {
    entities.iter().map(|entity| entity.normalized.as_str()).collect()
}

/// The mentions of each entity that `others` lacks.
fn missing<'a>(entities: &'a [Entity], others: &[Entity]) -> Vec<&'a Entity> {
    let others = normalized(others);
    entities.iter().filter(|it| !others.contains(it.normalized.as_str())).collect()
}

/// Leaves out what was free to go, unless the other text has something of its kind in its place.
fn required([text, other_text]: [&str; 2], entities: &[Entity], others: &[Entity]) -> Vec<Entity> {
    let (there, rivals) = (normalized(others), missing(others, entities));
    let rivals: HashSet<Kind> = rivals.iter().map(|rival| rival.kind).collect();
    let stems = LazyCell::new(|| text::words(other_text).map(|word| stem(&other_text[word])).collect::<HashSet<_>>());
    // `1 room` may become `a room`, but a digit is no pronoun, so it is lost if the room is.
    let gone_with_noun = |it: &Entity| {
        let rest = &text[it.range.end..];
        text[it.range.clone()].starts_with(char::is_numeric)
            && text::words(rest).next().is_some_and(|noun| !stems.contains(&stem(&rest[noun])))
    };
    let counts = |it: &&Entity| {
        it.doubt != Doubt::Optional
            || there.contains(&*it.normalized)
            || rivals.contains(&it.kind)
            || gone_with_noun(it)
    };
    entities.iter().filter(counts).cloned().collect()
}

/// Each entity, and whether it stands on its own: not tentative, and not inside a longer one.
pub(super) fn standing(entities: &[Entity]) -> impl Iterator<Item = (&Entity, bool)> {
    entities.iter().scan(0, |covered, entity| {
        let stands = entity.doubt != Doubt::Tentative && entity.range.end > *covered;
        if stands {
            *covered = entity.range.end;
        }
        Some((entity, stands))
    })
}

/// An entity that doesn't stand on its own counts only where it does in the other text, and nowhere in its own.
fn confirmed(entities: &[Entity], others: &[Entity]) -> Vec<Entity> {
    fn certain(entities: &[Entity]) -> impl Iterator<Item = &Entity> {
        standing(entities).filter(|it| it.1).map(|it| it.0)
    }
    let here: HashSet<&String> = certain(entities).map(|it| &it.normalized).collect();
    let open = certain(others).filter(|it| !here.contains(&it.normalized));
    let wanted: HashSet<&String> = open.flat_map(Entity::names).collect();
    // `an hour` may be a figure of speech, but not where the other text has `a week` in its place.
    fn vague(entities: &[Entity]) -> HashSet<&String> {
        let durations = entities.iter().filter(|it| it.kind == Kind::Duration && it.doubt == Doubt::Tentative);
        durations.map(|it| &it.normalized).collect()
    }
    let (ours, theirs) = (vague(entities), vague(others));
    let replaced: HashSet<&String> = ours.difference(&theirs).copied().filter(|_| !theirs.is_subset(&ours)).collect();
    standing(entities)
        .filter(|(it, stands)| *stands || wanted.contains(&it.normalized) || replaced.contains(&it.normalized))
        .map(|it| it.0.clone())
        .collect()
}

/// An unmatched `7:30` or `NYC` becomes the other text's unmatched `19:30` or `New York City`.
fn adopt_readings<E>(
    text: &str,
    entities: &mut [Entity],
    others: &[Entity],
    check: impl Fn() -> Result<(), E>,
) -> Result<(), E> {
    let open = missing(others, entities);
    let open_readings: HashMap<&String, &String> =
        open.iter().rev().flat_map(|other| other.names().map(|name| (name, &other.normalized))).collect();
    let open_sizes = open.iter().flat_map(|other| other.sizes.iter().map(|size| (size, &other.normalized)));
    let open_sizes = open_sizes.sorted_by(|a, b| a.0.order(b.0)).collect_vec();
    let converted = |size: &Size| {
        let at = open_sizes.partition_point(|other| other.0.order(size).is_lt());
        let near = open_sizes[at.saturating_sub(2)..].iter().take(4).filter(|other| other.0.converts_to(size));
        near.min_by(|a, b| (a.0.value - size.value).abs().total_cmp(&(b.0.value - size.value).abs())).map(|it| it.1)
    };
    let open_names = open
        .iter()
        .filter(|other| other.kind.is_name())
        .unique_by(|name| &name.normalized)
        .into_group_map_by(|name| name.normalized.chars().next());
    let mut adopted = HashMap::default();
    for entity in missing(entities, others) {
        check()?;
        if adopted.contains_key(&entity.normalized) {
            continue;
        }
        let reading = if entity.kind.is_name() {
            let initials = entity.normalized.split(' ').map(|word| word.chars().next()).unique();
            let names = initials.filter_map(|initial| open_names.get(&initial)).flatten();
            let written = &text[entity.range.clone()];
            names.map(|name| &name.normalized).find(|name| names::abbreviates(written, &entity.normalized, name))
        } else {
            let mut readings = [&entity.normalized].into_iter().chain(&entity.alternatives);
            let same = readings.find_map(|reading| open_readings.get(reading).copied());
            same.or_else(|| entity.sizes.iter().find_map(converted))
        };
        adopted.extend(reading.map(|reading| (entity.normalized.clone(), reading.clone())));
    }
    for entity in entities {
        if let Some(reading) = adopted.get(&entity.normalized) {
            entity.normalized.clone_from(reading);
        }
    }
    Ok(())
}

/// How many of the text's words lie in an entity, and how many it has.
fn words_inside(text: &str, entities: &[Entity]) -> (usize, usize) {
    let mut entities = entities.iter().peekable();
    text::words(text).fold((0, 0), |(inside, all), word| {
        while entities.next_if(|entity| entity.range.end <= word.start).is_some() {}
        (inside + usize::from(entities.peek().is_some_and(|entity| entity.range.start < word.end)), all + 1)
    })
}
