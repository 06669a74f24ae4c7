# Generated from src/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenancypolicies.helm-tenancy.dev
spec:
  group: helm-tenancy.dev
  names:
    kind: TenancyPolicy
    listKind: TenancyPolicyList
    plural: tenancypolicies
    singular: tenancypolicy
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mode:
                  description: "What happens to a write that breaks a rule. Default: Enforce."
                  type: string
                  enum:
                    - Enforce
                    - Warn
                    - Audit
                kinds:
                  description: Settings of built-in kinds, and more kinds to govern.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: Kind, group/Kind or group/version/Kind.
                      enabled:
                        description: "False leaves this kind alone. Default: true."
                        type: boolean
                      mode:
                        type: string
                        enum:
                          - Enforce
                          - Warn
                          - Audit
                      clusterWideNames:
                        description: "A name may be used once in a cluster, whatever the namespace. Default: true only for our own kind."
                        type: boolean
                      controllers:
                        description: More users that write this kind's Helm records, as globs.
                        maxItems: 64
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      defaultHelmVersion:
                        description: "For helm-operator: what it uses by default."
                        type: string
                        enum:
                          - v2
                          - v3
                      paths:
                        description: "For a kind that is not built in: where its names are."
                        type: object
                        properties:
                          releaseName:
                            type: string
                            minLength: 1
                            maxLength: 512
                            description: The field that holds the release name. With *, each item is a release.
                          targetNamespace:
                            description: "Default: the object's namespace."
                            type: string
                            minLength: 1
                            maxLength: 512
                          storageNamespace:
                            description: "Default: the target namespace."
                            type: string
                            minLength: 1
                            maxLength: 512
                          cluster:
                            description: "A field that names a remote cluster. Default: this cluster."
                            type: string
                            minLength: 1
                            maxLength: 512
                          keepsRelease:
                            description: A field that is true when deleting the object leaves its release.
                            type: string
                            minLength: 1
                            maxLength: 512
                        required:
                          - releaseName
                      defaultToObjectName:
                        description: "With paths: an unset name is metadata.name. Default: true."
                        type: boolean
                    required:
                      - type
                namespaceModes:
                  description: Modes by namespace. The first match wins.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      selector:
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 512
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  maxItems: 256
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 63
                              required:
                                - key
                                - operator
                        description: Selects namespaces by label.
                      types:
                        description: "Default: every governed kind."
                        maxItems: 64
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                      mode:
                        type: string
                        enum:
                          - Enforce
                          - Warn
                          - Audit
                    required:
                      - selector
                      - mode
                reservedNames:
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      pattern:
                        type: string
                        minLength: 1
                        maxLength: 512
                        description: A release name, in which * and ? are wildcards.
                      namespaces:
                        description: "The namespaces that may use it, as globs. Default: none."
                        maxItems: 64
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 512
                    required:
                      - pattern
                requireNamespacePrefix:
                  description: Explicit names must start with their own namespace.
                  type: boolean
                revealHolders:
                  description: "Messages name holders in other namespaces. Default: true."
                  type: boolean
                tenantLabel:
                  description: "The namespace label that names a tenant. Default: each namespace is a tenant."
                  type: string
                  minLength: 1
                  maxLength: 512
                dataTypes:
                  description: More types that hold data, as Kind, group/Kind or group/version/Kind.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                clusterAliases:
                  description: References that lead to one cluster. This one is called local.
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      alias:
                        type: string
                        minLength: 1
                        maxLength: 512
                      cluster:
                        type: string
                        minLength: 1
                        maxLength: 512
                    required:
                      - alias
                      - cluster
                helmCliGuard:
                  description: Refuses anyone but its controller a release that an object owns.
                  type: object
                  properties:
                    enabled:
                      description: "Default: true."
                      type: boolean
                    mode:
                      description: The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.
                      type: string
                      enum:
                        - Enforce
                        - Warn
                        - Audit
                    allowedUsers:
                      description: Users who may write any release by hand, as globs.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 512
                chartGuard:
                  description: Refuses anyone's Helm an upgrade to a chart of another name.
                  type: object
                  properties:
                    enabled:
                      description: "Default: true."
                      type: boolean
                    mode:
                      description: The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.
                      type: string
                      enum:
                        - Enforce
                        - Warn
                        - Audit
                dataGuard:
                  description: Refuses anyone's Helm the deletion of data that nobody has let go.
                  type: object
                  properties:
                    enabled:
                      description: "Default: true."
                      type: boolean
                    mode:
                      description: The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.
                      type: string
                      enum:
                        - Enforce
                        - Warn
                        - Audit
                objectGuard:
                  description: Refuses anyone's Helm a revision that takes another release's object.
                  type: object
                  properties:
                    enabled:
                      description: "Default: true."
                      type: boolean
                    mode:
                      description: The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.
                      type: string
                      enum:
                        - Enforce
                        - Warn
                        - Audit
                unownedReleases:
                  description: Releases that Helm stores and no object owns.
                  type: object
                  properties:
                    hold:
                      description: "Such a release holds its name, unless an object adopts it. Default: true."
                      type: boolean
                    mode:
                      description: The strictest mode that it uses. It follows spec.mode, namespaceModes and kinds.
                      type: string
                      enum:
                        - Enforce
                        - Warn
                        - Audit
                repositories:
                  type: object
                  properties:
                    default:
                      description: The repository of a HelmRelease without repoUrl.
                      type: string
                      maxLength: 2048
                    allowed:
                      description: "URLs that charts may come from, each with all below it. * stands for any text. Default: all."
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                    allowStaleDigests:
                      description: Repositories, written as in allowed, whose archives need not match the digests in their index.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        maxLength: 2048
                    allowedAddresses:
                      description: Loopback and link-local addresses or CIDR ranges that charts may come from.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        maxLength: 64
                    pinnedCredentials:
                      description: Secrets of helm-tenancy's own namespace that any HelmRelease may name, each for one repository.
                      maxItems: 256
                      type: array
                      items:
                        type: object
                        properties:
                          url:
                            type: string
                            maxLength: 2048
                          secretName:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        required:
                          - url
                          - secretName
                deployerRole:
                  description: "The ClusterRole each namespace's deployer gets in that namespace. Default: edit."
                  type: string
                  minLength: 1
                  maxLength: 253
                transforms:
                  description: Types to label and rewrite, beside the built-in ones.
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 512
                        description: Kind, group/Kind or group/version/Kind.
                      labels:
                        description: Label maps that get the owner labels, beside metadata.labels.
                        maxItems: 32
                        type: array
                        items:
                          type: string
                          maxLength: 512
                      images:
                        description: Fields that hold an image reference.
                        maxItems: 32
                        type: array
                        items:
                          type: string
                          maxLength: 512
                    required:
                      - type
                imageRewrites:
                  description: Registry mirrors. The longest match wins.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      from:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: A registry, with or without a repository prefix.
                      to:
                        type: string
                        minLength: 1
                        maxLength: 255
                    required:
                      - from
                      - to
                maxAttempts:
                  description: "Failures in a row before a release is Stalled. Default: 5."
                  type: integer
                  minimum: 1
                  maximum: 20
                cleanupDeadline:
                  description: "How long a delete keeps trying to clean up. Default: 5m."
                  type: string
                  maxLength: 20
                  pattern: ^([1-9][0-9]{0,4}[hms])([0-9]{1,5}[ms]){0,2}$
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                kinds:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      state:
                        type: string
                        enum:
                          - Governed
                          - Syncing
                          - NotInstalled
                          - Blocked
                      message:
                        type: string
                    required:
                      - type
                      - state
                lastGood:
                  description: The newest valid spec, which stays in force while the current one is invalid.
                  type: object
                  properties:
                    generation:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    spec:
                      type: string
                      description: As JSON.
                  required:
                    - generation
                    - spec
          description: The cluster's settings for helm-tenancy.
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default'
              message: the policy must be named default
