package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"lakecomb"
	"lakecomb/internal/table"
)

func (a *app) inspect() *cobra.Command {
	command := &cobra.Command{
		Use:     "inspect TABLE",
		Short:   "Show a table's files, sizes and small files, by partition",
		Example: "  lakecomb inspect warehouse/db.db/trips",
	}
	return a.tableCommand(command, func(ctx context.Context, t *lakecomb.Table, location string) error {
		report, err := t.Inspect(ctx)
		if err != nil {
			return err
		}
		target := shellWord(location)
		if branch := command.Flag("branch").Value.String(); branch != "" {
			target += " --branch " + shellWord(branch)
		}
		if command.Flag("catalog").Changed {
			target += " --catalog …"
		}
		return a.emit(report, func(p *page) { p.inspection(report, target) })
	})
}

func (p *page) inspection(r *lakecomb.Inspection, target string) {
	if r.Version == "" {
		p.line("An empty %s table.", r.Format)
		return
	}
	p.line("A %s table at version %s. Files should be %s, and are small under %s.",
		r.Format, r.Version, table.FormatSize(r.TargetFileSize), table.FormatSize(r.SmallFileSize))
	p.line("")
	row := func(label string, t lakecomb.Totals) []string {
		return []string{label, number(t.Files), number(t.SmallFiles), table.FormatSize(t.Bytes), table.FormatSize(t.Bytes / int64(max(1, t.Files))), number(t.Rows)}
	}
	rows := [][]string{{"partition", "files", "small", "size", "average", "rows"}}
	const most = 2 * mostListed
	partitions := slices.Clone(r.Partitions)
	if len(partitions) > most {
		slices.SortStableFunc(partitions, func(a, b lakecomb.Partition) int { return cmp.Compare(b.SmallFiles, a.SmallFiles) })
	}
	for _, partition := range partitions[:min(len(partitions), most)] {
		if partition.Partition != "" {
			rows = append(rows, row(partition.Partition, partition.Totals))
		}
	}
	p.grid(5, append(rows, row("all", r.Totals))...)
	p.line("")
	if len(partitions) > most {
		p.line("These are the %d of %s partitions with the most small files; --json lists them all.", most, number(len(partitions)))
	}
	if r.DeletedRows > 0 {
		p.line("The files also hold %s.", table.Count(r.DeletedRows, "deleted row"))
	}
	switch {
	case r.Unsupported != "":
		p.line("optimize cannot rewrite this table: %s.", r.Unsupported)
	case r.FilesToRewrite == 0:
		p.line("There are no small files to merge.")
	default:
		p.line("This merges %s (%s); add --by COLS to cluster them too:", table.Count(r.FilesToRewrite, "file"), table.FormatSize(r.BytesToRewrite))
		p.line("  lakecomb optimize %s", target)
	}
}
