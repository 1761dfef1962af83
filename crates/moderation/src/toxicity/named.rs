//! The policies that have names: the built-in ones, and those of the config file.

use std::collections::BTreeMap;
use std::sync::Arc;

use evenkeel_common::{Error, NO_DEADLINE, Result};
use evenkeel_models::Job;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::checks::check_labels;
use super::labels::{SELF_HARM, TOXIC};
use super::policy::{Policy, Rules};
use super::thresholds::LIKELY;
use super::{Action, Actions, Threshold};

/// Talk of killing in play often scores a little over even odds, with no kind of abuse to show for it.
const TOXIC_IN_GAMES: f32 = 0.8;

fn built_in() -> BTreeMap<String, Policy> {
    let serious = ["severe_toxic", "threat", "identity_hate", "sexual", SELF_HARM].map(|label| (label, LIKELY));
    let thresholds = serious.into_iter().chain([(TOXIC, TOXIC_IN_GAMES)]);
    let games = Policy {
        thresholds: thresholds.map(|(label, score)| (label.to_owned(), score)).collect(),
        actions: Actions(["obscene", "insult"].map(|label| (label.to_owned(), Action::Pass)).into()),
        ..Policy::default()
    };
    let support = Policy { actions: Actions::passing_everything(), ..Policy::default() };
    [("games".to_owned(), games), ("support".to_owned(), support)].into()
}

/// Checked and compiled, each with all that it inherits.
pub struct NamedPolicies(BTreeMap<String, Named>);

struct Named {
    rules: Arc<Rules>,
    built_in: bool,
    extends: Option<String>,
}

/// A policy with all that it inherits. Its terms are left out, since a block list helps whoever wants to evade it.
#[derive(Serialize, ToSchema)]
pub struct PolicySummary {
    pub name: String,
    /// False for one of the config file.
    pub built_in: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<String>,
    #[schema(value_type = BTreeMap<String, Threshold>)]
    pub thresholds: BTreeMap<String, f32>,
    pub actions: Actions,
}

impl NamedPolicies {
    /// A configured policy takes the place of a built-in one of its name.
    pub fn new(configured: &BTreeMap<String, Policy>) -> Result<Self> {
        let built_in = built_in();
        let named = built_in.keys().chain(configured.keys()).unique().map(|name| {
            let compile = || {
                let mut rules = Rules::new(resolve(name, configured, &built_in)?, NO_DEADLINE)?;
                while !rules.is_compiled() {
                    rules.compile_next_term();
                }
                Ok(Arc::new(rules))
            };
            let (rules, own) = (compile().map_err(in_policy(name))?, configured.get(name));
            let extends = own.and_then(|policy| policy.extends.clone());
            Ok((name.clone(), Named { rules, built_in: own.is_none(), extends }))
        });
        named.collect::<Result<_>>().map(Self)
    }

    /// Finds a misspelt label now, and not with each request. It may need the models.
    pub fn check_labels(&self, job: &Job) -> Result<()> {
        self.0.iter().try_for_each(|(name, named)| check_labels(job, &named.rules.policy).map_err(in_policy(name)))
    }

    pub fn is_configured(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|named| !named.built_in)
    }

    pub fn summaries(&self) -> Vec<PolicySummary> {
        let summary = |(name, named): (&String, &Named)| {
            let Policy { thresholds, actions, .. } = &named.rules.policy;
            let (name, extends) = (name.clone(), named.extends.clone());
            PolicySummary {
                name,
                built_in: named.built_in,
                extends,
                thresholds: thresholds.clone(),
                actions: actions.clone(),
            }
        };
        self.0.iter().map(summary).collect()
    }

    /// `field` is where the request gave the name.
    pub(super) fn get(&self, field: &str, name: &str) -> Result<&Arc<Rules>> {
        self.0.get(name).map(|named| &named.rules).ok_or_else(|| unknown(field, name))
    }
}

fn resolve(name: &str, configured: &BTreeMap<String, Policy>, built_in: &BTreeMap<String, Policy>) -> Result<Policy> {
    let (mut names, mut line) = (Vec::new(), Vec::new());
    let mut next = Some(name);
    while let Some(name) = next {
        // A policy that extends its own name extends the built-in one that it hides.
        let hidden = built_in.get(name).filter(|_| names.last() == Some(&name));
        if hidden.is_none() && names.contains(&name) {
            return Err(Error::Invalid(format!("extends goes in a circle: {}, {name}", names.join(", "))));
        }
        let policy = hidden.or(configured.get(name)).or(built_in.get(name)).ok_or_else(|| unknown("extends", name))?;
        next = policy.extends.as_deref();
        names.push(name);
        line.push(policy);
    }
    line.into_iter().try_rfold(Policy::default(), |parent, policy| policy.clone().over(parent, NO_DEADLINE))
}

fn unknown(field: &str, name: &str) -> Error {
    Error::Invalid(format!(
        "{field}: there is no policy named {name:?}; use {}, or add [policies.NAME] to the config file",
        built_in().keys().join(" or ")
    ))
}

fn in_policy(name: &str) -> impl Fn(Error) -> Error {
    move |cause| Error::Invalid(format!("policy {name}: {cause}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn named(configured: Value) -> Result<NamedPolicies> {
        NamedPolicies::new(&serde_json::from_value(configured).unwrap())
    }

    fn policy(named: &NamedPolicies, name: &str) -> Policy {
        named.get("policy", name).unwrap().policy.clone()
    }

    #[test]
    fn a_policy_inherits_and_holds_where_it_differs() {
        let named = named(json!({
            "adults": {"extends": "games", "allow": ["Noob", "scrub"], "block": ["gold"]},
            "kids": {"extends": "adults", "block": ["noob"], "actions": {"insult": "mask"}, "thresholds": {"threat": 0.25}},
        }));
        let kids = policy(&named.unwrap(), "kids");
        assert_eq!((kids.allow.join(" "), kids.block.join(" ")), ("scrub".into(), "gold noob".into()));
        assert_eq!((kids.actions.0["obscene"], kids.actions.0["insult"]), (Action::Pass, Action::Mask));
        assert_eq!((kids.thresholds["threat"], kids.thresholds[TOXIC]), (0.25, TOXIC_IN_GAMES));
    }

    #[test]
    fn a_configured_policy_hides_or_extends_the_built_in_one_of_its_name() {
        let configured =
            json!({"games": {"extends": "games", "block": ["gold"]}, "support": {}, "clan": {"extends": "games"}});
        let named = named(configured).unwrap();
        assert_eq!(policy(&named, "support"), Policy::default());
        assert_eq!(policy(&named, "clan"), Policy { block: vec!["gold".into()], ..built_in()["games"].clone() });
        assert!(named.is_configured("games") && !NamedPolicies::new(&BTreeMap::new()).unwrap().is_configured("games"));
    }

    #[test]
    fn a_circle_or_a_missing_parent_is_named() {
        for (configured, cause) in [
            (json!({"a": {"extends": "b"}, "b": {"extends": "a"}}), "policy a: extends goes in a circle: a, b, a"),
            (json!({"a": {"extends": "a"}}), "circle: a, a"),
            (json!({"a": {"extends": "gaming"}}), r#"policy a: extends: there is no policy named "gaming""#),
        ] {
            let error = named(configured).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
