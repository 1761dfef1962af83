//! What a text's scripts say of its language.

use evenkeel_common::text::Script;

use crate::Language;

/// How many letters of each script a text has.
#[derive(Clone, Debug, Default)]
pub struct Letters(Vec<(Script, usize)>);

impl Letters {
    pub fn count(text: &str) -> Self {
        let mut counts: Vec<(Script, usize)> = Vec::new();
        for script in text.chars().filter_map(Script::of) {
            match counts.iter_mut().find(|(counted, _)| *counted == script) {
                Some((_, count)) => *count += 1,
                None => counts.push((script, 1)),
            }
        }
        Self(counts)
    }

    pub fn total(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn of(&self, script: Script) -> usize {
        self.0.iter().find(|(counted, _)| *counted == script).map_or(0, |(_, count)| *count)
    }

    /// The language of the script that has the most weight. A text with no letters is taken for one in Latin letters.
    pub fn language(&self) -> Language {
        let counts = self.0.iter().map(|&(script, count)| (Language::of_script(script), count));
        let (unknown, known): (Vec<_>, Vec<_>) = counts.partition(|(language, _)| language.scripts().is_empty());
        if 2 * unknown.iter().map(|(_, count)| count).sum::<usize>() > self.total() {
            return Language::other();
        }
        let weight = |language: &Language| {
            let letter = language.letter_weight();
            (
                letter * language.scripts().iter().map(|&script| self.of(script)).sum::<usize>(),
                letter,
                language.0.manifest.default_for_scripts,
            )
        };
        let heaviest = known.into_iter().map(|(language, _)| language).max_by_key(weight);
        heaviest.unwrap_or_else(|| Language::of_script(Script::LATIN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_decides() {
        for (text, language) in [
            ("hello", "en"),
            (")))", "en"),
            ("купил роутер Huawei Mate Pro", "ru"),
            ("the word мир means both peace and world", "en"),
            ("東京へ行く by train", "ja"),
            ("γεια σου ok", "other"),
        ] {
            assert_eq!(Letters::count(text).language().code(), language, "{text}");
        }
    }
}
