//! The view for a terminal or a log.

use comfy_table::{CellAlignment, ContentArrangement, presets};

use super::view::{Table, View};
use crate::text::one_line;

/// Rows are wrapped to this width where there is no terminal to measure.
const LOG_WIDTH: u16 = 120;

pub fn render(view: &View) -> String {
    let mut parts = vec![format!("{} {}", view.icon, view.headline.plain())];
    parts.extend(view.notes.iter().map(|note| note.plain()));
    parts.extend([&view.scores, &view.broken].into_iter().filter(|table| !table.rows.is_empty()).map(table));
    for fold in view.folds.iter().filter(|fold| fold.title != super::scores::SLICES_TITLE) {
        match fold.table.rows.is_empty() && fold.diff.is_empty() {
            true => parts.extend(fold.lines.iter().map(|line| format!("· {}", line.plain()))),
            false if fold.title == super::standings::TITLE => {
                parts.extend([fold.title.clone(), table(&fold.table)])
            }
            false => parts.push(format!("· {} (in report.md)", fold.title)),
        }
    }
    parts.extend([view.advice.plain(), view.footer.plain()].into_iter().filter(|line| !line.is_empty()));
    parts.join("\n")
}

/// Anyone's texts as a table. With `is_numeric`, all columns but the first align right.
pub fn plain_table(titles: &[&str], is_numeric: bool, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut content = Table::new(titles.iter().enumerate().map(|(at, title)| (*title, is_numeric && at > 0)));
    content.rows = rows.map(|row| row.iter().map(|text| super::Cell(one_line(text))).collect()).collect();
    table(&content)
}

fn table(content: &Table) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_content_arrangement(ContentArrangement::Dynamic);
    if table.width().is_none_or(|width| width == 0) {
        table.set_width(LOG_WIDTH);
    }
    table.set_header(content.columns.iter().map(|column| &column.title));
    // Terminals disagree on how wide an emoji is, which would bend the borders.
    let cell =
        |cell: &super::Cell| cell.plain().trim_start_matches(['❌', '✅', '⚠', '\u{FE0F}', ' ']).to_owned();
    let is_status = |at: usize| at > 0 && content.columns[at].title.is_empty();
    for row in &content.rows {
        table.add_row(
            row.iter().enumerate().map(|(at, text)| if is_status(at) { cell(text) } else { text.plain() }),
        );
    }
    for (column, _) in table.column_iter_mut().zip(&content.columns).filter(|(_, column)| column.numeric) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.to_string()
}
