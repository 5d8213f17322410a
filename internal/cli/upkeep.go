package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"lakecomb"

	"github.com/spf13/cobra"

	"lakecomb/internal/dispatch/temporal"
	"lakecomb/internal/option"
	"lakecomb/internal/policy"
	"lakecomb/internal/table"
)

// upkeepFlags are those that serve and maintain share.
type upkeepFlags struct {
	command *cobra.Command
	file    string
	given   policy.Config
	remote  temporal.Options
}

func (a *app) addUpkeepFlags(command *cobra.Command, u *upkeepFlags, argument string) {
	u.command = command
	flags := command.Flags()
	flags.Var(textFlag("FILE", &u.file), "config", "limits, and policy by table pattern, in YAML; flags beat its limits")
	flags.Var(countFlag(&u.given.Concurrency), "concurrency", "most runs at once (default: 2)")
	flags.Var(sizeFlag(&u.given.Memory), "memory", memoryUsage)
	flags.Var(sizeFlag(&u.given.BytesPerHour), "bytes-per-hour", "most input to rewrite in any hour")
	flags.BoolVar(&u.given.Base.Expire, "expire", false, "also expire old versions, by each table's retention options")
	flags.Var(dirFlag(&u.given.Base.Optimize.TempDir), "temp-dir", tempDirUsage)
	a.addLogFlag(command)
	openFlags(command, &u.given.Base.Open)
	temporalFlags(command, &u.remote)
	command.Args = locationOrCatalog(argument, &u.given.Base.Open)
}

// load reads the policy file, and lets the flags beat it.
func (u *upkeepFlags) load() (config policy.Config, err error) {
	if err := u.completeBase(); err != nil {
		return config, table.Usagef("%w", err)
	}
	if u.file != "" {
		data, err := readLimited(u.file, policy.MaxFileSize)
		if err == nil {
			config, err = policy.Parse(u.file, data)
		}
		if err != nil {
			return config, table.Usagef("%s: %w", u.file, err)
		}
	}
	config.Interval = cmp.Or(u.given.Interval, config.Interval)
	config.Concurrency = cmp.Or(u.given.Concurrency, config.Concurrency)
	config.Memory = cmp.Or(u.given.Memory, config.Memory)
	config.BytesPerHour = cmp.Or(u.given.BytesPerHour, config.BytesPerHour)
	config.Base = u.given.Base
	if config.Interval != 0 && config.Interval < 10*time.Millisecond {
		return config, table.Usagef("the interval must be at least 10ms")
	}
	return config, nil
}

// completeBase checks the options, since each reaches only its own format, and a misspelt one would reach none.
// It makes the paths absolute that the pages put into commands.
func (u *upkeepFlags) completeBase() (err error) {
	base := &u.given.Base
	base.PropsFiles = propertiesFiles(u.command)
	for _, key := range slices.Sorted(maps.Keys(base.Open.Options)) {
		if err := policy.CheckOption(key, base.Open.Options[key], ""); err != nil {
			return err
		}
	}
	if base.Open.Lock != "" {
		lock, err := option.Locks().Parse(string(base.Open.Lock))
		if err != nil {
			return err
		}
		base.Open.Lock = lakecomb.Lock(lock)
	}
	if catalog := base.Open.Catalog; catalog != "" && !strings.Contains(catalog, ":") {
		if base.Open.Catalog, err = filepath.Abs(catalog); err != nil {
			return err
		}
	}
	return policy.CheckProperties(base.Open.Properties)
}

func (a *app) addLogFlag(command *cobra.Command) {
	command.Flags().Var(newFlag("NAME", func(given string) error {
		a.jsonLogs = strings.EqualFold(given, "json")
		if !a.jsonLogs && !strings.EqualFold(given, "text") {
			return errors.New("it must be text or json")
		}
		return nil
	}), "log-format", "text or json (default: text)")
}

func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.jsonLogs {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
