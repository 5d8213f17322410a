package rest

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"lakecomb/internal/table"
)

// dlf signs requests for Alibaba's Data Lake Formation.
type dlf struct {
	region string
	keys   dlfKeys
	// file, if set, has the keys. Another program renews it.
	file string
}

type dlfKeys struct{ AccessKeyID, AccessKeySecret, SecurityToken string }

var regionInHost = regexp.MustCompile(`(?:pre-)?([a-z]+-[a-z]+(?:-\d+)?)`)

func newDLF(host string, options map[string]string) (*dlf, error) {
	d := &dlf{region: options["dlf.region"], file: options["dlf.token-path"]}
	if d.keys = (dlfKeys{options["dlf.access-key-id"], options["dlf.access-key-secret"], options["dlf.security-token"]}); d.keys.AccessKeyID == "" {
		d.keys = dlfKeys{
			os.Getenv("ALIBABA_CLOUD_ACCESS_KEY_ID"),
			os.Getenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET"),
			os.Getenv("ALIBABA_CLOUD_SECURITY_TOKEN"),
		}
	}
	if found := regionInHost.FindStringSubmatch(host); d.region == "" && found != nil {
		d.region = found[1]
	}
	algorithm := options["dlf.signing-algorithm"]
	switch {
	case algorithm != "default" && (algorithm != "" || strings.Contains(strings.ToLower(host), "dlfnext")):
		return nil, table.Redirectf("DLF's public OpenAPI endpoints are not supported; give the endpoint in your VPC")
	case cmp.Or(options["dlf.token-loader"], "local_file") != "local_file":
		return nil, table.Redirectf("of DLF's token loaders, only local_file is supported; set dlf.token-path")
	case d.region == "":
		return nil, table.Usagef("the catalog's URL names no region; set the catalog option dlf.region")
	case d.file == "" && (d.keys.AccessKeyID == "" || d.keys.AccessKeySecret == ""):
		return nil, table.Usagef("DLF needs dlf.token-path, or ALIBABA_CLOUD_ACCESS_KEY_ID and ALIBABA_CLOUD_ACCESS_KEY_SECRET")
	}
	return d, nil
}

// sign takes the path from /v1 on, with its query, which has one parameter at most.
func (d *dlf) sign(header http.Header, method, path string, body []byte) error {
	keys := d.keys
	if d.file != "" {
		if data, err := os.ReadFile(d.file); err != nil || json.Unmarshal(data, &keys) != nil {
			return table.Usagef("the file in dlf.token-path cannot be read as a token")
		}
	}
	const algorithm, unsigned = "DLF4-HMAC-SHA256", "UNSIGNED-PAYLOAD"
	now := time.Now().UTC().Format("20060102T150405Z")
	path, query, _ := strings.Cut(path, "?")
	lines := []string{method, path, query}
	signed := func(name, value string) { // in the order of their names
		if header.Del(name); value != "" {
			header.Set(name, value)
			lines = append(lines, name+":"+value)
		}
	}
	if header.Del("content-type"); len(body) > 0 {
		digest := md5.Sum(body)
		signed("content-md5", base64.StdEncoding.EncodeToString(digest[:]))
		signed("content-type", "application/json")
	}
	signed("x-dlf-content-sha256", unsigned)
	signed("x-dlf-date", now)
	signed("x-dlf-security-token", keys.SecurityToken)
	signed("x-dlf-version", "v1")

	scope := []string{now[:8], d.region, "DlfNext", "aliyun_v4_request"}
	request := sha256.Sum256([]byte(strings.Join(append(lines, unsigned), "\n")))
	signature := []byte("aliyun_v4" + keys.AccessKeySecret)
	for _, link := range append(scope, fmt.Sprintf("%s\n%s\n%s\n%x", algorithm, now, strings.Join(scope, "/"), request)) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(link))
		signature = mac.Sum(nil)
	}
	header.Set(
		"Authorization",
		fmt.Sprintf("%s Credential=%s/%s,Signature=%x", algorithm, keys.AccessKeyID, strings.Join(scope, "/"), signature),
	)
	return nil
}
