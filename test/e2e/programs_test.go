package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/test/harness"
)

// toolbox runs a bash script in the toolbox image, with room for a compiler and a JVM.
func toolbox(script string) *harness.Builder {
	return harness.Command(harness.ToolboxImage, "bash").Script(script).Timeout(100).Limits(v1alpha1.Limits{CPU: "1", Memory: "1Gi"})
}

// withTestdata adds the files of a folder of testdata/programs.
func withTestdata(t *testing.T, call *harness.Builder, folder string) *harness.Builder {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join("testdata/programs", folder, "*"))
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		call.File(filepath.Base(name), string(text))
	}
	return call
}

// Each runs in a subshell of one call, since a Pod costs more than most of them do.
var ordinaryPrograms = []struct{ name, script, want string }{
	{"git commits in the working directory", "git init -q -b main . && git add . && git commit -qm first && git log --format=%an", "toolcell"},
	{"tar and cp set the working directory's mode and time", "mkdir /tmp/s; echo 1 >/tmp/s/f; tar -C /tmp/s -cf /tmp/s.tar .; tar -xf /tmp/s.tar; cp -a /tmp/s/. .; cat f; pwd", "1 /work"},
	{"the user has a name and a home", "whoami; id -gn; echo ~toolcell $HOME; stat -c %U ~ .; id -un 0", "toolcell toolcell /tmp/home /tmp/home toolcell toolcell root"},
	{"ssh knows the user", "ssh -T -G host | grep '^user '", "user toolcell"},
	{"Node lists the interfaces", "node -p 'os.networkInterfaces().lo[0].address'", "127.0.0.1"},
	{"psutil lists the interfaces", `python3 -c "import psutil; print(psutil.net_if_addrs()['lo'][0].address, psutil.net_if_stats()['lo'].isup)"`, "127.0.0.1 True"},
	{"libzmq works", `python3 -c "
import zmq
a, b = (zmq.Context.instance().socket(zmq.PAIR) for _ in 'ab')
a.bind('ipc:///tmp/z'); b.connect('ipc:///tmp/z'); b.send(b'sent'); print(a.recv().decode())"`, "sent"},
	{"Java finds its home, the interfaces and UTF-8", "java Ordinary.java", "/tmp/home true Größe"},
	{"a file can be as large and empty as .NET needs", `python3 -c "import ctypes, os; os.ftruncate(ctypes.CDLL(None).memfd_create(b'code', 0), 2 << 40); print('mapped')"`, "mapped"},
	{"a script imports what it has installed", `python3 make_wheel.py; python3 -c "
import subprocess, sys
subprocess.run([sys.executable, '-m', 'pip', '-qq', 'install', '--no-index', 'greet-1.0-py3-none-any.whl'], check=True)
import greet; print(greet.WORD)"`, "hello"},
}

func checkOrdinaryPrograms(t *testing.T, ns *harness.Namespace, modes func(*harness.Namespace, *harness.Builder) []*v1alpha1.ToolExecution) {
	t.Helper()
	var script strings.Builder
	for _, p := range ordinaryPrograms {
		script.WriteString("echo $(set -e; exec 2>&1; " + p.script + ")\n")
	}
	for _, execution := range modes(ns, withTestdata(t, toolbox(script.String()), "ordinary")) {
		answers := strings.Split(execution.Status.Stdout, "\n")
		harness.Expect(t, execution).Completed().That(len(answers) == len(ordinaryPrograms)+1, "a line for each program")
		for i, p := range ordinaryPrograms {
			if receipt := execution.Status.Receipt; answers[i] != p.want {
				t.Errorf("%s, %s: %s: got %q, want %q", receipt.Start, receipt.Network, p.name, answers[i], p.want)
			}
		}
	}
}

// Not parallel: a JVM and pip need more CPU than a busy node gives a sandbox.
func TestOrdinaryProgramsRunColdAndWarm(t *testing.T) {
	checkOrdinaryPrograms(t, harness.NewNamespace(t, restricted), func(ns *harness.Namespace, call *harness.Builder) []*v1alpha1.ToolExecution {
		return ns.ColdAndWarm(t, call)()
	})
}

// Not parallel: pip and pytest need more CPU than a busy node gives a sandbox.
func TestRepositoryBecomesAPatch(t *testing.T) {
	call := toolbox(`set -e
tar -xzf repository.tgz
git init -q . && git add . && git commit -qm import
python3 make_wheel.py && pip install -q --no-index greet-1.0-py3-none-any.whl
pytest -q >/dev/null || echo failed first
sed -i 's/lower/upper/' main.py
pytest -q | tail -1 | cut -d' ' -f1,2
git diff >fix.patch`).Outputs("*.patch")
	ns := harness.NewNamespace(t)
	packed := ns.Run(t, withTestdata(t, toolbox("mkdir /tmp/r; cp main.py test_main.py /tmp/r; tar -C /tmp/r -czf repository.tgz ."), "repository"))
	call.Spec.Call.FilesFrom = []v1alpha1.FileSource{{Execution: packed.Name}}
	execution := ns.Run(t, withTestdata(t, call, "ordinary"))
	expect := harness.Expect(t, execution).Completed().Stdout("failed first\n1 passed\n").Files("fix.patch")
	patch := string(execution.Status.Files[0].Base64)
	expect.That(strings.Contains(patch, "-    return greet.WORD.lower()\n+    return greet.WORD.upper()\n"), "the fix in %q", patch)
}

func TestServersListenOnLoopback(t *testing.T) {
	t.Parallel()
	call := toolbox(`echo page >index.html
python3 -m http.server 8000 &>/dev/null &
node -e "http.createServer((_, r) => r.end('node\n')).listen(3000, 'localhost')" &
for port in 8000 3000; do curl -s --retry 20 --retry-connrefused --retry-delay 1 localhost:$port; done
curl -s 0.0.0.0:8000 "$HOSTNAME:8000"`).Allow()
	for _, execution := range harness.NewNamespace(t).ColdAndWarm(t, call)() {
		harness.Expect(t, execution).Completed().Stdout("page\nnode\npage\npage\n").Stderr("")
	}
}

func TestImagesHomeIsFoundAndCanBeWritten(t *testing.T) {
	t.Parallel()
	call := harness.Command(harness.HomeImage, "sh", "-e").Script(`cd; cat .toolrc .config/tool/settings .cache/tool/old
echo new >.cache/tool/new; echo more >>.toolrc; mkdir .npm; cat .cache/tool/new .toolrc`)
	for _, execution := range harness.NewNamespace(t).ColdAndWarm(t, call)() {
		harness.Expect(t, execution).Completed().Stdout("from the image\nnested\ncached\nnew\nfrom the image\nmore\n")
	}
}

func TestScriptSavedOnWindowsRunsAndDataStaysExact(t *testing.T) {
	t.Parallel()
	call := harness.Shell("\ufeffif true; then\r\n  cat - data\r\nfi\r\n").Stdin("a\r\n").File("data", "b\r\n")
	harness.Expect(t, harness.NewNamespace(t).Run(t, call)).Completed().Stdout("a\r\nb\r\n").Stderr("")
}

func TestGuardExplainsItselfInTheMessage(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	web := ns.WebServer(t, "web")
	grantEgress(t, ns, web.CIDR())
	aiohttp := func(options string) *harness.Builder {
		return toolbox(`python3 -c "
import aiohttp, asyncio
async def main():
    async with aiohttp.ClientSession(` + options + `) as session: print((await session.get('http://` + web.Host + `/')).status)
asyncio.run(main())"`).Allow(web.Host)
	}
	for name, c := range map[string]struct {
		call *harness.Builder
		says string
	}{
		"a server without a network":   {harness.Command(harness.PythonImage, "python3", "-m", "http.server"), "sandbox.network: {}"},
		"a download without a network": {toolbox("curl -sS http://" + web.Host), "network.allow"},
		"aiohttp ignores the proxy":    {aiohttp(""), "the tool went around the proxy"},
		"a client dials an address":    {toolbox("node -e \"net.connect(80, '" + web.IP + "').setTimeout(5000, () => process.exit(1))\"").Allow(web.Host), "HTTP_PROXY"},
		"a server on IPv6":             {toolbox("python3 -m http.server --bind ::").Allow(), "one IP family"},
		"a write to the image":         {harness.Shell("touch /var/tmp/x /x"), "read-only"},
		"a full folder":                {harness.Shell("head -c 70000000 /dev/zero >/tmp/x"), "limits.scratch"},
		"too many processes":           {harness.Shell("for i in $(seq 99); do sleep 9 & done"), "limits.processes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.Expect(t, ns.Run(t, c.call)).Failed(v1alpha1.ReasonNonZeroExit).MessageHas(c.says)
		})
	}
	t.Run("the advice works", func(t *testing.T) {
		t.Parallel()
		execution := ns.Run(t, aiohttp("trust_env=True"))
		harness.Expect(t, execution).Completed().Stdout("200\n").That(execution.Status.Message == "the tool exited with code 0", "no explanation")
	})
}
