//! What a classifier's labels mean, whatever their names and order.

use evenkeel_common::table::same_name;
use indexmap::IndexMap;

pub const TOXIC: &str = "toxic";
/// The writer's own risk.
pub const SELF_HARM: &str = "self_harm";
/// The abuse is someone else's, which the writer reports. It guides detoxification, and callers don't see it.
pub const QUOTED: &str = "quoted";

/// The labels of the built-in models, which a policy may always name.
pub const BUILT_IN: [&str; 8] =
    [TOXIC, "severe_toxic", "obscene", "threat", "insult", "identity_hate", "sexual", SELF_HARM];

const TOXIC_NAMES: [&str; 3] = [TOXIC, "toxicity", "offensive"];
const CLEAN_NAMES: [&str; 9] =
    ["neutral", "non-toxic", "not toxic", "normal", "clean", "ok", "O", "non-offensive", "nothate"];

/// What other classifiers, such as Detoxify's, and data sets call our labels.
const SYNONYMS: [(&str, &str); 7] = [
    ("toxicity", TOXIC),
    ("severe_toxicity", "severe_toxic"),
    ("obscenity", "obscene"),
    ("profanity", "obscene"),
    ("identity_attack", "identity_hate"),
    ("hate", "identity_hate"),
    ("sexual_explicit", "sexual"),
];

/// Our name for a label, however it is spelt.
pub fn standard_name(label: &str) -> Option<&'static str> {
    let mut names = BUILT_IN.into_iter().map(|name| (name, name)).chain(SYNONYMS);
    names.find(|(name, _)| same_name(label, name)).map(|(_, standard)| standard)
}

/// Whether two names are of one label.
pub fn same(a: &str, b: &str) -> bool {
    a == b || standard_name(a).is_some_and(|name| standard_name(b) == Some(name))
}

/// Whether the label is a reason to call a text toxic.
pub fn is_abuse(label: &str) -> bool {
    ![SELF_HARM, QUOTED].contains(&label)
}

/// Whether a label or a tag stands for the absence of toxicity.
pub fn is_clean(label: &str) -> bool {
    CLEAN_NAMES.iter().any(|name| same_name(label, name))
}

/// The overall score among a head's probabilities. Of two classes with no telling name, the second is the toxic one.
fn toxicity(labels: &[String], probabilities: &[f32]) -> f32 {
    let named = labels.iter().position(|label| TOXIC_NAMES.iter().any(|name| same_name(label, name)));
    match (named, labels.iter().position(|label| is_clean(label))) {
        (Some(toxic), _) => probabilities[toxic],
        (None, Some(clean)) => 1.0 - probabilities[clean],
        (None, None) if labels.len() == 2 => probabilities[1],
        (None, None) => probabilities.iter().copied().fold(0.0, f32::max),
    }
}

/// The scores to report: `toxic` first, then each kind of toxicity that the head names. A kind that we know by
/// another name comes under both, since our rules read ours and a user's policy may name the model's.
pub fn scores(labels: &[String], probabilities: &[f32]) -> IndexMap<String, f32> {
    let mut scores = IndexMap::from([(TOXIC.to_owned(), toxicity(labels, probabilities))]);
    let is_placeholder = |label: &str| labels.len() <= 2 && label.starts_with("LABEL_");
    for (label, &probability) in labels.iter().zip(probabilities) {
        if !is_clean(label) && !is_placeholder(label) && !same_name(label, TOXIC) {
            for name in standard_name(label).into_iter().chain([label.as_str()]) {
                let score = scores.entry(name.to_owned()).or_insert(probability);
                *score = score.max(probability);
            }
        }
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reported(labels: &[&str], probabilities: &[f32]) -> Vec<(String, f32)> {
        let labels: Vec<String> = labels.iter().map(|&label| label.to_owned()).collect();
        scores(&labels, probabilities).into_iter().collect()
    }

    #[test]
    fn the_toxic_class_is_found_in_any_order() {
        let only_toxic = [(TOXIC.to_owned(), 0.75)];
        assert_eq!(reported(&["neutral", "toxic"], &[0.25, 0.75]), only_toxic);
        assert_eq!(reported(&["TOXIC", "neutral"], &[0.75, 0.25]), only_toxic);
        assert_eq!(reported(&["LABEL_0", "LABEL_1"], &[0.25, 0.75]), only_toxic);
        assert_eq!(reported(&["LABEL_0"], &[0.75]), only_toxic);
    }

    #[test]
    fn detoxifys_labels_come_under_our_names_and_their_own() {
        let labels = ["toxicity", "severe_toxicity", "identity_attack", "Threat", "sexual_explicit"];
        let scores: IndexMap<_, _> = reported(&labels, &[0.9, 0.1, 0.8, 0.3, 0.2]).into_iter().collect();
        let ours = [TOXIC, "severe_toxic", "identity_hate", "threat", "sexual"];
        for names in [ours, labels] {
            assert_eq!(names.map(|name| scores[name]), [0.9, 0.1, 0.8, 0.3, 0.2]);
        }
    }

    #[test]
    fn a_head_without_a_toxic_class_still_gives_a_score() {
        assert_eq!(reported(&["insult", "non-toxic"], &[0.5, 0.25])[0].1, 0.75);
        assert_eq!(reported(&["insult", "threat", "spam"], &[0.5, 0.75, 0.0])[0].1, 0.75);
    }
}
