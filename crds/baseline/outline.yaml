# What the CRD has promised so far. `make crd` adds to it, and refuses to take anything away.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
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
        properties:
          spec:
            properties:
              case-sensitive:
                type: boolean
              deletion-policy:
                enum:
                - retain
                - delete
                type: string
              filter:
                properties:
                  case-sensitive:
                    type: boolean
                  event-filters:
                    items:
                      properties:
                        ignore-delete-value-expr:
                          maxLength: 16384
                          type: string
                        ignore-event:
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
                          maxLength: 16384
                          type: string
                        ignore-sql:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          type: array
                        ignore-update-new-value-expr:
                          maxLength: 16384
                          type: string
                        ignore-update-old-value-expr:
                          maxLength: 16384
                          type: string
                        ignore-update-only-columns:
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 4096
                          type: array
                        matcher:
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
                    items:
                      x-kubernetes-int-or-string: true
                    maxItems: 1000
                    type: array
                  row-conditions:
                    items:
                      properties:
                        matcher:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        where:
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
                properties:
                  affinity:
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
                    maxProperties: 64
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    maxProperties: 64
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: the system- classes are reserved for Kubernetes
                      rule: '!self.startsWith(''system-'')'
                  resources:
                    properties:
                      limits:
                        additionalProperties:
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  serviceAccountName:
                    maxLength: 253
                    type: string
                  tolerations:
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
                items:
                  properties:
                    reset:
                      properties:
                        checkpoint:
                          maxLength: 64
                          type: string
                      required:
                      - checkpoint
                      type: object
                    resnapshot:
                      properties:
                        tables:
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
                          nullable: true
                          properties:
                            debezium-offset:
                              x-kubernetes-preserve-unknown-fields: true
                            file:
                              maxLength: 255
                              pattern: ^[^/\\\x00-\x1f]+\.[0-9]+$
                              type: string
                            gtid-set:
                              maxLength: 65536
                              pattern: ^[ \t\r\n]*[0-9A-Fa-f][-0-9A-Za-z_:, \t\r\n]*$
                              type: string
                            offset:
                              format: int64
                              minimum: 4.0
                              type: integer
                            offsets:
                              items:
                                format: int64
                                minimum: 0.0
                                type: integer
                              maxItems: 4096
                              minItems: 1
                              type: array
                            timestamp:
                              maximum: 9999999999999
                              minimum: 100000000000
                              pattern: ^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$|^[1-9][0-9]{11,12}$
                              x-kubernetes-int-or-string: true
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - to
                      type: object
                    skip:
                      properties:
                        change:
                          maxLength: 128
                          type: string
                      required:
                      - change
                      type: object
                    token:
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
                properties:
                  advance-timeout-in-sec:
                    format: int64
                    type: integer
                  checkpoint-database:
                    maxLength: 64
                    type: string
                  checkpoint-topic:
                    maxLength: 249
                    type: string
                  cloud-storage-config:
                    properties:
                      file-cleanup-cron-spec:
                        maxLength: 256
                        type: string
                      file-expiration-days:
                        format: int64
                        maximum: 36500.0
                        minimum: 0.0
                        type: integer
                      file-size:
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size from 1Ki to 512Mi, such as 64Mi, or a number of bytes
                          rule: 'type(self) == int ? self >= 1024 && self <= 536870912 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1024 && quantity(self).asApproximateFloat() <= 536870912'
                      flush-concurrency:
                        format: int64
                        type: integer
                      flush-interval:
                        maxLength: 32
                        type: string
                      output-column-id:
                        type: boolean
                      output-raw-change-event:
                        type: boolean
                      spool-base-dir:
                        maxLength: 1024
                        type: string
                      spool-disk-quota:
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a size such as 512Mi or 10Gi, or a number of bytes, from 1 to 1024Ti
                          rule: 'type(self) == int ? self >= 1 && self <= 1125899906842624 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1 && quantity(self).asApproximateFloat() <= 1125899906842624'
                      use-table-id-as-path:
                        type: boolean
                      worker-count:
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
                    maxLength: 128
                    minLength: 1
                    type: string
                  column-selectors:
                    items:
                      properties:
                        columns:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        matcher:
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
                    type: boolean
                  credentials:
                    properties:
                      ca:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      cert:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      key:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      password:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      username:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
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
                    properties:
                      binary-encoding-method:
                        enum:
                        - base64
                        - hex
                        type: string
                      delimiter:
                        maxLength: 16
                        type: string
                      include-commit-ts:
                        type: boolean
                      'null':
                        maxLength: 64
                        nullable: true
                        type: string
                      output-field-header:
                        type: boolean
                      output-handle-key:
                        type: boolean
                      output-old-value:
                        type: boolean
                      quote:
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
                    enum:
                    - none
                    - year
                    - month
                    - day
                    type: string
                  dead-letter-topic:
                    maxLength: 249
                    type: string
                  debezium:
                    properties:
                      bigint-unsigned-handling-mode:
                        enum:
                        - long
                        - wrap
                        - precise
                        - string
                        type: string
                      binary-handling-mode:
                        enum:
                        - bytes
                        - base64
                        - base64-url-safe
                        - hex
                        type: string
                      boolean-columns:
                        items:
                          maxLength: 512
                          type: string
                        maxItems: 1000
                        type: array
                      decimal-handling-mode:
                        enum:
                        - double
                        - precise
                        - string
                        type: string
                      dialect:
                        enum:
                        - ticdc
                        - connect
                        type: string
                      extended-headers-enabled:
                        type: boolean
                      field-name-adjustment-mode:
                        enum:
                        - none
                        - avro
                        - avro_unicode
                        type: string
                      heartbeat-interval-ms:
                        format: int64
                        maximum: 2147483647.0
                        minimum: 0.0
                        type: integer
                      include-schema-changes:
                        type: boolean
                      include-start-ts:
                        type: boolean
                      key-converter-schemas-enable:
                        type: boolean
                      message-key-columns:
                        maxLength: 65536
                        type: string
                      output-old-value:
                        type: boolean
                      provide-transaction-metadata:
                        type: boolean
                      replace-null-with-default:
                        type: boolean
                      schema-name-adjustment-mode:
                        enum:
                        - none
                        - avro
                        - avro_unicode
                        type: string
                      skipped-operations:
                        maxLength: 32
                        type: string
                      time-precision-mode:
                        enum:
                        - adaptive_time_microseconds
                        - connect
                        - isostring
                        - microseconds
                        - nanoseconds
                        - structured
                        type: string
                      tombstones-on-delete:
                        type: boolean
                      topic-heartbeat-prefix:
                        maxLength: 249
                        minLength: 1
                        type: string
                      topic-prefix:
                        maxLength: 249
                        minLength: 1
                        type: string
                      transforms:
                        items:
                          properties:
                            by-logical-table-router:
                              properties:
                                key-enforce-uniqueness:
                                  type: boolean
                                key-field-name:
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                key-field-regex:
                                  maxLength: 1024
                                  type: string
                                key-field-replacement:
                                  maxLength: 1024
                                  type: string
                                schema-name-adjustment-mode:
                                  enum:
                                  - none
                                  - avro
                                  - avro_unicode
                                  type: string
                                topic-regex:
                                  maxLength: 1024
                                  type: string
                                topic-replacement:
                                  maxLength: 1024
                                  type: string
                              required:
                              - topic-regex
                              - topic-replacement
                              type: object
                            extract-new-record-state:
                              properties:
                                add-fields:
                                  maxLength: 1024
                                  type: string
                                add-fields-prefix:
                                  maxLength: 128
                                  type: string
                                add-headers:
                                  maxLength: 1024
                                  type: string
                                add-headers-prefix:
                                  maxLength: 128
                                  type: string
                                delete-tombstone-handling-mode:
                                  enum:
                                  - tombstone
                                  - drop
                                  - rewrite
                                  - rewrite-with-tombstone
                                  - delete-to-tombstone
                                  type: string
                              type: object
                            regex-router:
                              properties:
                                regex:
                                  maxLength: 1024
                                  type: string
                                replacement:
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
                    type: boolean
                  delete-only-output-handle-key-columns:
                    type: boolean
                  delivery:
                    enum:
                    - at-least-once
                    - exactly-once
                    type: string
                  dispatchers:
                    items:
                      properties:
                        columns:
                          items:
                            maxLength: 64
                            type: string
                          maxItems: 64
                          type: array
                        dispatcher:
                          maxLength: 64
                          type: string
                        index:
                          maxLength: 64
                          type: string
                        matcher:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        partition:
                          maxLength: 64
                          type: string
                        target-schema:
                          maxLength: 256
                          type: string
                        target-table:
                          maxLength: 256
                          type: string
                        topic:
                          maxLength: 249
                          type: string
                      required:
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  enable-kafka-sink-v2:
                    type: boolean
                  enable-partition-separator:
                    type: boolean
                  encoder-concurrency:
                    format: int64
                    type: integer
                  file-index-digit:
                    format: int64
                    maximum: 20.0
                    minimum: 6.0
                    type: integer
                  kafka-config:
                    properties:
                      auto-create-topic:
                        type: boolean
                      codec-config:
                        properties:
                          avro-bigint-unsigned-handling-mode:
                            enum:
                            - long
                            - wrap
                            - string
                            type: string
                          avro-decimal-handling-mode:
                            enum:
                            - precise
                            - string
                            type: string
                          avro-enable-watermark:
                            type: boolean
                          avro-include-before-value:
                            type: boolean
                          enable-tidb-extension:
                            type: boolean
                          encoding-format:
                            enum:
                            - json
                            - avro
                            type: string
                          max-batch-size:
                            format: int64
                            maximum: 2147483647.0
                            minimum: 1.0
                            type: integer
                          output-row-key:
                            type: boolean
                        type: object
                      compression:
                        enum:
                        - none
                        - gzip
                        - snappy
                        - lz4
                        - zstd
                        type: string
                      dial-timeout:
                        maxLength: 32
                        type: string
                      enable-tls:
                        type: boolean
                      glue-schema-registry-config:
                        x-kubernetes-preserve-unknown-fields: true
                      insecure-skip-verify:
                        type: boolean
                      kafka-client-id:
                        maxLength: 249
                        type: string
                      kafka-version:
                        type: string
                      large-message-handle:
                        properties:
                          claim-check-raw-value:
                            type: boolean
                          claim-check-secret:
                            maxLength: 253
                            type: string
                          claim-check-storage-uri:
                            maxLength: 1024
                            type: string
                          claim-check-volume:
                            maxLength: 253
                            type: string
                          large-message-handle-compression:
                            enum:
                            - none
                            - snappy
                            - lz4
                            type: string
                          large-message-handle-option:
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
                        format: int64
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      output-raw-change-event:
                        type: boolean
                      partition-num:
                        format: int64
                        maximum: 2147483647.0
                        minimum: 1.0
                        type: integer
                      read-timeout:
                        type: string
                      replication-factor:
                        format: int64
                        maximum: 32767.0
                        minimum: 1.0
                        type: integer
                      required-acks:
                        format: int64
                        type: integer
                      sasl-mechanism:
                        maxLength: 32
                        type: string
                      sasl-oauth-audience:
                        maxLength: 1024
                        type: string
                      sasl-oauth-client-id:
                        maxLength: 1024
                        type: string
                      sasl-oauth-grant-type:
                        maxLength: 64
                        type: string
                      sasl-oauth-scopes:
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      sasl-oauth-token-url:
                        maxLength: 1024
                        type: string
                      sasl-user:
                        maxLength: 1024
                        type: string
                      topic-config:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        maxProperties: 64
                        type: object
                      write-timeout:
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
                    items:
                      properties:
                        columns:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        constant:
                          maxLength: 1024
                          type: string
                        hash:
                          properties:
                            key:
                              maxLength: 253
                              type: string
                            secret:
                              maxLength: 253
                              type: string
                          required:
                          - secret
                          type: object
                        matcher:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        optional:
                          type: boolean
                      required:
                      - columns
                      - matcher
                      type: object
                    maxItems: 1000
                    type: array
                  max-message-bytes:
                    format: int64
                    maximum: 2147483647.0
                    minimum: 1.0
                    type: integer
                  mysql-config:
                    properties:
                      async-ddl-timeout:
                        maxLength: 64
                        type: string
                      congestion-control:
                        type: boolean
                      enable-batch-dml:
                        type: boolean
                      enable-cache-prepared-statement:
                        type: boolean
                      enable-multi-statement:
                        type: boolean
                      max-multi-update-row:
                        format: int64
                        type: integer
                      max-multi-update-row-size:
                        format: int64
                        type: integer
                      max-txn-row:
                        format: int64
                        maximum: 2048.0
                        minimum: 1.0
                        type: integer
                      read-timeout:
                        maxLength: 64
                        type: string
                      tidb-txn-mode:
                        maxLength: 64
                        type: string
                      time-zone:
                        maxLength: 64
                        type: string
                      timeout:
                        maxLength: 64
                        type: string
                      worker-count:
                        format: int64
                        maximum: 1024.0
                        minimum: 1.0
                        type: integer
                      write-timeout:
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
                    type: boolean
                  open:
                    properties:
                      output-old-value:
                        type: boolean
                    type: object
                  outboxes:
                    items:
                      properties:
                        headers:
                          additionalProperties:
                            type: string
                          maxProperties: 64
                          type: object
                        key-column:
                          maxLength: 64
                          minLength: 1
                          type: string
                        matcher:
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 1000
                          minItems: 1
                          type: array
                        on-update:
                          enum:
                          - warn
                          - skip
                          - fail
                          type: string
                        payload-column:
                          maxLength: 64
                          minLength: 1
                          type: string
                        topic:
                          maxLength: 249
                          type: string
                        topic-column:
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - matcher
                      type: object
                    maxItems: 100
                    type: array
                  protocol:
                    maxLength: 64
                    type: string
                  safe-mode:
                    type: boolean
                  schema-registry:
                    maxLength: 1024
                    type: string
                  schema-registry-auto-register:
                    type: boolean
                  schema-registry-secret:
                    maxLength: 253
                    type: string
                  secret:
                    maxLength: 253
                    type: string
                  send-all-bootstrap-at-start:
                    type: boolean
                  send-bootstrap-in-msg-count:
                    format: int64
                    type: integer
                  send-bootstrap-interval-in-sec:
                    format: int64
                    type: integer
                  send-bootstrap-to-all-partition:
                    type: boolean
                  terminator:
                    maxLength: 16
                    type: string
                  time-zone:
                    maxLength: 64
                    type: string
                  tls:
                    properties:
                      mode:
                        enum:
                        - disabled
                        - preferred
                        - required
                        - verify-ca
                        - verify-identity
                        type: string
                      server-name:
                        maxLength: 253
                        type: string
                    type: object
                  transaction-atomicity:
                    maxLength: 16
                    type: string
                  uri:
                    maxLength: 2048
                    type: string
                  volume:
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
                properties:
                  content-compatible:
                    type: boolean
                  credentials:
                    properties:
                      ca:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      cert:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      key:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      password:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
                            maxLength: 253
                            type: string
                        type: object
                      username:
                        properties:
                          key:
                            maxLength: 253
                            type: string
                          secret:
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
                    properties:
                      bigint-unsigned-handling-mode:
                        enum:
                        - long
                        - wrap
                        - precise
                        - string
                        type: string
                      binary-handling-mode:
                        enum:
                        - bytes
                        - base64
                        - base64-url-safe
                        - hex
                        type: string
                      decimal-handling-mode:
                        enum:
                        - double
                        - precise
                        - string
                        type: string
                      dialect:
                        enum:
                        - ticdc
                        - connect
                        type: string
                      time-precision-mode:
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
                    type: boolean
                  header-filter:
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  idle-timeout:
                    maxLength: 32
                    type: string
                  kafka-config:
                    properties:
                      codec-config:
                        properties:
                          avro-bigint-unsigned-handling-mode:
                            enum:
                            - long
                            - wrap
                            - string
                            type: string
                          avro-decimal-handling-mode:
                            enum:
                            - precise
                            - string
                            type: string
                          avro-enable-watermark:
                            type: boolean
                          avro-include-before-value:
                            type: boolean
                          enable-tidb-extension:
                            type: boolean
                          encoding-format:
                            enum:
                            - json
                            - avro
                            type: string
                        type: object
                      dial-timeout:
                        maxLength: 32
                        type: string
                      enable-tls:
                        type: boolean
                      insecure-skip-verify:
                        type: boolean
                      kafka-client-id:
                        maxLength: 249
                        type: string
                      large-message-handle:
                        properties:
                          claim-check-raw-value:
                            type: boolean
                          claim-check-secret:
                            maxLength: 253
                            type: string
                          claim-check-storage-uri:
                            maxLength: 1024
                            type: string
                          claim-check-volume:
                            maxLength: 253
                            type: string
                          large-message-handle-compression:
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
                        maxProperties: 32
                        type: object
                      sasl-mechanism:
                        maxLength: 32
                        type: string
                      sasl-oauth-audience:
                        maxLength: 1024
                        type: string
                      sasl-oauth-client-id:
                        maxLength: 1024
                        type: string
                      sasl-oauth-grant-type:
                        maxLength: 64
                        type: string
                      sasl-oauth-scopes:
                        items:
                          type: string
                        maxItems: 32
                        type: array
                      sasl-oauth-token-url:
                        maxLength: 1024
                        type: string
                      sasl-user:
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
                    enum:
                    - snapshot
                    - follow
                    - snapshot-and-follow
                    type: string
                  only-output-updated-columns:
                    type: boolean
                  partitions:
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
                    maxLength: 64
                    type: string
                  schema-registry:
                    maxLength: 1024
                    type: string
                  schema-registry-secret:
                    maxLength: 253
                    type: string
                  secret:
                    maxLength: 253
                    type: string
                  snapshot:
                    properties:
                      chunk-rows:
                        format: int64
                        maximum: 100000.0
                        minimum: 1.0
                        type: integer
                      max-rows-per-second:
                        format: int64
                        minimum: 1.0
                        type: integer
                      parallelism:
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
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a size of at least 1Mi, such as 256Mi
                      rule: 'type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches(r''^[0-9]+(\.[0-9]+)?([KMGT]i|[kMGT]|[eE]\+?[0-9]{1,2})?$'') && quantity(self).asApproximateFloat() >= 1048576 && quantity(self).asApproximateFloat() <= 1125899906842624'
                  spill-quota:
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
                    nullable: true
                    properties:
                      debezium-offset:
                        x-kubernetes-preserve-unknown-fields: true
                      file:
                        maxLength: 255
                        pattern: ^[^/\\\x00-\x1f]+\.[0-9]+$
                        type: string
                      gtid-set:
                        maxLength: 65536
                        pattern: ^[ \t\r\n]*[0-9A-Fa-f][-0-9A-Za-z_:, \t\r\n]*$
                        type: string
                      offset:
                        format: int64
                        minimum: 4.0
                        type: integer
                      offsets:
                        items:
                          format: int64
                          minimum: 0.0
                          type: integer
                        maxItems: 4096
                        minItems: 1
                        type: array
                      timestamp:
                        maximum: 9999999999999
                        minimum: 100000000000
                        pattern: ^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$|^[1-9][0-9]{11,12}$
                        x-kubernetes-int-or-string: true
                    x-kubernetes-preserve-unknown-fields: true
                  synchronize-partitions:
                    type: boolean
                  time-zone:
                    maxLength: 64
                    type: string
                  tls:
                    properties:
                      mode:
                        enum:
                        - disabled
                        - preferred
                        - required
                        - verify-ca
                        - verify-identity
                        type: string
                      server-name:
                        maxLength: 253
                        type: string
                    type: object
                  uri:
                    maxLength: 2048
                    type: string
                  watermarks:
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
                type: boolean
              target-ts:
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: is not a TSO, which has 18 digits (Unix milliseconds times 262144); for a time, write it as 2026-01-31T12:00:00Z
                  rule: 'type(self) == int ? self == 0 || self >= 100000000000000000 && self < 1000000000000000000 : !self.matches(''^[0-9]+$'') || self.matches(''^(0|[1-9][0-9]{17})$'')'
                - message: must be a TSO in digits, or a time with its zone such as 2026-01-31T12:00:00Z
                  rule: type(self) == int || self.matches('^[0-9]+$') || self.matches(r'^(19[7-9]|2\d\d)\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[-+]\d\d:\d\d)$') && timestamp(self.replace(' ', 'T')) >= timestamp(0)
              worker-pins:
                items:
                  properties:
                    matcher:
                      items:
                        maxLength: 512
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                    worker:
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
            properties:
              blockedBy:
                properties:
                  description:
                    type: string
                  id:
                    type: string
                required:
                - description
                - id
                type: object
              checkpoint:
                properties:
                  commitTs:
                    type: string
                  epoch:
                    format: int64
                    type: integer
                  id:
                    type: string
                  position:
                    type: string
                  time:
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
                properties:
                  complete:
                    type: boolean
                  estimatedRows:
                    format: int64
                    type: integer
                  rows:
                    format: int64
                    type: integer
                  secondsLeft:
                    format: int64
                    type: integer
                  tablesDone:
                    format: int64
                    type: integer
                  tablesTotal:
                    format: int64
                    type: integer
                  timeLeft:
                    type: string
                required:
                - complete
                - estimatedRows
                - rows
                - tablesDone
                - tablesTotal
                type: object
              lag:
                type: string
              lagSeconds:
                format: int64
                type: integer
              lastError:
                properties:
                  message:
                    type: string
                  reason:
                    type: string
                  remedy:
                    type: string
                  time:
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - remedy
                - time
                type: object
              limits:
                properties:
                  maxMessageBytes:
                    format: int64
                    type: integer
                  topics:
                    default: []
                    items:
                      properties:
                        maxMessageBytes:
                          format: int64
                          type: integer
                        source:
                          type: string
                        topic:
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
                format: int64
                type: integer
              rates:
                properties:
                  bytesPerSecond:
                    format: int64
                    type: integer
                  changesPerSecond:
                    format: int64
                    type: integer
                required:
                - bytesPerSecond
                - changesPerSecond
                type: object
              replicas:
                format: int32
                type: integer
              requests:
                items:
                  properties:
                    action:
                      type: string
                    message:
                      type: string
                    outcome:
                      type: string
                    time:
                      format: date-time
                      type: string
                    token:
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
                type: string
              state:
                type: string
              updateTime:
                format: date-time
                type: string
              warnings:
                items:
                  type: string
                type: array
              workers:
                items:
                  properties:
                    blockedBy:
                      properties:
                        description:
                          type: string
                        id:
                          type: string
                      required:
                      - description
                      - id
                      type: object
                    changesPerSecond:
                      format: int64
                      type: integer
                    checkpointTime:
                      format: date-time
                      type: string
                    index:
                      format: int64
                      type: integer
                    lagSeconds:
                      format: int64
                      type: integer
                    message:
                      type: string
                    pod:
                      type: string
                    reason:
                      type: string
                    share:
                      type: string
                    state:
                      type: string
                    waitsFor:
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
