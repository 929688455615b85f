//! What must hold on every kind of server, with GTIDs and without.

use anyhow::{Context, Result};
use changefeed_e2e::{Flavor, Mysql, MysqlOptions};

#[tokio::test]
async fn each_flavor_is_the_server_that_it_names() -> Result<()> {
    for flavor in Flavor::under_test() {
        let mysql = Mysql::start_with(MysqlOptions::default().flavor(flavor)).await.context(flavor)?;
        let version = match flavor {
            Flavor::Mysql57 => "5.7.%",
            Flavor::Mysql80 => "8.0.%",
            Flavor::Mysql84 => "8.4.%",
            Flavor::Mysql9 => "9.%",
            Flavor::MariaDb => "%MariaDB%",
        };
        let sql = format!(
            "SELECT user FROM mysql.user WHERE repl_slave_priv = 'Y' AND super_priv = 'N' \
             AND @@version LIKE '{version}' AND @@log_bin AND @@binlog_format = 'ROW'"
        );
        assert_eq!(mysql.query(&sql).await?, [[Some(Mysql::USER.to_owned())]], "{flavor}");
    }
    Ok(())
}
