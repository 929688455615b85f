# A TiCDC sink URI, used as it is. Its parameters beat the keys of the spec.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: inventory
spec:
  source:
    uri: mysql://mysql.shop
    secret: shop-cdc
    mode: follow
  filter:
    rules: ["inventory.*"]
  sink:
    uri: kafka://kafka:9092/inventory?protocol=debezium&partition-num=6&enable-tidb-extension=true
