# Generated from src/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
  name: refusallogs.helm-tenancy.dev
spec:
  group: helm-tenancy.dev
  names:
    kind: RefusalLog
    listKind: RefusalLogList
    plural: refusallogs
    singular: refusallog
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Release
          type: string
          jsonPath: .spec.entries[0].releaseName
        - name: Reason
          type: string
          jsonPath: .spec.entries[0].reason
        - name: Last
          type: date
          jsonPath: .spec.entries[0].time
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
                entries:
                  type: array
                  items:
                    type: object
                    properties:
                      releaseName:
                        type: string
                      time:
                        type: string
                        format: date-time
                      reason:
                        type: string
                        description: What Enforce would have refused it for.
                      otherReasons:
                        description: What else the guards objected to.
                        type: array
                        items:
                          type: string
                      mode:
                        type: string
                        description: Warn or Audit.
                      user:
                        type: string
                      action:
                        type: string
                        description: Helm's command, or the operation on the object.
                      object:
                        description: Absent for a command of Helm's.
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
                    required:
                      - releaseName
                      - time
                      - reason
                      - mode
                      - user
                      - action
                  description: For each release, the last write that was let through. The newest comes first.
              required:
                - entries
          required:
            - spec
          description: The writes to a namespace's releases that Warn or Audit let through. Only helm-tenancy writes these.
