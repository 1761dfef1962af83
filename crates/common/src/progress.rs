//! Progress bars on standard error. They draw only on a terminal.

use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Counts rows or steps. With no `total` it shows the count and the rate.
pub fn rows(title: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{prefix} {wide_bar} {human_pos}/{human_len} {eta} left {msg}",
        None => "{prefix} {spinner} {human_pos} ({per_sec:0}) {msg}",
    };
    bar(title, total, template)
}

pub fn bytes(title: &str, total: Option<u64>) -> ProgressBar {
    bar(title, total, "{prefix} {wide_bar} {bytes}/{total_bytes} {eta} left")
}

fn bar(title: &str, total: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    BARS.add(bar.with_style(style).with_prefix(title.to_owned()))
}
