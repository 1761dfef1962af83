//! Which model fills each role: the user's choice, or else the preset's.

use std::str::FromStr;

use evenkeel_common::Result;
use evenkeel_engine::inference;
use evenkeel_engine::model::Source;
use evenkeel_language::Language;
use itertools::Itertools;
use strum::VariantArray;

use super::Role;

#[derive(Clone)]
pub struct Settings {
    pub engine: inference::Settings,
    pub preset: Preset,
    pub choices: Vec<Choice>,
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
            Some(("en", role)) => (Some(Language::En), role),
            Some(("ru", role)) => (Some(Language::Ru), role),
            Some((other, _)) => return Err(format!("the language is en or ru, not {other}")),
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
    pub(super) fn source(&self, role: Role, language: Language) -> Result<Option<Source>> {
        let chosen = |role| {
            self.choices
                .iter()
                .rfind(|choice| choice.role == role && choice.language.is_none_or(|only| only == language))
        };
        let choice = chosen(role).or_else(|| chosen(Role::Toxicity).filter(|_| role == Role::ToxicWords));
        // A preset's second opinion is meant for its own classifier.
        let has_default = role != Role::SecondOpinion || chosen(Role::Toxicity).is_none();
        let default = role.default_model(language, self.preset).filter(|_| has_default);
        let model = choice.map(|choice| choice.model.as_str()).or(default);
        let source = model.filter(|&model| model != "none").map(str::parse::<Source>).transpose();
        source.map_err(|cause| cause.prefixed(&format!("--use {language}.{role}")))
    }
}
