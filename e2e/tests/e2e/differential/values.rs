//! The column types that one server has.

use anyhow::Result;
use changefeed_e2e::{Flavor, Mysql};

use super::oracle::Column;
use crate::binlog::json::random_value;
use crate::binlog::kinds::{self, Kind};
use crate::binlog::random::{Random, text};

pub struct Types(pub Vec<Kind>);

impl Types {
    /// In random order. Of the many widths of BIT and DECIMAL, and of the rarer character sets, a seed takes a few.
    pub async fn of(server: &Mysql, random: &mut Random) -> Result<Self> {
        let families = [kinds::numbers(), kinds::decimals(), kinds::times(), kinds::strings(), kinds::geometries()];
        let mut all: Vec<_> = families.into_iter().flatten().collect();
        let is_common = |sql: &str| ["BIT(1)", "BIT(64)", "DECIMAL(65,0)", "DECIMAL(65,30)"].contains(&sql);
        all.retain(|kind| !["BIT", "DECIMAL"].contains(&base_name(kind)) || is_common(&kind.sql) || random.one_in(16));
        if server.flavor() == Flavor::MariaDb {
            all.extend(kinds::mariadbs());
        } else {
            let extremes =
                ["'null'", "'{}'", r#"'{"b": 1.0, "aa": [-0.0, 1e300]}'"#, "JSON_ARRAY(UNHEX(REPEAT('FB', 60)))"];
            all.push(Kind::new("JSON", &extremes, |r| format!("JSON_ARRAY({})", random_value(r, 2))));
        }
        if server.flavor() == Flavor::Mysql9 {
            all.push(Kind::new("VECTOR(3)", &["STRING_TO_VECTOR('[-0,3.4e38,1.2e-38]')"], |r| {
                format!("STRING_TO_VECTOR('[{}{}.{}, 2]')", r.sign(), r.integer(9), r.integer(9))
            }));
        }
        let charsets = "SELECT character_set_name FROM information_schema.character_sets ORDER BY 1";
        let charsets: Vec<_> = server.query(charsets).await?.into_iter().flatten().flatten().collect();
        for _ in 0..4 {
            let sql = format!("VARCHAR(12) CHARSET `{}`", random.pick(&charsets));
            // In tis620 the server stores U+FFFD as a byte that means no character, which rightly stops a feed.
            all.push(Kind::new(sql, &["''", "'é€я中ｱ'"], |r| text(&r.string(12).replace('\u{fffd}', "?"))));
        }
        all.sort_by_cached_key(|_| random.bits());
        Ok(Self(all))
    }

    /// Without what a target of another kind cannot hold.
    pub fn held_by(mut self, source: Flavor, target: Flavor) -> Self {
        if source == Flavor::MariaDb && target != source {
            self.0.retain(|kind| kind.sql != "DECIMAL(65,38)");
            for kind in self.0.iter_mut().filter(|kind| base_name(kind) == "TIME") {
                kind.extremes.retain(|time| !time.contains("838:59:59."));
            }
        }
        self
    }

    /// With documents that their text tells in full. A date, a decimal or bytes within one come back as something else.
    pub fn with_plain_json(mut self) -> Self {
        for kind in self.0.iter_mut().filter(|kind| kind.sql == "JSON") {
            let extremes = ["'null'", "'{}'", r#"'{"b": 1.0, "aa": [-0.0, 1e300, 18446744073709551615]}'"#];
            *kind = Kind::new("JSON", &extremes, |r| {
                let (name, note) = (text(&r.string(3)), text(&r.string(20)));
                format!("JSON_OBJECT({name}, JSON_ARRAY({}{}, {}, {note}, NULL))", r.sign(), r.integer(63), r.double())
            });
        }
        self
    }

    /// With only the days that the calendar has, for a protocol that counts them.
    pub fn with_real_dates(mut self) -> Self {
        let day = |r: &mut Random| format!("{:04}-{:02}-{:02}", r.within(1..=9999), r.within(1..=12), r.within(1..=28));
        for kind in &mut self.0 {
            let extremes = ["'0001-01-01'", "'1582-10-10'", "'1969-12-31'", "'2024-02-29'", "'9999-12-31'"];
            match base_name(kind) {
                "DATE" => *kind = Kind::new(&kind.sql, &extremes, move |r| format!("'{}'", day(r))),
                "DATETIME" => {
                    *kind = Kind::new(&kind.sql, &extremes, move |r| format!("'{} {}'", day(r), r.clock(22, 6)))
                }
                "TIMESTAMP" => kind.extremes.retain(|time| time != "0"),
                _ => {}
            }
        }
        self
    }

    /// A value that the column can take outside strict mode, if perhaps not unchanged.
    pub fn value_for(&self, column: &Column, random: &mut Random) -> String {
        let name = if column.kind == "geomcollection" { "geometrycollection" } else { &column.kind };
        let kinds: Vec<_> = self.0.iter().filter(|kind| base_name(kind).eq_ignore_ascii_case(name)).collect();
        let kind = random.pick(&kinds);
        // MariaDB's JSON is LONGTEXT with a check.
        if name == "longtext" && random.one_in(2) { "'[1]'".into() } else { value(kind, 4, random) }
    }
}

pub fn base_name(kind: &Kind) -> &str {
    kind.sql.split([' ', '(']).next().unwrap_or_default()
}

/// One in `rarity` is an extreme.
pub fn value(kind: &Kind, rarity: u64, random: &mut Random) -> String {
    if !kind.extremes.is_empty() && random.one_in(rarity) {
        random.pick(&kind.extremes).clone()
    } else {
        kind.value(random)
    }
}
