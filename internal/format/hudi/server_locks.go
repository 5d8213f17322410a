package hudi

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"lakecomb/internal/lock"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// The options of the locks that servers keep.
const (
	optZooKeepers    = locks + "zookeeper.url"
	optZooKeeperPath = locks + "zookeeper.base_path"
	optZooKeeperKey  = locks + "zookeeper.lock_key"
	optSession       = locks + "zookeeper.session_timeout_ms"
	optMetastores    = locks + "hivemetastore.uris"
	optHiveDatabase  = locks + "hivemetastore.database"
	optHiveTable     = locks + "hivemetastore.table"
	optDynamoTable   = locks + "dynamodb.table"
	optDynamoKey     = locks + "dynamodb.partition_key"
	optDynamoRegion  = locks + "dynamodb.region"
	optDynamoAddress = locks + "dynamodb.endpoint_url"
	optBasePath      = "hoodie.base.path"
)

var serverLockOptions = []string{
	optZooKeepers, optZooKeeperPath, optZooKeeperKey, optSession, optMetastores, optHiveDatabase, optHiveTable, optBasePath,
	optDynamoTable, optDynamoKey, optDynamoRegion, optDynamoAddress,
}

// serverLock names the lock as the writers' provider does.
func (t *Table) serverLock() (lock.Spec, error) {
	l := t.config.locking
	o := &option.Reader{Stored: t.config.stored, Overrides: l.overrides}
	needed := func(key string) string {
		value := o.Text("", key)
		if value == "" && o.Err == nil {
			o.Err = table.Usagef("the lock %s needs the writers' option %s; give it in OpenOptions.Properties", l.kind, key)
		}
		return value
	}
	spec := lock.Spec{Wait: l.wait, Session: time.Duration(positive(o, 60000, optSession)) * time.Millisecond}
	// An implicit name is a hash of the table's path as the writers spell it. Another spelling would be another lock.
	basePath := cmp.Or(o.Text("", optBasePath), t.store.URL())
	switch {
	case l.kind == lock.DynamoDB:
		spec.Scope, spec.Name = o.Text("hudi_locks", optDynamoTable), o.Text(t.config.stored[keyName], optDynamoKey)
		if l.provider == implicitDynamoDB { // the item is gone between commits, so nothing shows a wrong spelling
			spec.Name = hashOfBasePath(needed(optBasePath))
		}
		spec.Region = cmp.Or(o.Text("", optDynamoRegion), os.Getenv("AWS_REGION"), "us-east-1")
		if spec.Servers = o.Text("", optDynamoAddress); spec.Servers != "" && !strings.Contains(spec.Servers, "://") {
			spec.Servers = "https://" + spec.Servers
		}
		// These are no options of the table's, so that no stored job has them.
		given := t.options.Properties
		spec.Keys = [3]string{given["hoodie.aws.access.key"], given["hoodie.aws.secret.key"], given["hoodie.aws.session.token"]}
	case l.kind == lock.Hive:
		spec.Servers, spec.Scope, spec.Name = o.Text("", optMetastores), needed(optHiveDatabase), needed(optHiveTable)
	case l.provider == implicitZooKeeper:
		spec.Servers, spec.Scope, spec.Name = needed(optZooKeepers), "/tmp/"+hashOfBasePath(basePath), "lock_key"
		spec.IfAbsent = table.Redirectf("no writer has taken the ZooKeeper lock of the path %s; "+
			"set the option %s to the path exactly as the writers spell it", basePath, optBasePath)
	default:
		spec.Servers, spec.Scope = needed(optZooKeepers), needed(optZooKeeperPath)
		spec.Name = cmp.Or(o.Text("", optZooKeeperKey), t.config.stored[keyName])
	}
	return spec, o.Err
}

func hashOfBasePath(basePath string) string {
	if scheme, rest, _ := strings.Cut(basePath, "://"); strings.EqualFold(scheme, "s3a") {
		basePath = "s3://" + rest
	}
	digest := xxhash.NewWithSeed(0xffffffffdabadaba)
	_, _ = digest.WriteString(basePath) // a hash takes any bytes
	return fmt.Sprintf("%016X", digest.Sum64())
}
