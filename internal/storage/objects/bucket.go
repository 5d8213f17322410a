// Package objects is the store of a prefix in a bucket, whichever service keeps it. It has what all of them need: reads
// of one version, uploads in parts, and conditional writes whose replies may be lost. It must not know any service's protocol.
package objects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
)

const (
	// RequestsAtOnce is how many requests are worth having under way at once.
	RequestsAtOnce = 32
	// AttemptTimeout bounds one attempt, which moves at most one part.
	AttemptTimeout = 3 * time.Minute
	// TokenKey is the user metadata by which a writer knows its own object after a lost reply.
	TokenKey = "lakecomb-put"
)

// UsualRetries take about half a minute.
func UsualRetries() retry.Policy {
	return retry.Policy{FirstWait: 75 * time.Millisecond, LongestWait: 7500 * time.Millisecond, Attempts: 10}
}

// Tune prepares a transport for many requests to one host.
func Tune(t *http.Transport) {
	t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout, t.DisableCompression = 2*RequestsAtOnce, time.Minute, true
}

// NewClient returns one with a transport that is tuned.
func NewClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	Tune(transport)
	return &http.Client{
		Transport: transport, Timeout: AttemptTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Client speaks one service's protocol for one bucket. Each method but PutIf tries again while a failure may pass.
type Client interface {
	// List returns the objects and the folders right under a prefix, by their whole keys.
	List(ctx context.Context, prefix string) ([]storage.Entry, error)
	// Get fails with the status 412 if a tag is given, and the object has another.
	Get(ctx context.Context, key string, span Span, tag string) (Reply, error)
	// Stat returns an object's tag, and its metadata under [TokenKey].
	Stat(ctx context.Context, key string) (tag, token string, err error)
	Put(ctx context.Context, key string, data []byte) error
	// PutIf makes one attempt. It fails with the status 412 unless the object has the tag, or with no tag is absent.
	PutIf(ctx context.Context, key string, data []byte, tag, token string) (newTag string, err error)
	Delete(ctx context.Context, key string) error
	// Copy fails with [errors.ErrUnsupported] if the service cannot copy so much by itself.
	Copy(ctx context.Context, from, to string, size int64) error

	// Begin starts an upload in parts.
	Begin(ctx context.Context, key string) (id string, err error)
	SendPart(ctx context.Context, key, id string, part Part) (receipt string, err error)
	Complete(ctx context.Context, key, id string, receipts []string) error
	Abort(ctx context.Context, key, id string) error
	// Uploads returns the unfinished ones by their whole keys, or none if the service discards them by itself.
	Uploads(ctx context.Context, prefix string) ([]storage.Upload, error)

	// Refusal returns the HTTP status behind an error, or zero, and the service's code. It uses S3's for what S3 has too.
	Refusal(err error) (status int, code string)
}

// Span is some bytes of an object. The zero value is all, and a negative From stands for the last Length bytes.
type Span struct{ From, Length int64 }

// Header returns it as HTTP's Range, or nothing for all.
func (s Span) Header() string {
	switch {
	case s.Length == 0:
		return ""
	case s.From < 0:
		return fmt.Sprint("bytes=-", s.Length)
	}
	return fmt.Sprintf("bytes=%d-%d", s.From, s.From+s.Length-1)
}

// Reply is that to [Client.Get]. Range is its header Content-Range, if it has one.
type Reply struct {
	Body       io.ReadCloser
	Length     int64
	Range, Tag string
	Modified   time.Time
}

// Part is one of an upload. The first has the number 1.
type Part struct {
	Number int32
	Offset int64
	Data   []byte
	Last   bool
}

// Optional returns nil for no text, as SDKs want it.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// Value returns zero for what an SDK left nil.
func Value[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// failed names the file and the cause. It leaves out the store's own words and the request's address,
// which may repeat credentials.
func (b *Bucket) failed(ctx context.Context, name string, err error) error {
	if err == nil {
		return nil
	}
	var network *net.OpError
	var explained *Explained
	switch status, code := b.Client.Refusal(err); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.As(err, &explained):
		err = explained.Err
	case code == "NoSuchBucket":
		err = errors.New("the bucket does not exist")
	case status == http.StatusNotFound && code != "NoSuchUpload":
		err = fs.ErrNotExist
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		err = errors.New("the bucket is in another region; set AWS_REGION")
	case status >= 300:
		err = fmt.Errorf("%s replied %d %s", b.Service, status, cmp.Or(code, http.StatusText(status)))
	case errors.As(err, &network):
		err = network
	default:
		for cause := err; cause != nil; cause = errors.Unwrap(cause) {
			err = cause
		}
		err = fmt.Errorf("no whole reply from %s: %w", b.Service, err)
	}
	return &storage.FileError{Name: name, Cause: err}
}

// Explained is a failure before any request was sent, in words that hold no secret.
type Explained struct{ Err error }

func (e *Explained) Error() string { return e.Err.Error() }

// NonRetriable is how Azure's SDK knows a failure that will not pass.
func (*Explained) NonRetriable() {}

// Endpoint gives a host a scheme, which is https unless a setting for TLS says false.
func Endpoint(host, useTLS string) string {
	switch {
	case strings.Contains(host, "://"):
		return host
	case strings.EqualFold(useTLS, "false"):
		return "http://" + host
	}
	return "https://" + host
}
