# Generated from src/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: releaseclaims.helm-tenancy.dev
spec:
  group: helm-tenancy.dev
  names:
    kind: ReleaseClaim
    listKind: ReleaseClaimList
    plural: releaseclaims
    singular: releaseclaim
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Release
          type: string
          jsonPath: .spec.releaseName
        - name: Scope
          type: string
          jsonPath: .spec.scope
        - name: Holder
          type: string
          jsonPath: .spec.holder
        - name: State
          type: string
          jsonPath: .status.state
        - name: Cluster
          type: string
          jsonPath: .spec.cluster
        - name: Reserved
          type: date
          jsonPath: .spec.reservedAt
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
                cluster:
                  type: string
                  description: "The cluster the release lives in: local for this one."
                scope:
                  type: string
                  description: The namespace in which the name is unique, or * for the whole cluster.
                releaseName:
                  type: string
                holder:
                  type: string
                  description: The object that holds the name, as group/kind/namespace/name.
                reservedAt:
                  description: When the webhook last admitted a write for the holder that may not have been stored yet.
                  type: string
                  format: date-time
                pendingUid:
                  description: The uid whose arrival ends the reservation early.
                  type: string
                successor:
                  description: The object that was admitted to take over, until it is stored.
                  type: string
                predecessor:
                  description: The object that handed the name over. It gets it back if it is left.
                  type: string
                rivals:
                  description: How many other stored objects use the name.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                rival:
                  description: One of those objects.
                  type: string
              required:
                - cluster
                - scope
                - releaseName
                - holder
            status:
              type: object
              properties:
                state:
                  type: string
                  enum:
                    - Reserved
                    - Held
                    - Contested
                    - HandingOver
                  description: A summary of the spec, for people.
              required:
                - state
          required:
            - spec
          description: Records who holds a release name. Only helm-tenancy writes these.
