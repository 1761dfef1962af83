//! The flags with which a command chooses a language and a policy.

use std::collections::BTreeMap;
use std::str::FromStr;

use evenkeel_language::LanguageChoice;
use evenkeel_moderation::toxicity::{Action, Actions, Choices, Policy, PolicyChoice};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "toxicity-choices")]
pub struct ChoiceArgs {
    /// The texts' language, such as en or ru; `auto` finds each text's own
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// `games`, `support`, or a policy of the config file
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    /// Terms that are never toxic and never edited
    #[arg(long, value_name = "TERMS", value_delimiter = ',')]
    allow: Vec<String>,
    /// Terms that are always toxic, in any form or disguise
    #[arg(long, value_name = "TERMS", value_delimiter = ',')]
    block: Vec<String>,
    /// A label's own threshold, such as threat=0.3
    #[arg(long, value_name = "LABEL=SCORE", value_delimiter = ',', value_parser = label_threshold)]
    label_threshold: Vec<(String, f32)>,
    /// What detoxification does about a label: pass, mask, rewrite or block
    #[arg(long, value_name = "LABEL=ACTION", value_delimiter = ',', value_parser = label_action)]
    action: Vec<(String, Action)>,
}

fn label_action(flag: &str) -> Result<(String, Action), &'static str> {
    for_label(flag).ok_or("write a label and pass, mask, rewrite or block, such as obscene=pass")
}

fn label_threshold(flag: &str) -> Result<(String, f32), &'static str> {
    for_label(flag).ok_or("write a label and a number, such as threat=0.3")
}

fn for_label<T: FromStr>(flag: &str) -> Option<(String, T)> {
    flag.split_once('=').and_then(|(label, value)| Some((label.to_owned(), value.parse().ok()?)))
}

impl From<ChoiceArgs> for Choices {
    fn from(args: ChoiceArgs) -> Self {
        let own = Policy {
            extends: None,
            allow: args.allow,
            block: args.block,
            thresholds: BTreeMap::from_iter(args.label_threshold),
            actions: Actions(BTreeMap::from_iter(args.action)),
        };
        Self { language: args.language, threshold: None, policy: args.policy.map(PolicyChoice::Named), own }
    }
}
