// Command proxy stands before an emulator until its input ends, and prints its own address. It can delay each request,
// and can make an emulator of S3 stand in for OSS, of which there is none.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"
)

// rename gives the headers that have one prefix another.
func rename(header http.Header, from, to string) {
	for name, values := range header.Clone() {
		if rest, found := strings.CutPrefix(name, from); found {
			header[to+rest] = values
			delete(header, name)
		}
	}
}

func toS3(r *http.Request) {
	r.Header.Set(
		"Authorization",
		"AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0",
	)
	if r.Header.Get("X-Oss-Forbid-Overwrite") == "true" {
		r.Header.Set("If-None-Match", "*")
	}
	rename(r.Header, "X-Oss-", "X-Amz-")
}

func fromS3(reply *http.Response) error {
	rename(reply.Header, "X-Amz-", "X-Oss-")
	if reply.StatusCode == http.StatusPreconditionFailed && reply.Request.Method == http.MethodPut {
		_ = reply.Body.Close()
		reply.Header.Del("Content-Length")
		reply.StatusCode = http.StatusConflict
		reply.Body = io.NopCloser(strings.NewReader("<Error><Code>FileAlreadyExists</Code></Error>"))
	}
	return nil
}

func main() {
	delay := flag.Duration("delay", 0, "what to add to each request")
	asOSS := flag.Bool("oss", false, "translate between OSS and S3")
	flag.Parse()
	target, err := url.Parse(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	if *asOSS {
		proxy.ModifyResponse = fromS3
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Sleep(*delay); *asOSS {
			toS3(r)
		}
		proxy.ServeHTTP(w, r)
	}))
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
