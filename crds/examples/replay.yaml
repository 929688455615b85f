# Sends the changes of one hour, which the binlog must still hold, and is then Finished.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: replay
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
    mode: follow
    start-from:
      timestamp: "2026-01-31T12:00:00Z"
  target-ts: "2026-01-31T13:00:00Z"
  filter:
    rules: ["shop.*"]
  sink:
    uri: kafka://kafka:9092/replay
    protocol: debezium
