# Changes to the CRD that look like narrowing, each with why it hurts no feed. See docs/releasing.md.
"v1alpha1.spec.sink has the new rule 5f255586 (may have only letters, digits, '.', '_' and '-')":
  It passes without dead-letter-topic, which came with it.
"v1alpha1.spec.sink has the new rule 83e10939 (must differ from every data topic)":
  It passes without dead-letter-topic, which came with it.
"v1alpha1.spec.sink has the new rule 5f5877c9 (is the feed's checkpoint topic; choose another)":
  It passes without dead-letter-topic, which came with it.
"v1alpha1.spec has the new rule e364d91b (cannot be used with mode snapshot, which ends when its copy)":
  It is the earlier rule, and lets a suspended feed pass too.
"v1alpha1 has the new rule 733681c4 (cannot be changed, since the feed's position is in the prese)":
  It judges only an edit of checkpoint-topic, which would stall the feed. Every stored feed stays valid.
"v1alpha1.spec.sink has the new rule 8c6e4984 (must be kafka://host:port/topic, where the topic has only le)":
  It is the earlier rule, and lets a storage sink pass too.
"v1alpha1.spec.sink has the new rule 6a2f35c6 (must be kafka://host:port/topic, s3://bucket/prefix, gcs://b)":
  It refuses only what the earlier rule on the URI refused.
"v1alpha1.spec.sink has the new rule 6282bcfe (must be csv or canal-json with a storage sink, here or in th)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 9a092495 (is required, here or in the URI; set it to one of: debezium,)":
  It is the earlier rule, and lets a storage sink pass too.
"v1alpha1.spec.sink has the new rule a1de6a2c (names a format that neither changefeed nor TiCDC writes to K)":
  It is the earlier rule, and lets a storage sink pass too.
"v1alpha1.spec.sink has the new rule b7affed3 (must be one of: debezium, debezium-avro, canal-json, open-pr)":
  It is the earlier rule, and lets a storage sink pass too.
"v1alpha1.spec.sink has the new rule eb3c6429 (must not hold credentials; put them in the Secret that sink.)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 0449993e (must name a bucket and a prefix, as in s3://bucket/prefix, w)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 23384741 (is required with a file:// sink, whose files would otherwise)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 12cdd654 (needs a sink.uri such as file:///mnt/lake/orders: a folder u)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 05896581 (must be the name of a PersistentVolumeClaim)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 3118b461 (has a parameter that s3:// does not take; it takes: endpoint)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 444169aa (has a parameter that gcs:// does not take; it takes: protoco)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule be618efa (has a parameter that azblob:// does not take; it takes: acco)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 2a402adf (has a parameter that file:// does not take; it takes: protoc)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule e31a1c7d (has storage-class or access-tier, which is not implemented;)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 0cc2a864 (has sse or sse-kms-key-id or encryption-scope, which is not)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 96593c71 (has acl or predefined-acl, which is not implemented; remove)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 8860e84b (has role-arn or external-id or profile, which is not impleme)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 848e0805 (has provider or use-accelerate-endpoint, which is not implem)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 95e84c95 (has worker-count or flush-interval or file-size or spool-dis)":
  The operator has never run a feed to Kafka with such a parameter.
"v1alpha1.spec.sink has the new rule 24af203a (flush-interval must be a duration from 100ms to 10m, such as)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 6116c7d6 (file-size must be a size from 1Ki to 512Mi, such as 64Mi, or)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule a6cd69d7 (spool-disk-quota must be a size such as 512Mi or 10Gi, or a)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 13ef545a (worker-count must be a positive whole number, at most 512)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 3d2faf9d (use-table-id-as-path must be false: it asks for TiKV's table)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule a4a1d1e2 (force-path-style must be true or false)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 230f3bb1 (endpoint must be http://host:port or https://host:port, with)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 64cb57e7 (spool-base-dir works only outside Kubernetes, since the oper)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule f4607d8e (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 123865e5 (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule b4803b19 (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule a17a88e1 (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule f07a6ba8 (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 04570c5a (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 59033ddd (works only with a storage sink, and sink.uri names Kafka; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule a65e87ff (works only with Kafka; put the store's credentials in the Se)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule b7cc156b (works only with Kafka; a storage sink keeps its checkpoint b)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 02c40d38 (works only with Kafka, and sink.uri names storage; remove it)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 92f2d539 (works only with Kafka, and sink.uri names storage; remove it)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 2a5a9bfa (works only with Kafka; set sink.max-message-bytes instead)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule ac7fafe1 (works only with Kafka; set sink.cloud-storage-config.output-)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 2625833d (works only with Kafka; no row is too large for a file, so re)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 7595b331 (apart from codec-config, it works only with Kafka, and sink.)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule f14d067a (must be at-least-once with a storage sink, which cannot stor)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule 1caa0b1e (a topic or a partition works only with Kafka; with a storage)":
  It judges only a storage sink, which came with it.
"v1alpha1.spec.sink has the new rule de709039 (must be \"\\r\\n\" or \"\\n\"; in YAML, write it in double quotes)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 7a400d66 (needs the date-separator day, since a file's age is read fro)":
  It passes without the keys that came with it.
