package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// BucketOptions name a bucket that speaks S3.
type BucketOptions struct {
	// Prefix is the folder that the store has to itself. Default: toolcell.
	Name, Prefix string
	// Endpoint is a URL. Default: Amazon's.
	Endpoint, Region string
	PathStyle        bool
	// Without these two, the SDK looks for credentials in its usual places, the node's metadata service among them.
	AccessKeyID, SecretAccessKey string
	// AbandonAfter is how long a multipart upload may get no part before it counts as left by a crash.
	AbandonAfter time.Duration
}

const (
	// partSize is the least that S3 allows.
	partSize = 5 << 20
	// partsInFlight are sent while the next is read. The uploader also keeps the first part, which it reads by doubling.
	partsInFlight = 2
	// bufferBudget holds eight large uploads.
	bufferBudget = 8 * (partsInFlight + 3) * partSize
	// abortTimeout is how long a failed upload may take to remove its parts.
	abortTimeout = 10 * time.Second
)

// bucket keeps each object as PREFIX/NAMESPACE/UID/OBJECT.
type bucket struct {
	name, prefix string
	abandonAfter time.Duration
	client       *s3.Client
	blobs        *blob.Bucket
	buffers      *budget
}

// OpenBucket sends no request to the bucket.
func OpenBucket(ctx context.Context, o BucketOptions) (Storage, error) {
	client, err := o.client(ctx)
	if err != nil {
		return nil, err
	}
	blobs, err := s3blob.OpenBucket(ctx, client, o.Name, nil)
	if err != nil {
		return nil, err
	}
	return &bucket{
		// Never the bucket's root, where the manager's sweep would take another program's objects for leftovers.
		name: o.Name, prefix: cmp.Or(strings.Trim(o.Prefix, "/"), "toolcell") + "/",
		abandonAfter: o.AbandonAfter, client: client, blobs: blobs, buffers: newBudget(bufferBudget),
	}, nil
}

func (o BucketOptions) client(ctx context.Context) (*s3.Client, error) {
	if u, err := url.Parse(o.Endpoint); o.Endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the bucket's endpoint must be a URL such as https://s3.example.com, with no login in it")
	}
	var settings aws.Config
	switch {
	case o.AccessKeyID != "" && o.SecretAccessKey != "":
		settings.Credentials = credentials.NewStaticCredentialsProvider(o.AccessKeyID, o.SecretAccessKey, "")
	case o.AccessKeyID != "" || o.SecretAccessKey != "":
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	default:
		var err error
		if settings, err = config.LoadDefaultConfig(ctx, config.WithRegion(o.Region)); err != nil {
			return nil, err
		}
	}
	return s3.NewFromConfig(settings, func(s *s3.Options) {
		s.Region, s.UsePathStyle = cmp.Or(o.Region, s.Region, "us-east-1"), o.PathStyle
		if o.Endpoint != "" {
			s.BaseEndpoint = &o.Endpoint
		}
		// Many servers refuse the SDK's newer checksums, and whoever reads an object checks its SHA-256.
		s.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		s.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}), nil
}

// write calls the uploader itself. Through s3blob it would buffer 16 MiB more, insist on a checksum, and leave the
// parts of an upload whose context ended.
func (b *bucket) write(ctx context.Context, k key, size int64, content io.Reader) error {
	part := max(partSize, size/9999+1) // An upload has at most 10,000 parts.
	memory := 2*size + bufferSize
	if size >= part {
		memory = (partsInFlight + 3) * part
	}
	release, err := b.buffers.take(ctx, k.Namespace, memory)
	if err != nil {
		return err
	}
	defer release()
	input := &transfermanager.UploadObjectInput{Bucket: &b.name, Key: b.path(k), Body: content, ContentType: new(contentType)}
	_, err = transfermanager.New(b.client).UploadObject(ctx, input, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = part, part, partsInFlight
		o.FailTimeout, o.ChecksumAlgorithm = abortTimeout, ""
	})
	return err
}

func (b *bucket) path(k key) *string { return new(b.prefix + k.String()) }

func (b *bucket) open(ctx context.Context, k key) (*blob.Reader, error) {
	r, err := b.blobs.NewReader(ctx, *b.path(k), nil)
	// s3blob's NotFound also covers a missing bucket, and any error with 301 in its text. Those may pass.
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, errMissing
	}
	return r, err
}

func (b *bucket) list(ctx context.Context, s scope) (map[key]int64, error) {
	sizes := map[key]int64{}
	objects := b.blobs.List(&blob.ListOptions{Prefix: b.prefix + s.prefix()})
	for {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a connection that broke.
			return sizes, nil
		}
		if err != nil {
			return nil, err
		}
		if k, ok := parseKey(strings.TrimPrefix(object.Key, b.prefix)); ok {
			sizes[k] = object.Size
		}
	}
}

// remove takes one request, where s3blob's takes two.
func (b *bucket) remove(ctx context.Context, k key) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: b.path(k)})
	return err
}

func (*bucket) shared() bool { return true }
