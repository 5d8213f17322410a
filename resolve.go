package lakecomb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lakecomb/internal/layout"
	"lakecomb/internal/parquet"
	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// minTargetFileSize catches a size given without its unit. A Parquet footer alone is about this long.
const minTargetFileSize = 1 << 10

// resolve checks the options against the table, and fills in what they leave open from its settings.
func resolve(source rewrite.Source, options OptimizeOptions) (*run, error) {
	if source.Snapshot.Unwritable != nil {
		return nil, source.Snapshot.Unwritable
	}
	if min(options.TargetFileSize, options.SmallFileSize, options.MaxGroupSize, int64(options.MaxGroups), options.MaxBytes) < 0 {
		return nil, table.Usagef("a size or a limit is negative")
	}
	settings := source.Table.Settings()
	target := cmp.Or(options.TargetFileSize, settings.TargetFileSize)
	if target < minTargetFileSize {
		return nil, table.Usagef("a target file size of %s is under the minimum of 1 KiB; add a unit, as in %dMB", table.FormatSize(target), target)
	}
	output, err := outputFor(source.Snapshot.Schema, settings)
	if err != nil {
		return nil, err
	}
	output.NoVerify = options.NoVerify
	policy := plan.PolicyOf(settings, target)
	policy.SmallFileSize = cmp.Or(options.SmallFileSize, policy.SmallFileSize)
	policy.Full, policy.OldestFirst = options.Full, options.OldestFirst
	policy.MaxGroupSize, policy.MaxGroups, policy.MaxBytes = options.MaxGroupSize, options.MaxGroups, options.MaxBytes
	r := &run{
		options: options,
		job:     rewrite.Job{Source: source, Output: output, TargetFileSize: target},
		policy:  policy,
		// The rest is for pages on their way in and out.
		budget: max(1, cmp.Or(options.Memory, work.DefaultMemory())/4*3),
	}
	if err := r.resolveLayout(settings); err != nil {
		return nil, err
	}
	r.files, err = choosePartitions(source.Snapshot, options.Partitions, options.Where)
	return r, err
}

func outputFor(schema table.Schema, settings table.Settings) (rewrite.Output, error) {
	encoder, err := parquet.NewEncoder(schema, settings.Encoding)
	return rewrite.Output{Encoder: encoder, RowGroupSize: settings.Encoding.RowGroupSize}, err
}

func (r *run) notice(format string, args ...any) {
	r.notices = append(r.notices, fmt.Sprintf(format, args...))
}

// parseLayout also takes the formats' own names for the layouts.
func parseLayout(name Layout) (Layout, error) {
	layouts := []string{string(Auto), layout.Pack, layout.Sort, layout.ZOrder, layout.Hilbert, layout.KD}
	word := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(string(cmp.Or(name, Auto)))), "-", "")
	if word == "order" || word == "linear" {
		return Sort, nil
	}
	if !slices.Contains(layouts, word) {
		return "", table.Usagef("unknown layout %q; %s", name, table.Suggest(word, layouts))
	}
	return Layout(word), nil
}

func (r *run) resolveLayout(settings table.Settings) error {
	chosen, err := parseLayout(r.options.Layout)
	if err != nil {
		return err
	}
	asked := len(r.options.By) > 0 || chosen != Auto
	by, err := r.keyColumns(settings, chosen)
	if err != nil {
		return err
	}
	if chosen == Auto {
		chosen = autoLayout(Layout(settings.Layout), len(by), asked)
	}
	switch {
	case chosen == Pack && len(r.options.By) > 0:
		return table.Usagef("the layout pack leaves rows in their order, so it takes no --by")
	case chosen == Pack:
		by = nil
	case len(by) == 0:
		return table.Usagef("the layout %s needs columns; name them with --by", chosen)
	case settings.KeepOrder != nil && asked:
		return settings.KeepOrder
	case settings.KeepOrder != nil:
		r.notice("the table's clustering columns are not used: %v", settings.KeepOrder)
		chosen, by = Pack, nil
	}
	r.job.Layout, r.job.By = string(chosen), by
	return nil
}

func autoLayout(tables Layout, columns int, asked bool) Layout {
	switch {
	case columns == 0:
		return Pack
	case tables != "" && (tables != Pack || !asked):
		return tables
	case columns == 1:
		return Sort
	}
	return KD
}

func (r *run) keyColumns(settings table.Settings, chosen Layout) ([]int, error) {
	snapshot := r.job.Snapshot
	isPartition := func(column int) bool { return slices.Contains(snapshot.PartitionColumns, column) }
	by, err := snapshot.Schema.FindAll(r.options.By)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(by, isPartition); i >= 0 {
		return nil, table.Usagef("column %q is a partition column: a file holds only one of its values, so leave it out of --by", snapshot.Schema[by[i]].Name)
	}
	if len(by) == 0 && chosen != Pack {
		if by, err = snapshot.Schema.FindAll(settings.ClusterBy); err != nil {
			return nil, fmt.Errorf("the table's clustering columns: %w", err)
		}
		by = slices.DeleteFunc(by, isPartition)
	}
	if len(by) > layout.MaxColumns {
		return nil, table.Usagef("cannot cluster by %d columns; the limit is %d", len(by), layout.MaxColumns)
	}
	return by, nil
}
