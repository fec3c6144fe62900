package plan

import (
	"fmt"
	"math"
	"time"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// uploadURLBytes is the most that an upload's URL adds to an encoded status.
const uploadURLBytes = 520

const (
	// HashingTime is how long the output files of a tool with a disk may take to read.
	HashingTime = 2 * time.Minute
	// CollectionTime bounds a whole collection, however slowly it moves.
	CollectionTime = 10 * time.Minute
)

// PodTimeForFiles is what a Pod's deadline leaves for a call's large files, whose delivery may take as long as its start.
// What fits in memory moves within the deadline's usual slack.
func (p *Plan) PodTimeForFiles(startTimeout time.Duration) time.Duration {
	if p.Shape.Limits.DiskBytes == 0 || p.Session != nil {
		return 0
	}
	return startTimeout + HashingTime + CollectionTime
}

// A fileLimit is one size of a policy's spec.files.
type fileLimit struct {
	field     string
	byDefault int64
	given     func(*v1alpha1.FileLimits) v1alpha1.Size
}

var (
	maxFileSize    = fileLimit{"maxFileSize", 1 << 30, func(l *v1alpha1.FileLimits) v1alpha1.Size { return l.MaxFileSize }}
	maxCallSize    = fileLimit{"maxCallSize", 2 << 30, func(l *v1alpha1.FileLimits) v1alpha1.Size { return l.MaxCallSize }}
	namespaceQuota = fileLimit{"namespaceQuota", 8 << 30, func(l *v1alpha1.FileLimits) v1alpha1.Size { return l.NamespaceQuota }}
)

// under is the lowest that a policy sets, or else the default.
func (l fileLimit) under(policies Policies) int64 {
	lowest := int64(math.MaxInt64)
	for _, policy := range policies {
		if files := policy.Spec.Files; files != nil && l.given(files) != "" {
			bytes, _ := l.given(files).Bytes() // unreadableFileLimit has refused the call.
			lowest = min(lowest, bytes)
		}
	}
	if lowest == math.MaxInt64 {
		return l.byDefault
	}
	return lowest
}

func unreadableFileLimit(files *v1alpha1.FileLimits) string {
	for _, l := range []fileLimit{maxFileSize, maxCallSize, namespaceQuota} {
		if files != nil && l.given(files) != "" {
			if _, err := l.given(files).Bytes(); err != nil {
				return l.field + ": " + err.Error()
			}
		}
	}
	return ""
}

// UseStore is for the plan of a call, on a cluster that has the store.
func (p *Plan) UseStore(call *v1alpha1.Call, policies Policies) {
	if p.JobFormat < largeFiles {
		return // Its session's runner knows no stored files.
	}
	p.Store = &wire.Store{
		MaxFileBytes: maxFileSize.under(policies), MaxCallBytes: maxCallSize.under(policies), QuotaBytes: namespaceQuota.under(policies),
		DeliveryMillis: StartTimeout(call).Milliseconds(),
		MaxFiles: policies.lowest(v1alpha1.MaxFiles, func(s *v1alpha1.ToolPolicySpec) *int32 {
			if s.Files == nil {
				return nil
			}
			return s.Files.MaxCount
		}),
	}
}

// CountUploads counts the files of a call that go through the store.
func CountUploads(call *v1alpha1.Call) (count int) {
	for _, f := range call.Files {
		if f.IsUpload() {
			count++
		}
	}
	return count
}

// checkStored holds the files that a job brings from the store to their limits.
func (p *Plan) checkStored(call *v1alpha1.Call, files []wire.File) *Failure {
	spell := func(l fileLimit, bytes int64) string {
		return fmt.Sprintf("%s; send less, or have a ToolPolicy raise spec.files.%s", v1alpha1.SizeOf(bytes), l.field)
	}
	var total int64
	for _, f := range files {
		switch {
		case p.JobFormat < largeFiles && (f.Stored != nil || f.Archive != ""):
			return invalid("%q is a large file or a folder, and the session was opened before Toolcell had those; open another", f.Name)
		case f.Stored == nil:
			continue
		case p.Store == nil:
			return Fail(v1alpha1.ReasonStoreUnavailable, "%q has %d bytes, and large files need the store, which is not installed; "+
				"keep the call within 192 KiB, or install toolcell-store", f.Name, f.Size)
		case f.Size > p.Store.MaxFileBytes && f.Name != ".":
			return invalid("%q has %d bytes, and a file may have %s", f.Name, f.Size, spell(maxFileSize, p.Store.MaxFileBytes))
		}
		if total += f.Size; total > p.Store.MaxCallBytes {
			return invalid("the call's files and those of filesFrom total more than %s", spell(maxCallSize, p.Store.MaxCallBytes))
		}
	}
	if uploads := CountUploads(call); p.Store != nil && uploads > p.Store.MaxFiles {
		return invalid("spec.call.files: %d are uploads, and a ToolPolicy's spec.files.maxCount allows %d; pack them as one archive", uploads, p.Store.MaxFiles)
	}
	return nil
}
