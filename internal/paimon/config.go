package paimon

import (
	"path"
	"strings"
	"time"

	"lakecomb/internal/paimon/manifest"
	"lakecomb/internal/paimon/sortplan"
	"lakecomb/internal/table"
)

// config is what the table's options, and the user's overrides of them, come to.
type config struct {
	table.Settings

	// buckets is positive for a table with a fixed number of buckets.
	buckets int
	paths   pathRules

	filePrefix, fileSuffix           string
	indexBesideData, deletionVectors bool

	statsModes []statsMode // by column
	denseStats bool

	manifestCodec manifest.Codec
	manifests     sortplan.Policy
	sortManifests bool
	sortField     string
	dataEvolution bool

	retries                    int
	minRetryWait, maxRetryWait time.Duration
}

var layouts = map[string]string{"auto": "", "none": "pack", "order": "sort", "zorder": "zorder", "hilbert": "hilbert"}

func newConfig(schema *tableSchema, overrides map[string]string) (*config, error) {
	o := &options{stored: schema.Options, overrides: overrides}
	c := &config{
		buckets: o.number(-1, "bucket"),
		paths: pathRules{
			fields:      schema.partitionType(),
			root:        path.Clean(o.text(".", "data-file.path-directory")),
			defaultName: o.text("__DEFAULT_PARTITION__", "partition.default-name"),
			legacy:      o.flag(true, "partition.legacy-name"),
		},
		filePrefix:      o.text("data-", "data-file.prefix"),
		fileSuffix:      ".parquet",
		indexBesideData: o.flag(false, "index-file-in-data-file-dir"),
		deletionVectors: o.flag(false, "deletion-vectors.enabled"),
		statsModes:      statsModes(o, schema.columns),
		denseStats:      o.flag(true, "metadata.stats-dense-store"),
		manifests: sortplan.Policy{
			TargetSize:    o.size(8<<20, "manifest.target-file-size"),
			FullThreshold: o.size(16<<20, "manifest.full-compaction-threshold-size"),
			MinCount:      o.number(30, "manifest.merge-min-count"),
			MaxRewrite:    o.size(256<<20, "manifest-sort.max-rewrite-size"),
		},
		sortManifests: o.flag(false, "manifest-sort.enabled"),
		sortField:     strings.TrimSpace(o.text("", "manifest-sort.partition-field")),
		dataEvolution: o.flag(false, "data-evolution.enabled"),
		retries:       o.number(10, "commit.max-retries"),
		minRetryWait:  o.duration(10*time.Millisecond, "commit.min-retry-wait"),
		maxRetryWait:  o.duration(10*time.Second, "commit.max-retry-wait"),
	}
	c.Settings = settings(o, schema)
	c.StatsLimit = func(column int) (int, string) {
		if schema.columns[column].Type.Kind == table.Binary {
			return 0, "Paimon's releases disagree on the order of binary values"
		}
		return c.statsModes[column].length, "set " + statsModeOption(schema.columns[column].Name) + "=full and rewrite with --full"
	}
	if c.buckets > 0 && o.flag(true, "bucket-append-ordered") {
		c.KeepOrder = table.Unsupportedf(
			"cannot reorder rows: the table keeps order within buckets; set bucket-append-ordered=false or use --layout pack")
	}
	if o.flag(false, "file.suffix.include.compression") {
		c.fileSuffix = "." + c.Encoding.Compression + c.fileSuffix
	}
	if o.err != nil {
		return nil, o.err
	}
	var err error
	c.manifestCodec, err = manifest.CodecFor(o.word("zstd", "manifest.compression"))
	return c, err
}

func settings(o *options, schema *tableSchema) table.Settings {
	targetSize := int64(256 << 20)
	if len(schema.PrimaryKeys) > 0 {
		targetSize = 128 << 20
	}
	return table.Settings{
		TargetFileSize: o.size(targetSize, "target-file-size"),
		SmallFileRatio: o.ratio(0.7, "compaction.small-file-ratio"),
		// Paimon's default of 5 paces a compaction that runs on every commit. Somebody who asks for
		// one expects two small files to be merged.
		MinFiles:     o.number(2, "compaction.min.file-num"),
		DeletedRatio: o.ratio(0.2, "compaction.delete-ratio-threshold"),
		ClusterBy:    table.SplitList(o.text("", "clustering.columns", "sink.clustering.by-columns")),
		Layout: option(o, "", "auto, order, zorder or hilbert", func(text string) (string, bool) {
			layout, known := layouts[strings.ToLower(text)]
			return layout, known
		}, "clustering.strategy", "sink.clustering.strategy"),
		Encoding: table.Encoding{
			Compression:  o.word("zstd", "parquet.compression", "file.compression"),
			ZstdLevel:    o.number(1, "file.compression.zstd-level"),
			NoDictionary: !o.flag(true, "parquet.enable.dictionary"),
			RowGroupSize: o.size(128<<20, "file.block-size", "parquet.block.size"),
		},
	}
}
