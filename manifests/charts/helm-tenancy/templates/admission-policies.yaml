{{- /* Generated from manifests/default/admission-policies.yaml by `make generate`. Do not edit. */}}
{{- if include "helm-tenancy.installs" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: helm-tenancy-protected-objects
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions: [{ key: helm-tenancy.dev/protected, operator: Exists }]
    resourceRules:
      - { apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [DELETE] }
      - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE] }
  matchConditions:
    - name: not-acting-for-a-release
      expression: "!has(request.userInfo.extra) || !('helm-tenancy.dev/release' in request.userInfo.extra)"
    - name: not-the-control-plane
      expression: >-
        !request.userInfo.username.matches(
        '^system:(node:|kube-|serviceaccount:kube-system:.*-(controller|collector|binder)$)')
  variables:
    - name: metadata
      expression: "request.operation == 'CREATE' ? object.metadata : oldObject.metadata"
    - name: labels
      expression: variables.metadata.?labels.orValue({})
    - name: record
      expression: request.resource.resource == 'secrets' && variables.labels[?'owner'].orValue('') == 'helm'
    - name: startsRevision
      expression: variables.record && variables.labels[?'status'].orValue('').startsWith('pending')
    - name: changesStatus
      expression: variables.record && object.metadata.?labels[?'status'] != variables.labels[?'status']
    - name: protected
      expression: variables.record || variables.labels['helm-tenancy.dev/protected'] == variables.metadata.uid
    - name: goingAnyway
      expression: >-
        has(variables.metadata.deletionTimestamp) ||
        (namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp)) ||
        (has(variables.metadata.ownerReferences) && request.options.?preconditions.?uid.hasValue())
  validations:
    - expression: >-
        request.operation == 'CREATE' ? !variables.startsRevision :
        request.operation == 'UPDATE' ? !variables.changesStatus :
        !variables.protected || variables.goingAnyway
      reason: Forbidden
      messageExpression: >-
        'release ' + (variables.record ? variables.labels[?'name'] :
        variables.metadata.?annotations[?'meta.helm.sh/release-name']).orValue('of this object') +
        ' is protected. Set spec.protect: false on its HelmRelease first. If that is gone, or helm-tenancy is down, ' +
        'remove the label helm-tenancy.dev/protected from this object. [Protected]'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: helm-tenancy-protected-objects
spec:
  policyName: helm-tenancy-protected-objects
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: helm-tenancy-protected-records
spec:
  policyName: helm-tenancy-protected-objects
  validationActions: [Warn]
  matchResources:
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [UPDATE] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: helm-tenancy-protected-releases
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [helm.bitnami.com], apiVersions: [v1], resources: [helmreleases], operations: [DELETE] }
  validations:
    - expression: >-
        oldObject.?spec.?protect.orValue(false) != true ||
        has(oldObject.metadata.deletionTimestamp) ||
        has(namespaceObject.metadata.deletionTimestamp) ||
        (has(oldObject.metadata.ownerReferences) && request.options.?preconditions.?uid.hasValue())
      reason: Forbidden
      message: "this HelmRelease is protected. Set spec.protect: false, and then delete it. [Protected]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: helm-tenancy-protected-releases
spec:
  policyName: helm-tenancy-protected-releases
  validationActions: [Deny]
{{- end }}
