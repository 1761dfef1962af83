//! What people write in place of a letter: a look-alike, a digit, a symbol, or the Latin spelling of a Russian sound.

use std::sync::LazyLock;

use evenkeel_common::text::Script;
use foldhash::HashMap;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::lexicon::{self, Letter, letter};
use crate::Language;

/// Symbols that hide a letter rather than imitate it.
pub fn is_mask(character: char) -> bool {
    matches!(character, '*' | '#' | '%' | '@' | '&')
}

/// Symbols that may be part of a disguised word.
pub fn is_symbol(character: char) -> bool {
    is_mask(character) || matches!(character, '$' | '!' | '€' | '+' | '¢' | '£' | '¡')
}

#[derive(Debug)]
pub struct StandIn {
    pub written: Vec<char>,
    pub meant: Vec<Letter>,
    pub cost: f32,
}

/// A pack's `disguises.toml`: groups of rules, each group with its cost.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StandIns {
    stand_ins: Vec<(f32, String)>,
}

/// The rules that start with this lower-case character. An accented or rare letter has those of the one it resembles.
pub fn starting_with(character: char, script: Script) -> &'static [StandIn] {
    static RULES: LazyLock<[HashMap<char, Vec<StandIn>>; 2]> = LazyLock::new(|| lexicon::SCRIPTS.map(rules_of));
    let rules = &RULES[usize::from(script != lexicon::SCRIPTS[0])];
    let resembled = || {
        let confusable = || unicode_security::skeleton(character.encode_utf8(&mut [0; 4])).next();
        let exotic = character.is_alphabetic() && letter(character).is_none();
        let base = character.nfd().next().filter(|&base| base != character);
        rules.get(&base.or_else(|| exotic.then(confusable)?)?)
    };
    rules.get(&character).or_else(resembled).map_or(&[], Vec::as_slice)
}

/// Each rule is `written=meant`, with `|` between several meanings. An empty meaning drops what was written.
fn rules_of(script: Script) -> HashMap<char, Vec<StandIn>> {
    let mut rules: HashMap<char, Vec<StandIn>> = HashMap::default();
    let mut add = |written: Vec<char>, meant: &str, cost| {
        let meant = meant.chars().filter_map(letter).collect();
        rules.entry(written[0]).or_default().push(StandIn { written, meant, cost });
    };
    lexicon::alphabet(script).map(lexicon::character).for_each(|own| add(vec![own], &own.to_string(), 0.0));
    for &(cost, ref group) in &Language::of_script(script).0.stand_ins.stand_ins {
        for (written, meanings) in
            group.split(' ').filter_map(|rule| rule.split_once('=').filter(|it| !it.0.is_empty()))
        {
            meanings.split('|').for_each(|meant| add(written.chars().collect(), meant, cost));
        }
    }
    rules
}
