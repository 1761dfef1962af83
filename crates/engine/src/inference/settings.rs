//! Where models come from, and where and how they run.

use std::num::NonZeroUsize;
use std::time::Duration;

use evenkeel_common::Result;

use crate::model::{DeviceChoice, Devices, Hub, LoadOptions, Precision};

#[derive(Clone)]
pub struct Settings {
    pub device: DeviceChoice,
    pub precision: Precision,
    pub hub: Hub,
    /// On the CPU. `None` takes the cores that the cgroup allows.
    pub threads: Option<NonZeroUsize>,
    /// A request of each priority is refused when more work than this waits ahead of it.
    pub interactive_backlog: Duration,
    pub bulk_backlog: Duration,
}

impl Settings {
    /// The best device and precision, and no limit on waiting work.
    pub fn new(hub: Hub) -> Self {
        Self {
            device: DeviceChoice::Auto,
            precision: Precision::Auto,
            hub,
            threads: None,
            interactive_backlog: Duration::MAX,
            bulk_backlog: Duration::MAX,
        }
    }

    pub fn load_options(&self) -> Result<LoadOptions> {
        Ok(LoadOptions {
            devices: Devices::choose(self.device, self.precision)?,
            precision: self.precision,
            models_folder: self.hub.folder.clone(),
            threads: self.thread_count(),
        })
    }

    pub fn thread_count(&self) -> usize {
        // The standard library's count follows the cgroup's quota and the affinity mask.
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}
