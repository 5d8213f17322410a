package s3

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
)

// client is an [objects.Client].
type client struct {
	service *s3.Client
	bucket  *string
	// customerKey is set for SSE-C, under which some stores garble a copy.
	customerKey bool
}

func (client) Refusal(err error) (status int, code string) {
	if reply, found := errors.AsType[*awshttp.ResponseError](err); found && reply.Response != nil {
		status = reply.HTTPStatusCode()
	}
	if api, found := errors.AsType[smithy.APIError](err); found {
		code = api.ErrorCode()
	}
	return status, code
}

func (c client) List(ctx context.Context, prefix string) (entries []storage.Entry, _ error) {
	pages := s3.NewListObjectsV2Paginator(
		c.service,
		&s3.ListObjectsV2Input{Bucket: c.bucket, Prefix: &prefix, Delimiter: new("/")},
	)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, storage.Entry{Name: aws.ToString(folder.Prefix), Dir: true})
		}
		for _, o := range page.Contents {
			entries = append(
				entries,
				storage.Entry{Name: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)},
			)
		}
	}
	return entries, nil
}

func (c client) Get(ctx context.Context, key string, span objects.Span, tag string) (objects.Reply, error) {
	request := &s3.GetObjectInput{
		Bucket:  c.bucket,
		Key:     &key,
		Range:   objects.Optional(span.Header()),
		IfMatch: objects.Optional(tag),
	}
	r, err := c.service.GetObject(ctx, request)
	if err != nil {
		return objects.Reply{}, err
	}
	return objects.Reply{
		Body: r.Body, Length: aws.ToInt64(r.ContentLength), Range: aws.ToString(r.ContentRange),
		Tag: aws.ToString(r.ETag), Modified: aws.ToTime(r.LastModified),
	}, nil
}

func (c client) Stat(ctx context.Context, key string) (tag, token string, _ error) {
	reply, err := c.service.HeadObject(ctx, &s3.HeadObjectInput{Bucket: c.bucket, Key: &key})
	if err != nil {
		return "", "", err
	}
	return aws.ToString(reply.ETag), reply.Metadata[objects.TokenKey], nil
}

func (c client) Put(ctx context.Context, key string, data []byte) error {
	_, err := c.service.PutObject(ctx, &s3.PutObjectInput{Bucket: c.bucket, Key: &key, Body: bytes.NewReader(data)})
	return err
}

func (c client) PutIf(ctx context.Context, key string, data []byte, tag, token string) (string, error) {
	request := &s3.PutObjectInput{
		Bucket: c.bucket, Key: &key, Body: bytes.NewReader(data),
		IfMatch: objects.Optional(tag), Metadata: map[string]string{objects.TokenKey: token},
	}
	if tag == "" {
		request.IfNoneMatch = new("*")
	}
	reply, err := c.service.PutObject(ctx, request, oneAttempt)
	return aws.ToString(objects.Value(reply).ETag), err
}

func (c client) Delete(ctx context.Context, key string) error {
	_, err := c.service.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: c.bucket, Key: &key})
	return err
}

// maxCopied is the most that S3 copies in one request.
const maxCopied = 5 << 30

func (c client) Copy(ctx context.Context, from, to string, size int64) error {
	if size > maxCopied || c.customerKey {
		return errors.ErrUnsupported
	}
	source := strings.ReplaceAll((&url.URL{Path: *c.bucket + "/" + from}).EscapedPath(), "+", "%2B")
	_, err := c.service.CopyObject(ctx, &s3.CopyObjectInput{Bucket: c.bucket, Key: &to, CopySource: &source})
	return err
}

func (c client) Begin(ctx context.Context, key string) (string, error) {
	reply, err := c.service.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: c.bucket, Key: &key})
	return aws.ToString(objects.Value(reply).UploadId), err
}

func (c client) SendPart(ctx context.Context, key, id string, part objects.Part) (string, error) {
	request := &s3.UploadPartInput{
		Bucket:     c.bucket,
		Key:        &key,
		UploadId:   &id,
		PartNumber: &part.Number,
		Body:       bytes.NewReader(part.Data),
	}
	reply, err := c.service.UploadPart(ctx, request)
	return aws.ToString(objects.Value(reply).ETag), err
}

func (c client) Complete(ctx context.Context, key, id string, receipts []string) error {
	all := new(types.CompletedMultipartUpload)
	for i, receipt := range receipts {
		all.Parts = append(all.Parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &receipt})
	}
	request := &s3.CompleteMultipartUploadInput{Bucket: c.bucket, Key: &key, UploadId: &id, MultipartUpload: all}
	_, err := c.service.CompleteMultipartUpload(ctx, request)
	return err
}

func (c client) Abort(ctx context.Context, key, id string) error {
	_, err := c.service.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: c.bucket, Key: &key, UploadId: &id})
	return err
}

func (c client) Uploads(ctx context.Context, prefix string) (uploads []storage.Upload, _ error) {
	pages := s3.NewListMultipartUploadsPaginator(c.service, &s3.ListMultipartUploadsInput{Bucket: c.bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, u := range page.Uploads {
			uploads = append(
				uploads,
				storage.Upload{Name: aws.ToString(u.Key), ID: aws.ToString(u.UploadId), Started: aws.ToTime(u.Initiated)},
			)
		}
	}
	return uploads, nil
}
