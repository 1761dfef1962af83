//! Intervals and comparisons must not call chance real.

use super::*;
use crate::{ChunkBuilder, Details, Item, Turn};

/// A recommender that shows a popular item with about this chance, and hits rarely. Its users differ in taste.
fn simulated(conversations: usize, popular: f64, prefix: &str, random: &mut Xoshiro256PlusPlus) -> (String, Report) {
    let items = (0..40).map(|at| Item { id: at.to_string(), count: f64::from(40 - at), title: None });
    let (mut analysis, mut builder) = (Analysis::new(Arc::new(Catalog::new(items.collect()))), ChunkBuilder::default());
    let items: Vec<u16> = (0..41).map(|at| builder.item(&at.to_string())).collect();
    for conversation in 0..conversations {
        let (name, taste) = (format!("{prefix}{conversation}"), popular + random.random_range(-0.1..0.1));
        for _ in 0..random.random_range(1..4) {
            let mut draw =
                |at: usize| if random.random_bool(taste) { at } else { 4 + 9 * at + random.random_range(0..9) };
            let list = [0, 1, 2, 3].map(|at| items[draw(at)]);
            let target = if random.random_bool(0.02) { list[0] } else { items[40] };
            let details = Details { conversation: &name, ..Details::default() };
            builder.push(Turn { details, recommended: &list, targets: &[target], scores: &[] });
        }
    }
    builder.finish().into_iter().for_each(|chunk| analysis.extend(chunk, 0));
    (prefix.into(), analysis.report(&Query::default(), false))
}

/// Of 100 comparisons, half of them paired, those in which `counts` holds.
fn comparisons(conversations: usize, popular: [f64; 2], counts: impl Fn(&Comparison) -> bool) -> usize {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut side = |popular, prefix| simulated(conversations, popular, prefix, &mut random);
    (0..100)
        .filter(|at| counts(&Comparison::new([side(popular[0], "a"), side(popular[1], ["a", "b"][at % 2])])))
        .count()
}

#[test]
fn identical_recommenders_seldom_differ_in_any_metric() {
    for conversations in [3, 50, 300] {
        let differing = comparisons(conversations, [0.7; 2], |found| found.metrics.values().any(|at| at.significant));
        assert!(differing <= 8, "{differing} of 100 with {conversations} conversations");
    }
}

/// `pop_bias` is `(3p² + p) / 4` of its maximum here, so it rises by a fifth.
#[test]
fn a_real_difference_of_a_fifth_is_found() {
    let found = comparisons(300, [0.7, 0.78], |found| found.metrics[&Metric::PopBias].significant);
    assert!(found >= 80, "{found} of 100");
}

fn side(conversations: std::ops::Range<usize>, list: &str, hits: usize) -> (String, Report) {
    let target = |at| if at < conversations.start + hits { &list[..1] } else { "f" };
    let turns: Vec<_> = conversations.clone().map(|at| turn(at, list, target(at))).collect();
    (format!("log{}", conversations.start), report(&[0.7, 0.3, 0.1], &turns, 50))
}

#[test]
fn a_few_hits_against_none_are_not_a_difference() {
    let (none, hit) = (side(0..300, "ab", 0), Metric::Hit);
    let [low, high] = none.1.metrics[&hit].interval.unwrap();
    assert!(low == 0.0 && (0.008..0.012).contains(&high), "the rule of three gives 0.01, not {high}");
    let is_significant =
        |hits| Comparison::new([side(0..300, "ab", 0), side(300..600, "ab", hits)]).metrics[&hit].significant;
    assert_eq!([1, 4, 30].map(is_significant), [false, false, true]);
}

#[test]
fn constant_values_differ_neither_by_rounding_nor_on_three_conversations() {
    for count in 3..12 {
        let same = Comparison::new([side(0..50, "abc", 0), side(50..50 + count, "abc", 0)]);
        assert!(same.metrics.values().all(|metric| !metric.significant && metric.difference.unwrap_or(0.0) == 0.0));
    }
    let differs =
        |count| Comparison::new([side(0..count, "a", 0), side(0..count, "b", 0)]).metrics[&Metric::PopBias].significant;
    assert_eq!([3, 10].map(differs), [false, true]);
}

#[test]
fn a_comparison_gives_the_warnings_of_both_sides_and_its_own() {
    let other_catalog = ("other".to_owned(), report(&[1.0, 2.0], &[turn(1, "xyz", ""), turn(2, "xyz", "")], 50));
    let warnings = Comparison::new([side(0..30, "a", 0), other_catalog]).warnings;
    let starts = ["other: ", "the two sides have different catalogs", "the lists have 1.0", "a side has only 2"];
    assert!(warnings.len() == 4 && warnings.iter().zip(starts).all(|(a, b)| a.starts_with(b)), "{warnings:?}");
    assert_eq!(Comparison::new([side(0..30, "a", 0), side(30..60, "b", 0)]).warnings, [""; 0]);
}
