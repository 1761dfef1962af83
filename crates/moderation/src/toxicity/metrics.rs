//! What Prometheus is told of users' messages. Rewrites and evaluations are scored too, and are not counted.

use evenkeel_language::Language;
use indexmap::IndexMap;
use metrics::{Label, counter, histogram};

use super::{Criteria, Verdict};

impl Criteria {
    pub fn count(&self, verdict: &Verdict) {
        self.count_scores(verdict.language, &verdict.labels, &verdict.flags);
    }

    pub fn count_scores(&self, language: Language, labels: &IndexMap<String, f32>, flags: &[String]) {
        let (language, policy) = (Label::new("language", language.code()), self.policy_label());
        counter!("evenkeel_messages_total", vec![language.clone(), policy.clone()]).increment(1);
        for flag in flags {
            let labels = vec![Label::new("flag", flag.clone()), language.clone(), policy.clone()];
            counter!("evenkeel_flags_total", labels).increment(1);
        }
        // Each language too would make thousands of series for a policy.
        for (label, &score) in labels {
            histogram!("evenkeel_toxicity_score", vec![Label::new("label", label.clone()), policy.clone()])
                .record(score);
        }
    }

    pub(crate) fn policy_label(&self) -> Label {
        Label::new("policy", self.policy_name.clone())
    }
}
