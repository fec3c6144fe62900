package isolation

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// useRoutes takes a word to plant, and the origin's URL. It leaves the word in a file, a process and its output. Then it
// uses each route, and is refused in each way, since an error is where a secret tends to be repeated.
const useRoutes = `
echo $1 | tee /work/planted
PLANTED=$1 sh -c 'sleep 300; :' $1 >/dev/null 2>&1 &
curl -sS $2/bearer/a $2/basic/a
for refused in $2/outside "-X DELETE $2/bearer/a" $2:9443/untrusted; do curl -sSv $refused; done >&2
`

// Not parallel: it restarts the manager, to have it export traces.
func TestRouteCredentialIsFoundNowhere(t *testing.T) {
	ns, secret, planted := harness.NewNamespace(t), harness.NewRouteSecret(t), harness.NewToken()
	origin := ns.Origin(t, "api")
	harness.SetManagerEnv(t,
		corev1.EnvVar{Name: "OTEL_EXPORTER_OTLP_ENDPOINT", Value: "http://" + origin.Host},
		corev1.EnvVar{Name: "OTEL_BSP_SCHEDULE_DELAY", Value: "100"})
	untrusted := v1alpha1.Route{Name: "untrusted", URL: origin.URL(":9443/"), Credential: secret.Bearer()}
	ns.Policy(t, origin.Grant(untrusted, origin.Route("bearer", "/bearer/", secret.Bearer()),
		origin.Route("basic", "/basic/", &v1alpha1.Credential{SecretKeyRef: secret.Ref(), Username: "robot"})))
	shell := harness.ShellTool().Sessions().Timeout(300).Routes("bearer", "basic", "untrusted")
	shell.Spec.Sandbox.Image = harness.PythonImage
	tool := ns.CreateTool(t, shell)

	session := ns.CreateSession(t, tool, v1alpha1.ToolSessionSpec{})
	defer session.Close(t)
	oneShot := harness.Call(tool).Script(useRoutes+harness.ShellHold).Args(planted, origin.URL(""))
	// Its name plants the word where nothing of a call's content goes: in the Pod's spec, Events, logs and traces.
	oneShot.Name = planted
	held := ns.Hold(t, oneShot)
	inSession := ns.Run(t, session.Script(useRoutes).Args(planted, origin.URL("")))

	// The Pods are listed before the one that searches the node is made, which has the words in its spec.
	places := map[string]string{"the Pods' specs": ns.Kubectl(t, "get", "pods", "-o=json") + harness.System.Kubectl(t, "get", "pods", "-o=json")}
	for kind, pod := range map[string]string{"a call": held.Pod.Name, "a session": inSession.Status.Receipt.PodName} {
		for place, text := range searchPod(t, ns, pod, slices.Concat(spellings(secret.Token), spellings(planted))) {
			places[place+" of "+kind] = text
		}
	}
	basic := harness.Fingerprint("Basic " + base64.StdEncoding.EncodeToString([]byte("robot:"+secret.Token)))
	for _, execution := range []*v1alpha1.ToolExecution{held.Release(t), inSession} {
		harness.Expect(t, execution).Completed().Stdout(planted + "\n" + secret.BearerFingerprint() + basic).StderrHas("403").StderrHas("502")
	}

	// Logs, Events and traces come a moment after the result.
	harness.Eventually(t, func() error {
		maps.Copy(places, records(t, ns, origin))
		for place, text := range places {
			if !holds(text, planted) {
				return fmt.Errorf("the search does not find the planted word in %s", place)
			}
		}
		return nil
	})
	for place, text := range places {
		if holds(text, secret.Token) {
			t.Errorf("the credential is in %s", place)
		}
	}
}

// spellings are a word, and what base64 makes of it at each of the three offsets that it can have in a longer text.
func spellings(word string) []string {
	all := []string{word}
	for offset := range 3 {
		whole := word[offset:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return all
}

func holds(text, word string) bool {
	return slices.ContainsFunc(spellings(word), func(spelling string) bool { return strings.Contains(text, spelling) })
}

func TestRouteCredentialSearchSeesThroughBase64(t *testing.T) {
	t.Parallel()
	word := harness.NewToken()
	for _, before := range []string{"", "a", "ab", "robot:"} {
		if encoded := base64.StdEncoding.EncodeToString([]byte(before + word + "\n")); !holds(encoded, word) || holds(encoded, harness.NewToken()) {
			t.Errorf("the search is wrong about %s, which has %s after %q", encoded, word, before)
		}
	}
}

// searchProcesses takes a Pod's UID and grep's patterns. It prints what matches, after the place and a colon. As root on the
// node it sees more than the tool can, such as the memory of the runner, which holds the frames that the manager sent.
const searchProcesses = `
search() { strings | grep -oF %[2]s | sort -u | sed "s/^/$1:/"; }
for cgroup in $(grep -ls 'pod%[1]s' /proc/[0-9]*/cgroup); do
	cd ${cgroup%%/cgroup} 2>/dev/null || continue
	cat environ | search 'the environments'
	cat cmdline | search 'the command lines'
	grep -qs '^/.toolcell/runner' cmdline || continue
	awk '$2 ~ /^rw/ {sub("-", " ", $1); print $1}' maps | while read from to; do
		dd if=mem bs=4096 skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096)) 2>/dev/null || true
	done | search "the runner's memory"
	# The image is read-only, and older than the words. Every other mount is searched.
	awk '$5 != "/" && $5 !~ "^/(proc|sys)(/|$)" {print "root" $5}' mountinfo | while read mount; do
		find $mount -xdev -type f -exec cat {} + || true
	done | search 'the files'
done`

// searchPod returns, by place, the text of a running sandbox that may hold the words.
func searchPod(t *testing.T, ns *harness.Namespace, name string, words []string) map[string]string {
	t.Helper()
	var pod corev1.Pod
	if err := harness.Client(t).Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, &pod); err != nil {
		t.Fatal(err)
	}
	places := map[string]string{
		"the frames":       ns.Kubectl(t, "logs", "--all-containers", name),
		"the environments": "", "the command lines": "", "the runner's memory": "", "the files": "",
	}
	// With systemd, a cgroup's name has underscores for the hyphens.
	script := fmt.Sprintf(searchProcesses, strings.ReplaceAll(string(pod.UID), "-", "."), "-e "+strings.Join(words, " -e "))
	for line := range strings.Lines(ns.OnNode(t, pod.Spec.NodeName, script)) {
		place, found, _ := strings.Cut(line, ":")
		if _, known := places[place]; known {
			places[place] += found
		}
	}
	return places
}

// records returns, by place, what the cluster keeps of the calls.
func records(t *testing.T, ns *harness.Namespace, collector *harness.Origin) map[string]string {
	t.Helper()
	logOf := func(program string) string {
		return harness.System.Kubectl(t, "logs", "--tail=-1", "--selector=app.kubernetes.io/name="+program)
	}
	var traces strings.Builder
	for _, export := range collector.Requests(t, "/traces") {
		traces.Write(export.Body)
	}
	return map[string]string{
		"the statuses":      ns.Kubectl(t, "get", "tools,toolexecutions,toolsessions", "-o=jsonpath={.items[*].status}"),
		"the metadata":      ns.Kubectl(t, "get", "tools,toolexecutions,toolsessions", "-o=jsonpath={.items[*].metadata}"),
		"the Events":        ns.Kubectl(t, "get", "events", "-o=json") + harness.System.Kubectl(t, "get", "events", "-o=json"),
		"the manager's log": logOf("toolcell-manager"),
		"the proxy's log":   logOf("toolcell-egress-proxy"),
		"the traces":        traces.String(),
	}
}
