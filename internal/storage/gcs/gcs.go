// Package gcs reaches a bucket of Google Cloud Storage through its JSON interface. It takes only the credentials from
// Google's libraries, whose client for storage brings gRPC's whole tool set.
package gcs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
	"lakecomb/internal/table"
)

const scope = "https://www.googleapis.com/auth/devstorage.read_write"

var errNoCredentials = errors.New(
	"no usable Google credentials; set GOOGLE_APPLICATION_CREDENTIALS, or fs.gs.auth.service.account.json.keyfile",
)

// NewBackend returns what opens gs:// URLs.
func NewBackend(access hadoop.Access) storage.Backend {
	return &objects.Backend{Connect: func(ctx context.Context, _, name string) (*objects.Bucket, error) {
		if name == "" || strings.ContainsAny(name, "@:") {
			return nil, table.Usagef(
				"a GCS URL has the form gs://bucket/path; credentials come from the options or the environment",
			)
		}
		settings, err := access.Settings()
		if err != nil {
			return nil, err
		}
		if settings["fs.gs.encryption.key"] != "" {
			return nil, table.Unsupportedf("GCS's customer-supplied encryption keys (fs.gs.encryption.key) are not supported")
		}
		c := &client{http: objects.NewClient(), bucket: name}
		c.root = strings.TrimSuffix(cmp.Or(settings["fs.gs.storage.root.url"], "https://storage.googleapis.com"), "/")
		if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" {
			c.root = strings.TrimSuffix(objects.Endpoint(emulator, "false"), "/")
		} else if c.tokens, err = tokensOf(context.WithoutCancel(ctx), settings); err != nil {
			return nil, errNoCredentials
		}
		return &objects.Bucket{Client: c, Service: "GCS", Retries: objects.UsualRetries(), PartsInOrder: true}, nil
	}}
}

func tokensOf(ctx context.Context, settings hadoop.Config) (oauth2.TokenSource, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, objects.NewClient())
	file := settings.First("fs.gs.auth.service.account.json.keyfile", "google.cloud.auth.service.account.json.keyfile")
	if file == "" {
		return google.DefaultTokenSource(ctx, scope)
	}
	key, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	account, err := google.JWTConfigFromJSON(key, scope)
	if err != nil {
		return nil, err
	}
	return account.TokenSource(ctx), nil
}
