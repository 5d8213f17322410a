package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lakecomb"
	"lakecomb/internal/dispatch/temporal"
	"lakecomb/internal/service"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

const tokenVariable = "LAKECOMB_TOKEN"

func (a *app) serve() *cobra.Command {
	var given service.Config
	var remote temporal.Options
	var file, listen, token string
	command := &cobra.Command{
		Use:   "serve WAREHOUSE",
		Short: "Keep every table of a warehouse in shape",
		Long: `Watch the tables under a folder or in a catalog, and run optimize, compact and manifests on those that gain
most. Each table's own options decide how, unless --config says otherwise. With --catalog, WAREHOUSE
may name a database or be left out.

A page, a JSON API, /metrics and /healthz are served at --listen. Any address but a loopback one
needs a token, from ` + tokenVariable + ` or --token-file.`,
		Example: `  lakecomb serve warehouse
  lakecomb serve s3://lake/warehouse --lock none --config policy.yaml --bytes-per-hour 200GB
  lakecomb serve --catalog https://catalog.example --listen :8040 --token-file token`,
	}
	flags := command.Flags()
	flags.Var(textFlag("FILE", &file), "config", "limits, and policy by table pattern, in YAML; flags beat its limits")
	flags.Var(textFlag("HOST:PORT", &listen), "listen", "where to serve HTTP (default: 127.0.0.1:8040)")
	flags.Var(secretFlag(&token), "token-file", "a file that holds the token which requests must carry")
	flags.Var(ageFlag(&given.Interval), "interval", "how often to look at each table (default: 1m)")
	flags.Var(countFlag(&given.Concurrency), "concurrency", "most runs at once (default: 2)")
	flags.Var(sizeFlag(&given.Memory), "memory", memoryUsage)
	flags.Var(sizeFlag(&given.BytesPerHour), "bytes-per-hour", "most input to rewrite in any hour")
	flags.BoolVar(&given.Base.Expire, "expire", false, "also expire Paimon's old snapshots, by each table's retention options")
	flags.Var(dirFlag(&given.Base.Optimize.TempDir), "temp-dir", tempDirUsage)
	openFlags(command, &given.Base.Open)
	temporalFlags(command, &remote)
	command.Args = locationOrCatalog("WAREHOUSE", &given.Base.Open)
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		config, err := loadConfig(file, given)
		if err != nil {
			return err
		}
		token = cmp.Or(token, strings.TrimSpace(os.Getenv(tokenVariable)))
		listener, err := listenAt(cmp.Or(listen, "127.0.0.1:8040"), token)
		if err != nil {
			return err
		}
		defer listener.Close()
		limitThreads(config.Base.Open.Threads)
		a.limitRowMemory(config.Memory)
		return a.dispatching(ctx, remote, config.Base.Optimize.DryRun, &config.Base.Optimize.Dispatcher, func() error {
			warehouse := lakecomb.NewWarehouse(strings.Join(args, ""), config.Base.Open)
			return a.runService(ctx, service.New(warehouse, config, a.logger(slog.LevelInfo)), listener, token)
		})
	})
	return command
}

func (a *app) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

func loadConfig(file string, given service.Config) (config service.Config, err error) {
	if file != "" {
		data, err := readLimited(file, service.MaxConfigSize)
		if err == nil {
			config, err = service.ParseConfig(data)
		}
		if err != nil {
			return config, table.Usagef("%s: %w", file, err)
		}
	}
	config.Interval = cmp.Or(given.Interval, config.Interval)
	config.Concurrency = cmp.Or(given.Concurrency, config.Concurrency)
	config.Memory = cmp.Or(given.Memory, config.Memory)
	config.BytesPerHour = cmp.Or(given.BytesPerHour, config.BytesPerHour)
	config.Base = given.Base
	if config.Interval != 0 && config.Interval < 10*time.Millisecond {
		return config, table.Usagef("the interval must be at least 10ms")
	}
	return config, nil
}

func listenAt(address, token string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, table.Usagef("--listen has the form HOST:PORT, as in 127.0.0.1:8040")
	}
	if token == "" && !service.Loopback(host) {
		return nil, table.Usagef(
			"other machines could reach %s, so it needs a token; set %s or give --token-file",
			address,
			tokenVariable,
		)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

func (a *app) runService(ctx context.Context, s *service.Service, listener net.Listener, token string) error {
	running, stop := context.WithCancelCause(ctx)
	server := &http.Server{Handler: s.Handler(token), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { stop(server.Serve(listener)) }()
	defer server.Close()
	url := "http://" + listener.Addr().String()
	err := s.Run(running, func(tables int) {
		_ = a.emit(
			map[string]any{"url": url, "tables": tables},
			func(p *page) { p.line("Watching %s; see %s", text.Count(tables, "table"), url) },
		)
	})
	if ctx.Err() != nil && errors.Is(cmp.Or(err, ctx.Err()), context.Canceled) {
		return nil // a signal is how a service ends
	}
	return cmp.Or(err, context.Cause(running))
}
