# Generated from src/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: releasesummaries.helm-tenancy.dev
spec:
  group: helm-tenancy.dev
  names:
    kind: ReleaseSummary
    listKind: ReleaseSummaryList
    plural: releasesummaries
    singular: releasesummary
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Chart
          type: string
          jsonPath: .spec.deployed.chart
        - name: Revision
          type: integer
          jsonPath: .spec.deployed.number
        - name: Owner
          type: string
          jsonPath: .spec.owner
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
                storageNamespace:
                  type: string
                  description: The namespace of Helm's records.
                deployed:
                  description: The newest revision that was seen to succeed.
                  type: object
                  properties:
                    number:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    chart:
                      type: string
                    chartVersion:
                      type: string
                    objects:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                          marks:
                            description: Its keep, allow-delete and hand-over annotations in the manifest.
                            type: object
                            additionalProperties:
                              type: string
                          replicas:
                            description: Of a StatefulSet whose manifest sets them.
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          created:
                            description: No deployed revision has listed it, and it did not exist before.
                            type: boolean
                        required:
                          - apiVersion
                          - kind
                          - name
                    consent:
                      description: Its label replace-chart, which Helm passes on to the next revision.
                      type: string
                    secretsIn:
                      description: The other namespaces in which it has Secrets.
                      type: array
                      items:
                        type: string
                    since:
                      description: When the attempt began. What is older is not of its making.
                      type: string
                      format: date-time
                    failedAt:
                      type: string
                      format: date-time
                    baseUnseen:
                      description: It is pending, and not all that it starts from was seen.
                      type: boolean
                    partial:
                      description: It has more objects than are listed here.
                      type: boolean
                  required:
                    - number
                    - chart
                    - objects
                attempt:
                  description: A newer revision that is pending or has failed.
                  type: object
                  properties:
                    number:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    chart:
                      type: string
                    chartVersion:
                      type: string
                    objects:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                          marks:
                            description: Its keep, allow-delete and hand-over annotations in the manifest.
                            type: object
                            additionalProperties:
                              type: string
                          replicas:
                            description: Of a StatefulSet whose manifest sets them.
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          created:
                            description: No deployed revision has listed it, and it did not exist before.
                            type: boolean
                        required:
                          - apiVersion
                          - kind
                          - name
                    consent:
                      description: Its label replace-chart, which Helm passes on to the next revision.
                      type: string
                    secretsIn:
                      description: The other namespaces in which it has Secrets.
                      type: array
                      items:
                        type: string
                    since:
                      description: When the attempt began. What is older is not of its making.
                      type: string
                      format: date-time
                    failedAt:
                      type: string
                      format: date-time
                    baseUnseen:
                      description: It is pending, and not all that it starts from was seen.
                      type: boolean
                    partial:
                      description: It has more objects than are listed here.
                      type: boolean
                  required:
                    - number
                    - chart
                    - objects
                uninstalled:
                  description: The newest revision of a release that was uninstalled and kept its history.
                  type: object
                  properties:
                    number:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    chart:
                      type: string
                    chartVersion:
                      type: string
                    objects:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                          marks:
                            description: Its keep, allow-delete and hand-over annotations in the manifest.
                            type: object
                            additionalProperties:
                              type: string
                          replicas:
                            description: Of a StatefulSet whose manifest sets them.
                            type: integer
                            minimum: -9007199254740991
                            maximum: 9007199254740991
                          created:
                            description: No deployed revision has listed it, and it did not exist before.
                            type: boolean
                        required:
                          - apiVersion
                          - kind
                          - name
                    consent:
                      description: Its label replace-chart, which Helm passes on to the next revision.
                      type: string
                    secretsIn:
                      description: The other namespaces in which it has Secrets.
                      type: array
                      items:
                        type: string
                    since:
                      description: When the attempt began. What is older is not of its making.
                      type: string
                      format: date-time
                    failedAt:
                      type: string
                      format: date-time
                    baseUnseen:
                      description: It is pending, and not all that it starts from was seen.
                      type: boolean
                    partial:
                      description: It has more objects than are listed here.
                      type: boolean
                  required:
                    - number
                    - chart
                    - objects
                neverDeployed:
                  description: It was seen from its install on, and no revision has succeeded.
                  type: boolean
                rollbackFailed:
                  description: A rollback has failed since the deployed revision.
                  type: boolean
                owner:
                  description: The object that last owned it, as group/kind/namespace/name.
                  type: string
                controller:
                  description: The user that this owner's controller last wrote as.
                  type: string
                restoredAt:
                  description: When its deployed record came back from a backup.
                  type: string
                  format: date-time
                replaceChart:
                  description: The chart that an annotation lets the next upgrade change to.
                  type: string
                liveMarks:
                  description: The annotations last seen to be written on its objects.
                  type: object
                  additionalProperties:
                    type: object
                    additionalProperties:
                      type: string
                refusedUninstalls:
                  type: array
                  items:
                    type: object
                    properties:
                      user:
                        type: string
                      until:
                        type: string
                        format: date-time
                      reason:
                        type: string
                        enum:
                          - ReleaseOwned
                          - DataAtRisk
                      message:
                        type: string
                      touches:
                        type: array
                        items:
                          type: string
                        description: The hooks and objects that Helm would go on to, as group/kind/namespace/name.
                      reachesHistory:
                        type: boolean
                        description: Helm has no object to fail at, and would go on to delete every record.
                    required:
                      - user
                      - until
                      - reason
                      - message
                      - touches
                      - reachesHistory
              required:
                - storageNamespace
          required:
            - spec
          description: What the guards know of a Helm release, from its records. Only helm-tenancy writes these.
