package wire_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

func TestTheAdmissionPolicyPinsTheTransferCommand(t *testing.T) {
	policy, err := os.ReadFile("../../../config/admission/manager-execs.yaml")
	if want := "object.?command.orValue([]) == ['" + strings.Join(wire.TransferCommand(), "', '") + "']"; err != nil || !strings.Contains(string(policy), want) {
		t.Errorf("the policy lacks %s: %v", want, err)
	}
}

// The API may import nothing of the project's, so it repeats these.
func TestTheAPIAgreesOnLargeFiles(t *testing.T) {
	if want := []string{wire.RunnerDir + "/runner", wire.EmptyRole}; !slices.Equal(v1alpha1.EmptyCommand(), want) {
		t.Errorf("its empty command is %q, want %q", v1alpha1.EmptyCommand(), want)
	}
	for name, pair := range map[string][2]any{
		"MaxArchiveEntries": {v1alpha1.MaxArchiveEntries, wire.MaxArchiveEntries},
		"MaxFiles":          {v1alpha1.MaxFiles, wire.MaxFiles},
		"ArchiveTar":        {string(v1alpha1.ArchiveTar), wire.Tar},
		"ArchiveTarGzip":    {string(v1alpha1.ArchiveTarGzip), wire.TarGzip},
	} {
		if pair[0] != pair[1] {
			t.Errorf("its %s is %v, want %v", name, pair[0], pair[1])
		}
	}
}
