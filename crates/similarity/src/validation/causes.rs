//! What a rewrite changed, in the classes of Babakov and others' error analysis.

use evenkeel_common::text;
use evenkeel_language::stem;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use crate::entities::{Comparison, Entity, missing_capitalized};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    /// An entity is lost or corrupted.
    Entity,
    /// Another word that carries meaning is: a verb, preposition, adjective or negation.
    Word,
    Both,
    /// A question became a statement, or the reverse.
    SentenceType,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntityHarm {
    Ok,
    Lost,
    /// The rewrite has an entity that the source doesn't, usually in another's place.
    Corrupted,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Diagnosis {
    pub cause: Cause,
    pub entity: EntityHarm,
    /// The source's entities that the rewrite lacks.
    pub lost: Vec<String>,
    pub added: Vec<String>,
    /// The other words that went, as far as they carry meaning.
    pub words: Vec<String>,
}

const NEGATIONS: &str =
    "not never cannot nothing nobody none neither nor dont cant wont doesnt didnt isnt не ни нет никогда";
/// Prepositions that say what part an entity plays. Those of a line mean the same.
const DIRECTIONS: [&str; 5] =
    ["from since из от", "to till until towards до к", "before перед", "after после", "without без"];
/// Words of grammar and of politeness, which a change of style adds and drops freely.
const LIGHT_WORDS: &str = "about also alright anything been being could does doing from going gonna good great have hello \
    here into just kindly know like many more much need okay only please really should some something sorry sounds sure than \
    thank thanks that their them then there these they this those very wanna want well were what when where which will \
    wish with would yeah your было была были быть будет вообще всего если есть здесь именно какой когда который конечно \
    меня может можно надо нужно очень пожалуйста просто своих спасибо также тебе тебя тоже только чтобы этот этого";
const QUESTION_WORDS: &str = "what when where which who why how can could would will do does did is are shall may \
    что когда где куда кто почему зачем как какой сколько";

pub fn diagnose(source: &str, rewrite: &str, entities: &Comparison) -> Diagnosis {
    let written = |text: &str, entities: Vec<&Entity>| {
        entities.iter().unique_by(|it| &it.normalized).map(|it| text[it.range.clone()].to_owned()).collect_vec()
    };
    let (before, after) = (Reading::new(source, &entities.source), Reading::new(rewrite, &entities.rewrite));
    let (mut lost, added) = (written(source, entities.lost()), written(rewrite, entities.added()));
    // The tagger passes over many names, such as the titles of songs.
    let titles = missing_capitalized(source, rewrite).into_iter().map(|word| &source[word]);
    let untagged: HashSet<&String> = before.content.iter().collect();
    lost.extend(titles.filter(|word| untagged.contains(&text::fold(word))).unique().map(String::from));
    let entity = match (lost.is_empty(), added.is_empty()) {
        (true, true) => EntityHarm::Ok,
        (false, true) => EntityHarm::Lost,
        (_, false) => EntityHarm::Corrupted,
    };
    let mut words = before.missing_in(&after);
    let already_listed: HashSet<String> = lost.iter().map(|entity| text::fold(entity)).collect();
    words.retain(|word| !already_listed.contains(word));
    let cause = match (entity != EntityHarm::Ok, !words.is_empty()) {
        (true, true) => Cause::Both,
        (true, false) => Cause::Entity,
        (false, true) => Cause::Word,
        (false, false) if asks(source) != asks(rewrite) => Cause::SentenceType,
        (false, false) => Cause::Other,
    };
    Diagnosis { cause, entity, lost, added, words }
}

/// A text's words outside its entities.
#[derive(Default)]
struct Reading<'a> {
    negation: Option<String>,
    content: Vec<String>,
    /// For an entity, the line of `DIRECTIONS` and the word that stands before it.
    directions: HashMap<&'a str, (usize, String)>,
}

impl<'a> Reading<'a> {
    fn new(text: &str, entities: &'a [Entity]) -> Self {
        let (mut reading, mut entities) = (Self::default(), entities.iter().peekable());
        let mut direction = None;
        for range in text::words(text) {
            while entities.next_if(|entity| entity.range.end <= range.start).is_some() {}
            if let Some(entity) = entities.peek().filter(|entity| entity.range.start < range.end) {
                reading.directions.extend(direction.take().map(|direction| (entity.normalized.as_str(), direction)));
                continue;
            }
            let word = text::fold(&text[range]).replace('’', "'");
            if word != "the" {
                direction = DIRECTIONS.iter().position(|line| lists(line, &word)).map(|line| (line, word.clone()));
            }
            if lists(NEGATIONS, &word) || word.ends_with("n't") {
                reading.negation = Some(word);
            } else if word.chars().count() > 3 && !word.contains('\'') && !lists(LIGHT_WORDS, &word) {
                reading.content.push(word);
            }
        }
        reading
    }

    /// As many new words as old ones gone is taken for a paraphrase.
    fn missing_in(&self, other: &Self) -> Vec<String> {
        let lacking = |reading: &Self, of: &Self| {
            let stems: HashSet<String> = reading.content.iter().map(|word| stem(word)).collect();
            of.content.iter().filter(|word| !stems.contains(&stem(word))).unique().cloned().collect_vec()
        };
        let mut words = lacking(other, self);
        if words.len() <= lacking(self, other).len() {
            words.clear();
        }
        words.extend(self.negation.clone().xor(other.negation.clone()));
        let turned = self
            .directions
            .iter()
            .filter(|(entity, (line, _))| other.directions.get(*entity).is_some_and(|now| now.0 != *line));
        words.extend(turned.map(|(_, (_, word))| word.clone()).sorted());
        words
    }
}

/// Chat often leaves the question mark out, so a text with no final mark goes by its first word.
fn asks(text: &str) -> bool {
    let opens_question = text::words(text).next().is_some_and(|word| lists(QUESTION_WORDS, &text::fold(&text[word])));
    text.contains('?') || (opens_question && !text.trim_end().ends_with(['.', '!']))
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use evenkeel_language::Language;

    use super::*;
    use crate::entities::compare_by_rules;

    #[test]
    fn each_cause_is_told_apart() {
        for (source, rewrite, cause, harm) in [
            ("Leave at 5 pm.", "Leave at 6 pm.", Cause::Entity, EntityHarm::Corrupted),
            ("Book a quiet table for 2.", "Book a table.", Cause::Both, EntityHarm::Lost),
            ("Play Adorn now.", "Play it now.", Cause::Entity, EntityHarm::Lost),
            ("I will sign it.", "I won't sign it.", Cause::Word, EntityHarm::Ok),
            ("I need it from Monday.", "I need it until Monday.", Cause::Word, EntityHarm::Ok),
            ("Is the shop open?", "The shop is open.", Cause::SentenceType, EntityHarm::Ok),
            ("Can you call a taxi?", "can u order a taxi", Cause::Other, EntityHarm::Ok),
        ] {
            let diagnosis = diagnose(source, rewrite, &compare_by_rules(source, rewrite, Language::english()));
            assert_eq!((diagnosis.cause, diagnosis.entity), (cause, harm), "{source}");
        }
    }

    #[test]
    fn many_lost_words_take_linear_time() {
        let source = (0..30_000).map(|number| format!("Name{number} word{number}")).join(" ");
        let diagnosis = diagnose(&source, "", &Comparison::default());
        assert_eq!((diagnosis.lost.len(), diagnosis.words.len()), (29_999, 30_001));
    }
}
