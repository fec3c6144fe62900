package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/toolcell/toolcell/internal/protocol/grant"
	"github.com/toolcell/toolcell/internal/protocol/permit"
	"github.com/toolcell/toolcell/internal/store"
)

const volumeCapacity = 16 << 30

type options struct {
	address, metricsAddress, keys string
	connections                   int
	dir                           string
	sync                          bool
	bucket                        store.BucketOptions
	limits                        store.Limits
}

func (o *options) define(flags *flag.FlagSet) {
	flags.StringVar(&o.address, "bind-address", fmt.Sprint(":", permit.Port), "address of the store")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":9090", "address of /metrics and /readyz")
	flags.StringVar(&o.keys, "keys", "/keys/"+grant.KeysFile, "file of the public keys that the manager publishes")
	flags.IntVar(&o.connections, "max-connections", 2048, "open connections; one address may have half")
	flags.Func("capacity", "the most that is stored, such as 100Gi (default: 16Gi on a volume, and no bound in a bucket)", func(text string) (err error) {
		o.limits.Capacity, err = parseSize(text)
		return err
	})
	flags.Int64Var(&o.limits.Objects, "max-objects", 200_000, "stored files; one namespace may have half")
	flags.DurationVar(&o.limits.Stall, "stall-timeout", 30*time.Second, "how long a client may move no byte, from 1s to 1m")
	flags.StringVar(&o.dir, "dir", "/data", "where the volume is mounted")
	flags.BoolVar(&o.sync, "sync", false, "have each file on the volume's disk before its upload is confirmed")
	flags.StringVar(&o.bucket.Name, "bucket", "", "an S3 bucket to use in place of the volume; its keys come from $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY")
	flags.StringVar(&o.bucket.Prefix, "bucket-prefix", "", "the folder of the bucket that this installation has to itself (default: toolcell)")
	flags.StringVar(&o.bucket.Endpoint, "bucket-endpoint", "", "URL of the S3 server (default: Amazon's)")
	flags.StringVar(&o.bucket.Region, "bucket-region", "", "the bucket's region (default: us-east-1)")
	flags.BoolVar(&o.bucket.PathStyle, "bucket-path-style", false, "name the bucket in the path, and not in the host")
	flags.DurationVar(&o.bucket.AbandonAfter, "bucket-abandon-after", 10*time.Minute, "how long a multipart upload may get no part before it is aborted")
}

// complete checks the flags, and fills in what depends on them.
func (o *options) complete() error {
	switch b := o.bucket; {
	case o.connections < 2 || o.limits.Objects < 2:
		return errors.New("--max-connections and --max-objects must be at least 2")
	case o.limits.Stall < time.Second || o.limits.Stall > time.Minute:
		return errors.New("--stall-timeout must be from 1s to 1m")
	case b.AbandonAfter < o.limits.Stall:
		return errors.New("--bucket-abandon-after must be at least --stall-timeout")
	case b.Name == "" && (b.Prefix != "" || b.Endpoint != "" || b.Region != "" || b.PathStyle):
		return errors.New("the flags about a bucket need --bucket")
	case b.Name == "" && o.limits.Capacity == 0:
		o.limits.Capacity = volumeCapacity
	}
	o.limits.Wait = permit.LongestWait
	o.bucket.AccessKeyID, o.bucket.SecretAccessKey = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	return nil
}

func (o *options) openStorage(ctx context.Context) (store.Storage, error) {
	if o.bucket.Name != "" {
		return store.OpenBucket(ctx, o.bucket)
	}
	return store.OpenVolume(o.dir, o.sync)
}

var sizePattern = regexp.MustCompile(`^([1-9][0-9]*)(|Ki|Mi|Gi|Ti)$`)

func parseSize(text string) (int64, error) {
	if parts := sizePattern.FindStringSubmatch(text); parts != nil {
		shift := map[string]int{"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40}[parts[2]]
		if number, err := strconv.ParseInt(parts[1], 10, 64); err == nil && number <= math.MaxInt64>>shift {
			return number << shift, nil
		}
	}
	return 0, errors.New("want a positive number of bytes, or of Ki, Mi, Gi or Ti")
}
