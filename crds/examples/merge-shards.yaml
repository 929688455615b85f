# Merges the tables orders_00, orders_01, ... of every database shop_* into the one table shop.orders of TiDB.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: orders-east
spec:
  source:
    uri: mysql://mysql-east.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop_*.orders_*"]
  sink:
    uri: tidb://tidb.shop:4000/?worker-count=32
    secret: shop-target
    dispatchers:
      - matcher: ["shop_*.orders_*"]
        target-schema: shop
        target-table: orders
