// Package metastore is a client of the few calls of a Hive metastore that Lakecomb needs, for its catalog and its locks.
// It must not know any table format.
package metastore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/jcmturner/gokrb5/v8/client"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/hadoop/kerberos"
	"lakecomb/internal/retry"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

const (
	dialTimeout = 5 * time.Second
	callTimeout = 2 * time.Minute
	maxReply    = 64 << 20
)

// Client holds no connection between calls. It is safe for concurrent use.
type Client struct {
	// addresses are tried in their order.
	addresses []string
	// kerberos is nil unless the metastore asks for it. service is then the metastore's principal.
	kerberos *client.Client
	service  string
	framed   bool
}

// New takes a list of thrift:// URIs, or with none those of hive-site.xml. The settings beat that file's.
func New(uris, configFolder string, settings map[string]string) (*Client, error) {
	folders := []string{
		configFolder,
		os.Getenv("HIVE_CONF_DIR"),
		hadoop.Under("HIVE_HOME", "conf"),
		os.Getenv("SPARK_CONF_DIR"),
		hadoop.Under("SPARK_HOME", "conf"),
	}
	config, err := hadoop.Load(append(folders, hadoop.Folders()...), "hive-site.xml")
	if err != nil {
		return nil, err
	}
	maps.Copy(config, settings)
	c := &Client{framed: strings.EqualFold(config["hive.metastore.thrift.framed.transport.enabled"], "true")}
	for _, uri := range text.SplitList(cmp.Or(uris, config["hive.metastore.uris"])) {
		parsed, err := url.Parse(uri)
		if err != nil || !strings.EqualFold(parsed.Scheme, "thrift") || parsed.Hostname() == "" || parsed.User != nil {
			return nil, table.Usagef("a Hive metastore's address has the form thrift://host:9083")
		}
		c.addresses = append(c.addresses, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "9083")))
	}
	switch {
	case len(c.addresses) == 0:
		return nil, table.Usagef("no Hive metastore is named, and no hive-site.xml in HIVE_CONF_DIR has hive.metastore.uris")
	case strings.EqualFold(config["hive.metastore.use.SSL"], "true"):
		return nil, table.Unsupportedf("a Hive metastore behind TLS (hive.metastore.use.SSL) is not supported")
	case strings.EqualFold(config["hive.metastore.sasl.enabled"], "true"):
		c.service, _, _ = strings.Cut(cmp.Or(config["hive.metastore.kerberos.principal"], "hive/_HOST"), "@")
		c.kerberos, err = kerberos.LogIn()
	}
	return c, err
}

// exception is one that a call declares, by its place among those.
type exception struct {
	place   int16
	message string
}

func (e exception) Error() string { return "the Hive metastore replied: " + e.message }

func isException(err error, place int16) bool {
	found, is := errors.AsType[exception](err)
	return is && found.place == place
}

// noReply is the failure of a call that the metastore may have carried out.
type noReply struct{ error }

func (e noReply) Unwrap() error { return e.error }

// callOnce returns the reply's one field.
func (c *Client) callOnce(ctx context.Context, method string, arguments record) (record, error) {
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	limits := &thrift.TConfiguration{MaxMessageSize: maxReply, MaxFrameSize: maxReply}
	var transport thrift.TTransport = thrift.NewStreamTransport(io.LimitReader(connection, maxReply), connection)
	if c.kerberos != nil || c.framed {
		transport = thrift.NewTFramedTransportConf(transport, limits)
	}
	reply, err := exchange(ctx, thrift.NewTBinaryProtocolConf(transport, limits), method, arguments)
	if _, refused := errors.AsType[thrift.TApplicationException](err); refused {
		return nil, fmt.Errorf("the Hive metastore refused %s: %w", method, err)
	}
	if err != nil {
		hint := "; if it asks for Kerberos, set HIVE_CONF_DIR to the folder of its hive-site.xml"
		return nil, noReply{cmp.Or(ctx.Err(), table.WithAdvice(fmt.Errorf("no reply from the Hive metastore: %w%s", err, hint)))}
	}
	for place := range reply {
		if place > 0 {
			line, _, _ := strings.Cut(get[string](get[record](reply, place), 1), "\n")
			return nil, exception{place, line}
		}
	}
	return reply, nil
}

func exchange(ctx context.Context, p thrift.TProtocol, method string, arguments record) (record, error) {
	if err := errors.Join(p.WriteMessageBegin(ctx, method, thrift.CALL, 1), write(ctx, p, arguments), p.Flush(ctx)); err != nil {
		return nil, errors.New(err.Error())
	}
	_, kind, _, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return nil, errors.New(err.Error())
	}
	reply, err := readRecord(ctx, p, 0)
	if err != nil {
		return nil, errors.New(err.Error())
	}
	if kind == thrift.EXCEPTION {
		return nil, thrift.NewTApplicationException(get[int32](reply, 2), get[string](reply, 1))
	}
	return reply, nil
}

// call is for one that does no harm when it is made twice.
func (c *Client) call(ctx context.Context, method string, arguments record) (reply record, err error) {
	err = retry.Policy{FirstWait: 200 * time.Millisecond, LongestWait: time.Second, Attempts: 3}.Do(ctx, func() error {
		reply, err = c.callOnce(ctx, method, arguments)
		if _, lost := errors.AsType[noReply](err); lost {
			return retry.Again(err)
		}
		return err
	})
	return reply, err
}

func (c *Client) connect(ctx context.Context) (connection net.Conn, err error) {
	for _, address := range c.addresses {
		if connection, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address); err != nil {
			continue
		}
		if err = connection.SetDeadline(time.Now().Add(callTimeout)); err == nil && c.kerberos != nil {
			host, _, _ := net.SplitHostPort(address)
			err = authenticate(connection, c.kerberos, strings.ReplaceAll(c.service, "_HOST", strings.ToLower(host)))
		}
		if err == nil {
			return connection, nil
		}
		_ = connection.Close()
	}
	return nil, fmt.Errorf("cannot reach the Hive metastore: %w", err)
}
