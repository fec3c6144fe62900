package plan

import (
	"cmp"
	"fmt"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// maxSize keeps a size within the 13 digits that the schema allows it in the receipt.
const maxSize = 1 << 43

// The runner lives within the limits too.
const leastCPUMillis, leastMemoryBytes = 10, 32 << 20

// An amount is one field of Limits.
type amount struct {
	field                  string
	byDefault, least, most int64
	// read returns the field's value, and false if it is not set.
	read     func(*v1alpha1.Limits) (int64, bool, error)
	resolved func(*wire.Limits) *int64
	spell    func(int64) string
}

var amounts = []amount{
	{
		"cpu", 500, leastCPUMillis, 9_999_000,
		func(l *v1alpha1.Limits) (int64, bool, error) {
			millis, err := l.CPU.Millis()
			return millis, l.CPU != "", err
		},
		func(l *wire.Limits) *int64 { return &l.CPUMillis },
		func(n int64) string { return string(v1alpha1.CPUOf(n)) },
	},
	size("memory", 256<<20, leastMemoryBytes, maxSize, func(l *v1alpha1.Limits) v1alpha1.Size { return l.Memory }, func(l *wire.Limits) *int64 { return &l.MemoryBytes }),
	size("scratch", 64<<20, 1<<20, maxSize, func(l *v1alpha1.Limits) v1alpha1.Size { return l.Scratch }, func(l *wire.Limits) *int64 { return &l.ScratchBytes }),
	size("disk", 0, 1<<20, maxSize, func(l *v1alpha1.Limits) v1alpha1.Size { return l.Disk }, func(l *wire.Limits) *int64 { return &l.DiskBytes }),
	size("output", 256<<10, 1, v1alpha1.MaxOutputBytes, func(l *v1alpha1.Limits) v1alpha1.Size { return l.Output }, func(l *wire.Limits) *int64 { return &l.OutputBytes }),
	{
		"processes", 64, 1, 32768,
		func(l *v1alpha1.Limits) (int64, bool, error) {
			return int64(ptr.Deref(l.Processes, 0)), l.Processes != nil, nil
		},
		func(l *wire.Limits) *int64 { return &l.Processes },
		func(n int64) string { return strconv.FormatInt(n, 10) },
	},
}

func size(field string, byDefault, least, most int64, given func(*v1alpha1.Limits) v1alpha1.Size, resolved func(*wire.Limits) *int64) amount {
	read := func(l *v1alpha1.Limits) (int64, bool, error) {
		bytes, err := given(l).Bytes()
		return bytes, given(l) != "", err
	}
	return amount{field, byDefault, least, most, read, resolved, func(n int64) string { return string(v1alpha1.SizeOf(n)) }}
}

// in reads the amount from limits, which may be nil. Its errors begin with the field.
func (a amount) in(limits *v1alpha1.Limits) (value int64, set bool, err error) {
	if value, set, err = a.read(cmp.Or(limits, &v1alpha1.Limits{})); set && err != nil {
		return 0, false, fmt.Errorf("%s: %w", a.field, err)
	}
	return value, set, nil
}

// resolveLimits checks the ranges, and fills in defaults that the policies allow. Its errors begin with the field at fault.
func resolveLimits(given *v1alpha1.Limits, policies Policies) (limits wire.Limits, _ error) {
	for _, a := range amounts {
		value, set, err := a.in(given)
		switch {
		case err != nil:
			return limits, err
		case !set && a.byDefault == 0:
			continue // The sandbox has none.
		case !set:
			value = a.byDefault
			for _, policy := range policies {
				// A ceiling that cannot be read or met is reported by exceeded.
				if most, bounded, _ := a.in(policy.Spec.MaxLimits); bounded {
					value = max(min(value, most), a.least)
				}
			}
		case value < a.least:
			return limits, fmt.Errorf("%s: %s is below the minimum of %s", a.field, a.spell(value), a.spell(a.least))
		case value > a.most:
			return limits, fmt.Errorf("%s: %s is above the maximum of %s", a.field, a.spell(value), a.spell(a.most))
		}
		*a.resolved(&limits) = value
	}
	return limits, nil
}

// exceeded says which of a shape's limits is above a policy's ceiling, if any.
func exceeded(shape Shape, ceiling *v1alpha1.Limits) string {
	for _, a := range amounts {
		most, bounded, err := a.in(ceiling)
		if err != nil {
			return err.Error()
		}
		if value := *a.resolved(&shape.Limits); bounded && value > most {
			return fmt.Sprintf("limits.%s is %s; lower it to %s", a.field, a.spell(value), a.spell(most))
		}
	}
	return ""
}

// SpelledLimits spells the limits in force, for the receipt.
func (s Shape) SpelledLimits() v1alpha1.Limits {
	limits := v1alpha1.Limits{
		CPU:       v1alpha1.CPUOf(s.Limits.CPUMillis),
		Memory:    v1alpha1.SizeOf(s.Limits.MemoryBytes),
		Scratch:   v1alpha1.SizeOf(s.Limits.ScratchBytes),
		Output:    v1alpha1.SizeOf(s.Limits.OutputBytes),
		Processes: new(int32(s.Limits.Processes)),
	}
	if s.Limits.DiskBytes > 0 {
		limits.Disk = v1alpha1.SizeOf(s.Limits.DiskBytes)
	}
	return limits
}
