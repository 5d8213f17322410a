package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	ifAbsent    = "If-None-Match"
	ifUnchanged = "If-Match"
	// putKey is the user metadata by which a writer knows its own object after a lost reply.
	putKey = "lakecomb-put"
)

// PutIfAbsent implements [Store].
func (s *S3) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	_, err := s.Swap(ctx, name, "", data)
	return err
}

// Swap implements [Store].
func (s *S3) Swap(ctx context.Context, name, tag string, data []byte) (string, error) {
	condition := ifAbsent
	if tag != "" {
		condition = ifUnchanged
	}
	if err := s.enforces(ctx, condition); err != nil {
		return "", err
	}
	return s.putIf(ctx, name, tag, data)
}

// putIf repeats a request until the store gives an answer that settles it. An attempt without a reply
// may yet land, until the name is seen to be taken. So once one is sent, an interrupt does not stop this.
func (s *S3) putIf(ctx context.Context, name, tag string, data []byte) (string, error) {
	key, err := s.key(name)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	request := s3.PutObjectInput{Bucket: &s.name, Key: key, IfMatch: optional(tag), Metadata: map[string]string{putKey: rand.Text()}}
	if tag == "" {
		request.IfNoneMatch = aws.String("*")
	}
	unanswered := false
	for attempt := 1; ; attempt++ {
		request.Body = bytes.NewReader(data)
		reply, err := s.client.PutObject(ctx, &request, func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		status, network := statusOf(err), new(net.OpError)
		switch {
		case err == nil:
			return aws.ToString(reply.ETag), nil
		case status == http.StatusPreconditionFailed || status == http.StatusNotFound && tag != "":
			if !unanswered {
				return "", &fileError{name, fs.ErrExist}
			}
			return s.whose(ctx, name, request.Metadata[putKey])
		case status == http.StatusNotImplemented:
			return "", fmt.Errorf("%w: %w", errUnconditional, failed(ctx, name, err))
		// A conflict means that another conditional write is under way, which may yet fail.
		case status == http.StatusConflict, status == http.StatusTooManyRequests, codeOf(err) == "SlowDown", codeOf(err) == "RequestTimeout":
		case errors.As(err, &network) && network.Op == "dial":
		case status < 300 || status >= 500:
			unanswered = true
		default:
			attempt = s.attempts
		}
		if s.again(ctx, attempt) {
			continue
		} else if unanswered {
			return "", fmt.Errorf("%w: %w", failed(ctx, name, err), ErrUnknown)
		}
		return "", failed(ctx, name, err)
	}
}

// whose returns the tag of an object if it is from the put with that token.
func (s *S3) whose(ctx context.Context, name, token string) (string, error) {
	key, _ := s.key(name)
	reply, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &s.name, Key: key})
	if err != nil {
		// The cause stays out of the chain, or a missing object would pass for a put that never landed.
		return "", fmt.Errorf("%s: %w", failed(ctx, name, err).Error(), ErrUnknown)
	} else if reply.Metadata[putKey] != token {
		return "", &fileError{name, fs.ErrExist}
	}
	return aws.ToString(reply.ETag), nil
}

var errUnconditional = Unsupported("the store does not enforce conditional writes, so a commit could overwrite another writer's")

// CheckCommits implements [Store].
func (s *S3) CheckCommits(ctx context.Context) error { return s.enforces(ctx, ifAbsent) }

// enforces tries a write that must fail, since some stores take the header and ignore it.
func (s *S3) enforces(ctx context.Context, condition string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.enforced[condition] {
		return nil
	}
	probe := temporaryName("probe")
	defer func() { _ = s.Remove(context.WithoutCancel(ctx), probe) }() // else it is an orphan
	_, err := s.putIf(ctx, probe, "", []byte("1"))
	if err == nil {
		_, err = s.putIf(ctx, probe, map[string]string{ifUnchanged: `"00000000000000000000000000000000"`}[condition], []byte("2"))
		if s.enforced[condition] = errors.Is(err, fs.ErrExist); s.enforced[condition] {
			return nil
		} else if err == nil {
			return fmt.Errorf("%w: it ignores %s", errUnconditional, condition)
		}
	}
	if errors.Is(err, ErrUnknown) {
		return errors.New(err.Error()) // only the probe is in doubt
	}
	return err
}
