use std::collections::HashMap;

use candle_core::{Device, Tensor};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde::Deserialize;
use strum::VariantArray;

use super::model::Recipe;
use super::*;
use crate::augment::dialogue::{Dialogue, Message, Role};
use crate::{Catalog, Item};

/// What `record_recommenders.py` printed.
#[derive(Deserialize)]
struct Recorded {
    width: usize,
    domain: Domain,
    cases: HashMap<String, Case>,
}

#[derive(Deserialize)]
struct Case {
    examples: Vec<Example>,
    weights: HashMap<String, Vec<f32>>,
    scores: Vec<f32>,
    gradients: HashMap<String, Vec<f32>>,
}

fn random() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(1)
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], what: &str) {
    assert!(found.iter().zip_eq(expected).all(|(a, b)| (a - b).abs() < 1e-5), "{what}: {found:?} for {expected:?}");
}

#[test]
fn scores_and_gradients_equal_pytorchs() {
    let Recorded { width, domain, cases } =
        serde_json::from_str(include_str!("../../../../../tests/fixtures/recsys/recommenders.json")).unwrap();
    for &recommender in Recommender::VARIANTS {
        let case = &cases[&recommender.to_string()];
        let recipe = Recipe { width, spread: 0.1, learning_rate: 0.0, weight_decay: 0.0, dropout: 0.0 };
        let model = Model::with_recipe(recommender, &domain, recipe, 0).unwrap();
        assert_eq!(model.weights.variables.len(), case.weights.len());
        for (name, variable) in &model.weights.variables {
            variable.set(&Tensor::from_slice(&case.weights[name], variable.shape(), &Device::Cpu).unwrap()).unwrap();
        }
        let scores = model.scores(&case.examples.iter().map(|example| &example.context).collect_vec()).unwrap();
        assert_close(&scores.concat(), &case.scores, &recommender.to_string());

        let loss = model.loss(&case.examples.iter().collect_vec(), Goal::Items, &mut random()).unwrap();
        let gradients = loss.backward().unwrap();
        for (name, variable) in &model.weights.variables {
            let gradient = gradients.get(variable).unwrap().flatten_all().unwrap().to_vec1().unwrap();
            assert_close(&gradient, &case.gradients[name], &format!("{recommender} {name}"));
        }
    }
}

fn catalog() -> Catalog {
    Catalog::new(["a", "b", "c", "d"].map(|id| Item { id: id.into(), count: 1.0, title: None }).into())
}

/// The seeker and the recommender take turns.
fn dialogue(texts: &[&str]) -> Dialogue {
    let message = |(text, role): (&&str, Role)| {
        let items = text.split(' ').filter_map(|word| word.strip_prefix('@')).map_into().collect();
        Message { role, text: text.to_string(), items }
    };
    let roles = [Role::Seeker, Role::Recommender].into_iter().cycle();
    Dialogue { messages: texts.iter().zip(roles).map(message).collect(), ..Dialogue::default() }
}

fn graph(text: &str) -> evenkeel_common::Result<Graph> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Graph::read(file.path())
}

fn graphs() -> Graphs {
    let edges = "head,relation,tail\n@a,stars,Ann_Lee_(actor)\n@b,music,Yes_(band)\n@c,by,Studio\nStudio,by,@d\n";
    Graphs { entities: Some(graph(edges).unwrap()), words: None }
}

/// Whether the recommender learns the item that answers each of two openings.
fn learns(recommender: Recommender, openings: [&str; 2]) -> bool {
    let (catalog, dialogues) = (catalog(), [dialogue(&[openings[0], "Try @c"]), dialogue(&[openings[1], "Try @d"])]);
    let training = dialogues.iter().cycle().take(6).collect_vec();
    let (reader, domain) = Reader::new(recommender, &graphs(), &catalog, &training).unwrap();
    let examples = dialogues.iter().flat_map(|dialogue| reader.examples(dialogue)).collect_vec();
    let recipe = Recipe { width: 8, spread: 0.1, learning_rate: 0.03, weight_decay: 0.0, dropout: 0.1 };
    let (mut model, mut random) = (Model::with_recipe(recommender, &domain, recipe, 0).unwrap(), random());
    (0..30).for_each(|_| model.train(&examples.iter().collect_vec(), Goal::Items, &mut random).unwrap());
    examples.iter().all(|example| {
        let scores = model.scores(&[&example.context]).unwrap().remove(0);
        scores.into_iter().position_max_by(f32::total_cmp) == Some(example.targets[0])
    })
}

#[test]
fn each_recommender_learns_from_what_it_reads_and_from_nothing_else() {
    let learning = |openings| Recommender::VARIANTS.iter().filter(|&&it| learns(it, openings)).join(" ");
    assert_eq!(learning(["I liked @a", "I liked @b"]), "redial kbrd kgsf tgredial");
    assert_eq!(learning(["Some ann lee", "Some fun"]), "kbrd kgsf tgredial");
    assert_eq!(learning(["Some horror", "Some fun"]), "kgsf tgredial");
}

#[test]
fn a_context_holds_only_what_came_before() {
    let (catalog, said) = (catalog(), dialogue(&["Yes, @b or Ann Lee", "See @a tonight", "Thanks", "Or @c and @d"]));
    let other = dialogue(&["or", "@a"]);
    let training = [&said, &other].repeat(3);
    let (reader, domain) = Reader::new(Recommender::Kgsf, &graphs(), &catalog, &training).unwrap();
    // The words are: and ann lee see thanks tonight yes. Ann Lee is entity 4, and the band is none.
    assert_eq!((domain.words, domain.graph.entities), (7, 5));
    let [first, second] = &reader.examples(&said)[..] else { panic!("there are two recommendations") };
    assert_eq!(first.context, Context { items: vec![1], entities: vec![1, 4], words: vec![6, 1, 2] });
    assert_eq!(second.context, Context { items: vec![1, 0], entities: vec![0, 1, 4], words: vec![6, 1, 2, 3, 5, 4] });
    assert_eq!([&first.targets[..], &second.targets], [&[0][..], &[2, 3]]);
    assert!(domain.word_pairs.contains(&[1, 2]) && !domain.word_pairs.contains(&[1, 5]));
}

#[test]
fn a_graph_that_cannot_be_used_is_refused_with_the_cause() {
    let refusal = |text| graph(text).err().unwrap().to_string();
    assert!(refusal("head,tail\n").contains("has no edges"));
    assert!(refusal("head,tail\na,b\nc,\n").contains("line 3"));
    let unread = |graphs| Reader::new(Recommender::Kgsf, &graphs, &catalog(), &[]).err().unwrap().to_string();
    let unrelated = || graph("head,tail\n@x,y\n").ok();
    assert!(unread(Graphs::default()).contains("kgsf needs a knowledge graph"));
    assert!(unread(Graphs { entities: unrelated(), words: None }).contains("links no item"));
    assert!(unread(Graphs { words: unrelated(), ..graphs() }).contains("links no two words"));
}
