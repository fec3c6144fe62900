package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/manager/plan"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

const withDisk = `{type: Interpreter, sandbox: {limits: {disk: 8Gi}}}`

func uploadsOf(sizes ...int64) (files []v1alpha1.InputFile) {
	for i, size := range sizes {
		files = append(files, v1alpha1.InputFile{Name: fmt.Sprint("f", i), Size: &size, SHA256: "sum"})
	}
	return files
}

// jobWithStore calls a Tool on a cluster that has the store.
func jobWithStore(t *testing.T, tool string, files []v1alpha1.InputFile, inherited []wire.File, policies ...string) (*wire.Job, *plan.Failure) {
	e := execution(t, `{sandbox: null, toolRef: {name: py}}`)
	e.Spec.Call.Files = files
	p, refusal := plan.For(e, registered(t, tool), selected(t, policies...))
	if refusal != nil {
		return nil, refusal
	}
	p.UseStore(&e.Spec.Call, selected(t, policies...))
	return p.Job(&e.Spec.Call, inherited)
}

func TestLimitsOnUploads(t *testing.T) {
	const gib, inMemory = 1 << 30, `{type: Interpreter}`
	for name, c := range map[string]struct {
		tool     string
		sizes    []int64
		policies []string
		want     string
	}{
		"the defaults are reached":            {withDisk, []int64{gib, gib}, nil, ""},
		"a file is too large":                 {withDisk, []int64{gib + 1}, nil, "may have 1Gi; send less, or have a ToolPolicy raise spec.files.maxFileSize"},
		"a call is too large":                 {withDisk, []int64{gib, gib, 1}, nil, "spec.files.maxCallSize"},
		"a policy raises both":                {withDisk, []int64{3 * gib}, []string{`{}`, `files: {maxFileSize: 3Gi, maxCallSize: 3Gi}`}, ""},
		"the lower of two policies holds":     {withDisk, []int64{2000}, []string{`files: {maxFileSize: 1k}`, `files: {maxFileSize: 3Gi}`}, "maxFileSize"},
		"a policy lowers the count":           {withDisk, []int64{1, 1, 1}, []string{`files: {maxCount: 2}`}, "maxCount allows 2"},
		"a policy cannot be read":             {withDisk, nil, []string{`files: {namespaceQuota: 5m}`}, `PolicyDenied: ToolPolicy "p0", spec.files`},
		"a policy lowers the disk":            {withDisk, nil, []string{`maxLimits: {disk: 1Gi}`}, "PolicyDenied"},
		"a limit on disks gives none":         {inMemory, []int64{65 << 20}, []string{`maxLimits: {disk: 1Gi}`}, "/work holds 64Mi, in memory"},
		"the files fill the scratch":          {inMemory, []int64{32 << 20, 32 << 20}, nil, ""},
		"the files fit scratch, not memory":   {`{type: Interpreter, sandbox: {limits: {scratch: 1Gi}}}`, []int64{300 << 20}, nil, "/work holds 256Mi, in memory"},
		"the files are larger than the disk":  {`{type: Interpreter, sandbox: {limits: {disk: 1Mi}}}`, []int64{1<<20 + 1}, nil, "raise limits.disk"},
		"the URLs of a thousand uploads fit":  {withDisk, make([]int64, v1alpha1.MaxFiles), nil, ""},
		"a Function takes no upload, as ever": {`{}`, []int64{1}, nil, "spec.call.files"},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := jobWithStore(t, c.tool, uploadsOf(c.sizes...), nil, c.policies...)
			refusedWith(t, got, c.want)
		})
	}
}

func TestUploadsWhoseURLsWouldOutgrowTheObjectAreRefused(t *testing.T) {
	files := uploadsOf(make([]int64, 400)...)
	for i := range files {
		files[i].Name += strings.Repeat("<", 250)
	}
	_, got := jobWithStore(t, withDisk, files, nil)
	refusedWith(t, got, "")
	files = append(files, files[:100]...)
	_, got = jobWithStore(t, withDisk, files, nil)
	refusedWith(t, got, "no room for a result")
}

func TestOnlyAToolHasADisk(t *testing.T) {
	_, got := job(execution(t, `sandbox: {limits: {disk: 1Gi}}`))
	refusedWith(t, got, "only a Tool has a disk")
}

func TestAJobNamesEachUploadByItsPlaceInTheCall(t *testing.T) {
	files := []v1alpha1.InputFile{{Name: "z", Text: new("x")}, {Name: "a", Size: new(int64(5)), SHA256: "sum", Executable: new(false)}}
	got, refusal := jobWithStore(t, withDisk, files, nil, `files: {namespaceQuota: 1Gi}`)
	refusedWith(t, refusal, "")
	want := []wire.File{{Name: "a", Size: 5, SHA256: "sum", Data: []byte{}, Executable: new(false), Stored: &wire.Stored{Object: "in-1"}}, {Name: "z", Data: []byte("x")}}
	store := wire.Store{MaxFileBytes: 1 << 30, MaxCallBytes: 2 << 30, MaxFiles: 1000, QuotaBytes: 1 << 30, DeliveryMillis: 300_000}
	if diff := cmp.Diff(want, got.Files); diff != "" || *got.Store != store || got.Limits.DiskBytes != 8<<30 {
		t.Errorf("got %+v and %+v\n%s", got.Store, got.Limits, diff)
	}
}

func TestBesideAnArchiveTheFilesKeepTheirOrder(t *testing.T) {
	inherited := []wire.File{{Name: "z"}, {Name: "b"}, {Name: ".", Archive: wire.Tar}, {Name: ".", Archive: wire.Tar}}
	got, refusal := jobWithStore(t, withDisk, []v1alpha1.InputFile{{Name: "b", Text: new("")}, {Name: "a", Text: new("")}}, inherited)
	refusedWith(t, refusal, "")
	var order string
	for _, f := range got.Files {
		order += f.Name
	}
	if order != "z..ba" {
		t.Errorf("got %s", order)
	}
}

func TestStoredFilesAreInheritedByTheSourcesUIDAndNeverByAURL(t *testing.T) {
	source := &v1alpha1.ToolExecution{Status: v1alpha1.ToolExecutionStatus{
		Phase: v1alpha1.PhaseSucceeded, FilesOmitted: 7, UnlistedFiles: &v1alpha1.OutputArchive{Count: 7, Size: 9000, SHA256: "packed", URL: "/elsewhere"},
		Files: []v1alpha1.OutputFile{{Name: "large", Size: 5 << 20, SHA256: "sum", URL: "/elsewhere"}, {Name: "small", Size: 1, Base64: []byte("x")}},
	}}
	source.UID = "source"
	inherit := func() ([]wire.File, *plan.Failure) {
		files, _, refusal := plan.Inherit(execution(t, `call: {filesFrom: [{execution: a}]}`), []*v1alpha1.ToolExecution{source})
		return files, refusal
	}
	got, refusal := inherit()
	if diff := cmp.Diff([]wire.File{
		{Name: ".", Archive: wire.Tar, Size: 9000, SHA256: "packed", Stored: &wire.Stored{Execution: "source", Object: permit.UnlistedFiles}},
		{Name: "large", Size: 5 << 20, SHA256: "sum", Stored: &wire.Stored{Execution: "source", Object: permit.Output("large")}},
		{Name: "small", Data: []byte("x")},
	}, got); diff != "" {
		t.Error(refusal, diff)
	}
	_, refusal = jobWithStore(t, withDisk, nil, got, `files: {maxCallSize: 5Mi}`)
	refusedWith(t, refusal, "those of filesFrom total more than 5Mi")

	source.Status.Files[0].URL, source.Status.Files[0].NotStored = "", v1alpha1.NotStoredFull
	_, refusal = inherit()
	refusedWith(t, refusal, "it was not stored ("+string(v1alpha1.NotStoredFull)+")")
	source.Status.FilesOmitted++
	_, refusal = inherit()
	refusedWith(t, refusal, "files out of its list")
}

func TestWithoutAStoreOnlyStoredFilesAreRefused(t *testing.T) {
	_, got := job(execution(t, `call: {files: [{name: a, size: 1, sha256: sum}]}`))
	refusedWith(t, got, "StoreUnavailable")
	_, got = job(execution(t, `call: {files: [{name: a, base64: "", archive: tar}]}`))
	refusedWith(t, got, "")
}

// The terms and the job are as the version before large files wrote them.
const (
	earlierLimits = `{"cpuMillis":500,"memoryBytes":268435456,"scratchBytes":67108864,"outputBytes":262144,"processes":64}`
	earlierTerms  = `{"shape":{"image":"python","limits":` + earlierLimits + `},"command":["sh"],"scriptName":"script","timeoutSeconds":30,"jobFormat":1}`
	earlierJob    = `{"argv":["sh","script"],"files":[{"name":"a","data":"Mg=="},{"name":"b","data":"MQ==","executable":false},{"name":"script","data":"Mw=="}],` +
		`"script":"script","outputs":null,"timeoutMillis":30000,"limits":` + earlierLimits + `}`
)

func TestACallCommittedBeforeLargeFilesGivesTheSameJob(t *testing.T) {
	p, err := plan.FromTerms(earlierTerms)
	if err != nil {
		t.Fatal(err)
	}
	call := &v1alpha1.Call{Script: new("3"), Files: []v1alpha1.InputFile{{Name: "a", Text: new("2")}}}
	job, refusal := p.Job(call, []wire.File{{Name: "b", Data: []byte("1"), Executable: new(false)}, {Name: "a", Data: []byte("1")}})
	if refusal != nil || plan.Sum(earlierTerms, job) != wire.Sum([]byte(earlierTerms+earlierJob)) {
		t.Errorf("got %+v, %v", job, refusal)
	}
}

func TestASessionOpenedBeforeLargeFilesGetsNone(t *testing.T) {
	for _, file := range []v1alpha1.InputFile{uploadsOf(1)[0], {Name: "a", Base64: new(""), Archive: v1alpha1.ArchiveTar}} {
		p, err := plan.FromTerms(earlierTerms)
		call := &v1alpha1.Call{Files: []v1alpha1.InputFile{file}}
		if p.UseStore(call, nil); err != nil || p.Store != nil {
			t.Fatalf("got %+v, %v", p.Store, err)
		}
		_, got := p.Job(call, nil)
		refusedWith(t, got, "open another")
	}
}
