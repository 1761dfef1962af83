//! Figures and tables as the commands print them.

use comfy_table::{CellAlignment, Table, presets};

pub fn fixed(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.3}"))
}

pub fn interval(range: Option<[f64; 2]>) -> String {
    range.map_or("-".into(), |[low, high]| format!("{low:.3} to {high:.3}"))
}

pub fn with_interval(value: Option<f64>, range: Option<[f64; 2]>) -> String {
    range.map_or_else(|| fixed(value), |_| format!("{} ({})", fixed(value), interval(range)))
}

pub fn p_value(p: Option<f64>, significant: bool) -> String {
    format!("{}{}", fixed(p), if significant { "*" } else { " " })
}

/// In Markdown. The first `names` columns are words, and the rest figures.
pub fn table(header: &[&str], names: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(header);
    table.add_rows(rows);
    table.column_iter_mut().skip(names).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.to_string()
}
