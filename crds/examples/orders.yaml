# Sends the rows of the schema `shop`, and then every change to them, to the Kafka topic `orders`.
apiVersion: v1
kind: Secret
metadata:
  name: shop-cdc
stringData:
  username: cdc
  password: change-me
---
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: orders
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*", "!shop.tmp_*"]
  sink:
    uri: kafka://kafka:9092/orders
    protocol: debezium
    max-message-bytes: 10485760
    debezium:
      include-start-ts: true
