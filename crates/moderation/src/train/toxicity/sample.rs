//! Choosing the rows that the encoder trains on, and filling the slots of sentence frames.

use std::collections::BTreeMap;
use std::path::Path;

use evenkeel_common::Result;
use evenkeel_common::table::Table;
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};

use super::tables::Text;

const FILLS_OF_A_FRAME: usize = 8;
/// An easy text's chance of being drawn, beside a wholly misjudged one's.
const EASY: f32 = 0.12;
const SHORT_CHARACTERS: usize = 100;

/// The indices of `count` texts. From a larger table they are half toxic if it has so many, and lean to the short ones
/// and those that `guesses` got wrong. A smaller table is repeated.
pub fn draw(texts: &[Text], guesses: &[f32], count: usize, random: &mut impl Rng) -> Vec<usize> {
    let mut wait = |index: usize| {
        let shortness = SHORT_CHARACTERS as f32 / texts[index].text.chars().count().max(SHORT_CHARACTERS) as f32;
        -random.random::<f32>().ln() / (shortness * (EASY + (texts[index].toxic - guesses[index]).abs()))
    };
    let waits = (0..texts.len()).map(|index| (wait(index), index)).sorted_by(|a, b| a.0.total_cmp(&b.0));
    let (toxic, clean): (Vec<_>, Vec<_>) = waits.map(|(_, index)| index).partition(|&index| texts[index].is_toxic());
    toxic.into_iter().interleave(clean).collect_vec().into_iter().cycle().take(count).collect()
}

/// The values of each `{slot}`. The same frames with many groups' names in them teach that a name is not the abuse.
#[derive(Default)]
pub struct Slots(BTreeMap<String, Vec<String>>);

impl Slots {
    pub fn read(path: &Path) -> Result<Self> {
        let table = Table::open(path, &[&["slot"], &["values"]])?;
        let (slot, values) = (table.column(&["slot"])?, table.column(&["values"])?);
        let mut slots = Self::default();
        for row in table {
            let row = row?;
            let values = row.text(values).split('|').map(|value| value.trim().to_owned());
            slots.0.entry(format!("{{{}}}", row.text(slot))).or_default().extend(values);
        }
        Ok(slots)
    }

    /// Several fillings of a frame, or any other text as it is.
    pub fn fill(&self, frame: Text, random: &mut impl Rng) -> Vec<Text> {
        let used = self.0.iter().filter(|(slot, _)| frame.text.contains(*slot)).collect_vec();
        if used.is_empty() {
            return vec![frame];
        }
        let filled = (0..FILLS_OF_A_FRAME).map(|_| {
            let text = used.iter().fold(frame.text.clone(), |text, (slot, values)| {
                text.replace(*slot, values.choose(random).expect("splitting gives at least one value"))
            });
            // Filling moves the words, so only the absence of spans still holds.
            Text { text, spans: frame.spans.clone().filter(Vec::is_empty), ..frame.clone() }
        });
        filled.collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;

    #[test]
    fn a_draw_is_balanced_and_a_small_table_is_repeated() {
        let texts = (0..100).map(|n| Text { toxic: f32::from(n < 10), ..Text::default() }).collect_vec();
        let mut random = StdRng::seed_from_u64(1);
        let drawn = draw(&texts, &[0.5; 100], 16, &mut random);
        assert_eq!((drawn.iter().unique().count(), drawn.iter().filter(|&&index| index < 10).count()), (16, 8));
        assert!(draw(&texts, &[0.5; 100], 300, &mut random).into_iter().counts().values().all(|&times| times == 3));
    }
}
