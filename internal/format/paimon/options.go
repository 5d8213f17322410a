package paimon

import (
	"slices"
	"strings"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// jobOptions are those that -o may override. The others describe how the table's files lie, or mean
// nothing to Lakecomb, so to override one would be wrong or would do nothing.
var jobOptions = []string{
	"branch", "bucket-append-ordered", "clustering.columns", "clustering.incremental", "clustering.strategy",
	"commit.max-retries", "commit.max-retry-wait", "commit.min-retry-wait", "commit.timeout",
	"compaction.delete-ratio-threshold", "compaction.min.file-num", "compaction.small-file-ratio",
	"file.block-size", "file.compression", "file.compression.zstd-level",
	"manifest-sort.enabled", "manifest-sort.max-rewrite-size", "manifest-sort.partition-field",
	"manifest.compression", "manifest.full-compaction-threshold-size", "manifest.merge-min-count", "manifest.sidecar.enabled",
	"manifest.target-file-size",
	"metadata.stats-dense-store", "metadata.stats-keep-first-n-columns", "metadata.stats-mode",
	"parquet.block.size", "parquet.compression", "parquet.enable.dictionary",
	"sink.clustering.by-columns", "sink.clustering.strategy", "target-file-size",
	optRetainMin, optRetainMax, optRetainTime, optExpireLimit, "write-only",
	"compaction.max-size-amplification-percent", "compaction.size-ratio", "num-sorted-run.compaction-trigger",
	"compaction.force-rewrite-all-files", "postpone.default-bucket-num",
}

const (
	optRetainMin   = "snapshot.num-retained.min"
	optRetainMax   = "snapshot.num-retained.max"
	optRetainTime  = "snapshot.time-retained"
	optExpireLimit = "snapshot.expire.limit"
)

// createOptions are those that a new table may be given.
var createOptions = append([]string{
	"deletion-vectors.enabled", "file.format", "partition.default-name", "partition.legacy-name",
}, jobOptions[1:]...)

func statsModeOption(column string) string { return "fields." + column + ".stats-mode" }

// withStatsModes adds the options that are named after the columns.
func withStatsModes(names []string, columns table.Schema) []string {
	names = slices.Clone(names)
	for _, column := range columns {
		names = append(names, statsModeOption(column.Name))
	}
	return names
}

// Vocabulary implements [format.Format].
func (Format) Vocabulary() format.Vocabulary {
	return format.Vocabulary{
		Options:   append(slices.Clone(jobOptions), statsModeOption("*")),
		Retention: []string{optRetainMin, optRetainMax, optRetainTime, optExpireLimit, "write-only"},
		Catalogs:  true,
	}
}

// CheckOption implements [format.Format].
func (Format) CheckOption(key, value string) error {
	overrides := map[string]string{key: value}
	column := strings.TrimSuffix(strings.TrimPrefix(key, "fields."), ".stats-mode")
	c, err := newConfig(&tableSchema{columns: table.Schema{{Name: column}}}, overrides)
	if err != nil {
		return err
	}
	if err := checkCompression(c.Encoding.Compression); err != nil {
		return err
	}
	o := &option.Reader{Overrides: overrides}
	o.Duration(0, optRetainTime)
	for _, number := range []string{
		optRetainMin, optRetainMax, optExpireLimit, "compaction.max-size-amplification-percent", "compaction.size-ratio",
		"num-sorted-run.compaction-trigger", "postpone.default-bucket-num",
	} {
		o.Number(0, number)
	}
	o.Flag(false, "compaction.force-rewrite-all-files")
	return o.Err
}

// checkCompression passes one that some kind of file can have, since a table's own kind is not known yet.
func checkCompression(name string) (err error) {
	for _, kind := range []string{datafile.ORC, datafile.Avro, datafile.Parquet} {
		if err = datafile.CheckEncoding(table.Encoding{Format: kind, Compression: name}); err == nil {
			return nil
		}
	}
	return err
}
