# A call in a session names the session's Tool, or the manager refuses it, and no toolRef can change. So the check at
# creation covers sessions too. The clients know these refusals by the words: the verb "use", and: write toolcell.dev/caller.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: toolcell-tool-access
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions: [{key: toolcell.dev/tool-access, operator: Exists}]
    objectSelector: {}
    resourceRules:
    - {apiGroups: [toolcell.dev], apiVersions: ["*"], resources: [toolexecutions, toolsessions], operations: [CREATE], scope: "*"}
    - {apiGroups: [toolcell.dev], apiVersions: ["*"], resources: [toolsessions], operations: [UPDATE], scope: "*"}
  matchConditions:
  - name: creates-or-changes-a-lifetime
    expression: request.operation == 'CREATE' || object.spec.?lifetimeSeconds != oldObject.spec.?lifetimeSeconds
  validations:
  # A mistyped value must not leave the namespace open.
  - expression: namespaceObject.metadata.?labels[?'toolcell.dev/tool-access'].orValue('rbac') == 'rbac'
    message: this namespace's label toolcell.dev/tool-access can only be rbac; an administrator must correct or remove it
    reason: Forbidden
  - expression: >-
      !has(object.spec.toolRef) ||
      authorizer.group('toolcell.dev').resource('tools').namespace(request.namespace).name(object.spec.toolRef.name).check('use').allowed()
    message: you may not use this Tool; that takes the verb "use" on it, which an administrator can grant
    messageExpression: >-
      request.userInfo.username + ' may not use Tool "' + object.spec.toolRef.name + '" in namespace ' + request.namespace +
      '; that takes the verb "use" on tools/' + object.spec.toolRef.name + ', which an administrator can grant'
    reason: Forbidden
  - expression: >-
      has(object.spec.toolRef) ||
      authorizer.group('toolcell.dev').resource('tools').namespace(request.namespace).check('use').allowed()
    message: in this namespace a sandbox of your own takes the verb "use" on all Tools; call a Tool that you may use
    reason: Forbidden
  - expression: request.operation != 'CREATE' || object.metadata.?annotations[?'toolcell.dev/caller'].hasValue()
    message: this namespace records who calls; under metadata.annotations, write toolcell.dev/caller with your own name
    messageExpression: >-
      'this namespace records who calls; under metadata.annotations, write toolcell.dev/caller: "' + request.userInfo.username + '"'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: toolcell-tool-access
spec:
  policyName: toolcell-tool-access
  validationActions: [Deny]
