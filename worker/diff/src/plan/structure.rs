//! How the definition of a target differs from those of its sources.

use std::collections::BTreeSet;

use changefeed_mysql_client::shape::{Shape, ShapeColumn, ShapeIndex};

use super::field::Class;
use crate::feed::Member;
use crate::report::TableReport;

pub struct Source<'a> {
    pub member: &'a Member,
    pub shape: &'a Shape,
    /// Its server is of another kind than the target's, which has the definition in translation.
    pub is_foreign: bool,
}

struct Findings<'a> {
    report: &'a mut TableReport,
    /// Names the source, where there are several.
    of: String,
}

impl Findings<'_> {
    fn add(&mut self, counts: bool, text: String) {
        let text = text + &self.of;
        if counts { self.report.structure.push(text) } else { self.report.note(text) }
    }
}

pub fn compare(sources: &[Source<'_>], target: &Shape, report: &mut TableReport) {
    let is_merged = sources.len() > 1;
    for column in &target.columns {
        if !sources.iter().any(|source| source.member.delivers(&column.name)) {
            report.structure.push(format!("only the target has the column {}", column.name));
        }
    }
    for source in sources {
        let of = if is_merged { format!(" (source {})", source.member.label) } else { String::new() };
        let mut findings = Findings { report, of };
        let mut places = Vec::new();
        for column in source.shape.columns.iter().filter(|column| source.member.delivers(&column.name)) {
            let Some(place) = target.column(&column.name) else {
                findings.add(true, format!("the target lacks the column {}", column.name));
                continue;
            };
            places.push(place);
            if !source.member.masks(&column.name) {
                compare_column(column, &target.columns[place], source.is_foreign, is_merged, &mut findings);
            }
        }
        if !places.is_sorted() && !is_merged {
            findings.add(false, "the columns have another order on the target".to_owned());
        }
        compare_indexes(source, target, is_merged, &mut findings);
    }
}

/// A merged table must suit all its sources, so it cannot be like each.
fn compare_column(from: &ShapeColumn, to: &ShapeColumn, is_foreign: bool, is_merged: bool, found: &mut Findings<'_>) {
    let mut differ = |counts: bool, what: &str, from_has: &str, to_has: &str| {
        if from_has != to_has {
            let text = format!("the {what} of {} is {from_has} on the source and {to_has} on the target", from.name);
            found.add(counts, text);
        }
    };
    let classes = (Class::of(from), Class::of(to));
    let is_translated =
        is_foreign && matches!(classes, (Class::Printed | Class::Json, Class::Text) | (Class::Text, Class::Json));
    differ(!is_translated && !is_merged, "type", &plain_type(from), &plain_type(to));
    let nulls = |column: &ShapeColumn| if column.nullable { "NULL" } else { "NOT NULL" };
    differ(!is_merged || from.nullable, "nullability", nulls(from), nulls(to));
    if let (Some(one), Some(other)) = (&from.collation, &to.collation) {
        let is_other_charset = from.charset.as_deref().map(modern) != to.charset.as_deref().map(modern);
        differ(!is_merged && (is_other_charset || !is_foreign), "collation", &modern(one), &modern(other));
    }
    let origin = |column: &ShapeColumn| if column.generated.is_some() { "generated" } else { "written" };
    differ(false, "value", origin(from), origin(to));
    // Each kind of server spells them in its own way.
    if !is_foreign {
        differ(false, "default", from.default.as_deref().unwrap_or("none"), to.default.as_deref().unwrap_or("none"));
    }
}

fn compare_indexes(source: &Source<'_>, target: &Shape, is_merged: bool, findings: &mut Findings<'_>) {
    let Source { member, shape, is_foreign } = source;
    let describe = |shape: &Shape, index: &ShapeIndex| {
        let is_special = ["FULLTEXT", "SPATIAL"].contains(&index.kind.as_str());
        let mut parts = Vec::new();
        for part in &index.parts {
            let Some(name) = part.column.map(|at| &shape.columns[at].name) else { continue };
            let prefix = part.prefix.filter(|_| !is_special && !is_foreign && !member.masks(name));
            parts.push(name.to_lowercase() + &prefix.map(|length| format!("({length})")).unwrap_or_default());
        }
        let kind = match index.name.as_str() {
            _ if is_special => format!("{} index", index.kind.to_lowercase()),
            "PRIMARY" => "primary key".to_owned(),
            _ => if index.unique { "unique key" } else { "index" }.to_owned(),
        };
        format!("{kind} ({})", if parts.is_empty() { "an expression".to_owned() } else { parts.join(", ") })
    };
    let all = |shape: &Shape| BTreeSet::from_iter(shape.indexes.iter().map(|index| describe(shape, index)));
    let (on_source, on_target) = (all(shape), all(target));
    for index in &shape.indexes {
        // An expression may be of any column.
        let mut columns =
            index.parts.iter().flat_map(|it| it.column.map_or(&shape.columns[..], |at| &shape.columns[at..=at]));
        let text = describe(shape, index);
        if !on_target.contains(&text) && columns.all(|it| member.delivers(&it.name) && !member.masks(&it.name)) {
            // MySQL has no unique key of any length, which MariaDB keeps as a hash.
            let is_untranslatable = *is_foreign && (!index.unique || index.kind == "HASH");
            findings.add(!is_merged && !is_untranslatable, format!("the target lacks the {text}"));
        }
    }
    for index in &target.indexes {
        let text = describe(target, index);
        if !on_source.contains(&text) {
            findings.add(index.unique && !is_merged, format!("only the target has the {text}"));
        }
    }
}

/// Without what only some versions print.
fn plain_type(column: &ShapeColumn) -> String {
    let kind = column.data_type.as_str();
    match kind {
        "enum" | "set" => column.column_type.clone(),
        "geomcollection" => "geometrycollection".to_owned(),
        "year" => kind.to_owned(),
        _ if kind.ends_with("int") && Class::of(column) == Class::Exact => {
            format!("{kind}{}", if column.column_type.contains("unsigned") { " unsigned" } else { "" })
        }
        _ => column.column_type.split("/*").next().unwrap_or_default().trim_end().to_owned(),
    }
}

/// The name of a character set or a collation, which older servers give as `utf8`.
pub fn modern(name: &str) -> String {
    match name.strip_prefix("utf8") {
        Some(rest) if !rest.starts_with("mb") => format!("utf8mb3{rest}"),
        _ => name.to_owned(),
    }
}
