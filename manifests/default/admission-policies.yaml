# The API server enforces these by itself, atomically with each write. docs/helmrelease.md explains them.
# Whatever we do for a release carries the user extra helm-tenancy.dev/release, as NAMESPACE/NAME.
#
# For spec.protect. The label's value is the object's uid, so a copy of it, as on a Service's Endpoints, protects nothing.
# On a record any value counts, because Helm passes a record's labels on to the next revision.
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
    # A restore creates records too, and none that is pending.
    - name: startsRevision
      expression: variables.record && variables.labels[?'status'].orValue('').startsWith('pending')
    # helm test rewrites a record too, and leaves its status as it is.
    - name: changesStatus
      expression: variables.record && object.metadata.?labels[?'status'] != variables.labels[?'status']
    - name: protected
      expression: variables.record || variables.labels['helm-tenancy.dev/protected'] == variables.metadata.uid
    # The garbage collector, under whichever name it runs, deletes dependents by uid.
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
# helm uninstall hides the reason for a refusal, and prints warnings.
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
