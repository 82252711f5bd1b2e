//! Aligned columns for the terminal.

/// Lays rows out under each other. A column whose cells all start with a digit is aligned to the right.
pub(super) fn render(rows: &[Vec<String>]) -> String {
    render_under(1, rows)
}

/// The same with so many rows of headers.
pub(super) fn render_under(headers: usize, rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let cells = |column: usize| rows.iter().filter_map(move |row| row.get(column));
    let is_number = |cell: &String| {
        cell.chars()
            .next()
            .is_none_or(|first| first.is_ascii_digit() || first == '-')
    };
    let layout = |column| {
        (
            cells(column).map(|cell| cell.chars().count()).max(),
            rows.iter()
                .skip(headers)
                .filter_map(|row| row.get(column))
                .all(is_number),
        )
    };
    let layouts: Vec<_> = (0..columns).map(layout).collect();
    let mut text = String::new();
    for row in rows {
        let padded = row
            .iter()
            .zip(&layouts)
            .map(|(cell, &(width, is_numeric))| {
                let width = width.unwrap_or(0);
                if is_numeric {
                    format!("{cell:>width$}")
                } else {
                    format!("{cell:width$}")
                }
            });
        text += padded.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}
