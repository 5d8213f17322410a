package lakecomb

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// ExplainOptions describe a query.
type ExplainOptions struct {
	// Where is an SQL condition: comparisons, BETWEEN, IN, IS NULL, AND, OR, NOT and parentheses.
	Where string
	// Version is a Paimon snapshot's ID or tag, or a Hudi instant. The default is the newest version.
	Version string
}

// Explanation is what a query reads of a table.
type Explanation struct {
	Version   string `json:"version"`
	Manifests Share  `json:"manifests"`
	Files     Share  `json:"files"`
	// RowGroups covers the Parquet files that are read, since only their footers are opened.
	RowGroups Share `json:"row_groups"`
	// Bytes counts all the columns of what is read.
	Bytes Share `json:"bytes"`
	// Paths are those of the files that are read, relative to the table.
	Paths   []string `json:"paths"`
	Notices []string `json:"notices"`
}

// Share is how much of something a query reads.
type Share struct {
	Read  int64 `json:"read"`
	Total int64 `json:"total"`
	// SkippedBy splits the rest by the rule that skips it: "partition", "bucket" or "statistics".
	SkippedBy map[string]int64 `json:"skipped_by"`
}

func newShare() Share { return Share{SkippedBy: map[string]int64{}} }

func (s *Share) add(n int64, rule table.Rule) {
	if s.Total += n; rule == "" {
		s.Read += n
	} else if n != 0 {
		s.SkippedBy[string(rule)] += n
	}
}

// Explain works out what an engine must read for a query, from metadata and Parquet footers.
func (t *Table) Explain(ctx context.Context, options ExplainOptions) (*Explanation, error) {
	e, err := t.explain(ctx, options)
	return e, t.named(err)
}

func (t *Table) explain(ctx context.Context, options ExplainOptions) (*Explanation, error) {
	opened, err := t.open(ctx, t.store, table.Scratch{})
	if err != nil {
		return nil, err
	}
	schema, _ := opened.Schema()
	where, err := table.ParsePredicate(options.Where, schema)
	if err != nil {
		return nil, err
	}
	scan, err := opened.Scan(ctx, options.Version, where)
	if err != nil {
		return nil, err
	}
	e := &Explanation{
		Version: scan.Version, Manifests: newShare(), Files: newShare(), RowGroups: newShare(), Bytes: newShare(),
		Paths: []string{}, Notices: []string{},
	}
	for _, rule := range scan.Manifests {
		e.Manifests.add(1, rule)
	}
	var parquetFiles []table.DataFile
	for _, file := range scan.Files {
		rule := scan.Skipped[file.Path]
		e.Files.add(1, rule)
		e.Bytes.add(file.Size, rule)
		if rule != "" {
			continue
		}
		if e.Paths = append(e.Paths, file.Path); path.Ext(file.Path) == ".parquet" && !file.External {
			parquetFiles = append(parquetFiles, file)
		}
	}
	slices.Sort(e.Paths)
	if others := len(e.Paths) - len(parquetFiles); others > 0 {
		e.Notices = append(e.Notices, "row groups are not counted in "+table.Count(others, "file")+" of another format or outside the table")
	}

	source := rewrite.Source{Store: t.store, Table: opened, Snapshot: scan.Snapshot, Pool: t.pool()}
	groups, err := source.RowGroupsFor(ctx, parquetFiles, where, scan.Prunable)
	if errors.Is(err, table.ErrUnsupported) || errors.Is(err, fs.ErrNotExist) {
		e.Notices = append(e.Notices, "row groups are not counted: "+err.Error())
		return e, nil
	} else if err != nil {
		return nil, err
	}
	e.RowGroups.add(groups.Read, "")
	e.RowGroups.add(groups.Total-groups.Read, table.ByStatistics)
	e.Bytes.add(-groups.SkippedBytes, "")
	e.Bytes.add(groups.SkippedBytes, table.ByStatistics)
	return e, nil
}
