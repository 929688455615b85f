# Copies the database shop to another server, with its tables and rows, and then keeps it up to date.
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: shop
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*"]
  sink:
    uri: mysql+ssl://new-mysql.shop:3306
    secret: shop-target       # keys: username, password, ca.crt
