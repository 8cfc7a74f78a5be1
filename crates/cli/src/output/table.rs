//! Formats tables for a terminal.

/// Aligns the first column left and the other columns right.
pub fn format_table(rows: &[Vec<String>]) -> String {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows {
        for (width, field) in widths.iter_mut().zip(row) {
            *width = field.chars().count().max(*width);
        }
    }
    let lines: Vec<_> = rows.iter().map(|row| format_row(row, &widths)).collect();
    lines.join("\n")
}

fn format_row(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (index, (field, &width)) in row.iter().zip(widths).enumerate() {
        line += &if index == 0 { format!("{field:<width$}") } else { format!("  {field:>width$}") };
    }
    line
}
