// Package oss reaches a bucket of Alibaba Cloud's Object Storage Service.
package oss

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss"
	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/credentials"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
	"lakecomb/internal/table"
)

const algorithmKey = "fs.oss.server-side-encryption-algorithm"

// NewBackend returns what opens oss:// URLs.
func NewBackend(access hadoop.Access) storage.Backend {
	return &objects.Backend{
		Connect: func(ctx context.Context, _, name string) (*objects.Bucket, error) { return connect(ctx, access, name) },
	}
}

var regionInEndpoint = regexp.MustCompile(`\boss-([a-z0-9-]+?)(-internal)?\.aliyuncs\.com`)

// connect also takes the form bucket.endpoint, since a bucket's name has no dot.
func connect(ctx context.Context, access hadoop.Access, authority string) (*objects.Bucket, error) {
	name, endpoint, _ := strings.Cut(authority, ".")
	if name == "" || strings.ContainsAny(authority, "@:") {
		return nil, table.Usagef(
			"an OSS URL has the form oss://bucket/path; credentials come from the options or the environment",
		)
	}
	settings, err := access.Settings()
	if err != nil {
		return nil, err
	}
	keys := &keyring{access: access, keys: keysOf(settings)}
	if access.Lend != nil {
		borrowed, err := keys.borrow(ctx)
		if err != nil {
			return nil, err
		}
		maps.Copy(settings, borrowed)
	} else if !keys.keys.HasKeys() {
		keys.keys, _ = credentials.NewEnvironmentVariableCredentialsProvider().GetCredentials(ctx) // checked below
	}
	endpoint = cmp.Or(endpoint, settings["fs.oss.endpoint"], os.Getenv("OSS_ENDPOINT"))
	switch {
	case endpoint == "":
		return nil, table.Usagef("OSS needs an endpoint; set fs.oss.endpoint, or OSS_ENDPOINT")
	case strings.Contains(endpoint, "oss-dls."):
		return nil, table.Unsupportedf("OSS-HDFS is not supported, as it speaks another protocol than OSS")
	case !keys.keys.HasKeys():
		return nil, table.Usagef(
			"OSS needs credentials; set fs.oss.accessKeyId and fs.oss.accessKeySecret, or OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET",
		)
	}
	config := oss.NewConfig().WithEndpoint(objects.Endpoint(endpoint, settings["fs.oss.connection.secure.enabled"]))
	config.WithCredentialsProvider(keys).WithHttpClient(objects.NewClient()).WithRetryMaxAttempts(6)
	region := cmp.Or(settings["fs.oss.region"], os.Getenv("OSS_REGION"))
	if found := regionInEndpoint.FindStringSubmatch(endpoint); region == "" && found != nil {
		region = found[1]
	}
	if config.WithRegion(region); region == "" { // the newer signature needs one
		config.WithSignatureVersion(oss.SignatureVersionV1)
	}
	c := client{service: oss.NewClient(config), bucket: &name}
	c.encryption = objects.Optional(settings.First("fs.oss.server-side-encryption", algorithmKey))
	c.kmsKey = objects.Optional(settings["fs.oss.server-side-encryption-key-id"])
	c.cipher = objects.Optional(settings["fs.oss.server-side-data-encryption"])
	own := access.Given.First("fs.oss.server-side-encryption", algorithmKey) != ""
	return &objects.Bucket{Client: c, Service: "OSS", Retries: objects.UsualRetries(), OwnEncryption: own}, nil
}

func keysOf(settings hadoop.Config) credentials.Credentials {
	return credentials.Credentials{
		AccessKeyID: settings["fs.oss.accessKeyId"], AccessKeySecret: settings["fs.oss.accessKeySecret"],
		SecurityToken: settings["fs.oss.securityToken"],
	}
}

// keyring has the credentials, and renews those that a catalog lends.
type keyring struct {
	access hadoop.Access

	mu    sync.Mutex
	keys  credentials.Credentials
	renew time.Time
}

func (k *keyring) borrow(ctx context.Context) (hadoop.Config, error) {
	borrowed, renew, err := k.access.Borrow(ctx)
	if err == nil && !keysOf(borrowed).HasKeys() {
		err = errors.New("the catalog hands out no credentials for OSS")
	}
	if err == nil {
		k.keys, k.renew = keysOf(borrowed), renew
	}
	return borrowed, err
}

func (k *keyring) GetCredentials(ctx context.Context) (credentials.Credentials, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.access.Lend != nil && time.Now().After(k.renew) {
		if _, err := k.borrow(ctx); err != nil {
			return credentials.Credentials{}, &objects.Explained{Err: err}
		}
	}
	return k.keys, nil
}
