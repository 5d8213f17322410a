package oss

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss"

	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
)

// client is an [objects.Client].
type client struct {
	service                    *oss.Client
	bucket                     *string
	encryption, kmsKey, cipher *string
}

func (client) Refusal(err error) (status int, code string) {
	refusal, found := errors.AsType[*oss.ServiceError](err)
	switch {
	case !found:
		return 0, ""
	case refusal.Code == "FileAlreadyExists":
		return http.StatusPreconditionFailed, refusal.Code
	}
	return refusal.StatusCode, refusal.Code
}

func (c client) List(ctx context.Context, prefix string) (entries []storage.Entry, _ error) {
	pages := c.service.NewListObjectsV2Paginator(
		&oss.ListObjectsV2Request{Bucket: c.bucket, Prefix: &prefix, Delimiter: new("/"), MaxKeys: 1000},
	)
	for pages.HasNext() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, storage.Entry{Name: oss.ToString(folder.Prefix), Dir: true})
		}
		for _, o := range page.Contents {
			entries = append(
				entries,
				storage.Entry{Name: oss.ToString(o.Key), Size: o.Size, Modified: objects.Value(o.LastModified)},
			)
		}
	}
	return entries, nil
}

// Get asks for HTTP's own treatment of ranges. By default, OSS answers one that reaches too far with the whole object.
func (c client) Get(ctx context.Context, key string, span objects.Span, tag string) (objects.Reply, error) {
	r, err := c.service.GetObject(ctx, &oss.GetObjectRequest{
		Bucket:        c.bucket,
		Key:           &key,
		Range:         objects.Optional(span.Header()),
		RangeBehavior: new("standard"),
		IfMatch:       objects.Optional(tag),
	})
	if err != nil {
		return objects.Reply{}, err
	}
	return objects.Reply{
		Body:     r.Body,
		Length:   r.ContentLength,
		Range:    oss.ToString(r.ContentRange),
		Tag:      oss.ToString(r.ETag),
		Modified: objects.Value(r.LastModified),
	}, nil
}

func (c client) Stat(ctx context.Context, key string) (tag, token string, _ error) {
	reply, err := c.service.HeadObject(ctx, &oss.HeadObjectRequest{Bucket: c.bucket, Key: &key})
	return oss.ToString(objects.Value(reply).ETag), objects.Value(reply).Metadata[objects.TokenKey], err
}

func (c client) putRequest(key string, data []byte) *oss.PutObjectRequest {
	return &oss.PutObjectRequest{
		Bucket: c.bucket, Key: &key, Body: bytes.NewReader(data),
		ServerSideEncryption: c.encryption, ServerSideEncryptionKeyId: c.kmsKey, ServerSideDataEncryption: c.cipher,
	}
}

func (c client) Put(ctx context.Context, key string, data []byte) error {
	_, err := c.service.PutObject(ctx, c.putRequest(key, data))
	return err
}

// PutIf cannot replace an object by its tag, since OSS has no such condition.
func (c client) PutIf(ctx context.Context, key string, data []byte, tag, token string) (string, error) {
	if tag != "" {
		return "", &oss.ServiceError{StatusCode: http.StatusNotImplemented, Code: "NotImplemented"}
	}
	request := c.putRequest(key, data)
	request.ForbidOverwrite, request.Metadata = new("true"), map[string]string{objects.TokenKey: token}
	reply, err := c.service.PutObject(ctx, request, func(o *oss.Options) { o.RetryMaxAttempts = new(1) })
	return oss.ToString(objects.Value(reply).ETag), err
}

func (c client) Delete(ctx context.Context, key string) error {
	_, err := c.service.DeleteObject(ctx, &oss.DeleteObjectRequest{Bucket: c.bucket, Key: &key})
	return err
}

// maxCopied is the most that OSS copies in one request.
const maxCopied = 1 << 30

func (c client) Copy(ctx context.Context, from, to string, size int64) error {
	if size > maxCopied {
		return errors.ErrUnsupported
	}
	_, err := c.service.CopyObject(ctx, &oss.CopyObjectRequest{
		Bucket: c.bucket, Key: &to, SourceKey: &from,
		ServerSideEncryption: c.encryption, ServerSideEncryptionKeyId: c.kmsKey, ServerSideDataEncryption: c.cipher,
	})
	return err
}

func (c client) Begin(ctx context.Context, key string) (string, error) {
	reply, err := c.service.InitiateMultipartUpload(ctx, &oss.InitiateMultipartUploadRequest{
		Bucket: c.bucket, Key: &key,
		ServerSideEncryption: c.encryption, ServerSideEncryptionKeyId: c.kmsKey, ServerSideDataEncryption: c.cipher,
	})
	return oss.ToString(objects.Value(reply).UploadId), err
}

func (c client) SendPart(ctx context.Context, key, id string, part objects.Part) (string, error) {
	request := &oss.UploadPartRequest{
		Bucket:     c.bucket,
		Key:        &key,
		UploadId:   &id,
		PartNumber: part.Number,
		Body:       bytes.NewReader(part.Data),
	}
	reply, err := c.service.UploadPart(ctx, request)
	return oss.ToString(objects.Value(reply).ETag), err
}

func (c client) Complete(ctx context.Context, key, id string, receipts []string) error {
	all := new(oss.CompleteMultipartUpload)
	for i, receipt := range receipts {
		all.Parts = append(all.Parts, oss.UploadPart{PartNumber: int32(i + 1), ETag: &receipt})
	}
	request := &oss.CompleteMultipartUploadRequest{Bucket: c.bucket, Key: &key, UploadId: &id, CompleteMultipartUpload: all}
	_, err := c.service.CompleteMultipartUpload(ctx, request)
	return err
}

func (c client) Abort(ctx context.Context, key, id string) error {
	_, err := c.service.AbortMultipartUpload(ctx, &oss.AbortMultipartUploadRequest{Bucket: c.bucket, Key: &key, UploadId: &id})
	return err
}

func (c client) Uploads(ctx context.Context, prefix string) (uploads []storage.Upload, _ error) {
	pages := c.service.NewListMultipartUploadsPaginator(&oss.ListMultipartUploadsRequest{Bucket: c.bucket, Prefix: &prefix})
	for pages.HasNext() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, u := range page.Uploads {
			uploads = append(
				uploads,
				storage.Upload{Name: oss.ToString(u.Key), ID: oss.ToString(u.UploadId), Started: objects.Value(u.Initiated)},
			)
		}
	}
	return uploads, nil
}
