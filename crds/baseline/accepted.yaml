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
"v1alpha1.spec.sink has the new rule fc0b9ceb (must be kafka://host:port/topic, mysql://host:port, tidb://h)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule 799d51cd (transaction-atomicity must be none, since a transaction can)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule 57bd4f7e (must be none, since a transaction can be many messages or fi)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule ea85b92f (is required, here or in the URI; set it to one of: debezium,)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule 05cfd89c (names a format that neither changefeed nor TiCDC writes to K)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule e7ba904a (must be one of: debezium, debezium-avro, canal-json, open-pr)":
  It is the earlier rule, and lets a MySQL sink pass too.
"v1alpha1.spec.sink has the new rule 6484d755 (must be mysql://host:port or tidb://host:port, without a dat)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 4a22e363 (has a parameter that a MySQL sink does not take; it takes: w)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 44508161 (ssl-ca, ssl-cert and ssl-key name files; put ca.crt, tls.crt)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 92339ce9 (is required with a MySQL sink; name a Secret with the target)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule fbe05d24 (worker-count must be a positive whole number, at most 1024)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule d67dd423 (max-txn-row must be a positive whole number, at most 2048)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 133784b7 (timeout must be a duration from 1ms to 1h, such as 10s)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 5dac4233 (read-timeout must be a duration from 1ms to 1h, such as 10s)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule a7332d60 (congestion-control, batch-dml-enable, multi-stmt-enable, saf)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 40f9c505 (must be none, or table together with delivery exactly-once,)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule efeb5c3c (must be 1 to 64 lower-case letters, digits, `_` and `-`, and)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule e9aab1d9 (must be required, verify-ca or verify-identity, since the sc)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule f8ad90d2 (must be a host name or an IP address, without a port or brac)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 69cb74ac (is not used with tls.mode disabled; remove one of them)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule af4aa3af (is used only with tls.mode verify-ca or verify-identity)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 0f2e97dd (is not used with tls.mode disabled; remove one of them)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 1f97160b (is not used with tls.mode disabled; remove one of them)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 6394ce78 (works only with a MySQL sink, and sink.uri names another; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 833859bd (works only with a MySQL sink, and sink.uri names another; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule ddc25d35 (works only with a MySQL sink, and sink.uri names another; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 6d9c512e (works only with a MySQL sink, and sink.uri names another; re)":
  It passes without the keys that came with it.
"v1alpha1.spec.sink has the new rule 3c308324 (is not for a MySQL sink, which writes rows and no messages;)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule c3e3e5b3 (is not for a MySQL sink, whose limit is the target's max_all)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 9ca5e8d4 (works only with Kafka; a MySQL sink keeps its checkpoint in)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 16a46ca9 (is not for a MySQL sink, where a TIMESTAMP arrives as the sa)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 0253f337 (has a key that is for Kafka or storage; a MySQL sink takes o)":
  It judges only a MySQL sink, which came with it.
"v1alpha1.spec.sink has the new rule 1ecdef98 (a topic or a partition works only with Kafka; with another s)":
  It judges only a MySQL sink, which came with it.
"v1alpha1 has the new rule 0af303b5 (cannot be changed, since the feed's position is in the prese)":
  It judges only an edit of checkpoint-database, which came with it.
"v1alpha1.spec.requests[].rewind.to changed anyOf from 6ec00091 to 00227a53":
  It has the earlier forms, and offsets too.
"v1alpha1.spec.requests[].rewind.to.offsets got a schema, where anything was taken":
  The earlier forms refused a map with this key.
"v1alpha1.spec.source.start-from changed anyOf from 6ec00091 to 00227a53":
  It has the earlier forms, and offsets too.
"v1alpha1.spec.source.start-from.offsets got a schema, where anything was taken":
  The earlier forms refused a map with this key.
"v1alpha1.spec.source has the new rule cb613e3e (must not hold a user or a password; put them in the Secret t)":
  It is the earlier rule, and lets a Kafka source pass too.
"v1alpha1.spec.source has the new rule 327b72e2 (must be mysql://host or mysql://host:port, without a databas)":
  It is the earlier rule, and lets a Kafka source pass too.
"v1alpha1.spec.source has the new rule 5e4ee8e0 (must be kafka://host:port/topic, where the topic has only le)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule c3dd7df1 (is required with a MySQL source; name a Secret with username)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule e8cc692a (needs mode: follow, since a copy starts from the present; se)":
  It is the earlier rule, and lets a Kafka source pass too.
"v1alpha1.spec.source has the new rule bda25879 (needs a secret, here or in spec.source.secret)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule 30fc04d5 (needs a secret, here or in spec.source.secret)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule a9ddba33 (needs a secret, here or in spec.source.secret)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule ed059ed8 (needs a secret, here or in spec.source.secret)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule e9a302cf (needs a secret, here or in spec.source.secret)":
  It passes with source.secret, which the schema required.
"v1alpha1.spec.source has the new rule a0efb786 (must be the name of a Secret)":
  It is the earlier rule, and lets the key be absent.
"v1alpha1.spec.source has the new rule 02bfe885 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 03f8e334 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule aece9aeb (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 4d2c19d8 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 8335fc2e (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 5f91c8a0 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 4dadd9c9 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 0805334e (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule a0ad49c1 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule d494f0c9 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule b39d76a8 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 033d7e13 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 1609cb65 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 9a0f3513 (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 439f737f (works only with a Kafka source, and source.uri names MySQL;)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule fe5f6298 (works only with a MySQL source; for Kafka, use kafka+ssl://)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule b4c7b0f8 (works only with a MySQL source, since a topic has no rows to)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 71846b85 (works only with a MySQL source, since a topic has no rows to)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 69fd59a3 (must be follow with a Kafka source, which has no rows to cop)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule d32b40ed (is required with a Kafka source, here or in the URI, and mus)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule efa25215 (works only with source.synchronize-partitions: true)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule 8e63bbdf (must be a duration from 1ms to 1h, such as 10s)":
  It passes without the keys that came with it.
"v1alpha1.spec.source has the new rule d4483585 (must be one of: plain, scram-sha-256, scram-sha-512, oauthbe)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 838363cc (sasl-mechanism must be one of: plain, scram-sha-256, scram-s)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule b00c38b5 (sasl-mechanism needs a Secret with the password or client se)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule d00afc81 (ca, cert and key name files; put ca.crt, tls.crt and tls.key)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 7df1f243 (asks for GSSAPI (Kerberos), which changefeed does not implem)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule c8815877 (sasl-mechanism asks for GSSAPI (Kerberos), which changefeed)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule f5288213 (asks for AWS IAM, which changefeed does not implement; on MS)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 6c561af0 (sasl-mechanism asks for AWS IAM, which changefeed does not i)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 0fb75af5 (is required, here or in the URI, with the protocols avro and)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 0974d60a (cannot be used with the protocol debezium, which writes JSON)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 97c2d997 (must not hold a user or a password; put them in the Secret t)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 1df3a870 (must be http://host:port or https://host:port, with a path i)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 5c165fe5 (schema-registry must not hold a user or a password; put them)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec.source has the new rule 31c5e30d (must be the name of a Secret)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec has the new rule 56543531 (must be 1 with source.synchronize-partitions, since each wor)":
  It passes without spec.workers, which came with it.
"v1alpha1.spec has the new rule ec4888d0 (must be 1 from Kafka into a database: DDL, and rows that sha)":
  It passes without spec.workers, which came with it.
"v1alpha1.spec has the new rule c1d14495 (must be 1 from Kafka into storage: a table's files are one s)":
  It passes without spec.workers, which came with it.
"v1alpha1.spec has the new rule 591e124b (must be 1 with exactly-once delivery into a database, which)":
  It passes without spec.workers, which came with it.
"v1alpha1.spec has the new rule ca6ed17c (must be 1 with sink.debezium.provide-transaction-metadata, w)":
  It passes without spec.workers, which came with it.
"v1alpha1.spec has the new rule f60bb5f3 (works only with a MySQL source; the partitions of a Kafka so)":
  It judges only a Kafka source, which came with it.
"v1alpha1.spec has the new rule f4d52f83 (resnapshot works only with a MySQL source, since a topic has)":
  It judges only a Kafka source, which came with it.
