//! The settings of `evenkeel serve`.

use std::net::SocketAddr;

use evenkeel_models::Role;

use super::http::access;
use super::http::limits::Limits;
use super::http::server::Timeouts;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(clap::Args)]
#[group(id = "server")]
pub struct Settings {
    /// The address to listen on; any but loopback needs --api-key
    #[arg(long, value_name = "IP:PORT", env = "EVENKEEL_LISTEN", default_value = DEFAULT_ADDRESS)]
    pub(super) listen: SocketAddr,
    /// The jobs to serve; without `bias` no database is opened
    #[arg(long, value_name = "JOBS", value_enum, value_delimiter = ',', env = "EVENKEEL_ENABLE")]
    #[arg(default_value = "toxicity,detox,similarity,bias")]
    pub(super) enable: Vec<Feature>,
    #[command(flatten, next_help_heading = "Access")]
    pub(super) access: access::Settings,
    #[command(flatten, next_help_heading = "Limits")]
    pub(super) limits: Limits,
    #[command(flatten)]
    pub(super) timeouts: Timeouts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Feature {
    Toxicity,
    Detox,
    Similarity,
    Bias,
}

impl Feature {
    /// The models that are loaded at the start, and that `/ready` waits for. Others load on first use.
    pub fn roles(self) -> &'static [Role] {
        use Role::*;
        match self {
            Self::Toxicity => &[Toxicity, ToxicWords, SecondOpinion],
            Self::Detox => evenkeel_moderation::detox::Detox::ROLES,
            Self::Similarity => &[Meaning, Grader, Preservation, Entities, Embedding, Bleurt, WordVectors],
            Self::Bias => &[],
        }
    }
}
