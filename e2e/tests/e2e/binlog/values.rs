//! Every column type, with its extremes and with random values.

use anyhow::Result;
use changefeed_e2e::{Flavor, Mysql};

use super::oracle::{changes, check_values, definition, on_every_server, run, start};
use super::random::{Random, text};

const ROWS: usize = 60;

struct Table {
    random: Random,
    columns: Vec<(String, Vec<String>)>,
}

impl Table {
    fn new() -> Self {
        Self { random: Random::seeded(), columns: Vec::new() }
    }

    /// A column that holds the extremes, and then random values with some NULLs among them.
    fn add(&mut self, kind: impl ToString, extremes: &[&str], mut value: impl FnMut(&mut Random) -> String) {
        let mut values: Vec<_> = extremes.iter().map(ToString::to_string).collect();
        values
            .resize_with(ROWS, || if self.random.within(0..=7) == 0 { "NULL".into() } else { value(&mut self.random) });
        self.columns.push((kind.to_string(), values));
    }

    async fn check(self) -> Result<()> {
        on_every_server(async |server| self.check_on(server).await).await
    }

    async fn check_on(&self, server: &Mysql) -> Result<()> {
        for (number, columns) in self.columns.chunks(100).enumerate() {
            // MyISAM lays out BIT and CHAR in its own way, which must not show in the log.
            for (engine, metadata) in [("InnoDB", "DEFAULT"), ("MyISAM", "FULL")] {
                if server.flavor() != Flavor::Mysql57 {
                    run(server, &format!("SET GLOBAL binlog_row_metadata = {metadata}")).await?;
                }
                run(server, "FLUSH BINARY LOGS").await?;
                check_values(server, &format!("{engine}{number}"), engine, columns).await?;
            }
        }
        Ok(())
    }
}

#[tokio::test]
async fn numbers_are_what_select_returns_on_every_server() -> Result<()> {
    let mut table = Table::new();
    for (kind, width) in [("TINYINT", 8), ("SMALLINT", 16), ("MEDIUMINT", 24), ("INT", 32), ("BIGINT", 64)] {
        let half = 1i128 << (width - 1);
        let [least, greatest, middle, full] = [-half, half - 1, half, 2 * half - 1].map(|number| number.to_string());
        table.add(kind, &[&least, "-1", "0", &greatest], |r| format!("{}{}", r.sign(), r.integer(width - 1)));
        table.add(format!("{kind} UNSIGNED"), &["0", &middle, &full], |r| r.integer(width).to_string());
        table.add("YEAR", &["0", "1901", "2000", "2155"], |r| r.within(1901..=2155).to_string());
    }
    table.add("INT(6) ZEROFILL", &["4000000000"], |r| r.integer(32).to_string());
    for length in 1..=64 {
        let full = (u64::MAX >> (64 - length)).to_string();
        table.add(format!("BIT({length})"), &["0", &full], |r| r.integer(length).to_string());
    }
    let floats = ["0", "-0e0", "1e-45", "1.1754944e-38", "3.4028234e38", "-3.4028234e38", "0.1"];
    table.add("FLOAT", &floats, |r| format!("{:e}", f32::from_bits(r.bits() as u32 & !(1 << 23))));
    table.add("DOUBLE", &["-0e0", "5e-324", "1.7976931348623157e308", "-1.7976931348623157e308"], Random::double);
    table.add("FLOAT(7,2) UNSIGNED", &["99999.99"], |r| format!("{}.{}", r.digits(5), r.digits(2)));
    table.add("DOUBLE(20,5)", &["-0.00001"], |r| format!("{}.{}", r.digits(15), r.digits(5)));
    table.check().await
}

#[tokio::test]
async fn decimals_of_every_shape_are_what_select_returns_on_every_server() -> Result<()> {
    let mut table = Table::new();
    let small = (0..=10).flat_map(|whole| (0..=10).map(move |scale| (whole, scale))).skip(1);
    for (whole, scale) in small.chain([(65, 0), (35, 30), (0, 30), (18, 18), (19, 19), (27, 1), (47, 18)]) {
        let nines = format!("0{}.{}", "9".repeat(whole), "9".repeat(scale));
        let least = format!("-1e-{scale}");
        let rounds_to_zero = format!("-0.{}1", "0".repeat(scale));
        let extremes = ["0", &nines, &format!("-{nines}"), &least, &rounds_to_zero];
        table.add(format!("DECIMAL({},{scale})", whole + scale), &extremes, |r| {
            let digits = r.within(0..=whole as u64);
            format!("{}0{}.{}", r.sign(), r.digits(digits), r.digits(scale as u64))
        });
    }
    table.check().await
}

#[tokio::test]
async fn dates_and_times_are_what_select_returns_on_every_server() -> Result<()> {
    let mut table = Table::new();
    let dates = ["'0000-00-00'", "'0000-01-01'", "'2024-00-00'", "'2023-02-31'", "'9999-12-31'"];
    table.add("DATE", &dates, |r| format!("'{}'", r.date()));
    for fsp in 0..=6 {
        let nines = "9".repeat(fsp as usize) + "0";
        let tick = format!("'-00:00:00.{:0>1$}'", 1, fsp as usize);
        let times = ["0", "'838:59:59'", "'-838:59:59'", "'-300:10:20'", &tick, &format!("'-00:00:01.{nines}'")];
        table.add(format!("TIME({fsp})"), &times, |r| format!("'{}{}'", r.sign(), r.clock(837, fsp)));

        let last = format!("'9999-12-31 23:59:59.{nines}'");
        let datetimes = [&dates[..], &[&last]].concat();
        table.add(format!("DATETIME({fsp})"), &datetimes, |r| format!("'{} {}'", r.date(), r.clock(23, fsp)));

        let timestamps = ["0", "'1970-01-01 00:00:01'", &format!("'2038-01-19 03:14:07.{nines}'")];
        table.add(format!("TIMESTAMP({fsp}) NULL"), &timestamps, |r| {
            format!("FROM_UNIXTIME({}.{}0)", r.within(1..=i32::MAX as u64), r.digits(fsp))
        });
    }
    table.check().await
}

#[tokio::test]
async fn strings_and_labels_are_what_select_returns_on_every_server() -> Result<()> {
    let mut table = Table::new();
    // The lengths lie on both sides of 255 bytes, where a value's own length takes a second byte.
    for length in [0, 1, 63, 64, 127, 128, 192, 255] {
        let extremes = ["''", "' '", "' a '", "'a\\0'", &format!("REPEAT('😀', {length})")];
        table.add(format!("CHAR({length})"), &extremes, |r| text(&r.string(length)));
        table.add(format!("VARCHAR({length})"), &extremes, |r| text(&r.string(length)));
    }
    for length in [0, 1, 4, 255] {
        let extremes = ["''", "x'00'", "x'AB'", "x'AB000000'", "x'20'", &format!("REPEAT(x'FF', {length})")];
        table.add(format!("BINARY({length})"), &extremes, |r| r.bytes(length));
        table.add(format!("VARBINARY({})", length + 1), &extremes, |r| r.bytes(length));
    }
    for (size, length) in [("TINY", 255), ("", 65_535), ("MEDIUM", 70_000), ("LONG", 70_000)] {
        table.add(format!("{size}TEXT"), &["''", &format!("REPEAT('x', {length})")], |r| text(&r.string(60)));
        table.add(format!("{size}BLOB"), &["''", &format!("REPEAT(x'FE', {length})")], |r| r.bytes(255));
    }
    for charset in
        ["utf8mb3", "latin1", "ascii", "ucs2", "utf16", "utf16le", "utf32", "cp1251", "euckr", "swe7", "ujis"]
    {
        for kind in ["CHAR(70)", "VARCHAR(70)", "TEXT"] {
            // U+2020 is two space bytes in some of them, and U+FEFF is no byte order mark.
            let extremes = ["''", "'a  '", "'é€†'", &text("\u{feff}a")];
            table.add(format!("{kind} CHARSET {charset}"), &extremes, |r| text(&r.string(70)));
        }
    }
    let labels = |count: u64| (1..=count).map(|number| format!("'é{number}'")).collect::<Vec<_>>().join(",");
    for count in [1, 255, 256, 700] {
        let extremes = ["'no such label'", "1", &count.to_string()];
        table.add(format!("ENUM({})", labels(count)), &extremes, |r| r.within(1..=count).to_string());
    }
    for count in [1, 8, 9, 17, 25, 32, 33, 64] {
        let all = (u64::MAX >> (64 - count)).to_string();
        table.add(format!("SET({})", labels(count)), &["''", &all], |r| r.integer(count).to_string());
    }
    table.check().await
}

#[tokio::test]
async fn geometries_are_what_select_returns_on_every_server() -> Result<()> {
    let mut table = Table::new();
    let shapes = [
        ("POINT", "(@)"),
        ("LINESTRING", "(@, @, @)"),
        ("POLYGON", "((0 0, @, @, 0 0))"),
        ("MULTIPOINT", "(@, @)"),
        ("MULTILINESTRING", "((@, @), (@, @))"),
        ("MULTIPOLYGON", "(((0 0, @, @, 0 0)))"),
        ("GEOMETRYCOLLECTION", "(POINT(@), LINESTRING(@, @))"),
    ];
    for (kind, shape) in shapes {
        for column in [kind, "GEOMETRY"] {
            table.add(column, &[], |r| {
                let mut wkt = format!("{kind}{shape}");
                while wkt.contains('@') {
                    let mut degrees = || format!("{}{}.{}", r.sign(), r.within(0..=89), r.digits(15));
                    wkt = wkt.replacen('@', &format!("{} {}", degrees(), degrees()), 1);
                }
                format!("ST_GeomFromText('{wkt}', {})", [0, 3857, 4326][r.within(0..=2) as usize])
            });
        }
        // The table map numbers the columns that have a character set.
        table.add("VARCHAR(9) CHARSET latin1", &["'é'"], |r| format!("'{}'", r.digits(9)));
    }
    table.check().await
}

#[tokio::test]
async fn mariadbs_own_types_and_formats_are_what_select_returns() -> Result<()> {
    let mut table = Table::new();
    let groups = |r: &mut Random, count| Vec::from_iter((0..count).map(|_| r.integer(16) * r.within(0..=1)));
    table.add("INET4", &["'0.0.0.0'", "'10.0.0.0'", "'1.32.32.32'", "'255.255.255.255'"], |r| {
        format!("INET_NTOA({})", r.integer(32))
    });
    let addresses = ["'::'", "'::1'", "'1::'", "'::1.2.3.4'", "'::ffff:0.0.0.0'", "'::1:0:0'", "'1:0:2:0:3:4:5:2020'"];
    for _ in 0..5 {
        table.add("INET6", &addresses, |r| {
            format!("'{}'", groups(r, 8).iter().map(|group| format!("{group:x}")).collect::<Vec<_>>().join(":"))
        });
    }
    // The server reorders the parts of some versions in its indexes.
    let uuids = ["REPEAT('0', 32)", "REPEAT('f', 32)", "'123e4567-e89b-12d3-a456-426655440000'", "UUID()"];
    table.add("UUID", &uuids, |r| {
        let (version, variant, last) = (r.within(1..=7), r.within(0..=15), r.integer(48) << r.within(0..=16));
        format!("'{:012x}{version}abc{variant:x}def{:012x}'", r.integer(48), last % (1 << 48))
    });
    table.add("JSON", &[r#"'{"b":1,  "a": [1.0]}'"#], |r| format!("JSON_ARRAY({})", text(&r.string(9))));
    table.add("DECIMAL(65,38)", &["-1e-38"], |r| format!("{}.{}", r.digits(27), r.digits(38)));
    table.add("TIME(6)", &["'838:59:59.999999'", "'-838:59:59.999999'"], |r| format!("'{}'", r.clock(838, 6)));
    for kind in ["VARBINARY(254)", "VARBINARY(255)", "TINYBLOB", "LONGBLOB", "VARCHAR(900)", "TEXT"] {
        table.add(format!("{kind} COMPRESSED"), &["''", "x'00'", "REPEAT('a', 200)"], |r| {
            format!("REPEAT({}, {})", text(&r.string(3)), r.within(0..=20) * r.within(1..=9))
        });
    }
    table.add("LONGTEXT COMPRESSED CHARSET gbk", &[&format!("REPEAT({}, 70000)", text("中"))], |r| r.digits(60));

    let server = start(Flavor::MariaDb).await?;
    table.check_on(&server).await?;
    run(&server, "DROP TABLE InnoDB0, MyISAM0; SET GLOBAL column_compression_zlib_wrap = ON").await?;
    table.check_on(&server).await?;

    // Only MariaDB can still be told to make the formats from before MySQL 5.6.
    run(&server, "DROP TABLE InnoDB0, MyISAM0; SET GLOBAL mysql56_temporal_format = OFF").await?;
    let mut old = Table::new();
    old.add("TIME", &["0", "'838:59:59'", "'-838:59:59'"], |r| format!("'{}{}'", r.sign(), r.clock(837, 0)));
    old.add("DATETIME", &["0", "'9999-12-31 23:59:59'"], |r| format!("'{} {}'", r.date(), r.clock(23, 0)));
    old.add("TIMESTAMP NULL", &["0"], |r| format!("FROM_UNIXTIME({})", r.within(1..=i32::MAX as u64)));
    old.check_on(&server).await?;

    run(&server, "CREATE TABLE t (at DATETIME(6)); INSERT INTO t VALUES (NOW(6))").await?;
    let refusal = changes(&server, "t").await?[0].decode(&definition(&server, "t").await?).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "d.t, column at: the type datetime(6) in the format of MariaDB 5.3 is not supported"
    );
    Ok(())
}
