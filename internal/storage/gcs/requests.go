package gcs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage/objects"
)

// client is an [objects.Client]. An object's tag is its generation.
type client struct {
	http         *http.Client
	root, bucket string
	// tokens is nil for an emulator.
	tokens oauth2.TokenSource
}

type request struct {
	method, address string
	query           url.Values
	header          http.Header
	body            []byte
}

type refusal struct {
	status int
	code   string
}

func (r refusal) Error() string { return fmt.Sprint("status ", r.status) }

func (*client) Refusal(err error) (status int, code string) {
	found, _ := errors.AsType[refusal](err)
	return found.status, found.code
}

// attempt returns a reply whose body is open. The status 308 asks for the rest of an upload.
func (c *client) attempt(ctx context.Context, r request) (*http.Response, error) {
	if len(r.query) > 0 {
		r.address += "?" + r.query.Encode()
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, r.address, bytes.NewReader(r.body))
	if err != nil {
		return nil, &objects.Explained{Err: errors.New("the address of GCS is not valid")}
	}
	maps.Copy(sent.Header, r.header)
	if c.tokens != nil {
		token, err := c.tokens.Token()
		if err != nil {
			return nil, &objects.Explained{Err: errNoCredentials}
		}
		token.SetAuthHeader(sent)
	}
	reply, err := c.http.Do(sent)
	if err != nil || reply.StatusCode < 300 || reply.StatusCode == http.StatusPermanentRedirect {
		return reply, err
	}
	_ = finish(reply, nil)
	return nil, refusal{status: reply.StatusCode}
}

const maxReply = 64 << 20

// finish reads a reply to its end, and decodes it unless into is nil.
func finish(reply *http.Response, into any) error {
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// repeat sends a request and has its reply handled, until both succeed or a failure will not pass.
func (c *client) repeat(ctx context.Context, r request, handle func(*http.Response) error) error {
	return objects.UsualRetries().Do(ctx, func() error {
		reply, err := c.attempt(ctx, r)
		if err == nil {
			err = handle(reply)
		}
		status, _ := c.Refusal(err)
		passes := status == 0 || status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
		if err != nil && passes && !errors.As(err, new(*objects.Explained)) {
			return retry.Again(err)
		}
		return err
	})
}

func (c *client) call(ctx context.Context, r request, into any) error {
	return c.repeat(ctx, r, func(reply *http.Response) error { return finish(reply, into) })
}
