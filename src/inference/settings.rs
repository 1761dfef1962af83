//! The flags that choose models, and where and how they run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;
use strum::VariantArray;

use super::Role;
use crate::Result;
use crate::model::{DeviceChoice, Devices, Hub, LoadOptions, Precision, Source};
use crate::text::Language;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "models")]
pub struct Settings {
    /// Where models run. `auto` takes the GPUs if this build has CUDA and finds any
    #[arg(long, global = true, env = "EVENKEEL_DEVICE", default_value = "auto")]
    pub device: DeviceChoice,
    /// `auto` is int8 on the CPU and f16 on a GPU, or f32 for a model whose results that would change
    #[arg(long, global = true, env = "EVENKEEL_PRECISION", default_value = "auto")]
    pub precision: Precision,
    /// A set of models
    #[arg(long, global = true, env = "EVENKEEL_PRESET", default_value = "default")]
    pub preset: Preset,
    /// Fill a role with a hub model, a folder, or `none`. With no LANGUAGE it holds for both
    #[arg(
        long = "use",
        value_name = "LANGUAGE.ROLE=MODEL",
        global = true,
        env = "EVENKEEL_USE",
        value_delimiter = ','
    )]
    pub choices: Vec<Choice>,
    /// Where models are downloaded to [default: the Hugging Face cache]
    #[arg(long, value_name = "DIR", global = true, env = "EVENKEEL_MODELS_DIR")]
    pub models_dir: Option<PathBuf>,
    /// Download nothing. HF_HUB_OFFLINE=1 does the same
    #[arg(long, global = true, env = "EVENKEEL_OFFLINE", value_parser = clap::builder::BoolishValueParser::new())]
    pub offline: bool,
    /// Whether `HF_HUB_OFFLINE` was set when the flags were read.
    #[arg(skip = hub_variable_says_offline())]
    pub offline_by_variable: bool,
    /// A mirror of the model hub [default: HF_ENDPOINT, or huggingface.co]
    #[arg(long, value_name = "URL", global = true, env = "EVENKEEL_HUB")]
    pub hub: Option<String>,
    /// Threads that run models on the CPU [default: the cores that the cgroup allows]
    #[arg(long, value_name = "N", global = true, env = "EVENKEEL_THREADS")]
    pub threads: Option<NonZeroUsize>,
    /// Refuse an interactive request when more work than this waits ahead of it
    #[arg(long, value_name = "TIME", global = true, env = "EVENKEEL_INTERACTIVE_BACKLOG", default_value = "1s", value_parser = humantime::parse_duration)]
    pub interactive_backlog: Duration,
    /// Refuse a bulk request when more work than this waits ahead of it
    #[arg(long, value_name = "TIME", global = true, env = "EVENKEEL_BULK_BACKLOG", default_value = "60s", value_parser = humantime::parse_duration)]
    pub bulk_backlog: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    Default,
    /// The models of the published systems
    Papers,
    /// A small English toxicity model
    Fast,
}

fn hub_variable_says_offline() -> bool {
    std::env::var("HF_HUB_OFFLINE").is_ok_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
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

    pub fn hub(&self) -> Hub {
        let folder = self.models_dir.clone().unwrap_or_else(Hub::usual_folder);
        Hub { folder, offline: self.offline || self.offline_by_variable, endpoint: self.hub.clone(), refresh: false }
    }

    pub fn load_options(&self) -> Result<LoadOptions> {
        Ok(LoadOptions {
            devices: Devices::choose(self.device, self.precision)?,
            precision: self.precision,
            models_folder: self.hub().folder,
        })
    }

    /// `None` when the models run on GPUs.
    pub fn cpu_threads(&self, devices: &Devices) -> Option<usize> {
        // The standard library's count follows the cgroup's quota and the affinity mask.
        let allowed = || std::thread::available_parallelism().map_or(1, usize::from);
        devices.is_cpu().then(|| self.threads.map_or_else(allowed, usize::from))
    }
}
