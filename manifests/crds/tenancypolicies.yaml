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
      additionalPrinterColumns:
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
                repositories:
                  type: object
                  properties:
                    default:
                      description: The repository of a HelmRelease without repoUrl.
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
          description: The cluster's settings for helm-tenancy.
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default'
              message: the policy must be named default
