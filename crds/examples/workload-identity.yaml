# Reaches S3 with no Secret, as the IAM role of a service account.
# The chart's value worker.allowedServiceAccounts must list lake-writer.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lake-writer
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/lake-writer
---
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: shop-lake
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*"]
  sink:
    uri: s3://lake/shop-json?region=eu-west-1&protocol=canal-json&enable-tidb-extension=true
  pod:
    serviceAccountName: lake-writer
