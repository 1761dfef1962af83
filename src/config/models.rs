//! The flags that choose models, and where and how they run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use evenkeel_engine::inference;
use evenkeel_engine::model::{DeviceChoice, Hub, Precision};
use evenkeel_models::{Choice, EndpointSettings, Preset, builtin};

use super::choice;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "models")]
pub struct ModelFlags {
    /// Where models run. `auto` takes the GPUs if this build has CUDA and finds any
    #[arg(long, global = true, env = "EVENKEEL_DEVICE", value_parser = choice::<DeviceChoice>(), default_value = "auto")]
    device: DeviceChoice,
    /// `auto` is int8 on the CPU and f16 on a GPU, or f32 for a model whose results that would change
    #[arg(long, global = true, env = "EVENKEEL_PRECISION", value_parser = choice::<Precision>(), default_value = "auto")]
    precision: Precision,
    /// A set of models
    #[arg(long, global = true, env = "EVENKEEL_PRESET", value_parser = choice::<Preset>(), default_value = "default")]
    preset: Preset,
    /// Fill a role with a hub model, a folder, or `none`; a generator may be an OpenAI-compatible URL, to which toxic
    /// messages are then sent. With no LANGUAGE it holds for all
    #[arg(
        long = "use",
        value_name = "LANGUAGE.ROLE=MODEL",
        global = true,
        env = "EVENKEEL_USE",
        value_delimiter = ','
    )]
    choices: Vec<Choice>,
    /// The model to ask for at a generator's URL
    #[arg(long, value_name = "NAME", global = true, env = "EVENKEEL_GENERATOR_MODEL")]
    generator_model: Option<String>,
    /// The API key for a generator's URL
    #[arg(long, value_name = "KEY", global = true, env = "EVENKEEL_GENERATOR_KEY", hide_env_values = true)]
    generator_key: Option<String>,
    /// How long to wait for a generator's URL before going on without its rewrites
    #[arg(long, value_name = "TIME", global = true, env = "EVENKEEL_GENERATOR_TIMEOUT", default_value = "10s", value_parser = humantime::parse_duration)]
    generator_timeout: Duration,
    /// Where models are downloaded to [default: the Hugging Face cache]
    #[arg(long, value_name = "DIR", global = true, env = "EVENKEEL_MODELS_DIR")]
    models_dir: Option<PathBuf>,
    /// Download nothing. HF_HUB_OFFLINE=1 does the same
    #[arg(long, global = true, env = "EVENKEEL_OFFLINE", value_parser = clap::builder::BoolishValueParser::new())]
    offline: bool,
    /// Whether `HF_HUB_OFFLINE` was set when the flags were read.
    #[arg(skip = hub_variable_says_offline())]
    pub offline_by_variable: bool,
    /// A mirror of the model hub [default: HF_ENDPOINT, or huggingface.co]
    #[arg(long, value_name = "URL", global = true, env = "EVENKEEL_HUB")]
    hub: Option<String>,
    /// Threads that run models on the CPU [default: the cores that the cgroup allows]
    #[arg(long, value_name = "N", global = true, env = "EVENKEEL_THREADS")]
    threads: Option<NonZeroUsize>,
    /// Refuse an interactive request when more work than this waits ahead of it
    #[arg(long, value_name = "TIME", global = true, env = "EVENKEEL_INTERACTIVE_BACKLOG", default_value = "1s", value_parser = humantime::parse_duration)]
    interactive_backlog: Duration,
    /// Refuse a bulk request when more work than this waits ahead of it
    #[arg(long, value_name = "TIME", global = true, env = "EVENKEEL_BULK_BACKLOG", default_value = "60s", value_parser = humantime::parse_duration)]
    bulk_backlog: Duration,
}

fn hub_variable_says_offline() -> bool {
    std::env::var("HF_HUB_OFFLINE").is_ok_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

impl From<ModelFlags> for evenkeel_models::Settings {
    fn from(flags: ModelFlags) -> Self {
        let ModelFlags { device, precision, threads, interactive_backlog, bulk_backlog, preset, choices, .. } = flags;
        let hub = Hub {
            folder: flags.models_dir.unwrap_or_else(Hub::usual_folder),
            offline: flags.offline || flags.offline_by_variable,
            endpoint: flags.hub,
            refresh: false,
            library: Some(&builtin::BuiltIn),
        };
        let engine = inference::Settings { device, precision, hub, threads, interactive_backlog, bulk_backlog };
        let endpoint = EndpointSettings {
            model: flags.generator_model,
            key: flags.generator_key,
            timeout: flags.generator_timeout,
        };
        Self { engine, preset, choices, endpoint }
    }
}
