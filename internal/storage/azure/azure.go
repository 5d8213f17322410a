// Package azure reaches a container of Azure's Data Lake Storage through its blob interface, which every account has.
package azure

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/objects"
	"lakecomb/internal/table"
)

// NewBackend returns what opens abfs:// and abfss:// URLs. Both are reached with TLS.
func NewBackend(access hadoop.Access) storage.Backend {
	return &objects.Backend{Connect: func(_ context.Context, _, authority string) (*objects.Bucket, error) {
		name, host, _ := strings.Cut(authority, "@")
		if name == "" || !strings.Contains(host, ".") || strings.Contains(name, ":") {
			return nil, table.Usagef("an Azure URL has the form abfss://container@account.dfs.core.windows.net/path")
		}
		settings, err := access.Settings()
		if err != nil {
			return nil, err
		}
		service, err := account{settings, host}.open(name)
		return &objects.Bucket{Client: client{service}, Service: "Azure", Retries: objects.UsualRetries()}, err
	}}
}

type account struct {
	settings hadoop.Config
	host     string
}

// setting lets the account's own beat that of all.
func (a account) setting(key string) string {
	key = "fs.azure." + key
	return a.settings.First(key+"."+a.host, key+"."+a.blobHost(), key)
}

func (a account) blobHost() string { return strings.Replace(a.host, ".dfs.", ".blob.", 1) }

func (a account) open(name string) (*container.Client, error) {
	if a.setting("encryption.encoded.client-provided-key") != "" || a.setting("encryption.context.provider.type") != "" {
		return nil, table.Unsupportedf("Azure's client-provided encryption keys are not supported")
	}
	options := new(container.ClientOptions)
	options.Transport, options.Retry = objects.NewClient(), policy.RetryOptions{
		MaxRetries:    7,
		RetryDelay:    100 * time.Millisecond,
		MaxRetryDelay: 8 * time.Second,
	}
	address := strings.TrimSuffix(cmp.Or(os.Getenv("AZURE_STORAGE_ENDPOINT"), "https://"+a.blobHost()), "/") + "/" + name
	key, signature := a.setting("account.key"), a.setting("sas.fixed.token")
	client, secret := a.setting("account.oauth2.client.id"), a.setting("account.oauth2.client.secret")
	if key == "" && signature == "" && secret == "" {
		key, signature = os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	}
	var identity azcore.TokenCredential
	var err error
	switch {
	case secret != "":
		// The endpoint has the form https://login.microsoftonline.com/TENANT/oauth2/token.
		parts := append(strings.Split(a.setting("account.oauth2.client.endpoint"), "/"), "", "", "")
		login := new(azidentity.ClientSecretCredentialOptions)
		login.Cloud.ActiveDirectoryAuthorityHost = "https://" + parts[2]
		identity, err = azidentity.NewClientSecretCredential(parts[3], client, secret, login)
	case signature != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(signature, "?"), options)
	case key != "":
		accountName, _, _ := strings.Cut(a.host, ".")
		shared, err := container.NewSharedKeyCredential(accountName, key)
		if err != nil {
			return nil, table.Usagef("the Azure account's key is not in base64")
		}
		return container.NewClientWithSharedKeyCredential(address, shared, options)
	default:
		identity, err = azidentity.NewDefaultAzureCredential(nil)
	}
	if err != nil {
		return nil, errNoCredentials
	}
	return container.NewClient(address, discreet{identity}, options)
}

var errNoCredentials = errors.New(
	"no usable Azure credentials; set fs.azure.account.key, the fs.azure.account.oauth2 options, or AZURE_STORAGE_KEY",
)

// discreet leaves out what the identity service said.
type discreet struct{ azcore.TokenCredential }

func (d discreet) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := d.TokenCredential.GetToken(ctx, options)
	if err != nil {
		return token, &objects.Explained{Err: errNoCredentials}
	}
	return token, nil
}
