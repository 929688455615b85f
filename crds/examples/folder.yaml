# Writes files to the folder `shop` of a volume, which loaders and other feeds can mount too.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lake
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: changefeed.dev/v1alpha1
kind: Changefeed
metadata:
  name: shop-folder
spec:
  source:
    uri: mysql://mysql.shop:3306
    secret: shop-cdc
  filter:
    rules: ["shop.*"]
  sink:
    uri: file:///mnt/lake/shop
    volume: lake
    protocol: canal-json
    date-separator: month
