package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// s3Requests is how many requests are worth having under way at once.
	s3Requests = 32
	// s3Attempts is the default of AWS_MAX_ATTEMPTS. With the back-off, that is about half a minute.
	s3Attempts = 10
	// s3Timeout bounds one attempt, which moves at most one part.
	s3Timeout = 3 * time.Minute
)

// S3 is a prefix in a bucket.
type S3 struct {
	*bucket
	prefix string
}

type bucket struct {
	scheme, name string
	client       *s3.Client
	attempts     int

	mu sync.Mutex
	// enforced has the conditions that the store was seen to enforce.
	enforced map[string]bool
}

// backoff returns the wait after an attempt: up to 100 ms, doubling to 10 s.
func backoff(attempt int, _ error) (time.Duration, error) {
	most := min(50*time.Millisecond<<min(attempt, 10), 10*time.Second)
	return most/2 + rand.N(most/2), nil
}

// newBucket takes its credentials, region and endpoint from where the AWS tools do.
func newBucket(ctx context.Context, scheme, name string) (*bucket, error) {
	if name == "" || strings.ContainsAny(name, "@:") {
		return nil, errors.New("an S3 URL has the form s3://bucket/path; credentials come from the environment or a profile")
	}
	transport := awshttp.NewBuildableClient().WithTimeout(s3Timeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.ResponseHeaderTimeout = 2*s3Requests, time.Minute
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("the AWS configuration: %w", err)
	}
	// The providers' own errors may quote what a helper program printed.
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), ErrNoCredentials)
	}
	b := &bucket{scheme: scheme, name: name, attempts: cmp.Or(settings.RetryMaxAttempts, s3Attempts), enforced: map[string]bool{}}
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil && os.Getenv("AWS_S3_FORCE_PATH_STYLE") != "false"
		// Many stores that speak S3 do not know the newer checksums. New files are read back in any case.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" {
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		o.RetryMaxAttempts = 0
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.RateLimiter, r.Backoff = b.attempts, ratelimit.None, retry.BackoffDelayerFunc(backoff)
			r.Retryables = append(r.Retryables, retry.RetryableHTTPStatusCode{Codes: map[int]struct{}{http.StatusTooManyRequests: {}}})
		})
	})
	return b, nil
}

// ErrNoCredentials means that none of the usual places has AWS credentials.
var ErrNoCredentials = errors.New("no usable AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")

// URL implements [Store].
func (s *S3) URL() string { return s.scheme + "://" + path.Join(s.name, s.prefix) }

// Parent implements [Store].
func (s *S3) Parent() (Store, string) {
	dir, name := path.Split(s.prefix)
	return &S3{s.bucket, strings.TrimSuffix(dir, "/")}, name
}

// Requests implements [Store].
func (s *S3) Requests() int { return s3Requests }

func (s *S3) key(name string) (*string, error) {
	if !filepath.IsLocal(name) {
		return nil, &fileError{name, errOutside}
	}
	return aws.String(strings.TrimPrefix(path.Join("/", s.prefix, name), "/")), nil
}

func statusOf(err error) int {
	if reply := new(awshttp.ResponseError); errors.As(err, &reply) && reply.Response != nil {
		return reply.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if api := smithy.APIError(nil); errors.As(err, &api) {
		return api.ErrorCode()
	}
	return ""
}

// failed names the file and the cause. It leaves out the store's own words and the request's address,
// which may repeat credentials.
func failed(ctx context.Context, name string, err error) error {
	var network *net.OpError
	switch status, code := statusOf(err), codeOf(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case code == "NoSuchBucket":
		err = errors.New("the bucket does not exist")
	case status == http.StatusNotFound && code != "NoSuchUpload":
		err = fs.ErrNotExist
	case status == http.StatusMovedPermanently || code == "AuthorizationHeaderMalformed":
		err = errors.New("the bucket is in another region; set AWS_REGION")
	case status >= 300:
		err = fmt.Errorf("S3 replied %d %s", status, cmp.Or(code, http.StatusText(status)))
	case errors.As(err, &network):
		err = network
	default:
		for cause := err; cause != nil; cause = errors.Unwrap(cause) {
			err = cause
		}
		err = fmt.Errorf("no whole reply from S3: %w", err)
	}
	return &fileError{name, err}
}

// List implements [Store].
func (s *S3) List(ctx context.Context, dir string) (entries []Entry, err error) {
	key, err := s.key(dir)
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(*key+"/", "/")
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: &s.name, Prefix: &prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, failed(ctx, dir, err)
		}
		for _, folder := range page.CommonPrefixes {
			entries = append(entries, Entry{Name: strings.TrimSuffix(strings.TrimPrefix(aws.ToString(folder.Prefix), prefix), "/"), Dir: true})
		}
		for _, object := range page.Contents {
			name := strings.TrimPrefix(aws.ToString(object.Key), prefix)
			entries = append(entries, Entry{Name: name, Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified)})
		}
	}
	// A key may be a folder's marker, or have parts that no path has.
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		return e.Name == "" || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/")
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

// Remove implements [Store].
func (s *S3) Remove(ctx context.Context, name string) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	if _, err = s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.name, Key: key}); statusOf(err) == http.StatusNotFound {
		return nil
	}
	return failed(ctx, name, err)
}

// again waits before another attempt, and reports whether there is to be one.
func (b *bucket) again(ctx context.Context, attempt int) bool {
	if attempt >= b.attempts {
		return false
	}
	wait, _ := backoff(attempt, nil)
	return Sleep(ctx, wait) == nil
}
