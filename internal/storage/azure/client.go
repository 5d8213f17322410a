package azure

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
)

// tokenKey stands for [objects.TokenKey], as Azure takes no hyphen there.
const tokenKey = "lakecombput"

// client is an [objects.Client].
type client struct{ container *container.Client }

func (c client) blob(key string) *blockblob.Client { return c.container.NewBlockBlobClient(key) }

func (client) Refusal(err error) (status int, code string) {
	refusal, found := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !found:
		return 0, ""
	case refusal.ErrorCode == "BlobAlreadyExists":
		return http.StatusPreconditionFailed, refusal.ErrorCode
	case refusal.ErrorCode == "ContainerNotFound":
		return refusal.StatusCode, "NoSuchBucket"
	}
	return refusal.StatusCode, refusal.ErrorCode
}

func lookUp(metadata map[string]*string, key string) string {
	for name, value := range metadata {
		if strings.EqualFold(name, key) {
			return objects.Value(value)
		}
	}
	return ""
}

// List knows the empty blobs that stand for folders by their metadata.
func (c client) List(ctx context.Context, prefix string) (entries []storage.Entry, _ error) {
	options := &container.ListBlobsHierarchyOptions{
		Prefix:  objects.Optional(prefix),
		Include: container.ListBlobsInclude{Metadata: true},
	}
	for pages := c.container.NewListBlobsHierarchyPager("/", options); pages.More(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		found := objects.Value(page.Segment)
		for _, folder := range found.BlobPrefixes {
			entries = append(entries, storage.Entry{Name: objects.Value(folder.Name), Dir: true})
		}
		for _, item := range found.BlobItems {
			entry := storage.Entry{Name: objects.Value(item.Name), Dir: lookUp(item.Metadata, "hdi_isfolder") == "true"}
			if stated := objects.Value(item.Properties); !entry.Dir {
				entry.Size, entry.Modified = objects.Value(stated.ContentLength), objects.Value(stated.LastModified)
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func ifMatches(tag string) *blob.AccessConditions {
	return &blob.AccessConditions{
		ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: (*azcore.ETag)(objects.Optional(tag))},
	}
}

func tagOf(tag *azcore.ETag) string { return string(objects.Value(tag)) }

func (c client) Get(ctx context.Context, key string, span objects.Span, tag string) (objects.Reply, error) {
	if span.From < 0 {
		return c.tail(ctx, key, span.Length)
	}
	options := &blob.DownloadStreamOptions{
		Range:            blob.HTTPRange{Offset: span.From, Count: span.Length},
		AccessConditions: ifMatches(tag),
	}
	r, err := c.blob(key).DownloadStream(ctx, options)
	return objects.Reply{
		Body: r.Body, Length: objects.Value(r.ContentLength), Range: objects.Value(r.ContentRange),
		Tag: tagOf(r.ETag), Modified: objects.Value(r.LastModified),
	}, err
}

// tail finds a blob's end, which Azure takes no range for. It asks for the beginning, since for most files that is all.
func (c client) tail(ctx context.Context, key string, length int64) (objects.Reply, error) {
	reply, err := c.Get(ctx, key, objects.Span{Length: length}, "")
	var first, last, size int64
	if _, _ = fmt.Sscanf(reply.Range, "bytes %d-%d/%d", &first, &last, &size); err != nil || size <= length {
		return reply, err
	}
	_, _ = io.Copy(io.Discard, reply.Body) // so that the connection is kept
	_ = reply.Body.Close()
	return c.Get(ctx, key, objects.Span{From: size - length, Length: length}, reply.Tag)
}

func (c client) Stat(ctx context.Context, key string) (tag, token string, _ error) {
	reply, err := c.blob(key).GetProperties(ctx, nil)
	return tagOf(reply.ETag), lookUp(reply.Metadata, tokenKey), err
}

func body(data []byte) io.ReadSeekCloser { return streaming.NopCloser(bytes.NewReader(data)) }

func (c client) Put(ctx context.Context, key string, data []byte) error {
	_, err := c.blob(key).Upload(ctx, body(data), nil)
	return err
}

func (c client) PutIf(ctx context.Context, key string, data []byte, tag, token string) (string, error) {
	options := &blockblob.UploadOptions{Metadata: map[string]*string{tokenKey: &token}, AccessConditions: ifMatches(tag)}
	if tag == "" {
		options.AccessConditions.ModifiedAccessConditions.IfNoneMatch = new(azcore.ETagAny)
	}
	reply, err := c.blob(key).Upload(policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1}), body(data), options)
	return tagOf(reply.ETag), err
}

func (c client) Delete(ctx context.Context, key string) error {
	_, err := c.blob(key).Delete(ctx, nil)
	return err
}

// Copy is left to the caller, as Azure's own may end after its reply.
func (client) Copy(context.Context, string, string, int64) error { return errors.ErrUnsupported }

// Azure needs no word before a blob's first block, and discards after a week the blocks that were never committed.

func (client) Begin(context.Context, string) (string, error)             { return "", nil }
func (client) Abort(context.Context, string, string) error               { return nil }
func (client) Uploads(context.Context, string) ([]storage.Upload, error) { return nil, nil }

func (c client) SendPart(ctx context.Context, key, _ string, part objects.Part) (string, error) {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%06d", part.Number))
	_, err := c.blob(key).StageBlock(ctx, id, body(part.Data), nil)
	return id, err
}

func (c client) Complete(ctx context.Context, key, _ string, receipts []string) error {
	_, err := c.blob(key).CommitBlockList(ctx, receipts, nil)
	return err
}
