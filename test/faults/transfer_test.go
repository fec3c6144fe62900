package faults

import (
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

var bucketMiB = flag.Int64("bucket-mib", 40, "the size of the file that passes through a bucket, in parts of 5 MiB")

func TestTransfersAreRepeatedAmongFaultsAndTheCodeIsNot(t *testing.T) {
	ns := harness.NewNamespace(t)
	node, store, agent := ns.Faults(t), ns.StoreOnVolume(t), ns.Agent(t)
	tool, content := ns.CreateTool(t, harness.DiskTool("200Mi")), harness.NoiseBytes(20<<20)
	in, out := ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{}), ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{})
	source := ns.Wait(t, ns.CreateWithUpload(t, agent, out.Command("cp", "data", "copy"), "data", content))
	in.WaitReady(t)
	faults := []func(){
		// It comes first, since the cluster's own controllers are slow for a minute afterwards.
		func() { node.Restart(t, "kube-apiserver") },
		func() { node.Restart(t, "store") },
		func() { node.KillLeader(t, "KILL") },
	}
	var results []*v1alpha1.ToolExecution
	for _, fault := range faults {
		during := node.PauseTransfers(t)
		delivered := ns.Create(t, in.Shell("echo >>runs; sha256sum <copy").FilesFrom(source.Name).Outputs())
		collected := ns.Create(t, out.Shell("echo >>runs").Outputs("copy"))
		during(2, fault)
		harness.Expect(t, ns.Wait(t, delivered)).Completed().Stdout(harness.Sum(content) + "  -\n")
		results = append(results, ns.Wait(t, collected))
	}
	harness.AwaitStore(t)
	for _, result := range results {
		harness.Expect(t, result).Completed().Files("copy").That(result.Status.Files[0].URL != "", "a URL")
		if got := agent.Expect(t, http.MethodGet, result.Status.Files[0].URL, nil, http.StatusOK, ""); !bytes.Equal(got, content) {
			t.Errorf("%s stored other content", result.Name)
		}
	}
	ns.Expect(t, in.Shell("wc -l <runs; ls -A")).Completed().Stdout(fmt.Sprint(len(faults), "\ncopy\nruns\n"))
	ns.Expect(t, out.Shell("wc -l <runs")).Completed().Stdout(fmt.Sprintln(len(faults)))

	t.Run("what was deleted with no manager is swept", func(t *testing.T) {
		resume := harness.StopManagers(t)
		for _, result := range results {
			ns.Kubectl(t, "delete", "tex", result.Name)
		}
		if held := store.Files(t).In(ns); held.Bytes() < 4*int64(len(content)) {
			t.Errorf("before the sweep, the store holds only %+v", held)
		}
		resume()
		harness.Eventually(t, func() error {
			if held := store.Files(t).In(ns); len(held) != 1 || len(held.Of(source.UID)) != 1 {
				return fmt.Errorf("the store holds %+v, want only the file of the execution that is left", held)
			}
			return nil
		})
	})

	// Moving to a bucket loses the default volume too.
	bucket := ns.StoreInBucket(t)
	t.Run("a file on a lost volume is said to be gone", func(t *testing.T) {
		agent.Expect(t, http.MethodGet, source.Status.Files[0].URL, nil, http.StatusGone, "volume was lost")
		ns.Expect(t, in.Shell("echo ran").FilesFrom(source.Name)).Failed(v1alpha1.ReasonFileGone).Condition("Started", "False").MessageHas(`"copy"`)
	})
	t.Run("a large file passes through a bucket", func(t *testing.T) {
		harness.NewNamespace(t).CheckLargeFile(t, harness.DiskTool("1Gi"), bucket, *bucketMiB<<20)
	})
}
