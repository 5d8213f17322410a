package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"time"

	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
)

type object struct {
	Name       string            `json:"name"`
	Metadata   map[string]string `json:"metadata,omitempty"`
	Size       int64             `json:"size,string,omitempty"`
	Generation string            `json:"generation,omitempty"`
	Updated    time.Time         `json:"updated,omitzero"`
}

func (c *client) objects() string { return "/storage/v1/b/" + url.PathEscape(c.bucket) + "/o" }

func (c *client) address(key string) string { return c.root + c.objects() + "/" + url.PathEscape(key) }

func (c *client) List(ctx context.Context, prefix string) (entries []storage.Entry, _ error) {
	query := url.Values{"prefix": {prefix}, "delimiter": {"/"}, "fields": {"nextPageToken,prefixes,items(name,size,updated)"}}
	for {
		var page struct {
			NextPageToken string
			Prefixes      []string
			Items         []object
		}
		err := c.call(ctx, request{method: http.MethodGet, address: c.root + c.objects(), query: query}, &page)
		if status, _ := c.Refusal(err); status == http.StatusNotFound {
			err = refusal{status, "NoSuchBucket"}
		}
		for _, folder := range page.Prefixes {
			entries = append(entries, storage.Entry{Name: folder, Dir: true})
		}
		for _, o := range page.Items {
			entries = append(entries, storage.Entry{Name: o.Name, Size: o.Size, Modified: o.Updated})
		}
		if query.Set("pageToken", page.NextPageToken); err != nil || page.NextPageToken == "" {
			return entries, err
		}
	}
}

func (c *client) Get(ctx context.Context, key string, span objects.Span, tag string) (found objects.Reply, _ error) {
	r := request{method: http.MethodGet, address: c.address(key), query: url.Values{"alt": {"media"}}}
	if span.Length > 0 {
		r.header = http.Header{"Range": {span.Header()}}
	}
	err := c.repeat(ctx, r, func(reply *http.Response) error {
		found = objects.Reply{Body: reply.Body, Length: reply.ContentLength, Range: reply.Header.Get("Content-Range")}
		found.Modified, _ = http.ParseTime(reply.Header.Get("Last-Modified"))
		if found.Tag = reply.Header.Get("X-Goog-Generation"); tag != "" && found.Tag != tag {
			_ = reply.Body.Close()
			return refusal{status: http.StatusPreconditionFailed}
		}
		return nil
	})
	return found, err
}

func (c *client) Stat(ctx context.Context, key string) (tag, token string, _ error) {
	var found object
	err := c.call(ctx, request{method: http.MethodGet, address: c.address(key)}, &found)
	return found.Generation, found.Metadata[objects.TokenKey], err
}

func (c *client) upload(kind, key string, body []byte) request {
	query := url.Values{"uploadType": {kind}, "name": {key}}
	return request{method: http.MethodPost, address: c.root + "/upload" + c.objects(), query: query, body: body}
}

func (c *client) Put(ctx context.Context, key string, data []byte) error {
	return c.call(ctx, c.upload("media", key, data), nil)
}

// PutIf takes the generation 0 for an absent object.
func (c *client) PutIf(ctx context.Context, key string, data []byte, tag, token string) (string, error) {
	described, _ := json.Marshal(object{Name: key, Metadata: map[string]string{objects.TokenKey: token}})
	var body bytes.Buffer // which takes every write
	parts := multipart.NewWriter(&body)
	for i, kind := range []string{"application/json", "application/octet-stream"} {
		part, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {kind}})
		_, _ = part.Write([][]byte{described, data}[i])
	}
	_ = parts.Close()
	r := c.upload("multipart", key, body.Bytes())
	r.header = http.Header{"Content-Type": {"multipart/related; boundary=" + parts.Boundary()}}
	r.query.Set("ifGenerationMatch", cmp.Or(tag, "0"))
	reply, err := c.attempt(ctx, r)
	var stored object
	if err == nil {
		err = finish(reply, &stored)
	}
	return stored.Generation, err
}

func (c *client) Delete(ctx context.Context, key string) error {
	return c.call(ctx, request{method: http.MethodDelete, address: c.address(key)}, nil)
}

func (c *client) Copy(ctx context.Context, from, to string, _ int64) error {
	target := "/rewriteTo/b/" + url.PathEscape(c.bucket) + "/o/" + url.PathEscape(to)
	r := request{method: http.MethodPost, address: c.address(from) + target}
	for {
		var progress struct {
			Done         bool
			RewriteToken string
		}
		if err := c.call(ctx, r, &progress); err != nil || progress.Done {
			return err
		}
		r.query = url.Values{"rewriteToken": {progress.RewriteToken}}
	}
}

// Begin returns the address of the upload.
func (c *client) Begin(ctx context.Context, key string) (address string, _ error) {
	err := c.repeat(ctx, c.upload("resumable", key, nil), func(reply *http.Response) error {
		address = reply.Header.Get("Location")
		return finish(reply, nil)
	})
	return address, err
}

// SendPart sends a part again until GCS has all of it. GCS passes over the bytes that it has already.
func (c *client) SendPart(ctx context.Context, _, address string, part objects.Part) (string, error) {
	end, size := part.Offset+int64(len(part.Data)), "*"
	if part.Last {
		size = fmt.Sprint(end)
	}
	header := http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%s", part.Offset, end-1, size)}}
	return "", c.repeat(
		ctx,
		request{method: http.MethodPut, address: address, header: header, body: part.Data},
		func(reply *http.Response) error {
			_ = finish(reply, nil)
			whole := reply.StatusCode < 300
			if part.Last && !whole || !part.Last && reply.Header.Get("Range") != fmt.Sprint("bytes=0-", end-1) {
				return errors.New("it kept only some of a part")
			}
			return nil
		},
	)
}

// The last part completes an upload, and GCS discards after a week one that was never completed.

func (*client) Complete(context.Context, string, string, []string) error  { return nil }
func (*client) Abort(context.Context, string, string) error               { return nil }
func (*client) Uploads(context.Context, string) ([]storage.Upload, error) { return nil, nil }
