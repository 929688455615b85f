# Writes the rows of the schema `shop`, and then every change to them, as CSV files in a bucket.
apiVersion: v1
kind: Secret
metadata:
  name: lake
stringData:
  access-key: change-me
  secret-access-key: change-me
---
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: shop-files
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*"]
  sink:
    uri: s3://lake/shop?endpoint=http://minio:9000
    secret: lake
    protocol: csv
    terminator: "\n"
    csv:
      include-commit-ts: true
      output-field-header: true
      "null": 'NULL'
    cloud-storage-config:
      flush-interval: 1m
      file-size: 128Mi
      file-expiration-days: 30
      file-cleanup-cron-spec: "0 30 3 * * *"
