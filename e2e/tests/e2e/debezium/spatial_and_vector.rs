//! Spatial columns as Debezium writes them, and VECTOR as TiCDC does.

use anyhow::Result;
use changefeed_e2e::{Feed, Flavor, JsonConverter, Kafka, Mysql, MysqlOptions};
use serde_json::{Value, json};

use super::Running;

#[tokio::test]
async fn connect_and_tail_see_srids_coordinates_and_vectors() -> Result<()> {
    let (mysql, kafka) =
        (Mysql::start_with(MysqlOptions::default().flavor(Flavor::Mysql9)).await?, Kafka::shared().await?);
    mysql
        .exec(
            "CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY, p POINT NOT NULL SRID 4326, g GEOMETRY,
                a TEXT, v VECTOR(4), b TEXT, c CHAR(1) CHARSET latin1, SPATIAL INDEX (p))",
        )
        .await?;
    let feed = Running::start(&Feed::new("spatial", &mysql, kafka)).await?;
    mysql
        .exec(
            "INSERT d.t (id, p, g, v) VALUES (1, ST_GeomFromText('POINT(48.85 2.35)', 4326),
                ST_GeomFromText('LINESTRING(0 0, 1e300 -1.5)'), STRING_TO_VECTOR('[1.5, -2, 5.61, 1e-7]'));
             SET GLOBAL binlog_row_metadata = FULL;
             INSERT d.t (id, p) SELECT 2, p FROM d.t;
             ALTER TABLE d.t ADD w VECTOR(1) NOT NULL;
             UPDATE d.t SET v = STRING_TO_VECTOR('[3.4028234e38]') WHERE id = 2",
        )
        .await?;

    let sql =
        "SELECT TO_BASE64(ST_AsBinary(p, 'axis-order=long-lat')), TO_BASE64(ST_AsBinary(g)) FROM d.t WHERE id = 1";
    let wkb = mysql.query(sql).await?.remove(0);
    let (point, line) = (json!({"wkb": wkb[0], "srid": 4326}), json!({"wkb": wkb[1], "srid": null}));
    let expected = [
        json!([point, line, "[1.5,-2,5.61,0.0000001]", null]),
        json!([point, null, null, null]),
        json!([point, null, format!("[34028235{}]", "0".repeat(31)), "[]"]),
    ];
    let columns = |message: &Value| message.get("after").map(|row| json!([row["p"], row["g"], row["v"], row["w"]]));

    let records = feed.changes(4).await?;
    let seen = JsonConverter::convert(&records).await?;
    assert_eq!(Vec::from_iter(seen.iter().filter_map(|message| columns(&message.value))), expected);
    assert_eq!(Vec::from_iter(feed.worker.tail().await?.iter().filter_map(columns)), expected);
    let declared = &records[0].value_json()?["schema"]["fields"][0]["fields"];
    assert_eq!(declared[1]["name"], "io.debezium.data.geometry.Geometry");
    Ok(())
}
