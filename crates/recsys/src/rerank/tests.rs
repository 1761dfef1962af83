use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{from_value, json};

use super::*;
use crate::Item;

/// Capitals are popular.
fn catalog() -> Catalog {
    let counts = ["A", "B", "C", "D", "E", "F", "u", "v", "w", "x", "y", "z"].into_iter().zip((1..=12).rev());
    Catalog::of(&counts.map(|(id, count)| (id, f64::from(count))).collect_vec())
}

fn entries(letters: &str) -> Vec<Entry> {
    letters.chars().map(|letter| from_value(json!(letter)).unwrap()).collect()
}

fn reranked(list: &[Entry], history: &str, strength: f64, k: Option<usize>) -> String {
    let catalog = catalog();
    let mut reranker = Reranker::new(&catalog, strength, k, Some(0.5), None).unwrap();
    reranker.rerank(list, &entries(history)).unwrap().iter().map(|id| id.as_str().unwrap()).collect()
}

fn scored(letters: &str, scores: &[f64]) -> Vec<Entry> {
    letters.chars().zip(scores).map(|(id, score)| from_value(json!({"id": id, "score": score})).unwrap()).collect()
}

#[test]
fn the_long_tail_gets_its_share_of_the_first_places() {
    let at = |strength| reranked(&entries("ABCDEFuvw"), "", strength, Some(6));
    assert_eq!([0.0, 0.2, 0.5, 1.0].map(at), ["ABCDEF", "ABuCDE", "AuBvwC", "uvwABC"]);
}

#[test]
fn an_item_that_scores_almost_as_well_moves_up_sooner() {
    let with = |scores: &[f64]| reranked(&scored("ABCuv", scores), "", 0.2, None);
    assert_eq!(with(&[9.0, 8.9, 8.8, 8.7, 0.0]), "uABCv");
    assert_eq!(with(&[9.0, 8.9, 8.8, 0.1, 0.0]), "ABCuv");
    assert_eq!(with(&[0.1, 0.2, 0.3, 0.4, 9.0]), "uABCv", "distances rise");
    let by_rank = reranked(&entries("ABCuv"), "", 0.2, None);
    for unusable in [[1.0; 5], [9.0, 1.0, 8.8, 8.7, 0.0], [1e300, 4.0, 3.0, 2.0, 1.0]] {
        assert_eq!(with(&unusable), by_rank, "{unusable:?}");
    }
}

#[test]
fn a_user_who_asks_for_popular_items_is_spared() {
    let after = |history| reranked(&entries("ABCDEFuvw"), history, 0.5, Some(4));
    assert_eq!(["", "xyz", "??", "ABCDEFABCDEF"].map(after), ["AuBv", "AuBv", "AuBv", "ABCD"]);
}

#[test]
fn a_repeat_is_not_moved_up() {
    assert_eq!(reranked(&entries("ABuuv"), "", 1.0, None), "uvABu");
}

#[test]
fn a_popular_item_named_by_its_title_is_not_taken_for_an_unknown_one() {
    let item = |(id, count, title): (&str, f64, &str)| Item { id: id.into(), count, title: Some(title.into()) };
    let catalog =
        Catalog::new([("1", 9.0, "Up (2009)"), ("2", 8.0, "300 (2006)"), ("3", 1.0, "Pi (1998)")].map(item).into());
    let mut reranker = Reranker::new(&catalog, 1.0, None, Some(0.7), None).unwrap();
    let list: Vec<Entry> = from_value(json!(["300", "up", "Pi", "PI (1998)"])).unwrap();
    assert_eq!(reranker.rerank(&list, &[]).unwrap(), ["Pi", "300", "up", "PI (1998)"]);
    assert_eq!(reranker.warnings(), [""; 0]);
}

#[test]
fn unknown_items_and_lists_with_nothing_to_bring_in_are_warned_of() {
    let catalog = catalog();
    let warnings = |list| {
        let mut reranker = Reranker::new(&catalog, 0.5, Some(2), Some(0.5), None).unwrap();
        reranker.rerank(&entries(list), &[]).unwrap();
        reranker.warnings().join("\n")
    };
    assert_eq!(warnings("ABu"), "");
    assert!(warnings("AB?").contains("lacks 1 of the 3 entries"));
    assert!(warnings("ABC").contains("no unpopular item after the first 2"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_list_is_only_reordered_and_more_strength_never_takes_from_the_tail(
        list in "[A-Fu-z]{0,14}",
        mut scores in vec(-3..3_i8, 14),
        has_scores: bool,
        (weak, more) in (0.0..0.5, 0.0..0.5),
        k in 1..16_usize,
    ) {
        scores.sort_by_key(|score| -score);
        let given = if has_scores { scored(&list, &scores.into_iter().map(f64::from).collect_vec()) } else { entries(&list) };
        prop_assert_eq!(&reranked(&given, "", 0.0, None), &list);
        let whole = reranked(&given, "", weak, None);
        prop_assert!(whole.chars().sorted().eq(list.chars().sorted()));
        let popular = |list: &str| list.chars().filter(char::is_ascii_uppercase).collect::<String>();
        prop_assert_eq!(popular(&whole), popular(&list));
        let cut = reranked(&given, "", weak, Some(k));
        prop_assert_eq!(&cut, &whole[..k.min(whole.len())]);
        let tail = |list: &str| list.chars().filter(char::is_ascii_lowercase).unique().count();
        prop_assert!(tail(&reranked(&given, "", weak + more, Some(k))) >= tail(&cut));
    }
}
