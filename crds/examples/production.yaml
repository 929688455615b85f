# A gentle copy, exact numbers, small messages, a topic with its own settings, and a worker with its own resources.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: payments
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
    snapshot:
      parallelism: 2
      max-rows-per-second: 20000
    snapshot-filter:
      billing.payments: created >= '2026-01-01'
  filter:
    rules: ["billing.payments", "billing./^refunds_[0-9]+$/"]
  sink:
    uri: kafka://kafka-0.kafka:9092,kafka-1.kafka:9092,kafka-2.kafka:9092/payments
    protocol: debezium
    cluster-id: billing
    checkpoint-topic: payments.checkpoint
    debezium-disable-schema: true
    debezium:
      decimal-handling-mode: string
      bigint-unsigned-handling-mode: string
    kafka-config:
      partition-num: 12
      replication-factor: 3
      compression: lz4
      topic-config:
        min.insync.replicas: 2
        max.message.bytes: 8388608
        retention.ms: 2592000000
  pod:
    resources:
      requests: {cpu: 1, memory: 512Mi}
      limits: {memory: 1Gi}
    nodeSelector:
      kubernetes.io/os: linux
    labels:
      team: billing
