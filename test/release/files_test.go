package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestFiles(t *testing.T) {
	dist := makeRelease(t, "dist", "URL_BASE=https://files.invalid/v/")
	sum := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(dist.read(t, name)))) }

	t.Run("every file has its checksum", func(t *testing.T) {
		entries, err := os.ReadDir(string(dist))
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if name := entry.Name(); name != "checksums.txt" {
				mustHave(t, "checksums.txt", dist.read(t, "checksums.txt"), sum(name)+"  "+name+"\n")
			}
		}
	})

	t.Run("krew's manifest leads to a plugin that knows its version", func(t *testing.T) {
		archive := fmt.Sprintf("kubectl-toolcell-%s-%s-%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
		mustHave(t, "krew.yaml", dist.read(t, "krew.yaml"), "uri: https://files.invalid/v/"+archive, "sha256: "+sum(archive))
		unpacked := folder(t.TempDir())
		unpacked.run(t, "tar", "-xzf", dist.path(archive))
		mustHave(t, "the version", unpacked.run(t, "./kubectl-toolcell", "--version"), version)
	})

	t.Run("install.yaml opens no gateway", func(t *testing.T) {
		if strings.Contains(dist.read(t, "install.yaml"), "toolcell-gateway") {
			t.Error("install.yaml names the gateway")
		}
	})

	const openShift, upstream, bucket = "security.openshift.io/v1", "proxy.upstream.url=http://up.test:3128,", "store.bucket.name=files,"
	const gateway, ingress = "gateway.enabled=true,", "gateway.enabled=true,gateway.ingress.enabled=true,gateway.ingress.host=cell.test,"
	for name, test := range map[string]struct{ set, api, want, without, refusal string }{
		"the chart leaves no trace of the default namespace": {set: gateway + "monitoring.enabled=true", want: "serviceaccount:2024:toolcell-manager", without: "toolcell-system"},
		"monitoring is off by default":                       {set: "manager.replicas=3", want: "replicas: 3", without: "ServiceMonitor"},
		"monitoring takes labels":                            {set: "monitoring.enabled=true,monitoring.labels.release=prom", want: "release: prom"},
		"the proxy can be left out":                          {set: "proxy.enabled=false", without: "toolcell-egress-proxy"},
		"a flag replaces its default":                        {set: "manager.flags.seal-kubelet-check=false", want: "--seal-kubelet-check=false", without: "--seal-kubelet-check=true"},
		"running calls can be left to autoscalers":           {set: "manager.flags.protect-running-calls=false", want: "- --protect-running-calls=false"},
		"the CRDs can be kept":                               {set: "crds.keep=true", want: "helm.sh/resource-policy: keep"},
		"pull secrets reach the Pods":                        {set: "images.pullSecrets={login}", want: "- name: login"},
		"a fixed user may use nonroot-v2 on OpenShift":       {set: "fixedIDs=true", api: openShift, want: "- nonroot-v2"},
		"the user is fixed by default":                       {set: "manager.replicas=2", want: "runAsUser: 65532"},
		"OpenShift assigns the user":                         {set: "manager.replicas=2", api: openShift, want: "runAsNonRoot: true", without: "65532"},
		"an assigned user needs no such right":               {set: "fixedIDs=false", without: "nonroot"},
		"the manager takes a CA":                             {set: "manager.caBundle.configMap=company", want: "name: SSL_CERT_FILE\n          value: /ca/ca.crt"},
		"the proxy takes an upstream":                        {set: upstream + "proxy.upstream.noProxy={a.test,b.test}", want: "- --upstream-no-proxy=a.test,b.test\n        - --upstream-proxy=http://up.test:3128"},
		"the upstream's login is in a Secret":                {set: upstream + "proxy.upstream.credentialsSecret=login", want: "key: password\n              name: login"},
		"the upstream's login is not in its URL":             {set: "proxy.upstream.url=http://a:b@up.test", refusal: "cannot hold a login"},
		"no route may use that Secret":                       {set: upstream + "proxy.upstream.credentialsSecret=login,manager.flags.own-secrets=more", want: "--own-secrets=login,more"},
		"an upstream needs a URL":                            {set: "proxy.upstream.credentialsSecret=login", refusal: "needs a url"},
		"an upstream is not set by flags":                    {set: "proxy.flags.upstream-proxy=http://up.test", refusal: "set proxy.upstream.url in place of"},
		"the store can be left out":                          {set: "store.enabled=false,monitoring.enabled=true", without: "name: toolcell-store\n"},
		"the store has one replica, on a volume":             {set: "proxy.enabled=false", want: "emptyDir:\n          sizeLimit: 20Gi", without: "store-disruption-budget"},
		"the store's volume grows with its capacity":         {set: "store.capacity=100Gi", want: "sizeLimit: 106496Mi"},
		"the store is told its capacity":                     {set: "store.capacity=100Gi,store.claim=files", want: "- --capacity=100Gi\n        - --sync=true"},
		"the store takes a claim":                            {set: "store.claim=files", want: "name: data\n        persistentVolumeClaim:\n          claimName: files", without: "sizeLimit: 20Gi"},
		"a bucket has two replicas that roll":                {set: bucket + "manager.replicas=1,proxy.replicas=1", want: "replicas: 2", without: "Recreate"},
		"a bucket has a disruption budget":                   {set: bucket + "store.replicas=3", want: "kind: PodDisruptionBudget\nmetadata:\n  name: toolcell-store"},
		"a bucket needs no volume":                           {set: bucket + "store.bucket.pathStyle=true,store.bucket.endpoint=https://s3.test", want: "- --bucket=files\n        - --bucket-endpoint=https://s3.test\n        - --bucket-path-style=true", without: "name: data\n"},
		"a bucket's keys are in a Secret":                    {set: bucket + "store.bucket.credentialsSecret=s3", want: "key: AWS_SECRET_ACCESS_KEY\n              name: s3"},
		"a bucket takes a CA":                                {set: bucket + "store.bucket.caBundle.configMap=company", want: "name: SSL_CERT_FILE\n          value: /ca/ca.crt"},
		"values from before the store leave it out":          {set: "store=null,images.store=null,monitoring.enabled=true", without: "name: toolcell-store\n"},
		"the store needs its image":                          {set: "images.store=null", refusal: "--reset-then-reuse-values"},
		"a claim and a bucket exclude each other":            {set: bucket + "store.claim=files", refusal: "not both"},
		"replicas cannot share a volume":                     {set: "store.replicas=2", refusal: "needs store.bucket"},
		"a bucket needs a name":                              {set: "store.bucket.endpoint=https://s3.test", refusal: "needs a name"},
		"a bucket is not set by flags":                       {set: "store.flags.bucket=files", refusal: "set store.bucket.name in place of"},
		"the capacity is not set apart from the volume":      {set: "store.flags.capacity=1Ti", refusal: "set store.capacity in place of"},
		"the gateway is off by default":                      {set: "monitoring.enabled=true", without: "name: toolcell-gateway\n"},
		"values from before the gateway leave it out":        {set: "gateway=null,images.gateway=null,monitoring.enabled=true", without: "name: toolcell-gateway\n"},
		"the gateway needs its image":                        {set: gateway + "images.gateway=null", refusal: "--reset-then-reuse-values"},
		"the gateway is monitored, and not published":        {set: gateway + "monitoring.enabled=true", want: "- port: metrics\n  selector:\n    matchLabels:\n      app.kubernetes.io/name: toolcell-gateway", without: "kind: Ingress"},
		"OpenShift assigns the gateway's user":               {set: gateway + "gateway.replicas=3", api: openShift, want: "replicas: 3", without: "65532"},
		"the gateway needs the certificate that is named":    {set: gateway + "gateway.tls.secretName=cert", want: "secretName: cert\n", without: "optional: true"},
		"no route may use the gateway's certificates":        {set: ingress + "gateway.tls.secretName=cert,gateway.ingress.tlsSecretName=outer", want: "--own-secrets=cert,outer\n"},
		"the gateway takes origins":                          {set: gateway + "gateway.allowedOrigins={https://a.test,https://b.test}", want: "- --allow-origin=https://a.test\n        - --allow-origin=https://b.test"},
		"the gateway's volume grows with its uploads":        {set: gateway + "gateway.flags.max-spool=8589934592", want: "sizeLimit: 9216Mi"},
		"the gateway's TLS is not set by flags":              {set: gateway + "gateway.flags.tls-cert=/a", refusal: "set gateway.tls.secretName in place of"},
		"the gateway's replicas keep their shared key":       {set: gateway + "gateway.flags.key-file=", refusal: "cannot be set"},
		"an Ingress always has TLS":                          {set: ingress + "gateway.ingress.className=nginx", want: "ingressClassName: \"nginx\"\n  tls:\n  - hosts: [\"cell.test\"]"},
		"an Ingress needs a host":                            {set: gateway + "gateway.ingress.enabled=true", refusal: "needs a host"},
		"an Ingress needs the gateway":                       {set: "gateway.ingress.enabled=true", refusal: "needs gateway.enabled"},
		"a misspelt value is refused":                        {set: "manager.replica=3", refusal: "replica"},
		"namespaces cannot be set apart from their rights":   {set: "manager.flags.namespaces=a", refusal: "set namespaces in place of"},
		"the canary cannot leave its NetworkPolicy":          {set: "proxy.flags.canary-port=4000", refusal: "names that port"},
		"Toolcell's own namespace cannot be served":          {set: "namespaces={own}", refusal: "own namespace"},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := "2024" // YAML would read it as a number.
			if test.refusal != "" {
				namespace = "own"
			}
			manifests, stderr, err := dist.try("helm", "template", "toolcell", chart, "--namespace="+namespace, "--set="+test.set, "--api-versions="+test.api)
			if (err != nil) != (test.refusal != "") {
				t.Fatalf("helm's error is %v: %s", err, stderr)
			}
			mustHave(t, "helm's message", stderr, test.refusal)
			mustHave(t, "the manifests", manifests, test.want)
			for _, unwanted := range []string{test.without, "namespace: 2024"} {
				if unwanted != "" && strings.Contains(manifests, unwanted) {
					t.Errorf("the manifests have %q", unwanted)
				}
			}
		})
	}
}
