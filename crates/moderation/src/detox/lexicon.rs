//! The closed classes of English and Russian words. Every function takes a folded word.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

/// A list of words parted by spaces.
struct Class(LazyLock<HashSet<&'static str>>);

macro_rules! class {
    ($words:expr) => {
        Class(LazyLock::new(|| $words.split_whitespace().collect()))
    };
}

impl Class {
    fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }
}

static PREPOSITIONS: Class = class!(
    "about at by for from in into of on to with without
     без в во для до за из к ко на над о об от перед по под при про с со у через"
);
static DETERMINERS: Class = class!("a an the my your our their its every");
static COORDINATORS: Class = class!("and or but и или а но");
static SUBORDINATORS: Class = class!(
    "because if which although unless
     что чтобы чтоб если когда пока хотя потому где куда как который которая которое которые которого которых"
);
static AUXILIARIES: Class = class!("am is are was were be been has have had do does did will would can should");
static SUBJECTS: Class = class!("i you u he she it we they я ты он она оно мы вы они");
static SECOND_PERSON: Class = class!(
    "you u ya your ur you're youre yourself yourselves
     ты тебя тебе тобой твой твоя твое твои твою вы вас вам вами ваш ваша ваше ваши сам сама сами"
);
static THIRD_PERSON: Class =
    class!("he she him her his he's she's hes shes they them they're он она они его ее их ему ей им");
/// Subjects that are no person.
static IMPERSONAL: Class = class!("this that it it's that's thats это этот эта эти этого этой этих этим эту");
static INTERROGATIVES: Class = class!("какой какая какое какие какую какого какому каком каких каким какими");
/// Words that say nothing of their own beside an insult.
static FILLERS: Class = class!(
    "these those what such so very really just all total complete absolute utter real big little one bunch
     piece pile load sack son bag go get off up out shut oh hey lol yo re s m me as too man mother mom mum away
     то тот та те вот вон ну да же ж уж ли бы б ведь еще уже просто
     такой такая такие такое таких весь вся все всех там тут здесь полный полная полные настоящий редкостный самый самая
     реально точно конечно вообще совсем тоже кусок иди идите пошел пошла пошли ах ох ой эх фу эй че мать мама мамка мамаша отсюда"
);
/// Negations that say nothing else. `t` is the end of `don 't`.
static NEGATIVE_PARTICLES: Class = class!("no not never t dont don't cant can't won't isn't ain't не нет ни");
static NEGATIONS: LazyLock<Regex> = LazyLock::new(|| {
    let english = "no|not|never|cannot|none|nobody|noone|nothing?|nowhere|neither|nor|nope|nah|without|hardly|barely|\
        scarcely|t|.*n['’]t|(do|does|did|is|are|was|were|has|have|had|ca|wo|sha|ai|could|should|would|must|need)nt";
    let russian = "не|нет|нету|неа|нельзя|без|безо|вряд|не(чего|чему|чем|кого|кому|кем|где|куда|когда|откуда|зачем)|\
        не(ху[йя]|хер|хрен|фиг)а?";
    Regex::new(&format!("^(?:{english}|{russian})$")).expect("the pattern is valid")
});
static NEGATIVE_CONCORD: LazyLock<Regex> = LazyLock::new(|| {
    let endings =
        "кто|кого|кому|кем|что|че|чего|чему|чем|где|куда|когда|откуда|как.*|сколько|чуть|хуя|(хер|хрен|фиг|черт)а";
    Regex::new(&format!("^ни(?:{endings})?$")).expect("the pattern is valid")
});
const NEGATIVE_PREFIXES: [&str; 10] = ["un", "in", "im", "il", "ir", "dis", "non", "не", "без", "бес"];

/// Words that wait for a noun, though a sentence can end with one.
static MODIFIERS: Class =
    class!("his yo ur these those most such some этот эта эти эту этих этим этого этому этой свои свою одни");
static RUSSIAN_ADJECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^...*(ый|ий|ой|ая|ое|ые|ие|ых|их|ого|ому|ую|ым|ыми|ими)$").expect("the pattern is valid")
});

/// Peoples, religions and minorities, by their own names.
static GROUPS: LazyLock<Regex> = LazyLock::new(|| {
    let english = "women|females|blacks|whites|jews?|muslims?|christians|catholics|hindus|gays?|lesbians?|homosexuals?|\
        trans|transgenders?|immigrants|migrants|refugees|foreigners|mexicans|arabs|asians|africans|indians|chinese|\
        russians|ukrainians|gypsies|disabled";
    let russian = "(евре|ге)(и|ев|ям|ями|ях)|(мусульман|христиан|армян|цыган|татар)(е|ы|ам|ами|ах)?|\
        (украин|кавказ|чечен|дагестан|азербайджан|китай|американ)ц(ы|ев|ам|ами|ах)|(женщин|лесбиянк)(ы|и|ам|ами)|женщин|\
        (таджик|узбек|казах|киргиз|грузин|поляк|негр|араб|азиат|мигрант|инвалид|белорус)(и|ы|ов|ам|ами|ах)|\
        (русск|чернокож)(ие|их|ими)";
    Regex::new(&format!("^(?:{english}|{russian})$")).expect("the pattern is valid")
});

/// And by slurs.
static SLURS: LazyLock<Regex> = LazyLock::new(|| {
    let english = "(nigger|kike|spic|chink|wetback|raghead|paki|gook|dyke)s?|trann(y|ies)";
    let russian =
        "(хохл|москал|кацап|чурк|чурок|хач|хачик|жид|п[ие]ндос|черножоп|ниггер)(ы|и|ов|ей|ам|ям|ами|ями|ые|ых)?";
    Regex::new(&format!("^(?:{english}|{russian})$")).expect("the pattern is valid")
});

pub fn is_slur(word: &str) -> bool {
    SLURS.is_match(word)
}

pub fn is_preposition(word: &str) -> bool {
    PREPOSITIONS.has(word)
}

pub fn is_auxiliary(word: &str) -> bool {
    AUXILIARIES.has(word)
}

pub fn is_negation(word: &str) -> bool {
    NEGATIONS.is_match(word)
}

/// A Russian word such as `ничего`, which negates its clause only if no other word does.
pub fn is_negative_concord(word: &str) -> bool {
    NEGATIVE_CONCORD.is_match(word)
}

/// What the word may be the opposite of.
pub fn without_negative_prefix(word: &str) -> impl Iterator<Item = &str> {
    NEGATIVE_PREFIXES.into_iter().filter_map(|prefix| word.strip_prefix(prefix))
}

pub fn is_modifier(word: &str) -> bool {
    MODIFIERS.has(word) || RUSSIAN_ADJECTIVE.is_match(word)
}

pub fn is_person(word: &str) -> bool {
    SECOND_PERSON.has(word) || THIRD_PERSON.has(word)
}

pub fn is_second_person(word: &str) -> bool {
    SECOND_PERSON.has(word)
}

pub fn is_impersonal(word: &str) -> bool {
    IMPERSONAL.has(word)
}

pub fn is_pronoun(word: &str) -> bool {
    is_person(word) || IMPERSONAL.has(word) || INTERROGATIVES.has(word)
}

/// In English, a verb usually follows such a word.
pub fn precedes_verb(word: &str) -> bool {
    SUBJECTS.has(word) || matches!(word, "to" | "will" | "would" | "can" | "should" | "not" | "t" | "who")
}

pub fn is_group(word: &str) -> bool {
    GROUPS.is_match(word)
}

/// No sentence ends with such a word.
pub fn needs_next(word: &str) -> bool {
    PREPOSITIONS.has(word) || DETERMINERS.has(word) || COORDINATORS.has(word)
}

/// Whether `left` lacks its object when `right` follows it. An empty `right` is punctuation.
pub fn leaves_hanging(left: &str, right: &str) -> bool {
    // English strands prepositions, and piles them up.
    let strict = DETERMINERS.has(left) || (PREPOSITIONS.has(left) && !left.is_ascii());
    let unfinished = needs_next(left) || matches!(left, "не" | "чтобы" | "если");
    (right.is_empty() && unfinished)
        || (left == "не" && right == "не")
        || (strict && (needs_next(right) || AUXILIARIES.has(right)))
}

/// No comma follows such a word, unless it sets something off.
pub fn leans_on_next(word: &str) -> bool {
    needs_next(word) || SUBORDINATORS.has(word) || SUBJECTS.has(word) || AUXILIARIES.has(word)
}

/// A comma stands before such a word.
pub fn opens_clause(word: &str) -> bool {
    SUBORDINATORS.has(word) || matches!(word, "а" | "но" | "but")
}

pub fn carries_meaning(word: &str) -> bool {
    !(leans_on_next(word) || is_pronoun(word) || FILLERS.has(word) || NEGATIVE_PARTICLES.has(word))
}

/// Whether English puts `an` before it.
pub fn takes_an(word: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
    starts(&["hour", "honest", "honor", "honour", "heir", "unin", "unim", "unid"])
        || (starts(&["a", "e", "i", "o", "u"]) && !starts(&["uni", "use", "usu", "eu", "one", "once", "uk"]))
}
