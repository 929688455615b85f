# Shares a busy database's tables among four pods. kubectl scale cf/shop --replicas=N changes the number.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: shop
spec:
  workers: 4
  worker-pins:                # keeps the two busiest tables apart; the others go by a hash of their names
    - {matcher: [shop.orders], worker: 0}
    - {matcher: [shop.order_lines], worker: 1}
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*"]
  sink:
    uri: kafka://kafka:9092/shop?protocol=canal-json
    delivery: exactly-once
