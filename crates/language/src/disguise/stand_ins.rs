//! What people write in place of a letter: a look-alike, a digit, a symbol, or the Latin spelling of a Russian sound.

use std::sync::LazyLock;

use evenkeel_common::text::Script;
use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::lexicon::{Letter, letter};

/// Each rule is `written=meant`, with `|` between several meanings. An empty meaning drops what was written.
const AS_ENGLISH: &[(f32, &str)] = &[
    (0.0, "'= ’="),
    (0.5, "а=a е=e о=o р=p с=c у=y х=x к=k м=m т=t н=h в=b і=i ї=i ѕ=s ј=j"),
    (1.0, "α=a β=b ε=e η=n|h ι=i κ=k μ=u|m ν=v|n ο=o ρ=p τ=t υ=u|y χ=x ω=w ı=i ł=l ø=o đ=d ß=b|ss ƒ=f"),
    (2.0, "и=u|n п=n г=r ь=b у=u ш=w я=r д=d"),
    (2.0, "0=o 1=i 3=e 4=a 5=s 7=t @=a $=s !=i €=e"),
    (3.0, "1=l 8=b|ate 9=g 6=g|b 2=z +=t ¢=c £=l|e ¡=i"),
    (5.0, "v=u ph=f l=i 0=u @=u|o 4=u"),
];

const AS_RUSSIAN: &[(f32, &str)] = &[
    // The common transliterations.
    (0.0, "a=а b=б v=в g=г d=д e=е z=з i=и k=к l=л m=м n=н o=о p=п r=р s=с t=т u=у f=ф h=х j=й y=ы|й '=ь ’=ь"),
    (0.0, "zh=ж kh=х ts=ц ch=ч sh=ш sch=щ shch=щ yu=ю ya=я yo=е ju=ю ja=я jo=е ye=е je=е"),
    (0.7, "c=ц x=х e=э i=й w=ш|в|щ sh=щ j=ж ia=я iu=ю io=е ž=ж š=ш č=ч"),
    (1.5, "t=ть l=ль n=нь s=сь r=рь d=дь z=зь sh=шь ch=чь ye=ье|ъе ya=ья|ъя yu=ью '=ъ|"),
    (2.5, "i=ы y=и|ий|ый a=я u=ю c=к q=к|я x=кс oo=у ee=и ck=к e=ъе"),
    // Look-alikes.
    (0.5, "c=с p=р y=у h=н b=в|ь ë=е"),
    (1.0, "α=а ε=е κ=к ο=о ρ=р τ=т χ=х π=п γ=у|г λ=л δ=д|б φ=ф μ=м і=и ї=й є=е ў=у ґ=г"),
    (3.5, "u=и|й n=п r=г m=т g=д bi=ы bl=ы"),
    (2.0, "0=о 3=з 4=ч 6=б 1=и @=а"),
    (3.0, "3=е|э 4=а|д 6=ш 9=я 8=в 5=с 7=т !=и $=с €=е"),
];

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

/// The rules that start with this lower-case character. An accented or rare letter has those of the one it resembles.
pub fn starting_with(character: char, script: Script) -> &'static [StandIn] {
    static ENGLISH: LazyLock<HashMap<char, Vec<StandIn>>> = LazyLock::new(|| parse(AS_ENGLISH, 'a'..='z'));
    static RUSSIAN: LazyLock<HashMap<char, Vec<StandIn>>> = LazyLock::new(|| parse(AS_RUSSIAN, 'а'..='я'));
    let rules = if script == Script::Latin { &*ENGLISH } else { &*RUSSIAN };
    let resembled = || {
        let confusable = || unicode_security::skeleton(character.encode_utf8(&mut [0; 4])).next();
        let exotic = character.is_alphabetic() && letter(character).is_none();
        let base = character.nfd().next().filter(|&base| base != character);
        rules.get(&base.or_else(|| exotic.then(confusable)?)?)
    };
    rules.get(&character).or_else(resembled).map_or(&[], Vec::as_slice)
}

fn parse(groups: &[(f32, &str)], alphabet: impl Iterator<Item = char>) -> HashMap<char, Vec<StandIn>> {
    let mut rules: HashMap<char, Vec<StandIn>> = HashMap::default();
    let mut add = |written: Vec<char>, meant: &str, cost| {
        let meant = meant.chars().filter_map(letter).collect();
        rules.entry(written[0]).or_default().push(StandIn { written, meant, cost });
    };
    alphabet.for_each(|own| add(vec![own], &own.to_string(), 0.0));
    for &(cost, group) in groups {
        for (written, meanings) in group.split(' ').filter_map(|rule| rule.split_once('=')) {
            meanings.split('|').for_each(|meant| add(written.chars().collect(), meant, cost));
        }
    }
    rules
}
