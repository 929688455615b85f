apiVersion: v2
name: changefeed
description: Change-data capture from MySQL or a topic to Kafka, files or a database, as one Kubernetes resource
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [cdc, mysql, kafka, debezium, ticdc]
