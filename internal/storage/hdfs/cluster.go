// Package hdfs is the store of a folder in Hadoop's distributed file system.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/hadoop/kerberos"
	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const (
	dialTimeout = 5 * time.Second
	// replyTimeout bounds the wait for a name node's reply, and for one read or write of a data node.
	replyTimeout = 2 * time.Minute
	usualPort    = "8020"
)

// failOver outlasts the switch to another name node.
var failOver = retry.Policy{FirstWait: 200 * time.Millisecond, LongestWait: 3 * time.Second, Within: time.Minute}

// Backend opens hdfs:// URLs. The stores in one cluster share their connection.
type Backend struct {
	Access hadoop.Access

	mu       sync.Mutex
	clusters map[string]*cluster
}

// cluster is a name service, or a single name node.
type cluster struct {
	name   string
	client *hdfs.Client
	// New files get these, as Java's client would give them.
	replication int
	blockSize   int64
	umask       fs.FileMode
}

// At implements [storage.Backend]. A URL without a host is in the cluster of fs.defaultFS.
func (b *Backend) At(_ context.Context, location string) (storage.Store, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, folder, _ := strings.Cut(rest, "/")
	if strings.Contains(name, "@") {
		return nil, table.Usagef("an HDFS URL has the form hdfs://name-node:port/path or hdfs://name-service/path")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.clusters[name] == nil {
		found, err := b.connect(name)
		if err != nil {
			return nil, err
		}
		if b.clusters == nil {
			b.clusters = map[string]*cluster{}
		}
		b.clusters[name] = found
	}
	return &Store{b.clusters[name], path.Clean("/" + folder)}, nil
}

func (b *Backend) connect(name string) (*cluster, error) {
	config, err := b.Access.Settings()
	if err != nil {
		return nil, err
	}
	if usual, err := url.Parse(config["fs.defaultFS"]); name == "" && err == nil && usual.Scheme == "hdfs" {
		name = usual.Host
	}
	if name == "" {
		return nil, table.Usagef("the URL names no cluster, and fs.defaultFS in HADOOP_CONF_DIR names none of HDFS")
	}
	options, err := optionsFor(name, config)
	if err != nil {
		return nil, err
	}
	c := &cluster{name: name}
	var defaults hdfs.ServerDefaults
	if c.client, err = hdfs.NewClient(options); err == nil {
		defaults, err = c.client.ServerDefaults()
	}
	if err != nil {
		return nil, table.WithAdvice(
			fmt.Errorf("cannot reach HDFS at %s: %w; check the URL and HADOOP_CONF_DIR", name, causeOf(err)),
		)
	}
	replication, _ := strconv.Atoi(config["dfs.replication"])
	c.replication, c.blockSize, c.umask = cmp.Or(replication, defaults.Replication), defaults.BlockSize, 0o022
	if umask, err := strconv.ParseUint(config["fs.permissions.umask-mode"], 8, 9); err == nil {
		c.umask = fs.FileMode(umask)
	}
	return c, nil
}

func optionsFor(name string, config hadoop.Config) (options hdfs.ClientOptions, err error) {
	options = hdfs.ClientOptionsFromConf(hadoopconf.HadoopConf(config))
	if options.Addresses = hadoopconf.HadoopConf(config).NamenodesForNameservice(name); len(options.Addresses) == 0 {
		if _, _, err := net.SplitHostPort(name); err != nil {
			name += ":" + usualPort
		}
		options.Addresses = []string{name}
	}
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	options.NamenodeDialFunc, options.DatanodeDialFunc = dial, dial
	options.NamenodeReadTimeout, options.NamenodeWriteTimeout = replyTimeout, replyTimeout
	if options.KerberosClient == nil {
		options.User = hadoop.User()
		return options, nil
	}
	options.KerberosClient, err = kerberos.LogIn()
	return options, err
}

// refusal is an exception of a name node.
type refusal interface {
	error
	hdfs.Error
}

// causeOf leaves out the operation, the whole path and Java's stack.
func causeOf(err error) error {
	if failure, found := errors.AsType[*fs.PathError](err); found {
		err = failure.Err
	}
	if remote, found := errors.AsType[refusal](err); found {
		line, _, _ := strings.Cut(remote.Message(), "\n")
		return fmt.Errorf("HDFS replied %s: %s", exceptionOf(remote), line)
	}
	return err
}

// exceptionOf returns the short name of the Java exception with which a name node refused, if it did.
func exceptionOf(err error) string {
	if remote, found := errors.AsType[refusal](err); found {
		return strings.TrimPrefix(path.Ext(remote.Exception()), ".")
	}
	return ""
}

// answered reports whether an error is a name node's last word, and not one of the way to it.
func answered(err error) bool {
	for _, known := range []error{fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid} {
		if errors.Is(err, known) {
			return true
		}
	}
	exception := exceptionOf(err)
	return exception != "" && exception != "RetriableException" && exception != "StandbyException"
}

// repeat runs an operation that does no harm when it runs twice, until a name node answers.
func repeat(ctx context.Context, name string, operation func() error) error {
	err := failOver.Do(ctx, func() error {
		err := operation()
		if err != nil && !answered(err) {
			return retry.Again(err)
		}
		return err
	})
	return named(name, err)
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return &storage.FileError{Name: name, Cause: causeOf(err)}
}
