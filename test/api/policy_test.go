package api

import "testing"

func TestInvalidPolicyIsRefused(t *testing.T) {
	for _, c := range []struct{ name, spec, field, says string }{
		{"an unknown operator", "namespaceSelector: {matchExpressions: [{key: a, operator: Equals}]}", "spec.namespaceSelector", "In, NotIn, Exists or DoesNotExist"},
		{"an unknown inline rule", "inline: Never", "spec.inline", "Unsupported value"},
		{"an empty list of images", "images: []", "spec.images", "at least 1"},
		{"an empty list of runtime classes", "runtimeClassNames: []", "spec.runtimeClassNames", "at least 1"},
		{"an empty list of profiles", "seccompProfiles: []", "spec.seccompProfiles", "at least 1"},
		{"memory in Docker's spelling", "maxLimits: {memory: 256m}", "maxLimits.memory", "did you mean 256Mi"},
		{"a timeout of zero", "maxTimeoutSeconds: 0", "spec.maxTimeoutSeconds", "greater than or equal to 1"},
		{"a negative pool", "maxWarm: -1", "spec.maxWarm", "greater than or equal to 0"},
		{"no concurrency", "maxConcurrent: 0", "spec.maxConcurrent", "greater than or equal to 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := tryCreateKind(t, "ToolPolicy", c.spec)
			wantRefusal(t, err, c.field, c.says)
		})
	}
}

func TestValidPolicyIsAccepted(t *testing.T) {
	for name, spec := range map[string]string{
		"no field": "",
		"every field": "namespaceSelector: {matchExpressions: [{key: a, operator: Exists}]}, inline: Denied, images: [registry.example.com/*], " +
			"requireDigest: true, runtimeClassNames: [gvisor], seccompProfiles: [tight.json], maxLimits: {cpu: 0.5, memory: 1Gi}, " +
			"maxTimeoutSeconds: 1, maxWarm: 0, maxConcurrent: 1",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := tryCreateKind(t, "ToolPolicy", spec); err != nil {
				t.Error(err)
			}
		})
	}
}
