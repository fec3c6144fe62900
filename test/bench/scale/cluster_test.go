package scale

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const (
	namespace  = "default"
	etcdPrefix = "/registry/toolcell.dev/toolexecutions/" + namespace + "/"
	call       = `spec: {sandbox: {image: toolcell.local/python:dev, command: [python3]}, call: {script: "print(report())"}}`
)

// cluster is a real API server and its etcd.
type cluster struct {
	config *rest.Config
	api    client.WithWatch
	etcd   *clientv3.Client
	stored int
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func nameOf(number int) string { return fmt.Sprintf("call-%05d", number) }

func startCluster(b *testing.B) *cluster {
	ctrllog.SetLogger(logr.Discard())
	environment := &envtest.Environment{
		CRDDirectoryPaths: []string{"../../../config/crd/bases"}, ErrorIfCRDPathMissing: true, UseExistingCluster: new(false),
	}
	// Nothing compacts etcd during a run, and each write of a large call's status stores the call again.
	environment.ControlPlane.Etcd = &envtest.Etcd{}
	environment.ControlPlane.Etcd.Configure().Set("quota-backend-bytes", fmt.Sprint(8<<30))
	config, err := environment.Start()
	if err != nil {
		b.Fatalf("the test API server (make bench-scale sets it up): %v", err)
	}
	b.Cleanup(func() { check(b, environment.Stop()) })

	scheme := runtime.NewScheme()
	check(b, errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	api, err := client.NewWithWatch(config, client.Options{Scheme: scheme})
	check(b, err)
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{environment.ControlPlane.Etcd.URL.String()}})
	check(b, err)
	b.Cleanup(func() { etcd.Close() })
	return &cluster{config: config, api: api, etcd: etcd}
}

// execute takes count executions through the manager, and checks each one's output.
func (c *cluster) execute(b *testing.B, count int) {
	ctx, cancel := context.WithTimeout(b.Context(), 3*time.Minute)
	defer cancel()
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(clients)
	for range count {
		c.stored++
		name := nameOf(c.stored)
		calls.Go(func() error { return c.executeOne(ctx, name) })
	}
	check(b, calls.Wait())
}

func (c *cluster) executeOne(ctx context.Context, name string) error {
	execution := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := yaml.UnmarshalStrict([]byte(call), execution); err != nil {
		return err
	}
	return c.run(ctx, execution)
}

// run creates an execution, and returns once it has succeeded with the runner's output.
func (c *cluster) run(ctx context.Context, execution *v1alpha1.ToolExecution) error {
	if err := c.api.Create(ctx, execution); err != nil {
		return err
	}
	name := execution.Name
	changes, err := c.api.Watch(ctx, &v1alpha1.ToolExecutionList{}, client.InNamespace(execution.Namespace), client.MatchingFields{"metadata.name": name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: execution.ResourceVersion}})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if changed, ok := change.Object.(*v1alpha1.ToolExecution); ok {
			if *execution = *changed; execution.Status.Finished() {
				break
			}
		}
	}
	if s := execution.Status; s.Phase != v1alpha1.PhaseSucceeded || s.Stdout != string(output) {
		return fmt.Errorf("%s is %q (%s) with %d bytes of output; want success and the runner's %d", name, s.Phase, s.Message, len(s.Stdout), len(output))
	}
	return nil
}

// fillTo copies the first execution inside etcd, which takes seconds where running each would take minutes.
// The API server passes the copies on to the manager as it does any other write.
func (c *cluster) fillTo(b *testing.B, total int) {
	var first v1alpha1.ToolExecution
	check(b, c.api.Get(b.Context(), client.ObjectKey{Namespace: namespace, Name: nameOf(1)}, &first))
	found, err := c.etcd.Get(b.Context(), etcdPrefix+first.Name)
	check(b, err)
	if len(found.Kvs) != 1 {
		b.Fatalf("etcd has nothing at %s", etcdPrefix+first.Name)
	}
	for c.stored < total {
		c.stored++
		name := nameOf(c.stored)
		value := bytes.ReplaceAll(found.Kvs[0].Value, []byte(first.Name), []byte(name))
		value = bytes.ReplaceAll(value, []byte(first.UID), []byte(uuid.NewUUID()))
		_, err := c.etcd.Put(b.Context(), etcdPrefix+name, string(value))
		check(b, err)
		if c.stored%50 == 0 || c.stored == total {
			// Waiting for the API server's cache keeps the copies from coming faster than any client could send them.
			check(b, c.api.List(b.Context(), &v1alpha1.ToolExecutionList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name}))
		}
	}
}

// expireLast ends the latest execution's time to live, and returns a function that waits for its deletion.
func (c *cluster) expireLast(b *testing.B) (await func()) {
	last := &v1alpha1.ToolExecution{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: nameOf(c.stored)}}
	check(b, c.api.Patch(b.Context(), last, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"ttlSecondsAfterFinished": 0}}`))))
	return func() {
		err := wait.PollUntilContextTimeout(b.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			err := c.api.Get(ctx, client.ObjectKeyFromObject(last), last)
			return err != nil, client.IgnoreNotFound(err)
		})
		if err != nil {
			b.Fatalf("waiting for the manager to delete %s: %v", last.Name, err)
		}
	}
}

// etcdMiB is the size of the database file, which is what etcd's quota counts.
func (c *cluster) etcdMiB(b *testing.B) float64 {
	status, err := c.etcd.Status(b.Context(), c.etcd.Endpoints()[0])
	check(b, err)
	return float64(status.DbSize) / mib
}
