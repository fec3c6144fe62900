package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// testBucket is on a SeaweedFS that TestMain starts on loopback.
var testBucket = BucketOptions{Name: "files", PathStyle: true, AccessKeyID: "test", SecretAccessKey: "test-secret", AbandonAfter: time.Hour}

func TestMain(m *testing.M) {
	stop, err := startSeaweedFS()
	if err != nil {
		log.Fatalf("starting SeaweedFS, which make bin/weed fetches, and which must be on PATH: %v", err)
	}
	defer stop()
	m.Run()
}

func startSeaweedFS() (stop func(), err error) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "weed-")
	if err != nil {
		return nil, err
	}
	logFile, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024",
		"-volume.max=100", "-volume.minFreeSpace=0", "-filer.localSocket=" + dir + "/filer", "-s3", "-s3.port.iceberg=0", "-s3.localSocket=" + dir + "/s3",
	}
	flags := strings.Fields("s3.port s3.port.grpc master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc")
	ports, err := freePorts(len(flags))
	if err != nil {
		return nil, err
	}
	for i, flag := range flags {
		args = append(args, fmt.Sprint("-", flag, "=", ports[i]))
	}
	testBucket.Endpoint = fmt.Sprint("http://127.0.0.1:", ports[0])
	weed := exec.Command("weed", args...)
	weed.Dir, weed.Stdout, weed.Stderr = dir, logFile, logFile
	weed.Env = []string{"HOME=" + dir, "AWS_ACCESS_KEY_ID=" + testBucket.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + testBucket.SecretAccessKey}
	if err := weed.Start(); err != nil {
		return nil, err
	}
	stop = func() {
		_, _, _ = weed.Process.Kill(), weed.Wait(), os.RemoveAll(dir)
		for i, flag := range flags {
			part, _, _ := strings.Cut(flag, ".")
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[i])) // No flag moves these.
		}
	}
	if err := createBucket(); err != nil {
		text, _ := os.ReadFile(logFile.Name())
		stop()
		return nil, fmt.Errorf("%w\n%s", err, text)
	}
	return stop, nil
}

func freePorts(count int) (ports []int, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// createBucket returns once an object is written. SeaweedFS holds back the next until it is some 15 s old.
func createBucket() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client, err := testBucket.client(ctx)
	if err != nil {
		return err
	}
	once := func(o *s3.Options) { o.RetryMaxAttempts = 1 }
	return poll(func() error {
		_, _ = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &testBucket.Name}, once) // It may exist by now.
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: &testBucket.Name, Key: new("another/programs/object"), Body: strings.NewReader("x")}, once)
		return err
	})
}

// newBucketFolder returns options with a prefix that no other test has.
func newBucketFolder() BucketOptions {
	options := testBucket
	options.Prefix = rand.Text()
	return options
}
