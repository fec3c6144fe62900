package plan

import (
	"cmp"
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/wire"
)

// maxSize keeps a size within the 13 digits that the schema allows it in the receipt.
const maxSize = 1 << 43

// resolveLimits fills in the defaults and checks the ranges. Its errors begin with the field at fault.
func resolveLimits(given *v1alpha1.Limits) (wire.Limits, error) {
	l := ptr.Deref(given, v1alpha1.Limits{})
	limits := wire.Limits{Processes: int64(ptr.Deref(l.Processes, 64))}

	var err error
	if limits.CPUMillis, err = cmp.Or(l.CPU, "500m").Millis(); err != nil {
		return limits, fmt.Errorf("cpu: %w", err)
	}
	if limits.CPUMillis < 10 {
		return limits, fmt.Errorf("cpu: %s is below the minimum of 10m", l.CPU)
	}
	for _, size := range []struct {
		field       string
		given       v1alpha1.Size
		least, most int64
		resolved    *int64
	}{
		// The runner lives within the memory limit too.
		{"memory", cmp.Or(l.Memory, "256Mi"), 32 << 20, maxSize, &limits.MemoryBytes},
		{"scratch", cmp.Or(l.Scratch, "64Mi"), 1 << 20, maxSize, &limits.ScratchBytes},
		{"output", cmp.Or(l.Output, "256Ki"), 1, 1 << 20, &limits.OutputBytes},
	} {
		bytes, err := size.given.Bytes()
		switch {
		case err != nil:
			return limits, fmt.Errorf("%s: %w", size.field, err)
		case bytes < size.least:
			return limits, fmt.Errorf("%s: %s is below the minimum of %s", size.field, size.given, v1alpha1.SizeOf(size.least))
		case bytes > size.most:
			return limits, fmt.Errorf("%s: %s is above the maximum of %s", size.field, size.given, v1alpha1.SizeOf(size.most))
		}
		*size.resolved = bytes
	}
	return limits, nil
}

// SpelledLimits spells the limits in force, for the receipt.
func (s Shape) SpelledLimits() v1alpha1.Limits {
	return v1alpha1.Limits{
		CPU:       v1alpha1.CPUOf(s.Limits.CPUMillis),
		Memory:    v1alpha1.SizeOf(s.Limits.MemoryBytes),
		Scratch:   v1alpha1.SizeOf(s.Limits.ScratchBytes),
		Output:    v1alpha1.SizeOf(s.Limits.OutputBytes),
		Processes: new(int32(s.Limits.Processes)),
	}
}
