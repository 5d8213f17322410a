package backends_test

import (
	"os/exec"
	"strings"
	"testing"

	"lakecomb/internal/fixture"
)

func TestOnlyThisPackageLinksTheClients(t *testing.T) {
	library := string(fixture.Must(exec.Command("go", "list", "-deps", "lakecomb").Output()))
	all := string(fixture.Must(exec.Command("go", "list", "-deps", "lakecomb/backends").Output()))
	for _, client := range []string{"colinmarc/hdfs", "gokrb5", "apache/thrift", "go-zookeeper", "aliyun", "Azure", "oauth2/google"} {
		if strings.Contains(library, client) || !strings.Contains(all, client) {
			t.Error(client)
		}
	}
}
