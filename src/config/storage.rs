//! The flags for reading and keeping catalogs and logs.

use std::time::Duration;

use evenkeel_recsys::input::Limits;
use evenkeel_recsys::{ChunkBuilder, store};

#[derive(Clone, Debug, clap::Args)]
#[group(id = "store-settings")]
pub struct StoreFlags {
    /// Where catalogs and logs are kept: sqlite://PATH or postgres://.. [default: a file in the user's data folder]
    #[arg(long, env = "EVENKEEL_DATABASE", value_name = "URL", hide_env_values = true)]
    database: Option<String>,
    /// The most bytes of one upload, before and after unpacking
    #[arg(long, env = "EVENKEEL_MAX_UPLOAD_BYTES", value_name = "BYTES", default_value_t = 8 << 30)]
    max_upload_bytes: u64,
    #[command(flatten)]
    limits: RecordFlags,
    /// The memory for logs kept ready between queries; the log in use is kept even if it is larger
    #[arg(long, env = "EVENKEEL_LOG_CACHE_BYTES", value_name = "BYTES", default_value_t = 1 << 30)]
    log_cache_bytes: usize,
    /// The turns that the bias gauges in /metrics cover; 0s turns the gauges off
    #[arg(long, env = "EVENKEEL_GAUGE_WINDOW", value_name = "TIME", default_value = "15m",
        value_parser = humantime::parse_duration)]
    gauge_window: Duration,
    /// The pause between rounds of retention, compaction, sweeping and gauges
    #[arg(long, env = "EVENKEEL_UPKEEP_INTERVAL", value_name = "TIME", default_value = "10s",
        value_parser = humantime::parse_duration)]
    upkeep_interval: Duration,
}

impl From<StoreFlags> for store::Settings {
    fn from(flags: StoreFlags) -> Self {
        Self {
            database: flags.database,
            max_upload_bytes: flags.max_upload_bytes,
            limits: flags.limits.into(),
            log_cache_bytes: flags.log_cache_bytes,
            gauge_window: flags.gauge_window,
            upkeep_interval: flags.upkeep_interval,
        }
    }
}

#[derive(Clone, Copy, Debug, clap::Args)]
#[group(id = "record-limits")]
pub struct RecordFlags {
    /// The most bytes of one line or row of a log or catalog
    #[arg(long, env = "EVENKEEL_MAX_RECORD_BYTES", value_name = "BYTES", default_value_t = Limits::default().max_record_bytes)]
    max_record_bytes: usize,
    /// The most items of one ranked list
    #[arg(long, env = "EVENKEEL_MAX_LIST_ITEMS", value_name = "COUNT", default_value_t = Limits::default().max_list_items,
        value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=ChunkBuilder::MAX_LIST as u64))]
    max_list_items: usize,
}

impl From<RecordFlags> for Limits {
    fn from(flags: RecordFlags) -> Self {
        Self { max_record_bytes: flags.max_record_bytes, max_list_items: flags.max_list_items }
    }
}
