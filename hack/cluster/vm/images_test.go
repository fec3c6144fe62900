//go:build linux

package vm

import (
	"reflect"
	"slices"
	"testing"
)

const table = `REF TYPE DIGEST SIZE
sha256:cc manifest sha256:22 1.0 MiB
toolcell.local/runner:dev manifest sha256:22 1.0 MiB
toolcell.local/runner:dev-111111111111 manifest sha256:11 1.0 MiB
toolcell.local/runner:dev-222222222222 manifest sha256:22 1.0 MiB
toolcell.local/runner@sha256:11 manifest sha256:11 1.0 MiB
toolcell.local/runner@sha256:22 manifest sha256:22 1.0 MiB
toolcell.local/pause:dev manifest sha256:33 1.0 MiB
toolcell.local/postgres:dev manifest sha256:44 1.0 MiB
toolcell.local/seaweedfs:dev manifest sha256:66 1.0 MiB
toolcell.local/toolbox@sha256:55 manifest sha256:55 1.0 MiB
toolcell.local/toolbox:dev manifest sha256:55 1.0 MiB
`

func TestTheMachineGetsEveryNameOfTheCurrentSmallImages(t *testing.T) {
	want := imageSet{
		"pause": {"toolcell.local/pause:dev": "sha256:33"},
		"runner": {
			"toolcell.local/runner:dev":              "sha256:22",
			"toolcell.local/runner:dev-222222222222": "sha256:22",
			"toolcell.local/runner@sha256:22":        "sha256:22",
		},
	}
	if got := currentImages(table); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyNewAndChangedImagesAreLoaded(t *testing.T) {
	has := imageSet{"pause": {"pause:dev": "1"}, "runner": {"runner:dev": "2"}, "gone": {"gone:dev": "3"}}
	wanted := imageSet{"pause": {"pause:dev": "1"}, "runner": {"runner:dev": "4"}, "python": {"python:dev": "5"}}
	if got, want := wanted.missingFrom(has), []string{"python", "runner"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
