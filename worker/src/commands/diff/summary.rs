//! The result, for people.

use changefeed_diff::{Kind, TableReport, Verdict, one_line};

/// Each line begins with `prefix`.
pub fn text(tables: &[TableReport], has_rows: bool, seconds: f64, prefix: &str) -> String {
    let mut lines = Vec::new();
    for table in tables {
        lines.push(headline(table, has_rows));
        lines.extend(details(table).into_iter().map(|line| format!("  {line}")));
    }
    let count = |verdict| tables.iter().filter(|table| table.verdict == verdict).count();
    let (equal, different, trouble) = (count(Verdict::Equal), count(Verdict::Different), count(Verdict::Trouble));
    let what = if has_rows { "tables" } else { "definitions" };
    lines.push(format!("Of the {what}, {equal} equal, {different} different, {trouble} not decided ({seconds:.1} s)."));
    lines.iter().map(|line| format!("{prefix}{}\n", one_line(line))).collect()
}

fn headline(table: &TableReport, has_rows: bool) -> String {
    let verdict = match table.verdict {
        Verdict::Equal => "equal",
        Verdict::Different => "DIFFERENT",
        Verdict::Trouble => "TROUBLE",
    };
    let mut line = format!("{verdict:9} {}", table.target);
    match &table.sources[..] {
        [] => {}
        [only] if *only == table.target => {}
        sources @ ([_] | [_, _] | [_, _, _]) => line += &format!(" from {}", sources.join(", ")),
        sources => line += &format!(" from {} tables", sources.len()),
    }
    let counts = [
        (table.missing, "missing"),
        (table.extra, "extra"),
        (table.changed, "changed"),
        (table.undecided, "undecided"),
    ];
    if has_rows && (table.verdict == Verdict::Equal || table.source_rows + table.target_rows > 0) {
        line += &format!(": {} {}", table.source_rows, if table.source_rows == 1 { "row" } else { "rows" });
        line.extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}")));
    }
    line
}

fn details(table: &TableReport) -> Vec<String> {
    let mut lines = Vec::from_iter(table.error.iter().map(|error| format!("error: {error}")));
    lines.extend(table.structure.iter().map(|difference| format!("structure: {difference}")));
    lines.extend(table.rows.iter().map(|row| match row.kind {
        Kind::Missing => format!("missing: {}", row.key),
        Kind::Extra => format!("extra: {}", row.key),
        Kind::Changed => format!("changed: {} in {}", row.key, row.columns.join(", ")),
        Kind::Undecided => format!("undecided: {}", row.key),
    }));
    let all = table.missing + table.extra + table.changed + table.undecided;
    if let more @ 1.. = all.saturating_sub(table.rows.len() as u64) {
        lines.push(format!("and {more} more"));
    }
    lines.extend(table.notes.iter().map(|note| format!("note: {note}")));
    lines
}
