# The manager records callers only while this policy has these two expressions (internal/manager/callers/policy.go).
# The status subresource does not match, and cannot change an annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: toolcell-callers
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - {apiGroups: [toolcell.dev], apiVersions: ["*"], resources: [toolexecutions, toolsessions], operations: [CREATE, UPDATE], scope: "*"}
  validations:
  - expression: >-
      request.operation != 'CREATE' ||
      object.metadata.?annotations[?'toolcell.dev/caller'].orValue(request.userInfo.username) == request.userInfo.username
    message: the annotation toolcell.dev/caller must be your own name, which kubectl auth whoami prints
    messageExpression: >-
      'the annotation toolcell.dev/caller must be your own name; write toolcell.dev/caller: "' + request.userInfo.username + '"'
    reason: Forbidden
  - expression: >-
      request.operation != 'UPDATE' ||
      object.metadata.?annotations[?'toolcell.dev/caller'] == oldObject.metadata.?annotations[?'toolcell.dev/caller']
    message: the annotation toolcell.dev/caller cannot be changed, added or removed once the object exists
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: toolcell-callers
spec:
  policyName: toolcell-callers
  validationActions: [Deny]
