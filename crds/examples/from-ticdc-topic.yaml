# Fills a MySQL replica from the topic that a TiCDC changefeed writes. The URI is that changefeed's sink URI.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: replica
spec:
  source:
    uri: kafka://kafka:9092/tidb-changes?protocol=canal-json&enable-tidb-extension=true
    start-from: earliest
    time-zone: Asia/Shanghai  # that of TiCDC's server
  filter:
    rules: ["shop.*"]
  sink:
    uri: mysql://replica.shop:3306
    secret: shop-target
