//! The fixtures do what the other tests rely on. A helper that hid a failure would let them pass.

use anyhow::Result;
use changefeed_e2e::{
    AclOperation, AclResource, ApiServer, JsonConverter, Kafka, KafkaOptions, Mysql, MysqlOptions, Record, unique_name,
};
use serde_json::json;

#[tokio::test]
async fn mysql_reports_every_failed_statement_and_keeps_its_data() -> Result<()> {
    let mut mysql = Mysql::start_with(MysqlOptions::default().gtids(true)).await?;
    let failure = mysql
        .exec("CREATE DATABASE kept; SELECT 1; DROP TABLE kept.absent")
        .await
        .expect_err("the last statement fails");
    assert!(format!("{failure:#}").contains("Unknown table"));

    mysql.restart().await?;
    let rows = mysql.query("USE kept; SELECT @@gtid_mode, NULL").await?;
    assert_eq!(rows, [[Some("ON".to_owned()), None]]);
    Ok(())
}

#[tokio::test]
async fn a_topic_takes_a_large_record_once_its_limit_is_raised() -> Result<()> {
    let kafka = Kafka::shared().await?;
    let topic = unique_name("large");
    kafka.create_topic(&topic, 2, &[("retention.ms", "7777777")]).await?;
    let large = vec![b'x'; 3 << 20];
    assert!(kafka.produce(&topic, None, Some(&large)).await.is_err());

    kafka.set_topic_config(&topic, "max.message.bytes", 4 << 20).await?;
    kafka.produce(&topic, Some(b"k"), Some(&large)).await?;
    let expected = Record { key: Some(b"k".to_vec()), value: Some(large), ..Record::default() };
    assert_eq!(kafka.records(&topic).await?, [expected]);
    assert_eq!(kafka.topic_config(&topic).await?["retention.ms"], "7777777");

    kafka.delete_topic(&topic).await?;
    assert!(kafka.records(&topic).await.is_err());
    Ok(())
}

#[tokio::test]
async fn a_denial_covers_one_operation_and_outlasts_a_restart() -> Result<()> {
    let mut kafka = Kafka::start_with(KafkaOptions::default().authorizer()).await?;
    let (topic, describe) = (AclResource::Topic("t"), AclOperation::DescribeConfigs);
    kafka.create_topic("t", 1, &[]).await?;
    kafka.deny(topic, describe).await?;
    kafka.produce("t", None, Some(b"v")).await?;

    kafka.restart().await?;
    assert!(kafka.topic_config("t").await.is_err());
    assert_eq!(kafka.records("t").await?.len(), 1);
    kafka.allow(topic, describe).await?;
    assert_eq!(kafka.topic_config("t").await?["cleanup.policy"], "delete");
    Ok(())
}

#[tokio::test]
async fn connect_sees_declared_fields_only_and_refuses_a_missing_one() -> Result<()> {
    let record = |payload| {
        let schema = json!({"type": "struct", "fields": [{"field": "id", "type": "int64"}]});
        let value = json!({"schema": schema, "payload": payload});
        Record { value: Some(value.to_string().into_bytes()), ..Record::default() }
    };
    let seen = JsonConverter::convert(&[record(json!({"id": 1, "undeclared": 2}))]).await?;
    assert_eq!(seen[0].value, json!({"id": 1}));

    let refusal = JsonConverter::convert(&[record(json!({}))]).await.expect_err("id is required");
    assert!(refusal.to_string().contains("DataException"), "{refusal}");
    Ok(())
}

#[tokio::test]
async fn a_test_namespace_refuses_a_pod_that_is_not_restricted() -> Result<()> {
    let server = ApiServer::start().await?;
    let kubectl = server.create_namespace("strict").await?;
    kubectl.run(&["create", "serviceaccount", "default"]).await?;
    let refusal = kubectl.run(&["run", "plain", "--image=none"]).await.expect_err("the pod may run as root");
    assert!(refusal.to_string().contains("restricted"), "{refusal}");
    Ok(())
}
