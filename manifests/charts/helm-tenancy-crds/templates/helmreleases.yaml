{{- if dig "helmRelease" true .Values.AsMap }}
# Generated from src/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: helmreleases.helm.bitnami.com
spec:
  group: helm.bitnami.com
  names:
    kind: HelmRelease
    listKind: HelmReleaseList
    plural: helmreleases
    singular: helmrelease
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Release
          type: string
          jsonPath: .status.releaseName
        - name: Chart
          type: string
          jsonPath: .spec.chartName
        - name: Version
          type: string
          jsonPath: .status.chartVersion
        - name: Revision
          type: integer
          jsonPath: .status.revision
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Observed
          type: integer
          jsonPath: .status.observedGeneration
        - name: Healthy
          type: string
          jsonPath: .status.conditions[?(@.type=="Healthy")].status
        - name: Drifted
          type: string
          jsonPath: .status.conditions[?(@.type=="Drifted")].status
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
                repoUrl:
                  description: "An http(s):// chart repository or an oci:// registry path. Default: the policy's default repository."
                  type: string
                  maxLength: 2048
                chartName:
                  type: string
                  minLength: 1
                  maxLength: 253
                  description: The chart's name in the repository.
                version:
                  description: "An exact version or a range. Default: the newest stable one."
                  type: string
                  maxLength: 256
                releaseName:
                  description: "The Helm release's name. Default: namespace-name. Never changes."
                  type: string
                values:
                  x-kubernetes-preserve-unknown-fields: true
                  description: Values, as YAML text. They override valuesFrom and valuesObject.
                  type: string
                valuesObject:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  description: Values, as a map. They override valuesFrom.
                valuesFrom:
                  description: Values from this namespace; later entries win.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        enum:
                          - Secret
                          - ConfigMap
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      key:
                        description: "The key that holds the YAML. Default: values.yaml."
                        type: string
                        minLength: 1
                      targetPath:
                        description: "Takes the key's text literally, as the one value at this path, over all other values. Written as for
                          --set: db.password."
                        type: string
                        minLength: 1
                        maxLength: 512
                      optional:
                        description: Carry on without it if it does not exist.
                        type: boolean
                    required:
                      - kind
                      - name
                auth:
                  description: Repository credentials, from this namespace's Secrets.
                  type: object
                  properties:
                    header:
                      description: A Secret key that holds the whole Authorization header.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            key:
                              type: string
                              minLength: 1
                            optional:
                              description: Carry on without it if it does not exist.
                              type: boolean
                          required:
                            - name
                            - key
                      required:
                        - secretKeyRef
                    basic:
                      description: A Secret with the keys username and password.
                      type: object
                      properties:
                        secretRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          required:
                            - name
                      required:
                        - secretRef
                    ca:
                      description: A Secret key that holds PEM certificates to trust.
                      type: object
                      properties:
                        secretKeyRef:
                          type: object
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            key:
                              type: string
                              minLength: 1
                            optional:
                              description: Carry on without it if it does not exist.
                              type: boolean
                          required:
                            - name
                            - key
                      required:
                        - secretKeyRef
                plainHttp:
                  description: Reach an oci:// registry without TLS.
                  type: boolean
                targetNamespaces:
                  description: The other namespaces the chart may use.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                crds:
                  description: "What to do with the chart's crds/ folder. Default: Create."
                  type: string
                  enum:
                    - Skip
                    - Create
                    - CreateReplace
                wait:
                  description: Count an install or upgrade as done only once its workloads are ready.
                  type: boolean
                waitFor:
                  description: More types that wait waits for, until Healthy.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 320
                        description: Such as ConfigMap or apps/Deployment.
                    required:
                      - type
                test:
                  description: Run the chart's test hooks for each new revision, which fails if one does.
                  type: boolean
                onFailure:
                  description: "Retry leaves a failed upgrade in place, and tries it again without end. Default: Rollback."
                  type: string
                  enum:
                    - Rollback
                    - Retry
                interval:
                  description: How often to look for a newer version that fits. At least 1m is used.
                  type: string
                  maxLength: 20
                  pattern: ^([1-9][0-9]{0,4}[hms])([0-9]{1,5}[ms]){0,2}$
                patches:
                  description: Changes to the rendered objects, made before the policy's.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 320
                        description: Such as ConfigMap or apps/Deployment.
                      name:
                        description: "* stands for any text. Default: every object of that type."
                        type: string
                        maxLength: 253
                      patch:
                        x-kubernetes-preserve-unknown-fields: true
                        description: A JSON Patch, which is a list, or a merge patch, which is a map.
                    required:
                      - type
                      - patch
                recreate:
                  description: Objects, as Kind/name, to delete and make again when an immutable field changes.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 576
                allowDelete:
                  description: Objects that hold data and may be deleted, as Kind/name. * stands for any text.
                  maxItems: 64
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 576
                timeout:
                  description: "How long to wait for hooks and for workloads. Default: 5m. At most 1h is used."
                  type: string
                  maxLength: 20
                  pattern: ^([1-9][0-9]{0,4}[hms])([0-9]{1,5}[ms]){0,2}$
                historyLimit:
                  description: "How many revisions Helm keeps. Default: 10."
                  type: integer
                  minimum: 2
                  maximum: 100
                dependsOn:
                  description: HelmReleases that must be Ready before this one is installed or upgraded.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      namespace:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    required:
                      - name
                drift:
                  description: What to do about objects that differ from the release.
                  type: object
                  properties:
                    mode:
                      description: "Default: Report."
                      type: string
                      enum:
                        - Report
                        - Repair
                        - Ignore
                    ignore:
                      maxItems: 64
                      type: array
                      items:
                        type: object
                        properties:
                          type:
                            description: "Such as ConfigMap or apps/Deployment. Default: every type."
                            type: string
                            maxLength: 320
                          name:
                            description: "Default: every object of that type."
                            type: string
                            maxLength: 253
                          paths:
                            description: "Such as spec.replicas, or a JSON pointer. Default: the whole object."
                            maxItems: 32
                            type: array
                            items:
                              type: string
                              maxLength: 512
                suspend:
                  description: Run no Helm command, not even on delete. The name stays held.
                  type: boolean
                protect:
                  description: Refuse helm uninstall, and any delete of this object or its objects.
                  type: boolean
                deletionPolicy:
                  description: "Orphan leaves the release running when this object is deleted. Default: Delete."
                  type: string
                  enum:
                    - Delete
                    - Orphan
              required:
                - chartName
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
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
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                      lastTransitionTime:
                        type: string
                        format: date-time
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                releaseName:
                  description: The effective release name.
                  type: string
                revision:
                  description: The deployed Helm revision.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                chartVersion:
                  description: The deployed chart version.
                  type: string
                chartDigest:
                  description: The SHA-256 of the deployed chart's archive.
                  type: string
                placed:
                  description: The release's objects outside this namespace.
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
                    required:
                      - apiVersion
                      - kind
                      - name
                newestTried:
                  description: The last version that spec.interval found, which is not tried twice.
                  type: string
                rolledBack:
                  description: The deployed revision was made by the rollback command, not by the spec.
                  type: boolean
                repaired:
                  description: Identifies the last request for a repair that was carried out.
                  type: string
                repairAtRisk:
                  description: Objects whose data a repair would lose.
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
                    required:
                      - apiVersion
                      - kind
                      - name
                checked:
                  description: Identifies the retry annotation at the last look at drift and health.
                  type: string
                monitorAt:
                  description: When drift and health are looked at again, after that passed a limit.
                  type: string
                  format: date-time
                takenOver:
                  description: "Under Tiller, until the first upgrade: identifies the spec's chart and source."
                  type: string
                failures:
                  description: Failed attempts in a row.
                  type: object
                  properties:
                    count:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    harmless:
                      description: How many of those changed nothing, and so use up no attempt.
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    attempt:
                      type: string
                      description: Identifies the spec and value sources that failed.
                    spec:
                      description: Identifies the spec alone.
                      type: string
                    sourceChanges:
                      description: How often the value sources have changed without curing it.
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    at:
                      description: When the last attempt failed.
                      type: string
                      format: date-time
                    atRisk:
                      description: Objects whose data would be lost. Consent retries at once.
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
                        required:
                          - apiVersion
                          - kind
                          - name
                    claimsAtRisk:
                      description: Claims that would go with those. Their consent counts too.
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
                        required:
                          - apiVersion
                          - kind
                          - name
                    consents:
                      description: Identifies the consent that those had.
                      type: string
                    retryAt:
                      description: Absent once retries have ended.
                      type: string
                      format: date-time
                    needs:
                      description: Rights the deployer lacks. Granting them retries at once.
                      type: array
                      items:
                        type: object
                        properties:
                          verb:
                            type: string
                          group:
                            type: string
                          resource:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                        required:
                          - verb
                          - group
                          - resource
                    needsKind:
                      description: A kind that is not served. Its arrival retries at once.
                      type: object
                      properties:
                        apiVersion:
                          type: string
                        kind:
                          type: string
                      required:
                        - apiVersion
                        - kind
                  required:
                    - count
                    - attempt
                wait:
                  description: The revision that is applied, and whose workloads or tests have yet to show that it is good.
                  type: object
                  properties:
                    revision:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    lastGood:
                      description: The revision to roll back to.
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    workloads:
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
                        required:
                          - apiVersion
                          - kind
                          - name
                    since:
                      description: When the revision was applied.
                      type: string
                      format: date-time
                    timedOut:
                      type: boolean
                  required:
                    - revision
                    - workloads
                cleanup:
                  description: Set while a delete is being refused. It is given up after the policy's cleanupDeadline.
                  type: object
                  properties:
                    refusedSince:
                      type: string
                      format: date-time
                      description: The first refusal, moved on by any time in which it was not retried.
                    retryAt:
                      type: string
                      format: date-time
                  required:
                    - refusedSince
                    - retryAt
          required:
            - spec
          description: A Helm release that this object alone owns.
{{- end }}
