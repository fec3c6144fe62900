package api

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// shipped returns the objects of install.yaml and gateway.yaml, once their namespace exists.
func shipped(t *testing.T) (objects []*unstructured.Unstructured) {
	t.Helper()
	for _, part := range []string{"default", "gateway"} {
		data, err := os.ReadFile("../../config/chart/generated/" + part + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		for document := range strings.SplitSeq(string(data), "\n---\n") {
			object := parse(t, document)
			if objects = append(objects, object); object.GetKind() == "Namespace" {
				apply(t, object)
			}
		}
	}
	return objects
}

func parse(t *testing.T, document string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), object); err != nil {
		t.Fatal(err)
	}
	return object
}

const applier = "test"

// apply returns the object as the API server stores it.
func apply(t *testing.T, object *unstructured.Unstructured, options ...client.ApplyOption) *unstructured.Unstructured {
	t.Helper()
	stored := object.DeepCopy()
	options = append(options, client.FieldOwner(applier), client.ForceOwnership)
	if err := server.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(stored), options...); err != nil {
		t.Fatal(err)
	}
	return stored
}
