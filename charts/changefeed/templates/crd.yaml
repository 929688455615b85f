{{- if .Values.crd.install }}
# Generated from the Rust types by `cargo run -p changefeed-crds --example crdgen`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: changefeeds.changefeed.dev
spec:
  group: changefeed.dev
  names:
    kind: Changefeed
    plural: changefeeds
    shortNames:
    - cf
    singular: changefeed
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.lag
      name: Lag
      type: string
    - jsonPath: .status.checkpoint.time
      name: Checkpoint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Changefeed delivers the changes of a MySQL database or a Kafka topic to Kafka, files, MySQL or TiDB.
        properties:
          spec:
            description: What to capture, and where to send it.
            properties:
              case-sensitive:
                description: The same as filter.case-sensitive, in the place where TiCDC has it. If both are set they must agree.
                type: boolean
              deletion-policy:
                description: What happens to the checkpoint when this resource is deleted. With "retain", the default, it stays, and a feed created again under the same name resumes. With "delete" it is removed. Topics, files and tables of data always stay.
                enum:
                - retain
                - delete
                type: string
              filter:
                description: Which tables to capture. Without it, all tables outside the system schemas.
                properties:
                  case-sensitive:
                    description: Whether the rules, and every matcher of the feed, tell upper from lower case. By default they do not.
                    type: boolean
                  event-filters:
                    description: Leaves out changes by their kind, their text or their values. Every entry that matches a table applies.
                    items:
                      properties:
                        ignore-delete-value-expr:
                          description: Leaves out a deleted row for which this SQL expression gives 1.
                          maxLength: 16384
                          type: string
                        ignore-event:
                          description: The kinds of change to leave out. Copied rows count as inserts.
                          items:
                            enum:
                            - all dml
                            - all ddl
                            - insert
                            - update
                            - delete
                            - create database
                            - create schema
                            - drop database
                            - drop schema
                            - modify schema charset and collate
                            - create table
                            - drop table
                            - truncate table
                            - rename table
                            - recover table
                            - create view
                            - drop view
                            - alter table
                            - add column
                            - drop column
                            - modify column
                            - set default value
                            - create index
                            - drop index
                            - rename index
                            - alter index visibility
                            - add fulltext index
                            - create hybrid index
                            - add primary key
                            - drop primary key
                            - add foreign key
                            - drop foreign key
                            - add table partition
                            - drop table partition
                            - truncate table partition
                            - exchange table partition
                            - reorganize table partition
                            - alter table partitioning
                            - remove table partitioning
                            - modify table charset and collate
                            - modify table comment
                            - rebase auto id
                            - alter ttl info
                            - alter ttl remove
                            - multi schema change
                            type: string
                          type: array
                        ignore-insert-value-expr:
                          description: Leaves out an inserted or copied row for which this SQL expression gives 1.
                          maxLength: 16384
                          type: string
                        ignore-sql:
                          description: Leaves out DDL in whose text one of these regular expressions is found. Case is ignored.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          type: array
                        ignore-update-new-value-expr:
                          description: Leaves out an update for whose new row this SQL expression gives 1.
                          maxLength: 16384
                          type: string
                        ignore-update-old-value-expr:
                          description: Leaves out an update for whose old row this SQL expression gives 1.
                          maxLength: 16384
                          type: string
                        ignore-update-only-columns:
                          description: Leaves out an update that changes no other columns than these, and none of a primary or unique key.
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 4096
                          type: array
                        matcher:
                          description: The tables that this entry is for, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                      required:
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  ignore-txn-start-ts:
                    description: Leaves out the transactions that have one of these as their start_ts. Write each in quotes, since many tools round so large a number.
                    items:
                      x-kubernetes-int-or-string: true
                    maxItems: 1000
                    type: array
                  row-conditions:
                    description: Delivers only the rows that meet a condition, in the copy and in the stream. An update that leaves the condition becomes a delete, and one that enters it an insert. At most one entry may match a table.
                    items:
                      properties:
                        matcher:
                          description: The tables that this entry is for, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        where:
                          description: A SQL condition on one row, such as "tenant_id = 7". Text is compared as under utf8mb4_bin.
                          maxLength: 16384
                          minLength: 1
                          type: string
                      required:
                      - matcher
                      - where
                      type: object
                    maxItems: 1000
                    type: array
                  rules:
                    description: Patterns of the form schema.table, such as "shop.*". A leading ! excludes. The last rule that matches decides, and a table that none matches is left out. A name may use *, ?, [a-z] and [!a-z], be quoted with backticks, or be a /regular expression/.
                    items:
                      maxLength: 512
                      type: string
                    maxItems: 1000
                    minItems: 1
                    type: array
                    x-kubernetes-validations:
                    - message: exclusions alone capture nothing; put a rule such as *.* before them
                      rule: self.exists(rule, !rule.startsWith('!'))
                required:
                - rules
                type: object
              pod:
                description: Resources, scheduling and metadata of each worker's pod.
                properties:
                  affinity:
                    description: 'Rules for placing the worker. See: kubectl explain pod.spec.affinity'
                    properties:
                      nodeAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                preference:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            properties:
                              nodeSelectorTerms:
                                items:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                podAffinityTerm:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            items:
                              properties:
                                labelSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  properties:
                                    matchExpressions:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          operator:
                                            type: string
                                          values:
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      type: object
                                  type: object
                                namespaces:
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the pod. Those that configure the container runtime, the network or an injected sidecar are refused.
                    maxProperties: 64
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: More labels for the pod. Those that the operator or Kubernetes sets are refused.
                    maxProperties: 64
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that the worker's node must have.
                    type: object
                  priorityClassName:
                    description: The worker's PriorityClass. The system- classes are refused.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the system- classes are reserved for Kubernetes
                      rule: '!self.startsWith(''system-'')'
                  resources:
                    description: 'The worker''s CPU and memory. Defaults to the chart''s value worker.resources: requests of 50m and 128Mi, and no limits.'
                    properties:
                      limits:
                        additionalProperties:
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: 'What the worker may not exceed, such as {memory: 1Gi}.'
                        type: object
                      requests:
                        additionalProperties:
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        description: 'What the scheduler reserves, such as {cpu: 500m, memory: 256Mi}.'
                        type: object
                    type: object
                  serviceAccountName:
                    description: The worker's ServiceAccount. It must be listed in the chart's value worker.allowedServiceAccounts. Its token is not mounted. It carries the workload identity with which a store is reached without a Secret.
                    maxLength: 253
                    type: string
                  tolerations:
                    description: 'Taints that the worker tolerates. See: kubectl explain pod.spec.tolerations'
                    items:
                      properties:
                        effect:
                          type: string
                        key:
                          type: string
                        operator:
                          type: string
                        tolerationSeconds:
                          format: int64
                          type: integer
                        value:
                          type: string
                      type: object
                    type: array
                type: object
              requests:
                description: 'One-off requests, handled in order: rewind, reset, skip or resnapshot. Each is applied once, so it may stay here, or be removed once status.requests lists its token.'
                items:
                  description: A token and exactly one action.
                  properties:
                    reset:
                      description: Goes on from now when the feed cannot resume, as after a purged binlog or a lost checkpoint; after lost offsets, from the oldest messages that remain. The changes in between are never delivered, and the gap is recorded.
                      properties:
                        checkpoint:
                          description: The checkpoint to give up, from status.resettable or status.checkpoint.id. The feed gets a new one, so this request cannot also accept a later loss.
                          maxLength: 64
                          type: string
                      required:
                      - checkpoint
                      type: object
                    resnapshot:
                      description: Copies tables again, while changes go on. For a MySQL source.
                      properties:
                        tables:
                          description: Patterns as in filter.rules, such as shop.orders or *.*. Only captured tables count.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                      required:
                      - tables
                      type: object
                    rewind:
                      description: Moves the position, back or forward. Back repeats changes, and forward leaves some out.
                      properties:
                        to:
                          anyOf:
                          - enum:
                            - latest
                            - earliest
                          - oneOf:
                            - maxProperties: 1
                              properties:
                                gtid-set: {}
                              required:
                              - gtid-set
                            - maxProperties: 2
                              properties:
                                file: {}
                                offset: {}
                              required:
                              - file
                              - offset
                            - maxProperties: 1
                              properties:
                                timestamp: {}
                              required:
                              - timestamp
                            - maxProperties: 1
                              properties:
                                debezium-offset: {}
                              required:
                              - debezium-offset
                            - maxProperties: 1
                              properties:
                                offsets: {}
                              required:
                              - offsets
                          description: Where to go on, written as source.start-from is. It is a place in the binlog or topic that source.uri names now.
                          nullable: true
                          properties:
                            debezium-offset:
                              description: Goes on where a stopped Debezium connector left off. It is the JSON that Kafka Connect prints for GET /connectors/NAME/offsets, or the offset in it, as a map or as a string.
                              x-kubernetes-preserve-unknown-fields: true
                            file:
                              description: A binlog file as SHOW BINARY LOGS names it, such as "binlog.000012". It needs offset.
                              maxLength: 255
                              pattern: ^[^/\\\x00-\x1f]+\.[0-9]+$
                              type: string
                            gtid-set:
                              description: 'The transactions that count as read already: MySQL''s gtid_executed, such as "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-77", or MariaDB''s gtid_binlog_pos, such as "0-1-77".'
                              maxLength: 65536
                              pattern: ^[ \t\r\n]*[0-9A-Fa-f][-0-9A-Za-z_:, \t\r\n]*$
                              type: string
                            offset:
                              description: The place in that file at which the first transaction to deliver begins. 4 is the start of the file.
                              format: int64
                              minimum: 4.0
                              type: integer
                            offsets:
                              description: The first offset to read in each partition of a Kafka source, in the order of source.partitions. Without that list, there is one for each partition of the topic, from 0.
                              items:
                                format: int64
                                minimum: 0.0
                                type: integer
                              maxItems: 4096
                              minItems: 1
                              type: array
                            timestamp:
                              description: Starts with the transactions committed at this time, or with the Kafka messages that have this timestamp. Either RFC 3339 text with its zone, such as "2026-01-31T12:00:00Z", or Unix milliseconds.
                              maximum: 9999999999999
                              minimum: 100000000000
                              pattern: ^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$|^[1-9][0-9]{11,12}$
                              x-kubernetes-int-or-string: true
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - to
                      type: object
                    skip:
                      description: Leaves out the one row, DDL statement or consumed message that the feed is stopped at.
                      properties:
                        change:
                          description: The change to leave out, from status.blockedBy.id. No other is ever skipped in its place.
                          maxLength: 128
                          type: string
                      required:
                      - change
                      type: object
                    token:
                      description: Any name that this feed has not used before, such as a ticket's. A request is handled once for its token, and status.requests then repeats it.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - token
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of rewind, reset, skip and resnapshot
                    rule: '[has(self.rewind), has(self.reset), has(self.skip), has(self.resnapshot)].exists_one(given, given)'
                  - message: cannot be changed, since a token is handled only once; give it a new token
                    rule: self == oldSelf
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - token
                x-kubernetes-list-type: map
              sink:
                description: Where the changes go, and in which format. The keys are those of TiCDC's sink configuration.
                properties:
                  advance-timeout-in-sec:
                    description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                    format: int64
                    type: integer
                  checkpoint-database:
                    description: The target's database that holds the feed's position. It is created unless it exists. Feeds may share one, and must if they write to one table. Defaults to "changefeed_meta". For MySQL.
                    maxLength: 64
                    type: string
                  checkpoint-topic:
                    description: The compacted topic that holds the feed's position. Each feed needs its own, apart from the data topic. It is created unless it exists. Defaults to changefeed.NAMESPACE.NAME.checkpoint. For Kafka.
                    maxLength: 249
                    type: string
                  cloud-storage-config:
                    description: When files are written, and for how long they are kept. For storage.
                    properties:
                      file-cleanup-cron-spec:
                        description: 'When expired files are deleted, in time-zone: second, minute, hour, day of the month, month and day of the week, as in cron. Defaults to "0 0 2 * * *".'
                        maxLength: 256
                        type: string
                      file-expiration-days:
                        description: Deletes the data files whose folder's date is more than this many days before the checkpoint, whether or not anything has loaded them. Needs the date-separator "day". Defaults to 0, which keeps all.
                        format: int64
                        maximum: 36500.0
                        minimum: 0.0
                        type: integer
                      file-size:
                        description: The size at which a file is written before flush-interval is over, in bytes or as a quantity from 1Ki to 512Mi. The last row may take a file beyond it. Defaults to 64Mi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size from 1Ki to 512Mi, such as 64Mi, or a number of bytes
                          rule: 'type(self) == int ? self >= 1024 && self <= 536870912 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1024 && quantity(self).asApproximateFloat() <= 536870912'
                      flush-concurrency:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        format: int64
                        type: integer
                      flush-interval:
                        description: 'How often each table''s changes become a file, and the checkpoint moves: from "100ms" to "10m". Defaults to "5s".'
                        maxLength: 32
                        type: string
                      output-column-id:
                        description: Adds each column's ColumnId to schema files. Defaults to false.
                        type: boolean
                      output-raw-change-event:
                        description: Writes an update that changes a unique key as an update, not as a delete and an insert. Defaults to false.
                        type: boolean
                      spool-base-dir:
                        description: The absolute folder of that spool, for a worker that runs outside Kubernetes. Defaults to TMPDIR. Refused in Kubernetes, where the operator gives the worker a volume for it.
                        maxLength: 1024
                        type: string
                      spool-disk-quota:
                        description: The disk that may hold changes which wait for their upload and do not fit in memory, in bytes or as a quantity. When it is full, the feed reads no faster than it uploads. Defaults to 10Gi.
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size such as 512Mi or 10Gi, or a number of bytes, from 1 to 1024Ti
                          rule: 'type(self) == int ? self >= 1 && self <= 1125899906842624 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1 && quantity(self).asApproximateFloat() <= 1125899906842624'
                      use-table-id-as-path:
                        description: 'Must be false: it asks for TiKV''s table ids, which MySQL does not have.'
                        type: boolean
                      worker-count:
                        description: How many files are uploaded at once. Defaults to 16.
                        format: int64
                        maximum: 512.0
                        minimum: 1.0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .flush-interval
                      message: must be a duration from 100ms to 10m, such as 5s
                      rule: '!has(self.flush__dash__interval) || self.flush__dash__interval.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.flush__dash__interval) >= duration(''100ms'') && duration(self.flush__dash__interval) <= duration(''600000ms'')'
                    - fieldPath: .spool-base-dir
                      message: works only outside Kubernetes, since the operator gives the worker a volume for its spool; remove it
                      rule: '!(has(self.spool__dash__base__dash__dir))'
                    - fieldPath: .use-table-id-as-path
                      message: 'must be false: it asks for TiKV''s table ids, which MySQL does not have'
                      rule: '!(has(self.use__dash__table__dash__id__dash__as__dash__path)) || self.use__dash__table__dash__id__dash__as__dash__path == false'
                    - fieldPath: .file-cleanup-cron-spec
                      message: must be six fields, for second, minute, hour, day of the month, month and day of the week, such as '0 0 2 * * *'; or @hourly, @daily, @weekly, @monthly or @yearly
                      rule: '!(has(self.file__dash__cleanup__dash__cron__dash__spec)) || self.file__dash__cleanup__dash__cron__dash__spec.matches(r''^(\s*([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?(,([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?)*\s+([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?(,([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/0*[1-9][0-9]*)?)*\s+([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/0*[1-9][0-9]*)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/0*[1-9][0-9]*)?)*\s+([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/0*[1-9][0-9]*)?)*\s+([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/0*[1-9][0-9]*)?)*\s+([*?]|(0?[0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-(0?[0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/0*[1-9][0-9]*)?(,([*?]|(0?[0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-(0?[0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/0*[1-9][0-9]*)?)*\s*|@hourly|@daily|@midnight|@weekly|@monthly|@yearly|@annually)$'')'
                  cluster-id:
                    description: 'Names the source in messages: it is source.name and source.cluster_id, and the start of each schema''s name or namespace. For the debezium protocols and avro. Defaults to "default".'
                    maxLength: 128
                    minLength: 1
                    type: string
                  column-selectors:
                    description: The columns to send. The first selector that matches a table applies.
                    items:
                      properties:
                        columns:
                          description: Patterns such as "*" and "!secret_*". The last that matches a column decides, and a column that none matches is left out. The primary key or one unique index must stay whole.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        matcher:
                          description: The tables, by their names at the source, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                      required:
                      - columns
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  content-compatible:
                    description: Writes canal-json as Canal itself does, which includes only-output-updated-columns. Defaults to false.
                    type: boolean
                  credentials:
                    description: Names another Secret or key for single credentials, where another tool chooses those names. For Kafka and MySQL.
                    properties:
                      ca:
                        description: Where the certificate authorities to trust are, in PEM, if not under the key ca.crt.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      cert:
                        description: Where the client's certificate is, in PEM, if not under the key tls.crt or user.crt.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      key:
                        description: Where the client's private key is, in PEM, if not under the key tls.key or user.key.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      password:
                        description: Where the password is, if not under the key password.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      username:
                        description: Where the user's name is, if not under the key username.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .username.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.username) && has(self.username.secret)) || self.username.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .username.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.username) && has(self.username.key)) || self.username.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .password.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.password) && has(self.password.secret)) || self.password.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .password.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.password) && has(self.password.key)) || self.password.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .ca.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.ca) && has(self.ca.secret)) || self.ca.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .ca.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.ca) && has(self.ca.key)) || self.ca.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .cert.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.cert) && has(self.cert.secret)) || self.cert.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .cert.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.cert) && has(self.cert.key)) || self.cert.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .key.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.key) && has(self.key.secret)) || self.key.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .key.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.key) && has(self.key.key)) || self.key.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                  csv:
                    description: Options of the protocol csv.
                    properties:
                      binary-encoding-method:
                        description: How binary values are written. Defaults to "base64".
                        enum:
                        - base64
                        - hex
                        type: string
                      delimiter:
                        description: 'What stands between fields: 1 to 3 bytes, none of them a letter, a digit, a backslash, a line break or the quote, and the first not ".", "+" or "-". Defaults to ",".'
                        maxLength: 16
                        type: string
                      include-commit-ts:
                        description: Adds each change's commit_ts after its schema's name. Defaults to false.
                        type: boolean
                      'null':
                        description: What stands for NULL, without quotes. Defaults to \N. If quote is "", it must be such an escape. In YAML, put this key's name in quotes, and a value such as 'NULL' too.
                        maxLength: 64
                        nullable: true
                        type: string
                      output-field-header:
                        description: Begins each file with a line of the fields' names. Defaults to false.
                        type: boolean
                      output-handle-key:
                        description: Has no effect, as in TiCDC. True is accepted with a warning.
                        type: boolean
                      output-old-value:
                        description: Writes an update as a D record of the old row and an I record of the new, and adds a field that says whether a record comes from an update. Defaults to false.
                        type: boolean
                      quote:
                        description: The ASCII character around text, which is doubled within it. Defaults to the double quote. With "", text is escaped by backslashes instead.
                        maxLength: 16
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .delimiter
                      message: must be 1 to 3 bytes with no letter, digit, backslash or line break, and not start with '.', '+' or '-', since values have those too; write a tab as "\t", in double quotes
                      rule: 'size(bytes((has(self.delimiter) ? self.delimiter : '',''))) <= 3 && (has(self.delimiter) ? self.delimiter : '','').matches(r''^[^-+.0-9A-Za-z\\\r\n][^0-9A-Za-z\\\r\n]*$'')'
                    - fieldPath: .quote
                      message: must be empty, or one ASCII character that is no letter, digit, '.', '+', '-' or line break
                      rule: '(has(self.quote) ? self.quote : ''"'') == '''' || (has(self.quote) ? self.quote : ''"'').matches(r''^[^-+.0-9A-Za-z\r\n\x{80}-\x{10FFFF}]$'')'
                    - fieldPath: .delimiter
                      message: must not hold the quote
                      rule: '(has(self.quote) ? self.quote : ''"'') == '''' || !(has(self.delimiter) ? self.delimiter : '','').contains((has(self.quote) ? self.quote : ''"''))'
                    - fieldPath: .null
                      message: must be an escape such as \N when quote is empty, since NULL could otherwise not be told from the same text
                      rule: '(has(self.quote) ? self.quote : ''"'') != '''' || (has(self.__null__) ? self.__null__ : r''\N'').matches(r''^\\[0-9A-Za-mo-qs-z][0-9A-Za-z]*$'')'
                    - fieldPath: .null
                      message: must not be a number, or hold a line break, the quote or the delimiter's first character, since NULL could then not be told from a value; it defaults to \N
                      rule: '!((has(self.__null__) ? self.__null__ : r''\N'').matches(r''^[-+.e]*[0-9][-+.e0-9]*$'') || (has(self.__null__) ? self.__null__ : r''\N'').matches(r''[\r\n]'') || (has(self.quote) ? self.quote : ''"'') != '''' && (has(self.__null__) ? self.__null__ : r''\N'').contains((has(self.quote) ? self.quote : ''"'')) || (has(self.delimiter) ? self.delimiter : '','') != '''' && (has(self.__null__) ? self.__null__ : r''\N'').contains((has(self.delimiter) ? self.delimiter : '','').substring(0, 1)))'
                  date-separator:
                    description: How often a table's files begin a new folder, by the worker's clock in time-zone. Defaults to "day". For storage.
                    enum:
                    - none
                    - year
                    - month
                    - day
                    type: string
                  dead-letter-topic:
                    description: A topic that gets a JSON record of each change that a request skips. It is created unless it exists. Feeds may share one, but no feed may write changes to it. For Kafka.
                    maxLength: 249
                    type: string
                  debezium:
                    description: Options of the protocols debezium and debezium-avro.
                    properties:
                      bigint-unsigned-handling-mode:
                        description: 'How BIGINT UNSIGNED is written: "long", the default, is an int64, and a value above 2^63-1 stops the feed; "wrap" turns such a value negative, as TiCDC and Debezium do; "precise" is Kafka Connect''s Decimal; "string" is the exact digits. In the dialect ticdc, debezium-avro takes avro-bigint-unsigned-handling-mode instead.'
                        enum:
                        - long
                        - wrap
                        - precise
                        - string
                        type: string
                      binary-handling-mode:
                        description: How binary strings are written. Defaults to "bytes". Dialect connect only.
                        enum:
                        - bytes
                        - base64
                        - base64-url-safe
                        - hex
                        type: string
                      boolean-columns:
                        description: Regular expressions for database.table.column. A TINYINT(1) that matches is written as true or false, and any other value than 0 and 1 in it stops the feed. Dialect connect only.
                        items:
                          maxLength: 512
                          type: string
                        maxItems: 1000
                        type: array
                      decimal-handling-mode:
                        description: 'How DECIMAL is written: "double" may round; "precise" is Kafka Connect''s Decimal; "string" is the exact digits. Defaults to "double", or to "precise" in the dialect connect. In the dialect ticdc, debezium-avro takes avro-decimal-handling-mode instead.'
                        enum:
                        - double
                        - precise
                        - string
                        type: string
                      dialect:
                        description: 'Whose messages to write: "ticdc", the default, or "connect" for those of Debezium''s own MySQL connector with Kafka Connect''s JsonConverter or, in the protocol debezium-avro, Confluent''s AvroConverter.'
                        enum:
                        - ticdc
                        - connect
                        type: string
                      extended-headers-enabled:
                        description: Adds the four __debezium.context headers to each message. Defaults to false. Dialect connect only.
                        type: boolean
                      field-name-adjustment-mode:
                        description: Makes the names of columns valid in Avro. Defaults to "none", or to "avro" in debezium-avro. Dialect connect only.
                        enum:
                        - none
                        - avro
                        - avro_unicode
                        type: string
                      heartbeat-interval-ms:
                        description: Milliseconds between heartbeat messages. Defaults to 0, for none. Dialect connect only.
                        format: int64
                        maximum: 2147483647.0
                        minimum: 0.0
                        type: integer
                      include-schema-changes:
                        description: Whether DDL is sent, to the topic that topic-prefix names. Defaults to true with topic-prefix, and to false without. Dialect connect only.
                        type: boolean
                      include-start-ts:
                        description: Adds source.start_ts to each row message. All rows of one transaction share it. Defaults to false. An error with any protocol but debezium.
                        type: boolean
                      key-converter-schemas-enable:
                        description: 'Whether keys carry their schema, which changes their bytes and so their partitions. Defaults to the same as values: see sink.debezium-disable-schema. No effect in Avro. Dialect connect only.'
                        type: boolean
                      message-key-columns:
                        description: Other columns than the primary key for some tables' keys, as "shop.orders:region,id;shop.log_.*:day". Tables and columns are regular expressions. Dialect connect only.
                        maxLength: 65536
                        type: string
                      output-old-value:
                        description: Whether an update carries the row as it was before. Defaults to true. Dialect ticdc only.
                        type: boolean
                      provide-transaction-metadata:
                        description: Sends each transaction's begin and end to PREFIX.transaction, and numbers its rows. Defaults to false. Dialect connect only.
                        type: boolean
                      replace-null-with-default:
                        description: Writes a column's default in place of NULL, as JsonConverter does unless told otherwise. Defaults to false. Dialect connect only.
                        type: boolean
                      schema-name-adjustment-mode:
                        description: Makes the names of schemas valid in Avro. Defaults to "none", or to "avro" in debezium-avro. A connector that wrote Avro with Debezium's default needs "none" here to keep a dash in its namespaces. Dialect connect only.
                        enum:
                        - none
                        - avro
                        - avro_unicode
                        type: string
                      skipped-operations:
                        description: 'The operations to leave out: "none", or any of c, u, d and t (truncate), joined by commas. Defaults to "t". u needs source.mode follow, since a row that is updated during a copy is sent only as that update. Dialect connect only.'
                        maxLength: 32
                        type: string
                      time-precision-mode:
                        description: How DATE, TIME and DATETIME are written. Defaults to "adaptive_time_microseconds". Dialect connect only.
                        enum:
                        - adaptive_time_microseconds
                        - connect
                        - isostring
                        - microseconds
                        - nanoseconds
                        - structured
                        type: string
                      tombstones-on-delete:
                        description: Whether a message without a value follows each delete. Defaults to true. Dialect connect only.
                        type: boolean
                      topic-heartbeat-prefix:
                        description: Heartbeats go to the topic THIS.PREFIX. Defaults to "__debezium-heartbeat". Needs topic-prefix.
                        maxLength: 249
                        minLength: 1
                        type: string
                      topic-prefix:
                        description: Sends each table to the topic PREFIX.database.table, and names the source in messages, in place of the URI's topic and cluster-id. Without it, all messages go to the URI's topic. Dialect connect only.
                        maxLength: 249
                        minLength: 1
                        type: string
                      transforms:
                        description: Reshapes and routes messages, in this order, as Kafka Connect's transforms do. Dialect connect only.
                        items:
                          description: Exactly one of these keys.
                          properties:
                            by-logical-table-router:
                              description: Renames topics and schemas, and adds the original topic to each key. Needs topic-prefix.
                              properties:
                                key-enforce-uniqueness:
                                  description: Whether keys get a field that tells the original topics apart. Defaults to true.
                                  type: boolean
                                key-field-name:
                                  description: That field's name. Defaults to "__dbz__physicalTableIdentifier".
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                key-field-regex:
                                  description: With key-field-replacement, makes that field's value from the original topic's name.
                                  maxLength: 1024
                                  type: string
                                key-field-replacement:
                                  description: That field's value, where key-field-regex matches.
                                  maxLength: 1024
                                  type: string
                                schema-name-adjustment-mode:
                                  description: Makes the new names of schemas valid in Avro. Defaults to "none", or to "avro" in debezium-avro.
                                  enum:
                                  - none
                                  - avro
                                  - avro_unicode
                                  type: string
                                topic-regex:
                                  description: A regular expression that must match a topic's whole name.
                                  maxLength: 1024
                                  type: string
                                topic-replacement:
                                  description: The new name, in which $1 and ${name} stand for groups.
                                  maxLength: 1024
                                  type: string
                              required:
                              - topic-regex
                              - topic-replacement
                              type: object
                            extract-new-record-state:
                              description: Replaces each envelope with its row.
                              properties:
                                add-fields:
                                  description: Members of the envelope to add to each row, such as "op,table,source.ts_ms:committed".
                                  maxLength: 1024
                                  type: string
                                add-fields-prefix:
                                  description: The start of their names. Defaults to "__".
                                  maxLength: 128
                                  type: string
                                add-headers:
                                  description: Members of the envelope to add as headers, written as in add-fields.
                                  maxLength: 1024
                                  type: string
                                add-headers-prefix:
                                  description: The start of their names. Defaults to "__".
                                  maxLength: 128
                                  type: string
                                delete-tombstone-handling-mode:
                                  description: What a delete becomes. Defaults to "tombstone".
                                  enum:
                                  - tombstone
                                  - drop
                                  - rewrite
                                  - rewrite-with-tombstone
                                  - delete-to-tombstone
                                  type: string
                              type: object
                            regex-router:
                              description: Renames topics. Needs topic-prefix.
                              properties:
                                regex:
                                  description: A regular expression that must match a topic's whole name.
                                  maxLength: 1024
                                  type: string
                                replacement:
                                  description: The new name, in which $1 and ${name} stand for groups.
                                  maxLength: 1024
                                  type: string
                              required:
                              - regex
                              - replacement
                              type: object
                          type: object
                        maxItems: 16
                        type: array
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .topic-prefix
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.topic__dash__prefix)
                    - fieldPath: .binary-handling-mode
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.binary__dash__handling__dash__mode)
                    - fieldPath: .time-precision-mode
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.time__dash__precision__dash__mode)
                    - fieldPath: .boolean-columns
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.boolean__dash__columns)
                    - fieldPath: .tombstones-on-delete
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.tombstones__dash__on__dash__delete)
                    - fieldPath: .skipped-operations
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.skipped__dash__operations)
                    - fieldPath: .include-schema-changes
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.include__dash__schema__dash__changes)
                    - fieldPath: .provide-transaction-metadata
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.provide__dash__transaction__dash__metadata)
                    - fieldPath: .message-key-columns
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.message__dash__key__dash__columns)
                    - fieldPath: .heartbeat-interval-ms
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.heartbeat__dash__interval__dash__ms)
                    - fieldPath: .topic-heartbeat-prefix
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.topic__dash__heartbeat__dash__prefix)
                    - fieldPath: .key-converter-schemas-enable
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.key__dash__converter__dash__schemas__dash__enable)
                    - fieldPath: .replace-null-with-default
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.replace__dash__null__dash__with__dash__default)
                    - fieldPath: .extended-headers-enabled
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.extended__dash__headers__dash__enabled)
                    - fieldPath: .schema-name-adjustment-mode
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.schema__dash__name__dash__adjustment__dash__mode)
                    - fieldPath: .field-name-adjustment-mode
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.field__dash__name__dash__adjustment__dash__mode)
                    - fieldPath: .transforms
                      message: 'works only with sink.debezium.dialect: connect; set that, or remove it'
                      rule: (has(self.dialect) && self.dialect == 'connect') || !has(self.transforms)
                    - fieldPath: .output-old-value
                      message: 'works only with sink.debezium.dialect: ticdc; remove it'
                      rule: '!(has(self.dialect) && self.dialect == ''connect'') || !has(self.output__dash__old__dash__value)'
                    - fieldPath: .topic-prefix
                      message: may have only letters, digits, '.', '_' and '-'
                      rule: '!has(self.topic__dash__prefix) || self.topic__dash__prefix.matches(r''^[A-Za-z0-9._-]+$'')'
                  debezium-disable-schema:
                    description: Leaves the schema out of each key and value, which makes messages much smaller. For the protocol debezium. Defaults to false.
                    type: boolean
                  delete-only-output-handle-key-columns:
                    description: Limits a delete to the columns of its key. For canal-json and open-protocol. Defaults to false.
                    type: boolean
                  delivery:
                    description: With "at-least-once", the default, a crash can repeat the latest changes. With "exactly-once", changes and checkpoint commit in one transaction, so a reader of a MySQL target, or a Kafka consumer with isolation.level=read_committed, sees each change once, and each source transaction whole. A MySQL sink needs that for tables without a key. Storage refuses it.
                    enum:
                    - at-least-once
                    - exactly-once
                    type: string
                  dispatchers:
                    description: Topics, partitions and target names. The first rule that matches a table decides its topic and partition, and the first with a target its name in messages, paths and a MySQL sink. Storage and MySQL take only targets.
                    items:
                      properties:
                        columns:
                          description: The names of the columns that "columns" hashes.
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 64
                          type: array
                        dispatcher:
                          description: The old name of partition.
                          maxLength: 64
                          type: string
                        index:
                          description: The unique index that "index-value" hashes. Defaults to the key that identifies a row.
                          maxLength: 64
                          type: string
                        matcher:
                          description: The tables, by their names at the source, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        partition:
                          description: 'What chooses a row''s partition: "table", the default; "index-value"; "columns"; or "ts".'
                          maxLength: 64
                          type: string
                        target-schema:
                          description: The schema's name at the sink, which may hold {schema} and {table}. Defaults to the source's.
                          maxLength: 256
                          type: string
                        target-table:
                          description: The table's name at the sink, which may hold {schema} and {table}. Defaults to the source's. In a MySQL sink, tables that get the same name are merged.
                          maxLength: 256
                          type: string
                        topic:
                          description: A topic's name, which may hold {schema} and then {table}. Defaults to the URI's topic.
                          maxLength: 249
                          type: string
                      required:
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  enable-kafka-sink-v2:
                    description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                    type: boolean
                  enable-partition-separator:
                    description: 'Has no effect: a partitioned table is written as one, with no folder for each partition. True is accepted with a warning. For storage.'
                    type: boolean
                  encoder-concurrency:
                    description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                    format: int64
                    type: integer
                  file-index-digit:
                    description: The digits of the number in a data file's name. Defaults to 20. For storage.
                    format: int64
                    maximum: 20.0
                    minimum: 6.0
                    type: integer
                  kafka-config:
                    description: Options of the Kafka producer, and of the topics that it creates. Storage takes only its codec-config.
                    properties:
                      auto-create-topic:
                        description: Whether the feed creates a topic that is missing. Defaults to true.
                        type: boolean
                      codec-config:
                        description: Options that TiCDC's protocols share. The dialect connect uses none of them.
                        properties:
                          avro-bigint-unsigned-handling-mode:
                            description: 'How avro and debezium-avro write BIGINT UNSIGNED: "long", the default, stops the feed at a value above 2^63-1; "wrap" turns such a value negative; "string" is the exact digits.'
                            enum:
                            - long
                            - wrap
                            - string
                            type: string
                          avro-decimal-handling-mode:
                            description: 'How avro and debezium-avro write DECIMAL: "precise", the default, is Avro''s decimal; "string" is the exact digits.'
                            enum:
                            - precise
                            - string
                            type: string
                          avro-enable-watermark:
                            description: With the extension, avro and debezium-avro also send DDL and watermarks, which ordinary Avro consumers do not expect. Defaults to false.
                            type: boolean
                          avro-include-before-value:
                            description: Adds the old row to the updates and deletes of the protocol avro. Defaults to false.
                            type: boolean
                          enable-tidb-extension:
                            description: Adds TiCDC's extensions, such as commit timestamps and each column's tidb_type, and in canal-json and debezium sends watermarks. For canal-json, avro and the debezium protocols. Defaults to false.
                            type: boolean
                          encoding-format:
                            description: How the protocol simple is written. Defaults to "json".
                            enum:
                            - json
                            - avro
                            type: string
                          max-batch-size:
                            description: The most rows in one message of open-protocol. Defaults to 16.
                            format: int64
                            maximum: 2147483647.0
                            minimum: 1.0
                            type: integer
                          output-row-key:
                            description: 'Must be false: it asks for TiKV''s row keys, which MySQL does not have.'
                            type: boolean
                        type: object
                      compression:
                        description: How batches are compressed. Defaults to "none".
                        enum:
                        - none
                        - gzip
                        - snappy
                        - lz4
                        - zstd
                        type: string
                      dial-timeout:
                        description: How long to wait for a connection to a broker, from "1ms" to "1h", such as "500ms" or "1m30s". Defaults to "10s".
                        maxLength: 32
                        type: string
                      enable-tls:
                        description: Whether to connect over TLS. Defaults to true with kafka+ssl://, a CA or a client certificate. Without a CA, the public ones are trusted.
                        type: boolean
                      glue-schema-registry-config:
                        description: 'Refused: AWS Glue is not implemented. Set sink.schema-registry to a Confluent-compatible registry.'
                        x-kubernetes-preserve-unknown-fields: true
                      insecure-skip-verify:
                        description: Uses TLS without checking the brokers' certificates, which lets anyone pose as a broker. Defaults to false.
                        type: boolean
                      kafka-client-id:
                        description: 'The client id that brokers see, in quotas and logs: letters, digits, dots, dashes and underscores. Defaults to changefeed.NAMESPACE.NAME.'
                        maxLength: 249
                        type: string
                      kafka-version:
                        description: Has no effect, since the version is negotiated. It is accepted with a warning.
                        type: string
                      large-message-handle:
                        description: What to do with a row whose message is larger than its topic allows.
                        properties:
                          claim-check-raw-value:
                            description: Stores a message's value as it is, without its key and without JSON around it. Defaults to false. Not with open-protocol.
                            type: boolean
                          claim-check-secret:
                            description: A Secret with the store's credentials. Without it, the pod's workload identity serves.
                            maxLength: 253
                            type: string
                          claim-check-storage-uri:
                            description: 'Where claim-check stores messages: s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder. It holds no credentials. Required with claim-check.'
                            maxLength: 1024
                            type: string
                          claim-check-volume:
                            description: A PersistentVolumeClaim to mount at the path of a file:// store, which must lie under /mnt/. In Kubernetes, such a store needs it.
                            maxLength: 253
                            type: string
                          large-message-handle-compression:
                            description: Compresses every message, large or not, in a way that consumers must undo themselves. Defaults to "none". No effect with avro and debezium-avro. Not in the dialect connect.
                            enum:
                            - none
                            - snappy
                            - lz4
                            type: string
                          large-message-handle-option:
                            description: With "none", the default, such a row blocks the feed. "handle-key-only" sends only its key. "claim-check" stores the message, and sends its key and where it is stored. Not with avro and debezium-avro; canal-json needs the extension.
                            enum:
                            - none
                            - handle-key-only
                            - claim-check
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .claim-check-storage-uri
                          message: 'is required with large-message-handle-option: claim-check'
                          rule: '!((has(self.large__dash__message__dash__handle__dash__option)) && self.large__dash__message__dash__handle__dash__option == ''claim-check'') || has(self.claim__dash__check__dash__storage__dash__uri)'
                        - fieldPath: .claim-check-storage-uri
                          message: must not hold credentials; put them in the Secret that claim-check-secret names
                          rule: '!has(self.claim__dash__check__dash__storage__dash__uri) || !(self.claim__dash__check__dash__storage__dash__uri.contains(''@'') || self.claim__dash__check__dash__storage__dash__uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.claim__dash__check__dash__storage__dash__uri.contains(''%40'') || self.claim__dash__check__dash__storage__dash__uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)=''))'
                        - fieldPath: .claim-check-storage-uri
                          message: must be s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder
                          rule: '!has(self.claim__dash__check__dash__storage__dash__uri) || self.claim__dash__check__dash__storage__dash__uri.matches(''^(file:///|(s3|gcs|gs|azblob|azure)://)[^/?]'')'
                        - fieldPath: .claim-check-volume
                          message: is required with a file:// store, whose claims would otherwise vanish with the pod; name a PersistentVolumeClaim, or use an object store
                          rule: '!((has(self.large__dash__message__dash__handle__dash__option)) && self.large__dash__message__dash__handle__dash__option == ''claim-check'') || has(self.claim__dash__check__dash__volume) || !has(self.claim__dash__check__dash__storage__dash__uri) || !self.claim__dash__check__dash__storage__dash__uri.startsWith(''file:'')'
                        - fieldPath: .claim-check-volume
                          message: 'needs a claim-check-storage-uri such as file:///mnt/claims: a folder under /mnt/, whose names have only letters, digits, ''.'', ''_'' and ''-'', and do not start with a dot'
                          rule: '!has(self.claim__dash__check__dash__volume) || has(self.claim__dash__check__dash__storage__dash__uri) && self.claim__dash__check__dash__storage__dash__uri.matches(r''^file:///mnt(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+/*$'')'
                        - fieldPath: .claim-check-secret
                          message: must be the name of a Secret
                          rule: '!(has(self.claim__dash__check__dash__secret)) || self.claim__dash__check__dash__secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                        - fieldPath: .claim-check-volume
                          message: must be the name of a PersistentVolumeClaim
                          rule: '!(has(self.claim__dash__check__dash__volume)) || self.claim__dash__check__dash__volume.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                      max-message-bytes:
                        description: The same as sink.max-message-bytes, in the place where TiCDC has it. If both are set they must agree.
                        format: int64
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      output-raw-change-event:
                        description: Sends an update that changes a unique key as an update, not as a delete and an insert. Defaults to false. Not in the dialect connect.
                        type: boolean
                      partition-num:
                        description: How many partitions to write to, and to give a new topic. Defaults to all that the topic has at the feed's first start, or 3 for a new topic.
                        format: int64
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      read-timeout:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        type: string
                      replication-factor:
                        description: The replication factor of the topics that the feed creates. Defaults to the broker's. Without it, the checkpoint topic gets at least three copies, or one on each broker if there are fewer.
                        format: int64
                        maximum: 32767.0
                        minimum: 1.0
                        type: integer
                      required-acks:
                        description: Must be -1, for all in-sync replicas. With fewer, the checkpoint could pass a message that Kafka then loses.
                        format: int64
                        type: integer
                      sasl-mechanism:
                        description: 'How to log in: plain, scram-sha-256, scram-sha-512 or oauthbearer, in any case. The password or client secret comes from the secret beside uri, which it needs. Without it there is no login. GSSAPI and AWS IAM are refused.'
                        maxLength: 32
                        type: string
                      sasl-oauth-audience:
                        description: The audience to ask the token endpoint for.
                        maxLength: 1024
                        type: string
                      sasl-oauth-client-id:
                        description: OAuth's client id. Defaults to the username or client-id in the secret beside uri.
                        maxLength: 1024
                        type: string
                      sasl-oauth-grant-type:
                        description: Must be client_credentials, which is the default.
                        maxLength: 64
                        type: string
                      sasl-oauth-scopes:
                        description: The scopes to ask the token endpoint for.
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      sasl-oauth-token-url:
                        description: The endpoint that issues tokens, without parameters. Required with oauthbearer.
                        maxLength: 1024
                        type: string
                      sasl-user:
                        description: The user to log in as, with PLAIN and SCRAM. Defaults to the username in the secret beside uri.
                        maxLength: 1024
                        type: string
                      topic-config:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        description: Kafka's settings for the data topic, such as retention.ms or max.message.bytes, as numbers or strings. They are used when the feed creates the topic, and never change one that exists.
                        maxProperties: 64
                        type: object
                      write-timeout:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .required-acks
                      message: must be -1; with fewer acknowledgements Kafka can lose a change that the feed has passed
                      rule: '!has(self.required__dash__acks) || self.required__dash__acks == -1'
                    - fieldPath: .glue-schema-registry-config
                      message: is for AWS Glue, which changefeed does not implement; set sink.schema-registry to a Confluent-compatible registry
                      rule: '!has(dyn(self).glue__dash__schema__dash__registry__dash__config)'
                    - fieldPath: .sasl-oauth-grant-type
                      message: must be client_credentials
                      rule: '!(has(self.sasl__dash__oauth__dash__grant__dash__type)) || self.sasl__dash__oauth__dash__grant__dash__type == ''client_credentials'''
                    - fieldPath: .sasl-oauth-token-url
                      message: must be https://host/path or http://host/path, without parameters
                      rule: '!(has(self.sasl__dash__oauth__dash__token__dash__url)) || self.sasl__dash__oauth__dash__token__dash__url.matches(r''^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~:%/-]*)?$'')'
                    - fieldPath: .dial-timeout
                      message: must be a positive duration, such as 10s
                      rule: '!has(self.dial__dash__timeout) || self.dial__dash__timeout.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && self.dial__dash__timeout.matches(''[1-9]'')'
                    - fieldPath: .kafka-client-id
                      message: may have only letters, digits, '.', '_' and '-'
                      rule: '!has(self.kafka__dash__client__dash__id) || self.kafka__dash__client__dash__id.matches(r''^[A-Za-z0-9._-]+$'')'
                  masks:
                    description: Columns whose values are replaced before they leave the worker. Every mask that matches a table applies, and the first that names a column decides it.
                    items:
                      properties:
                        columns:
                          description: Patterns as in column-selectors. Each must match a column of every matched table. A generated column must be masked too, or be declared harmless as "!name".
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        constant:
                          description: Replaces each value with this text. Not for the columns that identify a row.
                          maxLength: 1024
                          type: string
                        hash:
                          description: Replaces each value with its HMAC-SHA-256 in hexadecimal. Set this or constant.
                          properties:
                            key:
                              description: The entry of that Secret. Defaults to "key".
                              maxLength: 253
                              type: string
                            secret:
                              description: The Secret that holds the hash's key, of at least 16 bytes.
                              maxLength: 253
                              type: string
                          required:
                          - secret
                          type: object
                        matcher:
                          description: The tables, by their names at the source, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        optional:
                          description: Lets a pattern match no column of a table, as for a column that is yet to be added. Defaults to false.
                          type: boolean
                      required:
                      - columns
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  max-message-bytes:
                    description: For Kafka, the size at which a batch of messages is closed. A larger message is still sent, alone, when the topic's max.message.bytes allows it. Defaults to 10485760. For storage it is both the largest row and a size at which a file is closed, and by default no row is too large.
                    format: int64
                    maximum: 2147483647.0
                    minimum: 1.0
                    type: integer
                  mysql-config:
                    description: Options of the connections to a MySQL or TiDB target.
                    properties:
                      async-ddl-timeout:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        maxLength: 64
                        type: string
                      congestion-control:
                        description: Whether the number of transactions at once follows the target's speed. If false it is always worker-count. Defaults to true.
                        type: boolean
                      enable-batch-dml:
                        description: Whether a transaction's changes collapse into statements of many rows. Defaults to true.
                        type: boolean
                      enable-cache-prepared-statement:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        type: boolean
                      enable-multi-statement:
                        description: Whether several statements travel in one request, which some proxies refuse. Defaults to true.
                        type: boolean
                      max-multi-update-row:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        format: int64
                        type: integer
                      max-multi-update-row-size:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        format: int64
                        type: integer
                      max-txn-row:
                        description: The number of changes at which a transaction of the target is closed. With "exactly-once" a source transaction is never cut. Defaults to 2048.
                        format: int64
                        maximum: 2048.0
                        minimum: 1.0
                        type: integer
                      read-timeout:
                        description: How long to wait for the answer to a statement that changes rows. DDL has no limit. Defaults to "2m".
                        maxLength: 64
                        type: string
                      tidb-txn-mode:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        maxLength: 64
                        type: string
                      time-zone:
                        description: Has no effect, and is accepted with a warning. A TIMESTAMP arrives as the same instant in every zone.
                        maxLength: 64
                        type: string
                      timeout:
                        description: How long to wait for a connection and its login. Defaults to "10s".
                        maxLength: 64
                        type: string
                      worker-count:
                        description: The most transactions at once, each on a connection of its own. The feed uses as many of them as make it faster. Defaults to 16, and with a tidb scheme to 64. With "exactly-once" there is one.
                        format: int64
                        maximum: 1024.0
                        minimum: 1.0
                        type: integer
                      write-timeout:
                        description: Has no effect. It tunes TiCDC, and is accepted with a warning.
                        maxLength: 64
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .timeout
                      message: must be a duration from 1ms to 1h, such as 10s
                      rule: '!(has(self.timeout)) || self.timeout.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.timeout) >= duration(''1ms'') && duration(self.timeout) <= duration(''1h'')'
                    - fieldPath: .read-timeout
                      message: must be a duration from 1ms to 1h, such as 10s
                      rule: '!(has(self.read__dash__timeout)) || self.read__dash__timeout.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.read__dash__timeout) >= duration(''1ms'') && duration(self.read__dash__timeout) <= duration(''1h'')'
                  only-output-updated-columns:
                    description: Limits the old row of an update to the columns that changed. For canal-json and open-protocol. Defaults to false.
                    type: boolean
                  open:
                    description: Options of open-protocol.
                    properties:
                      output-old-value:
                        description: Whether an update carries the row as it was before. Defaults to true.
                        type: boolean
                    type: object
                  outboxes:
                    description: 'Tables whose rows are messages already: a row gives the topic, key, headers and payload. The first entry that matches a table applies. For Kafka.'
                    items:
                      properties:
                        headers:
                          additionalProperties:
                            type: string
                          description: 'Each header''s name, and the column that gives its value. Defaults to {id: id}.'
                          maxProperties: 64
                          type: object
                        key-column:
                          description: The column that gives the message's key, and so its partition. Defaults to "aggregateid".
                          maxLength: 64
                          minLength: 1
                          type: string
                        matcher:
                          description: The tables, by their names at the source, in the syntax of filter.rules.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        on-update:
                          description: 'What an update of a row does: "warn", the default, leaves it out with a warning; "skip" leaves it out; "fail" stops the feed.'
                          enum:
                          - warn
                          - skip
                          - fail
                          type: string
                        payload-column:
                          description: The column that gives the message's value. Defaults to "payload".
                          maxLength: 64
                          minLength: 1
                          type: string
                        topic:
                          description: A topic's name, in which {value} stands for the row's topic-column. Defaults to "outbox.event.{value}".
                          maxLength: 249
                          type: string
                        topic-column:
                          description: The column that gives {value}. Defaults to "aggregatetype".
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - matcher
                      type: object
                    maxItems: 100
                    type: array
                  protocol:
                    description: 'The format. For Kafka: "debezium", "debezium-avro", "canal-json", "open-protocol", "simple" or "avro". For storage: "csv" or "canal-json". Both need it, here or in the URI. A MySQL sink has none.'
                    maxLength: 64
                    type: string
                  safe-mode:
                    description: With a Kafka source, true says that the target's unique keys are the source's, so a row replaces those that hold one of its unique values. Otherwise it has no effect, since a repeat is always harmless. False is accepted with a warning. For MySQL.
                    type: boolean
                  schema-registry:
                    description: The http:// or https:// URL of a Confluent-compatible schema registry, without credentials. The protocols avro and debezium-avro need it, here or in the URI.
                    maxLength: 1024
                    type: string
                  schema-registry-auto-register:
                    description: Whether the feed registers its schemas. If false, each must be in the registry already. Defaults to true.
                    type: boolean
                  schema-registry-secret:
                    description: 'A Secret with the registry''s credentials: username and password, or token. For TLS it may hold ca.crt, tls.crt and tls.key.'
                    maxLength: 253
                    type: string
                  secret:
                    description: The name of a Secret in this namespace. For Kafka and MySQL it has username and password, and for TLS ca.crt, tls.crt and tls.key. MySQL needs it. For storage it has the store's credentials; without it, the pod's workload identity serves.
                    maxLength: 253
                    type: string
                  send-all-bootstrap-at-start:
                    description: Whether the protocol simple sends every table's definition when the feed starts. Defaults to false.
                    type: boolean
                  send-bootstrap-in-msg-count:
                    description: The protocol simple repeats a table's definition after this many rows. Defaults to 10000. With 0 or less it sends none before or between rows.
                    format: int64
                    type: integer
                  send-bootstrap-interval-in-sec:
                    description: The protocol simple repeats a table's definition after this time. Defaults to 120. With 0 or less it sends none before or between rows.
                    format: int64
                    type: integer
                  send-bootstrap-to-all-partition:
                    description: Whether the protocol simple sends a table's definition to every partition, or only to the first. Defaults to true.
                    type: boolean
                  terminator:
                    description: 'What ends each line of a file: "\r\n", the default, or "\n". In YAML it needs double quotes. For storage.'
                    maxLength: 16
                    type: string
                  time-zone:
                    description: 'The zone in which a TIMESTAMP is written as text and hashed for its partition, and in which files are dated: an IANA name such as "Asia/Shanghai", or an offset such as "+08:00". It stands for the zone of TiCDC''s server. Defaults to "UTC", which the debezium protocols always write. Not in the dialect connect.'
                    maxLength: 64
                    type: string
                  tls:
                    description: Whether the connection is encrypted, and what is checked of the server's certificate. With a scheme that ends in +ssl the mode defaults to "verify-identity", and is at least "required". For MySQL.
                    properties:
                      mode:
                        description: 'As MySQL''s --ssl-mode: "disabled", "preferred", "required", "verify-ca" or "verify-identity". The default is "verify-identity" where there is a CA, a client certificate or a server-name. Otherwise it is plain text, unless the server demands TLS.'
                        enum:
                        - disabled
                        - preferred
                        - required
                        - verify-ca
                        - verify-identity
                        type: string
                      server-name:
                        description: The name that the server's certificate must list, if that is not the host in uri.
                        maxLength: 253
                        type: string
                    type: object
                  transaction-atomicity:
                    description: 'Must be "none": a transaction can be many messages or files. A MySQL sink with "exactly-once" also takes "table".'
                    maxLength: 16
                    type: string
                  uri:
                    description: 'For Kafka, the brokers and the topic: kafka://host:port[,host:port]/topic, or kafka+ssl://... for TLS. The port defaults to 9092. With debezium.topic-prefix, leave the topic out. For storage: s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder, which no other feed may use. For MySQL: mysql://host:port or tidb://host:port, whose ports default to 3306 and 4000, or with +ssl for TLS. Parameters may follow, as in ?protocol=debezium&partition-num=6. A parameter always beats the key that it stands for.'
                    maxLength: 2048
                    type: string
                  volume:
                    description: The PersistentVolumeClaim of a file:// sink, which needs one in Kubernetes. For file:///mnt/lake/orders it is mounted at /mnt/lake, so the files go into its folder orders, and feeds can share it.
                    maxLength: 253
                    type: string
                required:
                - uri
                type: object
                x-kubernetes-validations:
                - fieldPath: .credentials.username
                  message: needs a secret, here or in spec.sink.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.username)) || has(self.credentials.username.secret)
                - fieldPath: .credentials.password
                  message: needs a secret, here or in spec.sink.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.password)) || has(self.credentials.password.secret)
                - fieldPath: .credentials.ca
                  message: needs a secret, here or in spec.sink.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.ca)) || has(self.credentials.ca.secret)
                - fieldPath: .credentials.cert
                  message: needs a secret, here or in spec.sink.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.cert)) || has(self.credentials.cert.secret)
                - fieldPath: .credentials.key
                  message: needs a secret, here or in spec.sink.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.key)) || has(self.credentials.key.secret)
                - fieldPath: .secret
                  message: must be the name of a Secret
                  rule: '!(has(self.secret)) || self.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                - fieldPath: .uri
                  message: must not hold a user or a password; put them in the Secret that sink.secret names
                  rule: '!(self.uri.contains(''@'') || self.uri.replace(''sasl-oauth-token-url='', ''url='').matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=''))'
                - fieldPath: .uri
                  message: must be kafka://host:port/topic, where the topic has only letters, digits, '.', '_' and '-'
                  rule: self.uri.contains('@') || self.uri.replace('sasl-oauth-token-url=', 'url=').matches(r'(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=') || !self.uri.startsWith('kafka') || self.uri.matches(r'^kafka(\+ssl)?://[^/?#]+/+[A-Za-z0-9._-]+/*(\?[^#]*)?$') || has(self.debezium) && has(self.debezium.topic__dash__prefix) && self.uri.matches(r'^kafka(\+ssl)?://[^/?#]+/*(\?[^#]*)?$')
                - fieldPath: .uri
                  message: must be kafka://host:port/topic, mysql://host:port, tidb://host:port, s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder
                  rule: self.uri.contains('@') || self.uri.replace('sasl-oauth-token-url=', 'url=').matches(r'(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=') || self.uri.startsWith('kafka') || self.uri.matches(r'^(s3|gcs|gs|azblob|azure|file)://') || self.uri.matches(r'^(mysql|tidb)(\+ssl)?://')
                - fieldPath: .checkpoint-topic
                  message: may have only letters, digits, '.', '_' and '-'
                  rule: '!has(self.checkpoint__dash__topic) || self.checkpoint__dash__topic.matches(r''^[A-Za-z0-9._-]+$'')'
                - fieldPath: .checkpoint-topic
                  message: must differ from the data topic
                  rule: '!has(self.checkpoint__dash__topic) || !(self.uri + ''?'').contains(''/'' + self.checkpoint__dash__topic + ''?'')'
                - fieldPath: .dead-letter-topic
                  message: may have only letters, digits, '.', '_' and '-'
                  rule: '!has(self.dead__dash__letter__dash__topic) || self.dead__dash__letter__dash__topic.matches(r''^[A-Za-z0-9._-]+$'')'
                - fieldPath: .dead-letter-topic
                  message: must differ from every data topic
                  rule: '!has(self.dead__dash__letter__dash__topic) || !(self.uri + ''?'').contains(''/'' + self.dead__dash__letter__dash__topic + ''?'')'
                - fieldPath: .dead-letter-topic
                  message: is the feed's checkpoint topic; choose another
                  rule: '!has(self.dead__dash__letter__dash__topic) || !has(self.checkpoint__dash__topic) || self.dead__dash__letter__dash__topic != self.checkpoint__dash__topic'
                - fieldPath: .uri
                  message: required-acks must be -1; with fewer acknowledgements Kafka can lose a change that the feed has passed
                  rule: '!self.uri.matches(r''[?&]required-acks(=|&|$)'') || self.uri.matches(r''[?&]required-acks=-1(&|$)'')'
                - fieldPath: .uri
                  message: transaction-atomicity must be none, since a transaction can be many messages or files
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !self.uri.matches(r'[?&]transaction-atomicity(=|&|$)') || self.uri.matches(r'[?&]transaction-atomicity=(none)?(&|$)')
                - fieldPath: .transaction-atomicity
                  message: must be none, since a transaction can be many messages or files
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !(has(self.transaction__dash__atomicity)) || self.transaction__dash__atomicity in ['none', '']
                - fieldPath: .uri
                  message: max-message-bytes must be a positive whole number
                  rule: '!self.uri.matches(r''[?&]max-message-bytes(=|&|$)'') || self.uri.matches(r''[?&]max-message-bytes=0*[1-9][0-9]*(&|$)'')'
                - fieldPath: .uri
                  message: max-batch-size must be a positive whole number
                  rule: '!self.uri.matches(r''[?&]max-batch-size(=|&|$)'') || self.uri.matches(r''[?&]max-batch-size=0*[1-9][0-9]*(&|$)'')'
                - fieldPath: .uri
                  message: partition-num must be a positive whole number
                  rule: '!self.uri.matches(r''[?&]partition-num(=|&|$)'') || self.uri.matches(r''[?&]partition-num=0*[1-9][0-9]*(&|$)'')'
                - fieldPath: .uri
                  message: replication-factor must be a positive whole number
                  rule: '!self.uri.matches(r''[?&]replication-factor(=|&|$)'') || self.uri.matches(r''[?&]replication-factor=0*[1-9][0-9]*(&|$)'')'
                - fieldPath: .max-message-bytes
                  message: differs from kafka-config.max-message-bytes; set only one of them
                  rule: '!has(self.max__dash__message__dash__bytes) || !has(self.kafka__dash__config) || !has(self.kafka__dash__config.max__dash__message__dash__bytes) || self.max__dash__message__dash__bytes == self.kafka__dash__config.max__dash__message__dash__bytes'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: 'must be one of: plain, scram-sha-256, scram-sha-512, oauthbearer'
                  rule: '!(has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) || ((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^((?i:plain|scram-sha-256|scram-sha-512|oauthbearer)|(?i:gssapi)|(?i:[^&]*iam[^&]*))$''))'
                - fieldPath: .uri
                  message: 'sasl-mechanism must be one of: plain, scram-sha-256, scram-sha-512, oauthbearer'
                  rule: '!self.uri.matches(r''[?&]sasl-mechanism(=|&|$)'') || self.uri.matches(r''[?&]sasl-mechanism=((?i:plain|scram-sha-256|scram-sha-512|oauthbearer)|(?i:gssapi)|(?i:[^&]*iam[^&]*))(&|$)'')'
                - message: sasl-mechanism needs a Secret with the password or client secret; name it in sink.secret
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) || self.uri.matches(r''[?&]sasl-mechanism(=|&|$)'')) || has(self.secret) || (has(self.credentials) && has(self.credentials.password))'
                - fieldPath: .uri
                  message: ca, cert and key name files; put ca.crt, tls.crt and tls.key in the Secret that sink.secret names
                  rule: '!self.uri.matches(r''[?&](ca|cert|key)(=|&|$)'')'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: asks for GSSAPI (Kerberos), which changefeed does not implement; use SCRAM, OAUTHBEARER or a client certificate
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^(?i:gssapi)$''))'
                - fieldPath: .uri
                  message: sasl-mechanism asks for GSSAPI (Kerberos), which changefeed does not implement; use SCRAM, OAUTHBEARER or a client certificate
                  rule: '!self.uri.matches(r''[?&]sasl-mechanism=(?i:gssapi)(&|$)'')'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: asks for AWS IAM, which changefeed does not implement; on MSK use scram-sha-512 or a client certificate
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^(?i:[^&]*iam[^&]*)$''))'
                - fieldPath: .uri
                  message: sasl-mechanism asks for AWS IAM, which changefeed does not implement; on MSK use scram-sha-512 or a client certificate
                  rule: '!self.uri.matches(r''[?&]sasl-mechanism=(?i:[^&]*iam[^&]*)(&|$)'')'
                - fieldPath: .protocol
                  message: must be csv or canal-json with a storage sink, here or in the URI
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || (self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:csv|canal-json)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:csv|canal-json)$'')))'
                - fieldPath: .protocol
                  message: 'is required, here or in the URI; set it to one of: debezium, debezium-avro, canal-json, open-protocol, simple, avro'
                  rule: self.uri.matches(r'^(s3|gcs|gs|azblob|azure|file)://') || self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || (self.uri.matches(r'[?&]protocol(=|&|$)') || has(self.protocol))
                - fieldPath: .protocol
                  message: 'names a format that neither changefeed nor TiCDC writes to Kafka; set it to one of: debezium, debezium-avro, canal-json, open-protocol, simple, avro'
                  rule: 'self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:canal|craft|csv|maxwell)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:canal|craft|csv|maxwell)$'')))'
                - fieldPath: .protocol
                  message: 'must be one of: debezium, debezium-avro, canal-json, open-protocol, simple, avro; a protocol in the URI beats this key'
                  rule: 'self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') || has(self.protocol)) || (self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium|debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium|debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)$''))) || (self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:canal|craft|csv|maxwell)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:canal|craft|csv|maxwell)$'')))'
                - fieldPath: .debezium.include-start-ts
                  message: include-start-ts (debezium-include-start-ts in the URI) works only with the protocol debezium
                  rule: '!(self.uri.matches(r''[?&]debezium-include-start-ts(=|&|$)'') ? self.uri.matches(r''[?&]debezium-include-start-ts=(?i:true|t|1)(&|$)'') : ((has(self.debezium) && has(self.debezium.include__dash__start__dash__ts)) && self.debezium.include__dash__start__dash__ts == true)) || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)$'')))'
                - fieldPath: .kafka-config.codec-config.output-row-key
                  message: 'must be false: it asks for TiKV''s row keys, which MySQL does not have'
                  rule: '!(self.uri.matches(r''[?&]output-row-key(=|&|$)'') ? self.uri.matches(r''[?&]output-row-key=(?i:true|t|1)(&|$)'') : ((has(self.kafka__dash__config) && has(self.kafka__dash__config.codec__dash__config) && has(self.kafka__dash__config.codec__dash__config.output__dash__row__dash__key)) && self.kafka__dash__config.codec__dash__config.output__dash__row__dash__key == true))'
                - fieldPath: .debezium.dialect
                  message: works only with the protocols debezium and debezium-avro
                  rule: '!((has(self.debezium) && has(self.debezium.dialect)) && self.debezium.dialect == ''connect'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:canal-json|open-protocol|default|simple|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:canal-json|open-protocol|default|simple|avro|flat-avro)$'')))'
                - fieldPath: .time-zone
                  message: 'works only with sink.debezium.dialect: ticdc; remove it'
                  rule: '!((has(self.debezium) && has(self.debezium.dialect)) && self.debezium.dialect == ''connect'') || !(has(self.time__dash__zone))'
                - fieldPath: .kafka-config.output-raw-change-event
                  message: 'works only with sink.debezium.dialect: ticdc; remove it'
                  rule: '!((has(self.debezium) && has(self.debezium.dialect)) && self.debezium.dialect == ''connect'') || !((has(self.kafka__dash__config) && has(self.kafka__dash__config.output__dash__raw__dash__change__dash__event)) && self.kafka__dash__config.output__dash__raw__dash__change__dash__event == true)'
                - fieldPath: .kafka-config.large-message-handle.large-message-handle-compression
                  message: 'works only with sink.debezium.dialect: ticdc; remove it'
                  rule: '!((has(self.debezium) && has(self.debezium.dialect)) && self.debezium.dialect == ''connect'') || !((has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle) && has(self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__compression)) && self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__compression != ''none'')'
                - fieldPath: .schema-registry
                  message: is required, here or in the URI, with the protocols avro and debezium-avro
                  rule: '(self.uri.matches(r''[?&]schema-registry(=|&|$)'') || has(self.schema__dash__registry)) || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium-avro|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium-avro|avro|flat-avro)$'')))'
                - fieldPath: .schema-registry
                  message: cannot be used with the protocol debezium, which writes JSON; remove it, or set the protocol debezium-avro
                  rule: '!(self.uri.matches(r''[?&]schema-registry(=|&|$)'') || has(self.schema__dash__registry)) || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium)$'')))'
                - fieldPath: .schema-registry
                  message: must not hold a user or a password; put them in the Secret that sink.schema-registry-secret names
                  rule: '!has(self.schema__dash__registry) || !(self.schema__dash__registry.contains(''@'') || self.schema__dash__registry.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=''))'
                - fieldPath: .schema-registry
                  message: must be http://host:port or https://host:port, with a path if need be
                  rule: '!has(self.schema__dash__registry) || self.schema__dash__registry.contains(''@'') || self.schema__dash__registry.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.schema__dash__registry.matches(r''^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~:%/-]*)?$'')'
                - fieldPath: .uri
                  message: schema-registry must not hold a user or a password; put them in the Secret that sink.schema-registry-secret names
                  rule: '!self.uri.matches(r''[?&]schema-registry=[^&]*%40'')'
                - fieldPath: .schema-registry-secret
                  message: must be the name of a Secret
                  rule: '!(has(self.schema__dash__registry__dash__secret)) || self.schema__dash__registry__dash__secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                - fieldPath: .kafka-config.large-message-handle.large-message-handle-option
                  message: must be none with the protocols avro and debezium-avro, whose schemas have no place for a stub
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle) && has(self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option)) && self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option != ''none'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium-avro|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium-avro|avro|flat-avro)$'')))'
                - fieldPath: .kafka-config.large-message-handle.large-message-handle-option
                  message: needs enable-tidb-extension with the protocol canal-json, to mark a stub
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle) && has(self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option)) && self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option != ''none'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:canal-json)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:canal-json)$''))) || (self.uri.matches(r''[?&]enable-tidb-extension(=|&|$)'') ? self.uri.matches(r''[?&]enable-tidb-extension=(?i:true|t|1)(&|$)'') : ((has(self.kafka__dash__config) && has(self.kafka__dash__config.codec__dash__config) && has(self.kafka__dash__config.codec__dash__config.enable__dash__tidb__dash__extension)) && self.kafka__dash__config.codec__dash__config.enable__dash__tidb__dash__extension == true))'
                - fieldPath: .kafka-config.large-message-handle.claim-check-raw-value
                  message: cannot be used with open-protocol, whose values cannot be read without their keys
                  rule: '!((has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle) && has(self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option)) && self.kafka__dash__config.large__dash__message__dash__handle.large__dash__message__dash__handle__dash__option == ''claim-check'') || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:open-protocol|default)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:open-protocol|default)$''))) || !((has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle) && has(self.kafka__dash__config.large__dash__message__dash__handle.claim__dash__check__dash__raw__dash__value)) && self.kafka__dash__config.large__dash__message__dash__handle.claim__dash__check__dash__raw__dash__value == true)'
                - fieldPath: .uri
                  message: must not hold credentials; put them in the Secret that sink.secret names, or use the pod's workload identity
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || !(self.uri.contains(''%40'') || self.uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)=''))'
                - fieldPath: .uri
                  message: must name a bucket and a prefix, as in s3://bucket/prefix, with no '//', '.', '..', '%' or '#' in them
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || self.uri.startsWith(''file:'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.matches(r''^[a-z3]+://[A-Za-z0-9][A-Za-z0-9._-]*(/[^/?#%\x00-\x1f]+)*/*(\?[^#]*)?$'') && !self.uri.matches(r''^[^?]*/\.\.?(/|\?|$)'')'
                - fieldPath: .volume
                  message: is required with a file:// sink, whose files would otherwise vanish with the pod; name a PersistentVolumeClaim, or use an object store
                  rule: '!self.uri.startsWith(''file:'') || has(self.volume)'
                - fieldPath: .volume
                  message: 'needs a sink.uri such as file:///mnt/lake/orders: a folder under /mnt/, whose names have only letters, digits, ''.'', ''_'' and ''-'', and do not start with a dot'
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !has(self.volume) || self.uri.matches(r''^file:///mnt(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+/*(\?[^#]*)?$'')'
                - fieldPath: .volume
                  message: must be the name of a PersistentVolumeClaim
                  rule: '!(has(self.volume)) || self.volume.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                - fieldPath: .uri
                  message: 'has a parameter that s3:// does not take; it takes: endpoint, region, force-path-style, protocol, max-message-bytes, enable-tidb-extension, only-output-updated-columns, content-compatible, transaction-atomicity, worker-count, flush-interval, file-size, spool-disk-quota'
                  rule: '!self.uri.matches(r''^(s3)://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.contains(''%40'') || self.uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)='') || self.uri.matches(r''^[^?]*(\?(&|(endpoint|region|force[-_]path[-_]style|protocol|max[-_]message[-_]bytes|enable[-_]tidb[-_]extension|only[-_]output[-_]updated[-_]columns|content[-_]compatible|transaction[-_]atomicity|worker[-_]count|flush[-_]interval|file[-_]size|spool[-_]disk[-_]quota|spool[-_]base[-_]dir|use[-_]table[-_]id[-_]as[-_]path|storage[-_]class|access[-_]tier|sse|sse[-_]kms[-_]key[-_]id|encryption[-_]scope|acl|predefined[-_]acl|role[-_]arn|external[-_]id|profile|provider|use[-_]accelerate[-_]endpoint)(=[^&]*)?(&|$))*)?$'')'
                - fieldPath: .uri
                  message: 'has a parameter that gcs:// does not take; it takes: protocol, max-message-bytes, enable-tidb-extension, only-output-updated-columns, content-compatible, transaction-atomicity, worker-count, flush-interval, file-size, spool-disk-quota'
                  rule: '!self.uri.matches(r''^(gcs|gs)://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.contains(''%40'') || self.uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)='') || self.uri.matches(r''^[^?]*(\?(&|(protocol|max[-_]message[-_]bytes|enable[-_]tidb[-_]extension|only[-_]output[-_]updated[-_]columns|content[-_]compatible|transaction[-_]atomicity|worker[-_]count|flush[-_]interval|file[-_]size|spool[-_]disk[-_]quota|spool[-_]base[-_]dir|use[-_]table[-_]id[-_]as[-_]path|storage[-_]class|access[-_]tier|sse|sse[-_]kms[-_]key[-_]id|encryption[-_]scope|acl|predefined[-_]acl|role[-_]arn|external[-_]id|profile|provider|use[-_]accelerate[-_]endpoint)(=[^&]*)?(&|$))*)?$'')'
                - fieldPath: .uri
                  message: 'has a parameter that azblob:// does not take; it takes: account-name, endpoint, protocol, max-message-bytes, enable-tidb-extension, only-output-updated-columns, content-compatible, transaction-atomicity, worker-count, flush-interval, file-size, spool-disk-quota'
                  rule: '!self.uri.matches(r''^(azblob|azure)://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.contains(''%40'') || self.uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)='') || self.uri.matches(r''^[^?]*(\?(&|(account[-_]name|endpoint|protocol|max[-_]message[-_]bytes|enable[-_]tidb[-_]extension|only[-_]output[-_]updated[-_]columns|content[-_]compatible|transaction[-_]atomicity|worker[-_]count|flush[-_]interval|file[-_]size|spool[-_]disk[-_]quota|spool[-_]base[-_]dir|use[-_]table[-_]id[-_]as[-_]path|storage[-_]class|access[-_]tier|sse|sse[-_]kms[-_]key[-_]id|encryption[-_]scope|acl|predefined[-_]acl|role[-_]arn|external[-_]id|profile|provider|use[-_]accelerate[-_]endpoint)(=[^&]*)?(&|$))*)?$'')'
                - fieldPath: .uri
                  message: 'has a parameter that file:// does not take; it takes: protocol, max-message-bytes, enable-tidb-extension, only-output-updated-columns, content-compatible, transaction-atomicity, worker-count, flush-interval, file-size, spool-disk-quota'
                  rule: '!self.uri.matches(r''^(file)://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.contains(''%40'') || self.uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)='') || self.uri.matches(r''^[^?]*(\?(&|(protocol|max[-_]message[-_]bytes|enable[-_]tidb[-_]extension|only[-_]output[-_]updated[-_]columns|content[-_]compatible|transaction[-_]atomicity|worker[-_]count|flush[-_]interval|file[-_]size|spool[-_]disk[-_]quota|spool[-_]base[-_]dir|use[-_]table[-_]id[-_]as[-_]path|storage[-_]class|access[-_]tier|sse|sse[-_]kms[-_]key[-_]id|encryption[-_]scope|acl|predefined[-_]acl|role[-_]arn|external[-_]id|profile|provider|use[-_]accelerate[-_]endpoint)(=[^&]*)?(&|$))*)?$'')'
                - fieldPath: .uri
                  message: has storage-class or access-tier, which is not implemented; remove it, and give the bucket a lifecycle rule or a default tier
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](storage[-_]class|access[-_]tier)(=|&|$)'')'
                - fieldPath: .uri
                  message: has sse or sse-kms-key-id or encryption-scope, which is not implemented; remove it, and set the bucket's default encryption
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](sse|sse[-_]kms[-_]key[-_]id|encryption[-_]scope)(=|&|$)'')'
                - fieldPath: .uri
                  message: has acl or predefined-acl, which is not implemented; remove it, and grant access in the bucket's policy
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](acl|predefined[-_]acl)(=|&|$)'')'
                - fieldPath: .uri
                  message: has role-arn or external-id or profile, which is not implemented; remove it, and give the role to the service account in pod.serviceAccountName
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](role[-_]arn|external[-_]id|profile)(=|&|$)'')'
                - fieldPath: .uri
                  message: has provider or use-accelerate-endpoint, which is not implemented; remove it, and set endpoint and force-path-style as the store needs
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](provider|use[-_]accelerate[-_]endpoint)(=|&|$)'')'
                - fieldPath: .uri
                  message: has worker-count or flush-interval or file-size or spool-disk-quota or spool-base-dir or use-table-id-as-path, which works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !self.uri.matches(r''[?&](worker[-_]count|flush[-_]interval|file[-_]size|spool[-_]disk[-_]quota|spool[-_]base[-_]dir|use[-_]table[-_]id[-_]as[-_]path)(=|&|$)'')'
                - fieldPath: .uri
                  message: flush-interval must be a duration from 100ms to 10m, such as 5s
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](flush[-_]interval)(=|&|$)'') || self.uri.find(r''[?&](flush[-_]interval)=[^&]*'').find(''[^=]*$'').matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.uri.find(r''[?&](flush[-_]interval)=[^&]*'').find(''[^=]*$'')) >= duration(''100ms'') && duration(self.uri.find(r''[?&](flush[-_]interval)=[^&]*'').find(''[^=]*$'')) <= duration(''600000ms'')'
                - fieldPath: .uri
                  message: file-size must be a size from 1Ki to 512Mi, such as 64Mi, or a number of bytes
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](file[-_]size)(=|&|$)'') || self.uri.find(r''[?&](file[-_]size)=[^&]*'').find(''[^=]*$'').matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self.uri.find(r''[?&](file[-_]size)=[^&]*'').find(''[^=]*$'')).asApproximateFloat() >= 1024 && quantity(self.uri.find(r''[?&](file[-_]size)=[^&]*'').find(''[^=]*$'')).asApproximateFloat() <= 536870912'
                - fieldPath: .uri
                  message: spool-disk-quota must be a size such as 512Mi or 10Gi, or a number of bytes, from 1 to 1024Ti
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](spool[-_]disk[-_]quota)(=|&|$)'') || self.uri.find(r''[?&](spool[-_]disk[-_]quota)=[^&]*'').find(''[^=]*$'').matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self.uri.find(r''[?&](spool[-_]disk[-_]quota)=[^&]*'').find(''[^=]*$'')).asApproximateFloat() >= 1 && quantity(self.uri.find(r''[?&](spool[-_]disk[-_]quota)=[^&]*'').find(''[^=]*$'')).asApproximateFloat() <= 1125899906842624'
                - fieldPath: .uri
                  message: worker-count must be a positive whole number, at most 512
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](worker[-_]count)(=|&|$)'') || self.uri.find(r''[?&](worker[-_]count)=[^&]*'').find(''[^=]*$'').matches(''^0*[1-9][0-9]{0,2}$'') && int(self.uri.find(r''[?&](worker[-_]count)=[^&]*'').find(''[^=]*$'')) <= 512'
                - fieldPath: .uri
                  message: 'use-table-id-as-path must be false: it asks for TiKV''s table ids, which MySQL does not have'
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](use[-_]table[-_]id[-_]as[-_]path)(=|&|$)'') || self.uri.find(r''[?&](use[-_]table[-_]id[-_]as[-_]path)=[^&]*'').find(''[^=]*$'').matches(r''^(?i:false|f|0)$'')'
                - fieldPath: .uri
                  message: force-path-style must be true or false
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](force[-_]path[-_]style)(=|&|$)'') || self.uri.find(r''[?&](force[-_]path[-_]style)=[^&]*'').find(''[^=]*$'').matches(r''^(?i:true|t|1|false|f|0)$'')'
                - fieldPath: .uri
                  message: endpoint must be http://host:port or https://host:port, with a path if need be
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](endpoint)(=|&|$)'') || self.uri.find(r''[?&](endpoint)=[^&]*'').find(''[^=]*$'').matches(r''^https?(://|%3[Aa]%2[Ff]%2[Ff])[^/]'')'
                - fieldPath: .uri
                  message: spool-base-dir works only outside Kubernetes, since the operator gives the worker a volume for its spool; remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !self.uri.matches(r''[?&](spool[-_]base[-_]dir)(=|&|$)'')'
                - fieldPath: .volume
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.volume))'
                - fieldPath: .csv
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.csv))'
                - fieldPath: .terminator
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.terminator))'
                - fieldPath: .date-separator
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.date__dash__separator))'
                - fieldPath: .file-index-digit
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.file__dash__index__dash__digit))'
                - fieldPath: .enable-partition-separator
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.enable__dash__partition__dash__separator))'
                - fieldPath: .cloud-storage-config
                  message: works only with a storage sink, and sink.uri names Kafka; remove it
                  rule: '!self.uri.startsWith(''kafka'') || !(has(self.cloud__dash__storage__dash__config))'
                - fieldPath: .credentials
                  message: works only with Kafka; put the store's credentials in the Secret that sink.secret names
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.credentials))'
                - fieldPath: .checkpoint-topic
                  message: works only with Kafka; a storage sink keeps its checkpoint beside its files, so remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.checkpoint__dash__topic))'
                - fieldPath: .dead-letter-topic
                  message: works only with Kafka, and sink.uri names storage; remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.dead__dash__letter__dash__topic))'
                - fieldPath: .outboxes
                  message: works only with Kafka, and sink.uri names storage; remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.outboxes))'
                - fieldPath: .kafka-config.max-message-bytes
                  message: works only with Kafka; set sink.max-message-bytes instead
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.kafka__dash__config) && has(self.kafka__dash__config.max__dash__message__dash__bytes))'
                - fieldPath: .kafka-config.output-raw-change-event
                  message: works only with Kafka; set sink.cloud-storage-config.output-raw-change-event instead
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.kafka__dash__config) && has(self.kafka__dash__config.output__dash__raw__dash__change__dash__event))'
                - fieldPath: .kafka-config.large-message-handle
                  message: works only with Kafka; no row is too large for a file, so remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.kafka__dash__config) && has(self.kafka__dash__config.large__dash__message__dash__handle))'
                - fieldPath: .kafka-config
                  message: apart from codec-config, it works only with Kafka, and sink.uri names storage; remove it
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.kafka__dash__config)) || !(has(self.kafka__dash__config.auto__dash__create__dash__topic) || has(self.kafka__dash__config.compression) || has(self.kafka__dash__config.dial__dash__timeout) || has(self.kafka__dash__config.enable__dash__tls) || has(self.kafka__dash__config.insecure__dash__skip__dash__verify) || has(self.kafka__dash__config.kafka__dash__client__dash__id) || has(self.kafka__dash__config.kafka__dash__version) || has(self.kafka__dash__config.partition__dash__num) || has(self.kafka__dash__config.read__dash__timeout) || has(self.kafka__dash__config.replication__dash__factor) || has(self.kafka__dash__config.required__dash__acks) || has(self.kafka__dash__config.sasl__dash__mechanism) || has(self.kafka__dash__config.sasl__dash__oauth__dash__audience) || has(self.kafka__dash__config.sasl__dash__oauth__dash__client__dash__id) || has(self.kafka__dash__config.sasl__dash__oauth__dash__grant__dash__type) || has(self.kafka__dash__config.sasl__dash__oauth__dash__scopes) || has(self.kafka__dash__config.sasl__dash__oauth__dash__token__dash__url) || has(self.kafka__dash__config.sasl__dash__user) || has(self.kafka__dash__config.topic__dash__config) || has(self.kafka__dash__config.write__dash__timeout))'
                - fieldPath: .delivery
                  message: must be at-least-once with a storage sink, which cannot store files and their checkpoint in one step
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.delivery)) || self.delivery != ''exactly-once'''
                - fieldPath: .dispatchers
                  message: a topic or a partition works only with Kafka; with another sink a dispatcher has only matcher, target-schema and target-table
                  rule: '!self.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://'') || !(has(self.dispatchers)) || self.dispatchers.all(rule, (!has(rule.topic) || rule.topic.size() == 0) && (!has(rule.partition) || rule.partition.size() == 0) && (!has(rule.dispatcher) || rule.dispatcher.size() == 0) && (!has(rule.index) || rule.index.size() == 0) && (!has(rule.columns) || rule.columns.size() == 0))'
                - fieldPath: .terminator
                  message: must be "\r\n" or "\n"; in YAML, write it in double quotes
                  rule: '!(has(self.terminator)) || self.terminator in [''\r\n'', ''\n'']'
                - fieldPath: .cloud-storage-config.file-expiration-days
                  message: needs the date-separator day, since a file's age is read from its folder's name
                  rule: '!((has(self.cloud__dash__storage__dash__config) && has(self.cloud__dash__storage__dash__config.file__dash__expiration__dash__days)) && self.cloud__dash__storage__dash__config.file__dash__expiration__dash__days > 0) || !((has(self.date__dash__separator)) && self.date__dash__separator != ''day'')'
                - fieldPath: .uri
                  message: must be mysql://host:port or tidb://host:port, without a database; to rename one, set target-schema in sink.dispatchers
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.matches(r''^[a-z+]+://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?(\?[^#]*)?$'')'
                - fieldPath: .uri
                  message: 'has a parameter that a MySQL sink does not take; it takes: worker-count, congestion-control, max-txn-row, batch-dml-enable, multi-stmt-enable, timeout, read-timeout, safe-mode, transaction-atomicity'
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || self.uri.contains(''@'') || self.uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.uri.matches(r''^[^?]*(\?(&|(worker-count|congestion-control|max-txn-row|batch-dml-enable|multi-stmt-enable|timeout|read-timeout|safe-mode|transaction-atomicity|max-multi-update-row|max-multi-update-row-size|cache-prep-stmts|write-timeout|async-ddl-timeout|tidb-txn-mode|time-zone|enable-ddl-ts|where-clause|ssl-(ca|cert|key))(=[^&]*)?(&|$))*)?$'')'
                - fieldPath: .uri
                  message: ssl-ca, ssl-cert and ssl-key name files; put ca.crt, tls.crt and tls.key in the Secret that sink.secret names
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''[?&]ssl-(ca|cert|key)(=|&|$)'')'
                - fieldPath: .secret
                  message: is required with a MySQL sink; name a Secret with the target's username and password
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || has(self.secret)'
                - fieldPath: .uri
                  message: worker-count must be a positive whole number, at most 1024
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''[?&]worker-count(=|&|$)'') || self.uri.find(r''[?&]worker-count=[^&]*'').find(''[^=]*$'').matches(''^0*[1-9][0-9]{0,3}$'') && int(self.uri.find(r''[?&]worker-count=[^&]*'').find(''[^=]*$'')) <= 1024'
                - fieldPath: .uri
                  message: max-txn-row must be a positive whole number, at most 2048
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''[?&]max-txn-row(=|&|$)'') || self.uri.find(r''[?&]max-txn-row=[^&]*'').find(''[^=]*$'').matches(''^0*[1-9][0-9]{0,3}$'') && int(self.uri.find(r''[?&]max-txn-row=[^&]*'').find(''[^=]*$'')) <= 2048'
                - fieldPath: .uri
                  message: timeout must be a duration from 1ms to 1h, such as 10s
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''[?&]timeout(=|&|$)'') || self.uri.find(r''[?&]timeout=[^&]*'').find(''[^=]*$'').matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.uri.find(r''[?&]timeout=[^&]*'').find(''[^=]*$'')) >= duration(''1ms'') && duration(self.uri.find(r''[?&]timeout=[^&]*'').find(''[^=]*$'')) <= duration(''1h'')'
                - fieldPath: .uri
                  message: read-timeout must be a duration from 1ms to 1h, such as 10s
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''[?&]read-timeout(=|&|$)'') || self.uri.find(r''[?&]read-timeout=[^&]*'').find(''[^=]*$'').matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && duration(self.uri.find(r''[?&]read-timeout=[^&]*'').find(''[^=]*$'')) >= duration(''1ms'') && duration(self.uri.find(r''[?&]read-timeout=[^&]*'').find(''[^=]*$'')) <= duration(''1h'')'
                - fieldPath: .uri
                  message: congestion-control, batch-dml-enable, multi-stmt-enable, safe-mode must each be true or false
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || (!self.uri.matches(r''[?&]congestion-control(=|&|$)'') || self.uri.matches(r''[?&]congestion-control=(?i:true|t|1|false|f|0)(&|$)'')) && (!self.uri.matches(r''[?&]batch-dml-enable(=|&|$)'') || self.uri.matches(r''[?&]batch-dml-enable=(?i:true|t|1|false|f|0)(&|$)'')) && (!self.uri.matches(r''[?&]multi-stmt-enable(=|&|$)'') || self.uri.matches(r''[?&]multi-stmt-enable=(?i:true|t|1|false|f|0)(&|$)'')) && (!self.uri.matches(r''[?&]safe-mode(=|&|$)'') || self.uri.matches(r''[?&]safe-mode=(?i:true|t|1|false|f|0)(&|$)''))'
                - fieldPath: .transaction-atomicity
                  message: must be none, or table together with delivery exactly-once, which keeps whole transactions together
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || (((has(self.delivery)) && self.delivery == ''exactly-once'') ? (!(has(self.transaction__dash__atomicity)) || self.transaction__dash__atomicity.matches(''^(none|table)?$'')) && (!self.uri.matches(r''[?&]transaction-atomicity(=|&|$)'') || self.uri.matches(r''[?&]transaction-atomicity=(none|table)?(&|$)'')) : (!(has(self.transaction__dash__atomicity)) || self.transaction__dash__atomicity.matches(''^(none)?$'')) && (!self.uri.matches(r''[?&]transaction-atomicity(=|&|$)'') || self.uri.matches(r''[?&]transaction-atomicity=(none)?(&|$)'')))'
                - fieldPath: .checkpoint-database
                  message: must be 1 to 64 lower-case letters, digits, `_` and `-`, and not one of the server's own databases
                  rule: '!has(self.checkpoint__dash__database) || self.checkpoint__dash__database.matches(r''^[a-z0-9_-]{1,64}$'') && !(self.checkpoint__dash__database in [''information_schema'', ''metrics_schema'', ''mysql'', ''performance_schema'', ''sys''])'
                - fieldPath: .tls.mode
                  message: must be required, verify-ca or verify-identity, since the scheme of sink.uri asks for TLS
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !self.uri.matches(r''^[a-z]+\+ssl:'') || !((has(self.tls) && has(self.tls.mode)) && self.tls.mode in [''disabled'', ''preferred''])'
                - fieldPath: .tls.server-name
                  message: must be a host name or an IP address, without a port or brackets
                  rule: '!(has(self.tls) && has(self.tls.server__dash__name)) || self.tls.server__dash__name.matches(r''^[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_][A-Za-z0-9_-]*)*\.?$|^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$'')'
                - fieldPath: .tls.server-name
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.tls) && has(self.tls.server__dash__name)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .credentials.ca
                  message: is used only with tls.mode verify-ca or verify-identity
                  rule: '!((has(self.credentials) && has(self.credentials.ca)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode in [''disabled'', ''preferred'', ''required'']))'
                - fieldPath: .credentials.cert
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.credentials) && has(self.credentials.cert)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .credentials.key
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.credentials) && has(self.credentials.key)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .tls
                  message: works only with a MySQL sink, and sink.uri names another; remove it
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !(has(self.tls))
                - fieldPath: .checkpoint-database
                  message: works only with a MySQL sink, and sink.uri names another; remove it
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !(has(self.checkpoint__dash__database))
                - fieldPath: .safe-mode
                  message: works only with a MySQL sink, and sink.uri names another; remove it
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !(has(self.safe__dash__mode))
                - fieldPath: .mysql-config
                  message: works only with a MySQL sink, and sink.uri names another; remove it
                  rule: self.uri.matches(r'^(mysql|tidb)(\+ssl)?://') || !(has(self.mysql__dash__config))
                - fieldPath: .protocol
                  message: is not for a MySQL sink, which writes rows and no messages; remove it
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.protocol))'
                - fieldPath: .max-message-bytes
                  message: is not for a MySQL sink, whose limit is the target's max_allowed_packet; remove it
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.max__dash__message__dash__bytes))'
                - fieldPath: .checkpoint-topic
                  message: works only with Kafka; a MySQL sink keeps its checkpoint in sink.checkpoint-database
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.checkpoint__dash__topic))'
                - fieldPath: .time-zone
                  message: is not for a MySQL sink, where a TIMESTAMP arrives as the same instant in every zone; remove it
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.time__dash__zone))'
                - message: 'has a key that is for Kafka or storage; a MySQL sink takes only: uri, secret, credentials, delivery, dispatchers, column-selectors, masks, transaction-atomicity, encoder-concurrency, enable-kafka-sink-v2, advance-timeout-in-sec, tls, checkpoint-database, safe-mode, mysql-config'
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.cloud__dash__storage__dash__config) || has(self.cluster__dash__id) || has(self.content__dash__compatible) || has(self.csv) || has(self.date__dash__separator) || has(self.dead__dash__letter__dash__topic) || has(self.debezium) || has(self.debezium__dash__disable__dash__schema) || has(self.delete__dash__only__dash__output__dash__handle__dash__key__dash__columns) || has(self.enable__dash__partition__dash__separator) || has(self.file__dash__index__dash__digit) || has(self.kafka__dash__config) || has(self.only__dash__output__dash__updated__dash__columns) || has(self.open) || has(self.outboxes) || has(self.schema__dash__registry) || has(self.schema__dash__registry__dash__auto__dash__register) || has(self.schema__dash__registry__dash__secret) || has(self.send__dash__all__dash__bootstrap__dash__at__dash__start) || has(self.send__dash__bootstrap__dash__in__dash__msg__dash__count) || has(self.send__dash__bootstrap__dash__interval__dash__in__dash__sec) || has(self.send__dash__bootstrap__dash__to__dash__all__dash__partition) || has(self.terminator) || has(self.volume))'
                - fieldPath: .dispatchers
                  message: a topic or a partition works only with Kafka; with another sink a dispatcher has only matcher, target-schema and target-table
                  rule: '!self.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') || !(has(self.dispatchers)) || self.dispatchers.all(rule, (!has(rule.topic) || rule.topic.size() == 0) && (!has(rule.partition) || rule.partition.size() == 0) && (!has(rule.dispatcher) || rule.dispatcher.size() == 0) && (!has(rule.index) || rule.index.size() == 0) && (!has(rule.columns) || rule.columns.size() == 0))'
              source:
                description: The database or the Kafka topic to read.
                properties:
                  content-compatible:
                    description: Whether canal-json is written as Canal itself writes it. Defaults to false.
                    type: boolean
                  credentials:
                    description: Names another Secret or key for single credentials, where another tool chooses those names.
                    properties:
                      ca:
                        description: Where the certificate authorities to trust are, in PEM, if not under the key ca.crt.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      cert:
                        description: Where the client's certificate is, in PEM, if not under the key tls.crt or user.crt.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      key:
                        description: Where the client's private key is, in PEM, if not under the key tls.key or user.key.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      password:
                        description: Where the password is, if not under the key password.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                      username:
                        description: Where the user's name is, if not under the key username.
                        properties:
                          key:
                            description: The key in that Secret. Defaults to the usual one.
                            maxLength: 253
                            type: string
                          secret:
                            description: A Secret in this namespace. Defaults to the one in the key secret beside credentials.
                            maxLength: 253
                            type: string
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .username.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.username) && has(self.username.secret)) || self.username.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .username.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.username) && has(self.username.key)) || self.username.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .password.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.password) && has(self.password.secret)) || self.password.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .password.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.password) && has(self.password.key)) || self.password.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .ca.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.ca) && has(self.ca.secret)) || self.ca.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .ca.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.ca) && has(self.ca.key)) || self.ca.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .cert.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.cert) && has(self.cert.secret)) || self.cert.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .cert.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.cert) && has(self.cert.key)) || self.cert.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                    - fieldPath: .key.secret
                      message: must be the name of a Secret
                      rule: '!(has(self.key) && has(self.key.secret)) || self.key.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                    - fieldPath: .key.key
                      message: must be a key of a Secret, such as ca.crt
                      rule: '!(has(self.key) && has(self.key.key)) || self.key.key.matches(r''^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$'')'
                  debezium:
                    description: How the protocols debezium and debezium-avro were written.
                    properties:
                      bigint-unsigned-handling-mode:
                        description: The writer's mode for BIGINT UNSIGNED. Defaults to "long".
                        enum:
                        - long
                        - wrap
                        - precise
                        - string
                        type: string
                      binary-handling-mode:
                        description: The writer's mode for binary columns, in the dialect connect. Defaults to "bytes".
                        enum:
                        - bytes
                        - base64
                        - base64-url-safe
                        - hex
                        type: string
                      decimal-handling-mode:
                        description: The writer's mode for DECIMAL, with the default that the sink's key has.
                        enum:
                        - double
                        - precise
                        - string
                        type: string
                      dialect:
                        description: '"ticdc", the default, for what TiCDC writes. "connect" for what Debezium''s own MySQL connector writes.'
                        enum:
                        - ticdc
                        - connect
                        type: string
                      time-precision-mode:
                        description: The writer's mode for times, in the dialect connect. Defaults to "adaptive_time_microseconds".
                        enum:
                        - adaptive_time_microseconds
                        - connect
                        - isostring
                        - microseconds
                        - nanoseconds
                        - structured
                        type: string
                    type: object
                  debezium-disable-schema:
                    description: Whether the writer left the schema out of each key and value. For the protocol debezium. Defaults to false.
                    type: boolean
                  header-filter:
                    description: Reads only the messages whose headers meet this, such as "region ~ '^eu-' and not replayed". NAME ~ 'REGEX' holds if the expression is found in a header of that name, and NAME alone if there is such a header. They combine with and, or, not and parentheses. For Kafka.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  idle-timeout:
                    description: With synchronize-partitions, the longest that a partition without messages holds up the others, from "1ms" to "1h". Defaults to "5s".
                    maxLength: 32
                    type: string
                  kafka-config:
                    description: Options of the Kafka consumer, and more of what the writer was told.
                    properties:
                      codec-config:
                        description: The writer's options that TiCDC's protocols share.
                        properties:
                          avro-bigint-unsigned-handling-mode:
                            description: The writer's mode for BIGINT UNSIGNED in avro and debezium-avro. Defaults to "long".
                            enum:
                            - long
                            - wrap
                            - string
                            type: string
                          avro-decimal-handling-mode:
                            description: The writer's mode for DECIMAL in avro and debezium-avro. Defaults to "precise".
                            enum:
                            - precise
                            - string
                            type: string
                          avro-enable-watermark:
                            description: Whether avro and debezium-avro have DDL and watermarks, which needs the extension. Defaults to false.
                            type: boolean
                          avro-include-before-value:
                            description: Whether updates and deletes of the protocol avro have the old row. Defaults to false.
                            type: boolean
                          enable-tidb-extension:
                            description: Whether messages have TiCDC's extensions, with which canal-json and debezium have watermarks. Defaults to false.
                            type: boolean
                          encoding-format:
                            description: How the protocol simple was written. Defaults to "json".
                            enum:
                            - json
                            - avro
                            type: string
                        type: object
                      dial-timeout:
                        description: How long to wait for a connection to a broker, from "1ms" to "1h". Defaults to "10s".
                        maxLength: 32
                        type: string
                      enable-tls:
                        description: Whether to connect over TLS. Defaults to true with kafka+ssl://, a CA or a client certificate. Without a CA, the public ones are trusted.
                        type: boolean
                      insecure-skip-verify:
                        description: Uses TLS without checking the brokers' certificates, which lets anyone pose as a broker. Defaults to false.
                        type: boolean
                      kafka-client-id:
                        description: The client id that brokers see, in quotas and logs. Defaults to changefeed.NAMESPACE.NAME.
                        maxLength: 249
                        type: string
                      large-message-handle:
                        description: How the writer compressed its messages, and where it stored the large ones.
                        properties:
                          claim-check-raw-value:
                            description: Whether the writer stored a message's value as it is, without its key. Defaults to false.
                            type: boolean
                          claim-check-secret:
                            description: A Secret with the store's credentials. Without it, the pod's workload identity serves.
                            maxLength: 253
                            type: string
                          claim-check-storage-uri:
                            description: 'The store from which claim checks are fetched: s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder. It holds no credentials.'
                            maxLength: 1024
                            type: string
                          claim-check-volume:
                            description: A PersistentVolumeClaim to mount, read-only, at the path of a file:// store, which must lie under /mnt/. In Kubernetes, such a store needs it.
                            maxLength: 253
                            type: string
                          large-message-handle-compression:
                            description: How the writer compressed every message, apart from Kafka's own compression. Defaults to "none".
                            enum:
                            - none
                            - snappy
                            - lz4
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .claim-check-storage-uri
                          message: must not hold credentials; put them in the Secret that claim-check-secret names
                          rule: '!has(self.claim__dash__check__dash__storage__dash__uri) || !(self.claim__dash__check__dash__storage__dash__uri.contains(''@'') || self.claim__dash__check__dash__storage__dash__uri.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.claim__dash__check__dash__storage__dash__uri.contains(''%40'') || self.claim__dash__check__dash__storage__dash__uri.matches(r''(?i)[?&;]([^=&]*((access|account|encryption)[-_]?key|credential)[^=&]*|sig)=''))'
                        - fieldPath: .claim-check-storage-uri
                          message: must be s3://bucket/prefix, gcs://bucket/prefix, azblob://container/prefix or file:///folder
                          rule: '!has(self.claim__dash__check__dash__storage__dash__uri) || self.claim__dash__check__dash__storage__dash__uri.matches(''^(file:///|(s3|gcs|gs|azblob|azure)://)[^/?]'')'
                        - fieldPath: .claim-check-volume
                          message: is required with a file:// store; name the PersistentVolumeClaim that holds the writer's claims
                          rule: '!true || has(self.claim__dash__check__dash__volume) || !has(self.claim__dash__check__dash__storage__dash__uri) || !self.claim__dash__check__dash__storage__dash__uri.startsWith(''file:'')'
                        - fieldPath: .claim-check-volume
                          message: 'needs a claim-check-storage-uri such as file:///mnt/claims: a folder under /mnt/, whose names have only letters, digits, ''.'', ''_'' and ''-'', and do not start with a dot'
                          rule: '!has(self.claim__dash__check__dash__volume) || has(self.claim__dash__check__dash__storage__dash__uri) && self.claim__dash__check__dash__storage__dash__uri.matches(r''^file:///mnt(/[A-Za-z0-9_-][A-Za-z0-9._-]*)+/*$'')'
                        - fieldPath: .claim-check-secret
                          message: must be the name of a Secret
                          rule: '!(has(self.claim__dash__check__dash__secret)) || self.claim__dash__check__dash__secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                        - fieldPath: .claim-check-volume
                          message: must be the name of a PersistentVolumeClaim
                          rule: '!(has(self.claim__dash__check__dash__volume)) || self.claim__dash__check__dash__volume.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                      options:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        description: Further properties of librdkafka, such as client.rack or fetch.max.bytes, as numbers or strings; "true" and "false" need quotes. Those that could break a guarantee, and those of security, are refused.
                        maxProperties: 32
                        type: object
                      sasl-mechanism:
                        description: 'How to log in: plain, scram-sha-256, scram-sha-512 or oauthbearer, in any case. The password or client secret comes from the secret beside uri, which it needs. Without it there is no login. GSSAPI and AWS IAM are refused.'
                        maxLength: 32
                        type: string
                      sasl-oauth-audience:
                        description: The audience to ask the token endpoint for.
                        maxLength: 1024
                        type: string
                      sasl-oauth-client-id:
                        description: OAuth's client id. Defaults to the username or client-id in the secret beside uri.
                        maxLength: 1024
                        type: string
                      sasl-oauth-grant-type:
                        description: Must be client_credentials, which is the default.
                        maxLength: 64
                        type: string
                      sasl-oauth-scopes:
                        description: The scopes to ask the token endpoint for.
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      sasl-oauth-token-url:
                        description: The endpoint that issues tokens, without parameters. Required with oauthbearer.
                        maxLength: 1024
                        type: string
                      sasl-user:
                        description: The user to log in as, with PLAIN and SCRAM. Defaults to the username in the secret beside uri.
                        maxLength: 1024
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .sasl-oauth-grant-type
                      message: must be client_credentials
                      rule: '!(has(self.sasl__dash__oauth__dash__grant__dash__type)) || self.sasl__dash__oauth__dash__grant__dash__type == ''client_credentials'''
                    - fieldPath: .sasl-oauth-token-url
                      message: must be https://host/path or http://host/path, without parameters
                      rule: '!(has(self.sasl__dash__oauth__dash__token__dash__url)) || self.sasl__dash__oauth__dash__token__dash__url.matches(r''^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~:%/-]*)?$'')'
                    - fieldPath: .dial-timeout
                      message: must be a positive duration, such as 10s
                      rule: '!has(self.dial__dash__timeout) || self.dial__dash__timeout.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && self.dial__dash__timeout.matches(''[1-9]'')'
                    - fieldPath: .kafka-client-id
                      message: may have only letters, digits, '.', '_' and '-'
                      rule: '!has(self.kafka__dash__client__dash__id) || self.kafka__dash__client__dash__id.matches(r''^[A-Za-z0-9._-]+$'')'
                    - fieldPath: .options
                      message: 'has a property that cannot be set, since it is unknown, concerns security or could break a guarantee; it takes: api.version.request.timeout.ms, broker.address.family, broker.address.ttl, client.dns.lookup, client.rack, client.software.name, client.software.version, connections.max.idle.ms, enable.metrics.push, fetch.error.backoff.ms, fetch.max.bytes, fetch.message.max.bytes, fetch.min.bytes, fetch.queue.backoff.ms, fetch.wait.max.ms, max.in.flight, max.in.flight.requests.per.connection, max.partition.fetch.bytes, message.copy.max.bytes, message.max.bytes, metadata.max.age.ms, metadata.recovery.rebootstrap.trigger.ms, metadata.recovery.strategy, queued.max.messages.kbytes, queued.min.messages, receive.message.max.bytes, reconnect.backoff.max.ms, reconnect.backoff.ms, retry.backoff.max.ms, retry.backoff.ms, socket.keepalive.enable, socket.max.fails, socket.nagle.disable, socket.receive.buffer.bytes, socket.send.buffer.bytes, socket.timeout.ms, ssl.cipher.suites, ssl.curves.list, ssl.sigalgs.list, topic.metadata.propagation.max.ms, topic.metadata.refresh.fast.interval.ms, topic.metadata.refresh.interval.ms, topic.metadata.refresh.sparse'
                      rule: '!(has(self.options)) || self.options.all(name, name in [''api.version.request.timeout.ms'', ''broker.address.family'', ''broker.address.ttl'', ''client.dns.lookup'', ''client.rack'', ''client.software.name'', ''client.software.version'', ''connections.max.idle.ms'', ''enable.metrics.push'', ''fetch.error.backoff.ms'', ''fetch.max.bytes'', ''fetch.message.max.bytes'', ''fetch.min.bytes'', ''fetch.queue.backoff.ms'', ''fetch.wait.max.ms'', ''max.in.flight'', ''max.in.flight.requests.per.connection'', ''max.partition.fetch.bytes'', ''message.copy.max.bytes'', ''message.max.bytes'', ''metadata.max.age.ms'', ''metadata.recovery.rebootstrap.trigger.ms'', ''metadata.recovery.strategy'', ''queued.max.messages.kbytes'', ''queued.min.messages'', ''receive.message.max.bytes'', ''reconnect.backoff.max.ms'', ''reconnect.backoff.ms'', ''retry.backoff.max.ms'', ''retry.backoff.ms'', ''socket.keepalive.enable'', ''socket.max.fails'', ''socket.nagle.disable'', ''socket.receive.buffer.bytes'', ''socket.send.buffer.bytes'', ''socket.timeout.ms'', ''ssl.cipher.suites'', ''ssl.curves.list'', ''ssl.sigalgs.list'', ''topic.metadata.propagation.max.ms'', ''topic.metadata.refresh.fast.interval.ms'', ''topic.metadata.refresh.interval.ms'', ''topic.metadata.refresh.sparse'', ''coordinator.query.interval.ms'', ''heartbeat.interval.ms'', ''max.poll.interval.ms'', ''partition.assignment.strategy'', ''session.timeout.ms''])'
                  mode:
                    description: What to deliver. "snapshot-and-follow", the default, copies the rows that exist and delivers every later change. "snapshot" ends as Finished once the copy is complete. "follow" delivers changes and copies nothing, and is the only mode of a Kafka source.
                    enum:
                    - snapshot
                    - follow
                    - snapshot-and-follow
                    type: string
                  only-output-updated-columns:
                    description: Whether the writer limited the old row of an update to the columns that changed. For canal-json and open-protocol. Defaults to false.
                    type: boolean
                  partitions:
                    description: The partitions to read. Without it, all that the topic has or gets. For Kafka.
                    items:
                      format: int64
                      maximum: 2147483647.0
                      minimum: 0.0
                      type: integer
                    maxItems: 4096
                    minItems: 1
                    nullable: true
                    type: array
                  protocol:
                    description: 'The format of a Kafka topic''s messages: "debezium", "debezium-avro", "canal-json", "open-protocol", "simple" or "avro". Kafka needs it, here or in the URI.'
                    maxLength: 64
                    type: string
                  schema-registry:
                    description: The http:// or https:// URL of the schema registry, without credentials. The protocols avro and debezium-avro need it, here or in the URI.
                    maxLength: 1024
                    type: string
                  schema-registry-secret:
                    description: 'A Secret with the registry''s credentials: username and password, or token. For TLS it may hold ca.crt, tls.crt and tls.key.'
                    maxLength: 253
                    type: string
                  secret:
                    description: The name of a Secret in this namespace, with the keys username and password. For TLS it may also hold ca.crt, and a client certificate as tls.crt and tls.key. MySQL needs it, and a user with SELECT, REPLICATION SLAVE and REPLICATION CLIENT.
                    maxLength: 253
                    type: string
                  snapshot:
                    description: How hard a copy works the server. With mode follow, only a resnapshot request makes one.
                    properties:
                      chunk-rows:
                        description: The most rows that one query reads. The default is 10000.
                        format: int64
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      max-rows-per-second:
                        description: Throttles the copy, over all tables together. Without it there is no limit. Changes are never throttled.
                        format: int64
                        minimum: 1.0
                        type: integer
                      parallelism:
                        description: How many queries run at once, each on a connection of its own. The default is 4.
                        format: int64
                        maximum: 16.0
                        minimum: 1.0
                        type: integer
                    type: object
                  snapshot-filter:
                    additionalProperties:
                      maxLength: 4096
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: is empty; write a SQL condition, or remove the entry
                        rule: self.matches(r'\S')
                      - message: may hold no NUL character
                        rule: '!self.matches(r''\x00'')'
                      - message: has a quote that is never closed; in a string, a backslash escapes
                        rule: self.matches(r'(?s)^(\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`|[^\x27"`])*($)')
                      - message: may hold no semicolon, comment or backslash outside quotes
                        rule: '!self.matches(r''(?s)^(\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`|[^\x27"`])*([;#\\]|--|/\*)'')'
                      - message: has parentheses that do not pair up
                        rule: self.findAll(r'(?s)\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`|\(').size() == self.findAll(r'(?s)\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`|\)').size()
                      - message: has a ) that closes nothing
                        rule: '!self.matches(r''(?s)^(\x27([^\x27\\]|\\.)*\x27|"([^"\\]|\\.)*"|`[^`]*`|[^\x27"`(])*(\))'')'
                    description: Limits the rows that are copied. Each key is a table pattern as in filter.rules, without !, and its value is a SQL condition, such as "created >= '2026-01-01'". All that match a table apply. Changes are delivered whether or not they meet it. A condition may hold no semicolon or comment. Not with mode follow.
                    maxProperties: 100
                    type: object
                    x-kubernetes-validations:
                    - message: 'each key must be schema.table, of at most 512 characters, without a leading ! or #'
                      rule: self.all(key, key.size() <= 512 && key.contains('.') && !key.startsWith('!') && !key.startsWith('#'))
                    - message: an entry is empty; write a SQL condition, or remove it
                      rule: self.all(key, type(self[key]) == string)
                    - message: may have at most 65536 characters of SQL
                      rule: 'self.map(key, type(self[key]) == string ? self[key].size() : 0).sum() <= 65536'
                  sort-memory:
                    description: How much memory may hold messages that wait for their turn, before they go to disk. A quantity of at least 1Mi, or a number of bytes. Defaults to 64Mi. For Kafka.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size of at least 1Mi, such as 256Mi
                      rule: 'type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1048576 && quantity(self).asApproximateFloat() <= 1125899906842624'
                  spill-quota:
                    description: How much of each worker's disk may hold changes that must wait, such as prepared XA transactions or messages ahead of a watermark. A quantity such as "10Gi", or a number of bytes. The default is 1Gi. A feed that needs more stalls with ErrSpillFull, and loses nothing.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size such as 512Mi or 10Gi, or a number of bytes, from 1 to 1024Ti
                      rule: 'type(self) == int ? self >= 1 && self <= 1125899906842624 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1 && quantity(self).asApproximateFloat() <= 1125899906842624'
                  start-from:
                    anyOf:
                    - enum:
                      - latest
                      - earliest
                    - oneOf:
                      - maxProperties: 1
                        properties:
                          gtid-set: {}
                        required:
                        - gtid-set
                      - maxProperties: 2
                        properties:
                          file: {}
                          offset: {}
                        required:
                        - file
                        - offset
                      - maxProperties: 1
                        properties:
                          timestamp: {}
                        required:
                        - timestamp
                      - maxProperties: 1
                        properties:
                          debezium-offset: {}
                        required:
                        - debezium-offset
                      - maxProperties: 1
                        properties:
                          offsets: {}
                        required:
                        - offsets
                    description: 'Where to start. Either a word, "latest" (the default) or "earliest", or a map: with timestamp, for Kafka with offsets, or for MySQL with gtid-set, file and offset, or debezium-offset. MySQL needs mode follow. It is read only at the feed''s first start: a feed that has a checkpoint resumes from that.'
                    nullable: true
                    properties:
                      debezium-offset:
                        description: Goes on where a stopped Debezium connector left off. It is the JSON that Kafka Connect prints for GET /connectors/NAME/offsets, or the offset in it, as a map or as a string.
                        x-kubernetes-preserve-unknown-fields: true
                      file:
                        description: A binlog file as SHOW BINARY LOGS names it, such as "binlog.000012". It needs offset.
                        maxLength: 255
                        pattern: ^[^/\\\x00-\x1f]+\.[0-9]+$
                        type: string
                      gtid-set:
                        description: 'The transactions that count as read already: MySQL''s gtid_executed, such as "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-77", or MariaDB''s gtid_binlog_pos, such as "0-1-77".'
                        maxLength: 65536
                        pattern: ^[ \t\r\n]*[0-9A-Fa-f][-0-9A-Za-z_:, \t\r\n]*$
                        type: string
                      offset:
                        description: The place in that file at which the first transaction to deliver begins. 4 is the start of the file.
                        format: int64
                        minimum: 4.0
                        type: integer
                      offsets:
                        description: The first offset to read in each partition of a Kafka source, in the order of source.partitions. Without that list, there is one for each partition of the topic, from 0.
                        items:
                          format: int64
                          minimum: 0.0
                          type: integer
                        maxItems: 4096
                        minItems: 1
                        type: array
                      timestamp:
                        description: Starts with the transactions committed at this time, or with the Kafka messages that have this timestamp. Either RFC 3339 text with its zone, such as "2026-01-31T12:00:00Z", or Unix milliseconds.
                        maximum: 9999999999999
                        minimum: 100000000000
                        pattern: ^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$|^[1-9][0-9]{11,12}$
                        x-kubernetes-int-or-string: true
                    x-kubernetes-preserve-unknown-fields: true
                  synchronize-partitions:
                    description: Orders the messages of all partitions by their Kafka timestamps, where there are no watermarks. Defaults to false, which keeps only each partition's own order. It needs a single worker. For Kafka.
                    type: boolean
                  time-zone:
                    description: 'The zone in which the topic''s writer wrote a TIMESTAMP as text: an IANA name such as "Asia/Shanghai", or an offset such as "+08:00". For TiCDC it is the zone of its server. Defaults to "UTC". Not in the dialect connect.'
                    maxLength: 64
                    type: string
                  tls:
                    description: Whether the connection is encrypted, and what is checked of the server's certificate. For MySQL.
                    properties:
                      mode:
                        description: 'As MySQL''s --ssl-mode: "disabled", "preferred", "required", "verify-ca" or "verify-identity". The default is "verify-identity" where there is a CA, a client certificate or a server-name. Otherwise it is plain text, unless the server demands TLS.'
                        enum:
                        - disabled
                        - preferred
                        - required
                        - verify-ca
                        - verify-identity
                        type: string
                      server-name:
                        description: The name that the server's certificate must list, if that is not the host in uri.
                        maxLength: 253
                        type: string
                    type: object
                  uri:
                    description: A server's address, as mysql://host or mysql://host:port, without user, password, database or parameters. Or a topic, as kafka://host:port[,host:port]/topic, or kafka+ssl://... for TLS, with the parameters of a sink's URI. The ports default to 3306 and 9092, and an IPv6 address goes in brackets.
                    maxLength: 2048
                    type: string
                  watermarks:
                    description: Whether every partition gets watermarks, by which they are merged into commit order. Defaults to true with open-protocol and simple, with enable-tidb-extension in canal-json and debezium, and with avro-enable-watermark in the Avro protocols. For Kafka.
                    type: boolean
                required:
                - uri
                type: object
                x-kubernetes-validations:
                - fieldPath: .uri
                  message: must not hold a user or a password; put them in the Secret that source.secret names
                  rule: '!(self.uri.contains(''@'') || self.uri.replace(''sasl-oauth-token-url='', ''url='').matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=''))'
                - fieldPath: .uri
                  message: must be mysql://host or mysql://host:port, without a database or parameters, or kafka://host:port/topic
                  rule: self.uri.contains('@') || self.uri.replace('sasl-oauth-token-url=', 'url=').matches(r'(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=') || self.uri.matches(r'^kafka(\+ssl)?://') || self.uri.matches(r'^mysql://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$')
                - fieldPath: .uri
                  message: must be kafka://host:port/topic, where the topic has only letters, digits, '.', '_' and '-'
                  rule: self.uri.contains('@') || self.uri.replace('sasl-oauth-token-url=', 'url=').matches(r'(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*=') || !self.uri.matches(r'^kafka(\+ssl)?://') || self.uri.matches(r'^kafka(\+ssl)?://[^/?#]+/+[A-Za-z0-9._-]+/*(\?[^#]*)?$')
                - fieldPath: .secret
                  message: is required with a MySQL source; name a Secret with username and password
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || has(self.secret)
                - fieldPath: .start-from
                  message: 'needs mode: follow, since a copy starts from the present; set that mode, or remove start-from'
                  rule: (has(self.mode) && self.mode == 'follow') || self.uri.matches(r'^kafka(\+ssl)?://') || !has(dyn(self).start__dash__from)
                - fieldPath: .snapshot-filter
                  message: cannot be used with mode follow, which copies nothing; remove one of the two
                  rule: '!(has(self.mode) && self.mode == ''follow'') || !has(self.snapshot__dash__filter)'
                - fieldPath: .tls.server-name
                  message: must be a host name or an IP address, without a port or brackets
                  rule: '!(has(self.tls) && has(self.tls.server__dash__name)) || self.tls.server__dash__name.matches(r''^[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_][A-Za-z0-9_-]*)*\.?$|^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$'')'
                - fieldPath: .tls.server-name
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.tls) && has(self.tls.server__dash__name)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .credentials.ca
                  message: is used only with tls.mode verify-ca or verify-identity
                  rule: '!((has(self.credentials) && has(self.credentials.ca)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode in [''disabled'', ''preferred'', ''required'']))'
                - fieldPath: .credentials.cert
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.credentials) && has(self.credentials.cert)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .credentials.key
                  message: is not used with tls.mode disabled; remove one of them
                  rule: '!((has(self.credentials) && has(self.credentials.key)) && ((has(self.tls) && has(self.tls.mode)) && self.tls.mode == ''disabled''))'
                - fieldPath: .credentials.username
                  message: needs a secret, here or in spec.source.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.username)) || has(self.credentials.username.secret)
                - fieldPath: .credentials.password
                  message: needs a secret, here or in spec.source.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.password)) || has(self.credentials.password.secret)
                - fieldPath: .credentials.ca
                  message: needs a secret, here or in spec.source.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.ca)) || has(self.credentials.ca.secret)
                - fieldPath: .credentials.cert
                  message: needs a secret, here or in spec.source.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.cert)) || has(self.credentials.cert.secret)
                - fieldPath: .credentials.key
                  message: needs a secret, here or in spec.source.secret
                  rule: has(self.secret) || !(has(self.credentials) && has(self.credentials.key)) || has(self.credentials.key.secret)
                - fieldPath: .secret
                  message: must be the name of a Secret
                  rule: '!(has(self.secret)) || self.secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'')'
                - fieldPath: .protocol
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.protocol))
                - fieldPath: .partitions
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.partitions))
                - fieldPath: .header-filter
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.header__dash__filter))
                - fieldPath: .watermarks
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.watermarks))
                - fieldPath: .synchronize-partitions
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.synchronize__dash__partitions))
                - fieldPath: .idle-timeout
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.idle__dash__timeout))
                - fieldPath: .sort-memory
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.sort__dash__memory))
                - fieldPath: .time-zone
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.time__dash__zone))
                - fieldPath: .schema-registry
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.schema__dash__registry))
                - fieldPath: .schema-registry-secret
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.schema__dash__registry__dash__secret))
                - fieldPath: .debezium-disable-schema
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.debezium__dash__disable__dash__schema))
                - fieldPath: .only-output-updated-columns
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.only__dash__output__dash__updated__dash__columns))
                - fieldPath: .content-compatible
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.content__dash__compatible))
                - fieldPath: .debezium
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.debezium))
                - fieldPath: .kafka-config
                  message: works only with a Kafka source, and source.uri names MySQL; remove it
                  rule: self.uri.matches(r'^kafka(\+ssl)?://') || !(has(self.kafka__dash__config))
                - fieldPath: .tls
                  message: works only with a MySQL source; for Kafka, use kafka+ssl:// or source.kafka-config.enable-tls
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.tls)))'
                - fieldPath: .snapshot
                  message: works only with a MySQL source, since a topic has no rows to copy; remove it
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.snapshot)))'
                - fieldPath: .snapshot-filter
                  message: works only with a MySQL source, since a topic has no rows to copy; remove it
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.snapshot__dash__filter)))'
                - fieldPath: .mode
                  message: 'must be follow with a Kafka source, which has no rows to copy; to read the whole topic, set start-from: earliest'
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.mode)) || self.mode == ''follow'')'
                - fieldPath: .protocol
                  message: 'is required with a Kafka source, here or in the URI, and must be one of: debezium, debezium-avro, canal-json, open-protocol, simple, avro'
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || ((self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium|debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium|debezium-avro|canal-json|open-protocol|default|simple|avro|flat-avro)$''))))'
                - fieldPath: .idle-timeout
                  message: 'works only with source.synchronize-partitions: true'
                  rule: '!has(self.idle__dash__timeout) || has(self.synchronize__dash__partitions) && self.synchronize__dash__partitions'
                - fieldPath: .idle-timeout
                  message: must be a duration from 1ms to 1h, such as 10s
                  rule: '!has(self.idle__dash__timeout) || self.idle__dash__timeout.matches(r''^([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+$'') && self.idle__dash__timeout.matches(''[1-9]'')'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: 'must be one of: plain, scram-sha-256, scram-sha-512, oauthbearer'
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) || ((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^((?i:plain|scram-sha-256|scram-sha-512|oauthbearer)|(?i:gssapi)|(?i:[^&]*iam[^&]*))$'')))'
                - fieldPath: .uri
                  message: 'sasl-mechanism must be one of: plain, scram-sha-256, scram-sha-512, oauthbearer'
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!self.uri.matches(r''[?&]sasl-mechanism(=|&|$)'') || self.uri.matches(r''[?&]sasl-mechanism=((?i:plain|scram-sha-256|scram-sha-512|oauthbearer)|(?i:gssapi)|(?i:[^&]*iam[^&]*))(&|$)''))'
                - message: sasl-mechanism needs a Secret with the password or client secret; name it in source.secret
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) || self.uri.matches(r''[?&]sasl-mechanism(=|&|$)'')) || has(self.secret) || (has(self.credentials) && has(self.credentials.password)))'
                - fieldPath: .uri
                  message: ca, cert and key name files; put ca.crt, tls.crt and tls.key in the Secret that source.secret names
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!self.uri.matches(r''[?&](ca|cert|key)(=|&|$)''))'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: asks for GSSAPI (Kerberos), which changefeed does not implement; use SCRAM, OAUTHBEARER or a client certificate
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^(?i:gssapi)$'')))'
                - fieldPath: .uri
                  message: sasl-mechanism asks for GSSAPI (Kerberos), which changefeed does not implement; use SCRAM, OAUTHBEARER or a client certificate
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!self.uri.matches(r''[?&]sasl-mechanism=(?i:gssapi)(&|$)''))'
                - fieldPath: .kafka-config.sasl-mechanism
                  message: asks for AWS IAM, which changefeed does not implement; on MSK use scram-sha-512 or a client certificate
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!((has(self.kafka__dash__config) && has(self.kafka__dash__config.sasl__dash__mechanism)) && self.kafka__dash__config.sasl__dash__mechanism.matches(r''^(?i:[^&]*iam[^&]*)$'')))'
                - fieldPath: .uri
                  message: sasl-mechanism asks for AWS IAM, which changefeed does not implement; on MSK use scram-sha-512 or a client certificate
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!self.uri.matches(r''[?&]sasl-mechanism=(?i:[^&]*iam[^&]*)(&|$)''))'
                - fieldPath: .schema-registry
                  message: is required, here or in the URI, with the protocols avro and debezium-avro
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || ((self.uri.matches(r''[?&]schema-registry(=|&|$)'') || has(self.schema__dash__registry)) || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium-avro|avro|flat-avro)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium-avro|avro|flat-avro)$''))))'
                - fieldPath: .schema-registry
                  message: cannot be used with the protocol debezium, which writes JSON; remove it, or set the protocol debezium-avro
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(self.uri.matches(r''[?&]schema-registry(=|&|$)'') || has(self.schema__dash__registry)) || !(self.uri.matches(r''[?&]protocol(=|&|$)'') ? self.uri.matches(r''[?&]protocol=(?i:debezium)(&|$)'') : ((has(self.protocol)) && self.protocol.matches(''^(?i:debezium)$''))))'
                - fieldPath: .schema-registry
                  message: must not hold a user or a password; put them in the Secret that source.schema-registry-secret names
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!has(self.schema__dash__registry) || !(self.schema__dash__registry.contains(''@'') || self.schema__dash__registry.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='')))'
                - fieldPath: .schema-registry
                  message: must be http://host:port or https://host:port, with a path if need be
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!has(self.schema__dash__registry) || self.schema__dash__registry.contains(''@'') || self.schema__dash__registry.matches(r''(?i)[?&;][^=&]*(passw(or)?d|pwd|secret|token|jaas)[^=&]*='') || self.schema__dash__registry.matches(r''^https?://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9._~:%/-]*)?$''))'
                - fieldPath: .uri
                  message: schema-registry must not hold a user or a password; put them in the Secret that source.schema-registry-secret names
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!self.uri.matches(r''[?&]schema-registry=[^&]*%40''))'
                - fieldPath: .schema-registry-secret
                  message: must be the name of a Secret
                  rule: '!self.uri.matches(r''^kafka(\+ssl)?://'') || (!(has(self.schema__dash__registry__dash__secret)) || self.schema__dash__registry__dash__secret.matches(r''^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$''))'
              suspend:
                description: Stops the workers and keeps the checkpoint. Set it back to false to resume without a gap, which works for as long as the source keeps its binlog or its messages.
                type: boolean
              target-ts:
                description: 'Ends the feed: it delivers every transaction whose commit_ts is at most this, and is then Finished. Raising or removing it makes the feed go on. Either a TSO, best in quotes since many tools round so large a number, or an RFC 3339 time such as "2026-01-31T12:00:00Z", whose whole millisecond is included. 0 means none. Not with source.mode snapshot.'
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: is not a TSO, which has 18 digits (Unix milliseconds times 262144); for a time, write it as 2026-01-31T12:00:00Z
                  rule: 'type(self) == int ? self == 0 || self >= 100000000000000000 && self < 1000000000000000000 : !self.matches(''^[0-9]+$'') || self.matches(''^(0|[1-9][0-9]{17})$'')'
                - message: must be a TSO in digits, or a time with its zone such as 2026-01-31T12:00:00Z
                  rule: type(self) == int || self.matches('^[0-9]+$') || self.matches(r'^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$') && timestamp(self.replace(' ', 'T')) >= timestamp(0)
              worker-pins:
                description: Gives tables of a MySQL source to chosen workers. The first entry that matches a table decides, and other tables go by a hash of their names.
                items:
                  properties:
                    matcher:
                      description: The tables, as patterns in the syntax of filter.rules. They match the source's names.
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                    worker:
                      description: The worker that gets them, counted from 0. The entry has no effect while the feed has no such worker.
                      format: int64
                      maximum: 31.0
                      minimum: 0.0
                      type: integer
                  required:
                  - matcher
                  - worker
                  type: object
                maxItems: 32
                type: array
              workers:
                description: 'How many pods share the work: the tables of a MySQL source, or the partitions of a Kafka source. kubectl scale sets it. A change stops all workers for a moment, and loses nothing. Defaults to 1.'
                format: int64
                maximum: 32.0
                minimum: 1.0
                type: integer
            required:
            - sink
            - source
            type: object
            x-kubernetes-validations:
            - fieldPath: .target-ts
              message: cannot be used with mode snapshot, which ends when its copy is complete; use snapshot-and-follow
              rule: '!has(self.target__dash__ts) || self.target__dash__ts == 0 || self.target__dash__ts == ''0'' || !has(self.source.mode) || self.source.mode != ''snapshot'' || has(self.suspend) && self.suspend'
            - fieldPath: .workers
              message: must be 1 with source.synchronize-partitions, since each worker reads only some partitions and so cannot order all of them
              rule: '!((has(self.workers)) && self.workers > 1) || !(((has(self.source) && has(self.source.synchronize__dash__partitions)) && self.source.synchronize__dash__partitions == true))'
            - fieldPath: .workers
              message: 'must be 1 from Kafka into a database: DDL, and rows that share a unique key, must be applied in one order across all partitions. To apply faster, raise the sink''s worker-count'
              rule: '!((has(self.workers)) && self.workers > 1) || !(self.source.uri.matches(r''^kafka(\+ssl)?://'') && self.sink.uri.matches(r''^(mysql|tidb)(\+ssl)?://''))'
            - fieldPath: .workers
              message: 'must be 1 from Kafka into storage: a table''s files are one sequence, which needs one order across all partitions'
              rule: '!((has(self.workers)) && self.workers > 1) || !(self.source.uri.matches(r''^kafka(\+ssl)?://'') && self.sink.uri.matches(r''^(s3|gcs|gs|azblob|azure|file)://''))'
            - fieldPath: .workers
              message: 'must be 1 with exactly-once delivery into a database, which applies each source transaction whole: one transaction can change the tables of several workers'
              rule: '!((has(self.workers)) && self.workers > 1) || !(self.sink.uri.matches(r''^(mysql|tidb)(\+ssl)?://'') && ((has(self.sink) && has(self.sink.delivery)) && self.sink.delivery == ''exactly-once''))'
            - fieldPath: .workers
              message: 'must be 1 with sink.debezium.provide-transaction-metadata, which counts the changes of each whole source transaction: one transaction can concern several workers'
              rule: '!((has(self.workers)) && self.workers > 1) || !(((has(self.sink) && has(self.sink.debezium) && has(self.sink.debezium.provide__dash__transaction__dash__metadata)) && self.sink.debezium.provide__dash__transaction__dash__metadata == true))'
            - fieldPath: .worker-pins
              message: works only with a MySQL source; the partitions of a Kafka source are dealt round-robin, so remove it
              rule: '!self.source.uri.matches(r''^kafka(\+ssl)?://'') || !((has(self.worker__dash__pins)) && self.worker__dash__pins.size() > 0)'
            - fieldPath: .requests
              message: resnapshot works only with a MySQL source, since a topic has no rows to copy; to read the topic again, rewind
              rule: '!self.source.uri.matches(r''^kafka(\+ssl)?://'') || !((has(self.requests)) && self.requests.exists(request, has(request.resnapshot)))'
          status:
            default:
              observedGeneration: -1
            description: Whether data is moving, and what to do when it is not.
            properties:
              blockedBy:
                description: The row or statement that the feed is stopped at, if a skip request can leave it out.
                properties:
                  description:
                    description: Which row or statement that is.
                    type: string
                  id:
                    description: What a skip request names as its change.
                    type: string
                required:
                - description
                - id
                type: object
              checkpoint:
                description: The position stored in the sink, as last reported. With several workers, that of the one furthest behind.
                properties:
                  commitTs:
                    description: The commit_ts of the last whole transaction. It is text, since many JSON readers would round the number.
                    type: string
                  epoch:
                    description: Rises each time a worker takes the checkpoint over.
                    format: int64
                    type: integer
                  id:
                    description: Chosen at the feed's first start, and anew by a reset or a rewind in a topic. The feed stalls when the sink holds another id, or none.
                    type: string
                  position:
                    description: A GTID set, a binlog file and offset, or the offsets of a Kafka source's partitions.
                    type: string
                  time:
                    description: Everything that the source committed up to this time is delivered.
                    format: date-time
                    type: string
                required:
                - commitTs
                - epoch
                - id
                - position
                - time
                type: object
              conditions:
                description: Ready is true while the checkpoint advances or the feed has caught up. Reconciling is true while work or a retry is under way. Stalled is true when a person must act. Finished is true, together with Ready, once everything that the spec asks for is delivered.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              copy:
                description: The copy of existing rows that is under way, or else the last one.
                properties:
                  complete:
                    description: Whether every row of this copy is delivered.
                    type: boolean
                  estimatedRows:
                    description: The rows of the whole copy, by the server's statistics, which can be far off.
                    format: int64
                    type: integer
                  rows:
                    description: The rows copied so far.
                    format: int64
                    type: integer
                  secondsLeft:
                    description: The time left in whole seconds.
                    format: int64
                    type: integer
                  tablesDone:
                    description: The tables that are copied whole.
                    format: int64
                    type: integer
                  tablesTotal:
                    description: All tables of this copy.
                    format: int64
                    type: integer
                  timeLeft:
                    description: An estimate such as "12m30s". Absent unless rows are being copied and there is a rate to judge by.
                    type: string
                required:
                - complete
                - estimatedRows
                - rows
                - tablesDone
                - tablesTotal
                type: object
              lag:
                description: How far the checkpoint is behind the source's clock, such as "2m5s". A finished feed has no lag.
                type: string
              lagSeconds:
                description: The lag in whole seconds.
                format: int64
                type: integer
              lastError:
                description: The latest error, with its remedy. It stays after the feed recovers.
                properties:
                  message:
                    description: What happened.
                    type: string
                  reason:
                    description: The error's code, such as ErrMessageTooLarge.
                    type: string
                  remedy:
                    description: What to do about it.
                    type: string
                  time:
                    description: When this error was first seen.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - remedy
                - time
                type: object
              limits:
                description: The message sizes in force.
                properties:
                  maxMessageBytes:
                    description: The feed's max-message-bytes, at which batches are closed.
                    format: int64
                    type: integer
                  topics:
                    default: []
                    description: The limit of each topic that the feed writes to.
                    items:
                      properties:
                        maxMessageBytes:
                          description: The largest message that the topic takes.
                          format: int64
                          type: integer
                        source:
                          description: 'Where that limit came from: Topic for its max.message.bytes, Broker for the broker''s message.max.bytes, or Fallback for the feed''s max-message-bytes when neither could be read.'
                          type: string
                        topic:
                          description: The topic's name.
                          type: string
                      required:
                      - maxMessageBytes
                      - source
                      - topic
                      type: object
                    type: array
                required:
                - maxMessageBytes
                type: object
              observedGeneration:
                description: The generation of the spec that this status describes. It is -1 until the operator has seen the feed.
                format: int64
                type: integer
              rates:
                description: How fast changes have been delivered of late.
                properties:
                  bytesPerSecond:
                    description: The size of their messages, before compression.
                    format: int64
                    type: integer
                  changesPerSecond:
                    description: Rows and DDL statements.
                    format: int64
                    type: integer
                required:
                - bytesPerSecond
                - changesPerSecond
                type: object
              replicas:
                description: How many workers have a pod, for the scale subresource.
                format: int32
                type: integer
              requests:
                description: The latest requests that have been handled, the newest last. One of spec.requests that is not here still waits.
                items:
                  properties:
                    action:
                      description: 'What it asked for: rewind, reset, skip or resnapshot.'
                      type: string
                    message:
                      description: What was done, such as the gap that was accepted or the row that was left out; or why nothing was.
                      type: string
                    outcome:
                      description: Applied, or Refused if it changed nothing. Either is final for this token.
                      type: string
                    time:
                      description: When it was handled.
                      format: date-time
                      type: string
                    token:
                      description: The request's token.
                      type: string
                  required:
                  - action
                  - message
                  - outcome
                  - time
                  - token
                  type: object
                type: array
              resettable:
                description: The checkpoint that a reset request must name. It is there only while a reset would make the feed go on.
                type: string
              state:
                description: 'One word for what the feed is doing: Pending, Starting, Running, Retrying, Blocked, Stalled, Standby, Stopping, Finished, Suspended, Deleting or Unknown.'
                type: string
              updateTime:
                description: When the operator last wrote this status.
                format: date-time
                type: string
              warnings:
                description: Things to know although data may be moving.
                items:
                  type: string
                type: array
              workers:
                description: A line for each worker of a feed that has several. The rest of the status sums them up.
                items:
                  properties:
                    blockedBy:
                      description: The row or statement that it is stopped at, if a skip request can leave it out.
                      properties:
                        description:
                          description: Which row or statement that is.
                          type: string
                        id:
                          description: What a skip request names as its change.
                          type: string
                      required:
                      - description
                      - id
                      type: object
                    changesPerSecond:
                      description: How fast it has delivered rows and DDL statements of late.
                      format: int64
                      type: integer
                    checkpointTime:
                      description: Everything of its share that the source committed up to this time is delivered.
                      format: date-time
                      type: string
                    index:
                      description: The worker's number, from 0.
                      format: int64
                      type: integer
                    lagSeconds:
                      description: How far that is behind the source's clock.
                      format: int64
                      type: integer
                    message:
                      description: The same in a sentence, with the remedy if there is one.
                      type: string
                    pod:
                      description: Its pod, while it has one.
                      type: string
                    reason:
                      description: The code of what it is doing, or of what stops it.
                      type: string
                    share:
                      description: Which tables or partitions it has.
                      type: string
                    state:
                      description: One word, as in status.state.
                      type: string
                    waitsFor:
                      description: The workers that it waits for.
                      items:
                        format: int64
                        type: integer
                      type: array
                  required:
                  - index
                  - message
                  - reason
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        title: Changefeed
        type: object
        x-kubernetes-validations:
        - message: metadata.name may have at most 52 characters, since other names are made from it
          rule: self.metadata.name.size() <= 52
        - fieldPath: .spec.sink.checkpoint-topic
          message: 'cannot be changed, since the feed''s position is in the present topic. To give that up and go on from now, add to spec.requests in the same edit: {token: NEW, reset: {checkpoint: ID}}, with the ID from status.checkpoint.id'
          rule: '(has(self.spec.sink.checkpoint__dash__topic) ? (has(oldSelf.spec.sink.checkpoint__dash__topic) ? self.spec.sink.checkpoint__dash__topic == oldSelf.spec.sink.checkpoint__dash__topic : (self.spec.sink.checkpoint__dash__topic.startsWith(''changefeed.'') && self.spec.sink.checkpoint__dash__topic.endsWith(''.'' + self.metadata.name + ''.checkpoint''))) : (!has(oldSelf.spec.sink.checkpoint__dash__topic) || (oldSelf.spec.sink.checkpoint__dash__topic.startsWith(''changefeed.'') && oldSelf.spec.sink.checkpoint__dash__topic.endsWith(''.'' + self.metadata.name + ''.checkpoint'')))) || !has(oldSelf.status) || !has(oldSelf.status.checkpoint) || (has(oldSelf.status.lastError) && oldSelf.status.lastError.reason.startsWith(''ErrCheckpoint'') && has(oldSelf.status.state) && oldSelf.status.state != ''Running'') || (has(self.spec.requests) && self.spec.requests.exists(request, has(request.reset) && request.reset.checkpoint == oldSelf.status.checkpoint.id)) || (has(oldSelf.spec.requests) && oldSelf.spec.requests.exists(request, has(request.reset) && request.reset.checkpoint == oldSelf.status.checkpoint.id))'
        - fieldPath: .spec.sink.checkpoint-database
          message: 'cannot be changed, since the feed''s position is in the present database. To give that up and go on from now, add to spec.requests in the same edit: {token: NEW, reset: {checkpoint: ID}}, with the ID from status.checkpoint.id'
          rule: '(has(self.spec.sink.checkpoint__dash__database) ? self.spec.sink.checkpoint__dash__database : ''changefeed_meta'') == (has(oldSelf.spec.sink.checkpoint__dash__database) ? oldSelf.spec.sink.checkpoint__dash__database : ''changefeed_meta'') || !has(oldSelf.status) || !has(oldSelf.status.checkpoint) || (has(oldSelf.status.lastError) && oldSelf.status.lastError.reason.startsWith(''ErrCheckpoint'') && has(oldSelf.status.state) && oldSelf.status.state != ''Running'') || (has(self.spec.requests) && self.spec.requests.exists(request, has(request.reset) && request.reset.checkpoint == oldSelf.status.checkpoint.id)) || (has(oldSelf.spec.requests) && oldSelf.spec.requests.exists(request, has(request.reset) && request.reset.checkpoint == oldSelf.status.checkpoint.id))'
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.workers
        statusReplicasPath: .status.replicas
      status: {}
{{- end }}
