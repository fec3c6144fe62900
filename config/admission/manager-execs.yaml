# The manager moves large files by an exec. This leaves it one command, whose only effect is to reach the runner.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: toolcell-manager-execs
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods/exec], operations: [CONNECT], scope: "*"}
  matchConditions:
  - name: by-the-manager
    expression: request.userInfo.username == 'system:serviceaccount:toolcell-system:toolcell-manager'
  validations:
  - expression: request.name.matches('^toolcell-[a-z0-9-]{1,40}-[0-9a-f]{12}$')
    message: the manager may exec only in sandbox Pods
    reason: Forbidden
  - expression: >-
      object.?command.orValue([]) == ['/dev/.toolcell/launcher', 'transfer'] &&
      object.?container.orValue('') == 'tool' && !object.?tty.orValue(false)
    message: the manager may exec only the transfer helper, in the container tool and without a terminal
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: toolcell-manager-execs
spec:
  policyName: toolcell-manager-execs
  validationActions: [Deny]
