//! The threads that do the heavy work on logs, apart from those that run the models.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};
use thread_priority::{ThreadPriority, set_current_thread_priority};

/// Niceness 9 on Linux: about a tenth of a core that others want, and all of an idle one.
const LOW_PRIORITY: u8 = 24;

static YIELDS: AtomicBool = AtomicBool::new(false);

pub static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
    ThreadPoolBuilder::new()
        .thread_name(|number| format!("analytics-{number}"))
        .start_handler(|_| set_priority())
        // The job's caller sees its channel close and reports the failure; without a handler rayon aborts.
        .panic_handler(drop)
        .build()
        .expect("threads can be started")
});

/// A server calls this before any work, so that its chat requests keep their pace.
pub fn yield_to_other_work() {
    YIELDS.store(true, Ordering::Relaxed);
}

/// Gives the calling thread the workers' priority for the rest of its life.
pub fn set_priority() {
    let low = ThreadPriority::Crossplatform(LOW_PRIORITY.try_into().expect("priorities run from 0 to 99"));
    if YIELDS.load(Ordering::Relaxed)
        && let Err(cause) = set_current_thread_priority(low)
    {
        tracing::debug!(%cause, "analytics runs at the normal priority");
    }
}
