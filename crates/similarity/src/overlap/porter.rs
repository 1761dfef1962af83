//! Porter's stemmer of 1980 with NLTK's amendments, which is the one in `rouge_score`.
//! Snowball's English stemmer is its successor and gives other stems, and so other scores.

type Rules = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
const DOUBLE_SUFFIXES: Rules = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"), ("bli", "ble"),
    ("entli", "ent"), ("eli", "e"), ("ousli", "ous"), ("ization", "ize"), ("ation", "ate"), ("ator", "ate"),
    ("alism", "al"), ("iveness", "ive"), ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"), ("iviti", "ive"),
    ("biliti", "ble"), ("fulli", "ful"),
];
const DERIVING_SUFFIXES: Rules =
    &[("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""), ("ness", "")];
#[rustfmt::skip]
const LAST_SUFFIXES: Rules = &[
    ("al", ""), ("ance", ""), ("ence", ""), ("er", ""), ("ic", ""), ("able", ""), ("ible", ""), ("ant", ""),
    ("ement", ""), ("ment", ""), ("ent", ""), ("ou", ""), ("ism", ""), ("ate", ""), ("iti", ""), ("ous", ""),
    ("ive", ""), ("ize", ""),
];

/// Stems a lower-case ASCII word of more than two letters in place.
pub fn stem(word: &mut String) {
    if let Some(stem) = irregular(word) {
        return word.replace_range(.., stem);
    }
    remove_plural(word);
    remove_participle(word);
    if word.strip_suffix('y').is_some_and(|stem| stem.len() > 1 && consonants(stem).last() == Some(true)) {
        replace(word, "y", "i");
    }
    apply(word, &[("alli", "al")], 1);
    apply(word, DOUBLE_SUFFIXES, 1);
    if word.ends_with("logi") && measure(&word[..word.len() - 3]) > 0 {
        word.pop();
    }
    apply(word, DERIVING_SUFFIXES, 1);
    let last = if word.ends_with("sion") || word.ends_with("tion") { &[("ion", "")] } else { LAST_SUFFIXES };
    apply(word, last, 2);
    if word.strip_suffix('e').is_some_and(|stem| measure(stem) > usize::from(ends_short(stem))) {
        word.pop();
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

fn irregular(word: &str) -> Option<&'static str> {
    Some(match word {
        "sky" | "skies" => "sky",
        "dying" => "die",
        "lying" => "lie",
        "tying" => "tie",
        "news" => "news",
        "inning" | "innings" => "inning",
        "outing" | "outings" => "outing",
        "canning" | "cannings" => "canning",
        "howe" => "howe",
        "proceed" => "proceed",
        "exceed" => "exceed",
        "succeed" => "succeed",
        _ => return None,
    })
}

fn remove_plural(word: &mut String) {
    if word.ends_with("sses") || (word.ends_with("ies") && word.len() != 4) {
        replace(word, "es", "");
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
}

fn remove_participle(word: &mut String) {
    if word.ends_with("ied") {
        return replace(word, if word.len() == 4 { "d" } else { "ed" }, "");
    }
    if word.ends_with("eed") {
        return apply(word, &[("eed", "ee")], 1);
    }
    let stem = word.strip_suffix("ed").or_else(|| word.strip_suffix("ing"));
    let Some(length) = stem.filter(|stem| consonants(stem).any(|consonant| !consonant)).map(str::len) else { return };
    word.truncate(length);
    let doubled = matches!(word.as_bytes(), [.., a, b] if a == b) && consonants(word).last() == Some(true);
    if doubled && !word.ends_with(['l', 's', 'z']) {
        word.pop();
    } else if ["at", "bl", "iz"].iter().any(|end| word.ends_with(end))
        || (!doubled && measure(word) == 1 && ends_short(word))
    {
        word.push('e');
    }
}

/// Only the first rule whose suffix the word has is tried.
fn apply(word: &mut String, rules: Rules, least_measure: usize) {
    // Comparing the last letter first spares nearly every call of `memcmp`.
    let last = word.as_bytes().last();
    let rule = rules.iter().find(|(suffix, _)| suffix.as_bytes().last() == last && word.ends_with(suffix));
    if let Some((suffix, replacement)) = rule
        && measure(&word[..word.len() - suffix.len()]) >= least_measure
    {
        replace(word, suffix, replacement);
    }
}

fn replace(word: &mut String, suffix: &str, replacement: &str) {
    word.truncate(word.len() - suffix.len());
    word.push_str(replacement);
}

/// For each letter, whether it is a consonant. A `y` is one unless it follows one.
fn consonants(word: &str) -> impl Iterator<Item = bool> {
    word.bytes().scan(false, |consonant, letter| {
        *consonant = match letter {
            b'a' | b'e' | b'i' | b'o' | b'u' => false,
            b'y' => !*consonant,
            _ => true,
        };
        Some(*consonant)
    })
}

/// How many times a consonant follows a vowel.
fn measure(word: &str) -> usize {
    consonants(word).fold((true, 0), |(before, count), now| (now, count + usize::from(now && !before))).1
}

/// Whether the word ends in a short syllable, like `hop`.
fn ends_short(word: &str) -> bool {
    let last_three = consonants(word).fold([true; 3], |[_, second, third], next| [second, third, next]);
    last_three == [true, false, true] && (word.len() == 2 || !word.ends_with(['w', 'x', 'y']))
}

#[cfg(test)]
mod tests {
    #[test]
    fn stems_equal_nltks() {
        let words =
            "caresses ties dying agreed hopping filing falling happy generally analogy adoption owed controlled";
        let stems = "caress tie die agre hop file fall happi gener analog adopt owe control";
        for (word, expected) in words.split(' ').zip(stems.split(' ')) {
            let mut stem = word.to_owned();
            super::stem(&mut stem);
            assert_eq!(stem, expected, "{word}");
        }
    }
}
