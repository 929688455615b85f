//! Random DDL between kinds of server, where the sink writes every statement itself.

mod acceptance {
    use anyhow::{Result, ensure};
    use changefeed_e2e::{Feed, Flavor, Mysql, MysqlOptions, Worker};

    use crate::binlog::random::{Random, seed};
    use crate::differential::churn::{Churn, Evidence, SHELF};
    use crate::differential::source_for;
    use crate::differential::values::Types;
    use crate::differential::workload::Mirror;
    use crate::mysql_sink::contents::{compare_databases, compare_rows};
    use crate::mysql_sink::rig::{Rig, settle, start_servers};

    const ROUNDS: usize = 3;
    const STATEMENTS: usize = 60;
    const DATABASES: [&str; 3] = ["d1", "d2", SHELF];

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn mysql_follows_mariadbs_ddl() -> Result<()> {
        follow(Flavor::MariaDb, Flavor::default()).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn mariadb_follows_mysqls_ddl() -> Result<()> {
        follow(Flavor::default(), Flavor::MariaDb).await
    }

    #[tokio::test]
    #[ignore = "make acceptance runs it"]
    async fn mariadbs_details_arrive_from_the_copy_and_from_the_log() -> Result<()> {
        let (source, target) = start_servers(Flavor::MariaDb, Flavor::default()).await?;
        let tables = |name: &str| {
            format!(
                "CREATE TABLE {name} (id INT AUTO_INCREMENT PRIMARY KEY, u UUID, c VARCHAR(3) COLLATE uca1400_as_cs,
                    t TEXT DEFAULT 'it''s', v INT AS (LENGTH(c)) PERSISTENT, h INT INVISIBLE, p INT, j JSON,
                    KEY k (t(9)) COMMENT 'why', CHECK (p > 0), CONSTRAINT {name}_up FOREIGN KEY (p) REFERENCES {name} (id))
                    COLLATE utf8mb4_unicode_ci COMMENT 'about';
                 CREATE TABLE {name}_parts (id INT PRIMARY KEY) PARTITION BY RANGE (id)
                    (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN (9));
                 INSERT {name} (u, c, j) VALUES (UUID(), 'é', '{{\"b\":1,  \"a\":1.0}}'); INSERT {name}_parts VALUES (1), (7)"
            )
        };
        let mut rig = Rig::on(&source, &target, &tables("copied")).await?;
        rig.run().await?;
        rig.settle().await?;
        rig.exec(&tables("logged")).await?;
        for name in ["copied", "logged"] {
            rig.exec(&format!(
                "ALTER TABLE {name} RENAME COLUMN c TO d, ADD w INT DEFAULT (IFNULL(p, 2));
                 ALTER TABLE {name} ADD CHECK (w > 1);
                 ALTER TABLE {name}_parts ADD PARTITION (PARTITION p2 VALUES LESS THAN (20));
                 ALTER TABLE {name}_parts DROP PARTITION p0; INSERT {name}_parts VALUES (12)"
            ))
            .await?;
            rig.assert_equal().await?;
            let shown = rig.target_rows(&format!("SHOW CREATE TABLE {name}")).await?.concat().replace('`', "");
            for detail in [
                "id int NOT NULL AUTO_INCREMENT",
                "COLLATE utf8mb4_0900_as_cs",
                "GENERATED ALWAYS AS (length(d)) STORED",
                "INVISIBLE",
                "KEY k (t(9)) COMMENT 'why'",
                "CHECK ((p > 0))",
                "CHECK ((w > 1))",
                "_up FOREIGN KEY (p)",
                "COLLATE=utf8mb4_unicode_ci COMMENT='about'",
            ] {
                ensure!(shown.contains(detail), "no {detail} in {shown}\n{}", rig.worker().report().await?);
            }
        }
        Ok(())
    }

    /// Goes on after a failure, so that one run shows several.
    async fn follow(from: Flavor, to: Flavor) -> Result<()> {
        let target = Mysql::start_target_with(MysqlOptions::default().flavor(to).quick()).await?;
        let (source, mut random, mut failures) = (source_for(from).await?, Random::seeded(), Vec::new());
        let mut types = Types::of(&source, &mut random).await?.held_by(from, to);
        if to == Flavor::MariaDb {
            types.0.iter_mut().for_each(|kind| kind.extremes.retain(|value| value != "-0e0"));
        }
        for _ in 0..ROUNDS {
            if let Err(error) = round(&source, &target, &types, random.fork()).await {
                failures.push(format!("{error:#}"));
            }
            let drops = DATABASES.map(|name| format!("DROP DATABASE IF EXISTS {name}")).join("; ");
            let drops = format!("SET foreign_key_checks = 0; {drops}");
            tokio::try_join!(source.exec(&drops), target.exec(&drops))?;
        }
        ensure!(failures.is_empty(), "with CHANGEFEED_SEED={}:\n{}", seed(), failures.join("\n"));
        Ok(())
    }

    async fn round(source: &Mysql, target: &Mysql, types: &Types, mut random: Random) -> Result<()> {
        let feed = Feed::to_mysql("translation", source, target).set("sink.delivery", "exactly-once");
        let worker = Worker::start(&feed.manifest())?;
        worker.wait_until_ready().await?;
        let mirror = Mirror::new(target.flavor(), false);
        let mut churn = Churn::start(source, Evidence::Shelf(mirror), random.bits()).await?;
        for _ in 0..STATEMENTS {
            println!("{};", churn.step(types, &mut random).await?);
        }
        settle(&worker, source).await?;
        for database in DATABASES {
            if target.flavor() != Flavor::MariaDb {
                compare_databases((source, database), (target, database)).await?;
                continue;
            }
            // It has no functional index, and no generated column that is NOT NULL.
            for row in source.query(&format!("SET NAMES utf8mb4; SHOW TABLES FROM {database}")).await? {
                let table = format!("{database}.{}", row[0].as_deref().unwrap_or_default());
                compare_rows((source, &table), (target, &table)).await?;
            }
        }
        Ok(())
    }
}
