package store

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/toolcell/toolcell/internal/protocol/permit"
)

func (b *bucket) removeParts(ctx context.Context, execution permit.Execution) error {
	return b.eachUpload(ctx, scope(execution), func(upload types.MultipartUpload) error { return b.abort(ctx, upload) })
}

func (b *bucket) removeAbandoned(ctx context.Context) error {
	return b.eachUpload(ctx, scope{}, func(upload types.MultipartUpload) error {
		active, err := b.lastActive(ctx, upload)
		// Some servers give no time for an upload without parts. It takes no room, and may have just begun.
		if err != nil || active.IsZero() || time.Since(active) < b.abandonAfter {
			return err
		}
		return b.abort(ctx, upload)
	})
}

// eachUpload visits the unfinished multipart uploads. One may end meanwhile.
func (b *bucket) eachUpload(ctx context.Context, s scope, visit func(types.MultipartUpload) error) error {
	pages := s3.NewListMultipartUploadsPaginator(b.client, &s3.ListMultipartUploadsInput{Bucket: &b.name, Prefix: new(b.prefix + s.prefix())})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, upload := range page.Uploads {
			err := visit(upload)
			if refused, ok := errors.AsType[smithy.APIError](err); err != nil && (!ok || refused.ErrorCode() != "NoSuchUpload") {
				return err
			}
		}
	}
	return nil
}

func (b *bucket) lastActive(ctx context.Context, upload types.MultipartUpload) (time.Time, error) {
	last := aws.ToTime(upload.Initiated)
	pages := s3.NewListPartsPaginator(b.client, &s3.ListPartsInput{Bucket: &b.name, Key: upload.Key, UploadId: upload.UploadId})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return last, err
		}
		for _, part := range page.Parts {
			if written := aws.ToTime(part.LastModified); written.After(last) {
				last = written
			}
		}
	}
	return last, nil
}

func (b *bucket) abort(ctx context.Context, upload types.MultipartUpload) error {
	_, err := b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: upload.Key, UploadId: upload.UploadId})
	return err
}
