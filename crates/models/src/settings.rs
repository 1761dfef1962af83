//! Which model fills each role: the user's choice, or else that of the language's pack.

use std::str::FromStr;

use evenkeel_engine::inference;
use evenkeel_language::Language;
use itertools::Itertools;
use strum::VariantArray;

use super::defaults::Defaults;
use super::{EndpointSettings, Role};

#[derive(Clone)]
pub struct Settings {
    pub engine: inference::Settings,
    pub preset: Preset,
    pub choices: Vec<Choice>,
    pub endpoint: EndpointSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Preset {
    Default,
    /// The models of the published systems
    Papers,
    /// A small English toxicity model
    Fast,
}

/// One `--use`.
#[derive(Clone, Debug)]
pub struct Choice {
    language: Option<Language>,
    role: Role,
    model: String,
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (slot, model) =
            text.split_once('=').ok_or("write LANGUAGE.ROLE=MODEL, such as en.toxicity=unitary/toxic-bert")?;
        let (language, role) = match slot.split_once('.') {
            None => (None, slot),
            Some((code, role)) => (Some(code.parse()?), role),
        };
        let role = role
            .parse()
            .map_err(|_| format!("{role} is no role; the roles are {}", Role::VARIANTS.iter().join(", ")))?;
        Ok(Self { language, role, model: model.to_owned() })
    }
}

impl Settings {
    pub fn with_model(mut self, language: Language, role: Role, model: &str) -> Self {
        self.choices.push(Choice { language: Some(language), role, model: model.to_owned() });
        self
    }

    /// The last `--use` for the role wins. Toxic words follow a chosen classifier, so that both agree on what is toxic.
    pub(super) fn model<'a>(&'a self, role: Role, language: Language, defaults: &'a Defaults) -> Option<&'a str> {
        let chosen = |role| {
            self.choices
                .iter()
                .rfind(|choice| choice.role == role && choice.language.is_none_or(|only| only == language))
        };
        let choice = chosen(role).or_else(|| chosen(Role::Toxicity).filter(|_| role == Role::ToxicWords));
        // A preset's second opinion is meant for its own classifier.
        let has_default = role != Role::SecondOpinion || chosen(Role::Toxicity).is_none();
        let default = defaults.get(&role).map(String::as_str).filter(|_| has_default);
        choice.map(|choice| choice.model.as_str()).or(default).filter(|&model| model != "none")
    }
}
