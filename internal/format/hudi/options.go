package hudi

import (
	"cmp"
	"slices"
	"strings"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format"
	"lakecomb/internal/format/hudi/deltalog"
	"lakecomb/internal/lock"
	"lakecomb/internal/table"
)

// Properties of a table.
const (
	keyName            = "hoodie.table.name"
	keyVersion         = "hoodie.table.version"
	keyChecksum        = "hoodie.table.checksum"
	keyType            = "hoodie.table.type"
	keyCreateSchema    = "hoodie.table.create.schema"
	keyPartitionFields = "hoodie.table.partition.fields"
	keyRecordKeyFields = "hoodie.table.recordkey.fields"
	keyGeneratorType   = "hoodie.table.keygenerator.type"
	keyGeneratorClass  = "hoodie.table.keygenerator.class"
	keyIndexes         = "hoodie.table.metadata.partitions"
	keyIndexDefs       = "hoodie.table.index.defs.path"
	keyBaseFormat      = "hoodie.table.base.file.format"
	keyMetaFields      = "hoodie.populate.meta.fields"
	keyMergeMode       = "hoodie.record.merge.mode"
	keyTimelinePath    = "hoodie.timeline.path"
	keyHistoryPath     = "hoodie.timeline.history.path"
	keyArchivePath     = "hoodie.archivelog.folder"
	keySlashedDates    = "hoodie.datasource.write.slash.separated.date.partitioning"
	keyHiveStyle       = "hoodie.datasource.write.hive_style_partitioning"
	keyURLEncode       = "hoodie.datasource.write.partitionpath.urlencode"
	keyDropPartitions  = "hoodie.datasource.write.drop.partition.columns"
)

// Options of a writer.
const (
	strategy          = "hoodie.clustering.plan.strategy."
	optSmallFile      = strategy + "small.file.limit"
	optTargetSize     = strategy + "target.file.max.bytes"
	optGroupSize      = strategy + "max.bytes.per.group"
	optGroups         = strategy + "max.num.groups"
	optLoneFiles      = strategy + "single.group.clustering.enabled"
	optSortColumns    = strategy + "sort.columns"
	optSliceOrder     = strategy + "file.slices.sort.by"
	optSelected       = strategy + "partition.selected"
	optPattern        = strategy + "partition.regex.pattern"
	optLookBack       = strategy + "daybased.lookback.partitions"
	optSkipLatest     = strategy + "daybased.skipfromlatest.partitions"
	optFirstPartition = strategy + "cluster.begin.partition"
	optLastPartition  = strategy + "cluster.end.partition"
	optFilterMode     = "hoodie.clustering.plan.partition.filter.mode"
	optOldestFirst    = "hoodie.clustering.earlier_instants_first"
	optExecutor       = "hoodie.clustering.execution.strategy.class"
	optLayout         = "hoodie.layout.optimize.strategy"
	optCodec          = "hoodie.parquet.compression.codec"
	optRowGroupSize   = "hoodie.parquet.block.size"
	optDictionary     = "hoodie.parquet.dictionary.enabled"
	optMaxFileSize    = "hoodie.parquet.max.file.size"
	optORCCodec       = "hoodie.orc.compression.codec"
	optStripeSize     = "hoodie.orc.stripe.size"
	optZstdLevel      = "parquet.compression.codec.zstd.level"
	optBloomEntries   = "hoodie.index.bloom.num_entries"
	optBloomRate      = "hoodie.index.bloom.fpp"
	optBloomMax       = "hoodie.bloom.index.filter.dynamic.max.entries"
	optIndexType      = "hoodie.index.type"
	optIndexClass     = "hoodie.index.class"
	optFlinkIndexType = "index.type"
	optFlinkOperation = "write.operation"
	optRollingKeys    = "hoodie.write.rolling.metadata.keys"
	optReadCalendar   = "spark.sql.parquet.datetimeRebaseModeInRead"
	optStatsColumns   = "hoodie.metadata.index.column.stats.column.list"

	locks           = "hoodie.write.lock."
	optLockProvider = locks + "provider"
	optLockWait     = locks + "wait_time_ms"
	optLockPath     = locks + "filesystem.path"
	optLockExpiry   = locks + "filesystem.expire"
	optLockValidity = locks + "storage.validity.timeout.secs"
	optLockRenewal  = locks + "storage.renew.interval.secs"

	optNewVersion     = "hoodie.write.table.version"
	optNewRecordKey   = "hoodie.datasource.write.recordkey.field"
	optNewOrdering    = "hoodie.datasource.write.precombine.field"
	optNewMetadata    = "hoodie.metadata.enable"
	optNewColumnStats = "hoodie.metadata.index.column.stats.enable"
)

// Options of a writer's table services. Hudi 1 renamed those of the cleaner.
const (
	optServices       = "hoodie.table.services.enabled"
	optOperations     = "hoodie.allow.operation.metadata.field"
	optFlinkChangelog = "changelog.enabled"

	optTrigger            = "hoodie.compact.inline.trigger.strategy"
	optDeltaCommits       = "hoodie.compact.inline.max.delta.commits"
	optDeltaSeconds       = "hoodie.compact.inline.max.delta.seconds"
	optCompactionStrategy = "hoodie.compaction.strategy"
	optTargetIO           = "hoodie.compaction.target.io"
	optLogSizeThreshold   = "hoodie.compaction.logfile.size.threshold"
	optLogCountThreshold  = "hoodie.compaction.logfile.num.threshold"
	optNewestPartitions   = "hoodie.compaction.daybased.target.partitions"
	optCompactionPattern  = "hoodie.compaction.partition.path.regex"

	optCleanPolicy, optOldCleanPolicy   = "hoodie.clean.policy", "hoodie.cleaner.policy"
	optKeepCommits, optOldKeepCommits   = "hoodie.clean.commits.retained", "hoodie.cleaner.commits.retained"
	optKeepVersions, optOldKeepVersions = "hoodie.clean.fileversions.retained", "hoodie.cleaner.fileversions.retained"
	optKeepHours, optOldKeepHours       = "hoodie.clean.hours.retained", "hoodie.cleaner.hours.retained"
	optFailedWrites, optOldFailedWrites = "hoodie.clean.failed.writes.policy", "hoodie.cleaner.policy.failed.writes"

	optMinActive      = "hoodie.keep.min.commits"
	optMaxActive      = "hoodie.keep.max.commits"
	optBeatInterval   = "hoodie.client.heartbeat.interval_in_ms"
	optBeatMisses     = "hoodie.client.heartbeat.tolerable.misses"
	optMetadataDeltas = "hoodie.metadata.compact.max.delta.commits"
)

// serviceOptions are those that say how a table is compacted, cleaned and archived.
var serviceOptions = append(
	deltalog.Options(),
	optServices,
	optOperations,
	optFlinkChangelog,
	optTrigger,
	optDeltaCommits,
	optDeltaSeconds,
	optCompactionStrategy,
	optTargetIO,
	optLogSizeThreshold,
	optLogCountThreshold,
	optNewestPartitions,
	optCompactionPattern,
	optCleanPolicy,
	optOldCleanPolicy,
	optKeepCommits,
	optOldKeepCommits,
	optKeepVersions,
	optOldKeepVersions,
	optKeepHours,
	optOldKeepHours,
	optFailedWrites,
	optOldFailedWrites,
	optMinActive,
	optMaxActive,
	optBeatInterval,
	optBeatMisses,
	optMetadataDeltas,
)

// jobOptions are those that -o may override. The others describe how the table's files lie, or mean
// nothing to Lakecomb.
var jobOptions = []string{
	optSmallFile, optTargetSize, optGroupSize, optGroups, optLoneFiles, optSortColumns, optSliceOrder, optOldestFirst,
	optSelected, optPattern, optFilterMode, optLookBack, optSkipLatest, optFirstPartition, optLastPartition,
	optExecutor, optLayout, optCodec, optRowGroupSize, optDictionary, optMaxFileSize, optZstdLevel,
	optORCCodec, optStripeSize,
	optBloomEntries, optBloomRate, optBloomMax, optIndexType, optIndexClass, optFlinkIndexType, optFlinkOperation,
	optStatsColumns, optRollingKeys, optReadCalendar,
	optLockProvider, optLockWait, optLockPath, optLockExpiry, optLockValidity, optLockRenewal,
}

// createOptions say what kind of table to make. It may also be given those of a job, to keep.
var createOptions = []string{
	keyName,
	keyType,
	keyHiveStyle,
	optNewVersion,
	optNewRecordKey,
	optNewOrdering,
	optNewMetadata,
	optNewColumnStats,
}

// Vocabulary implements [format.Format].
func (Format) Vocabulary() format.Vocabulary {
	return format.Vocabulary{
		Options: slices.Concat(jobOptions, serviceOptions, serverLockOptions),
		Retention: []string{
			optCleanPolicy, optOldCleanPolicy, optKeepCommits, optOldKeepCommits, optKeepVersions, optOldKeepVersions,
			optKeepHours, optOldKeepHours, optMinActive, optMaxActive, optServices,
		},
		Locks: []string{lock.Storage, lock.FileSystem, lock.ZooKeeper, lock.Hive, lock.DynamoDB},
	}
}

// CheckOption implements [format.Format].
func (Format) CheckOption(key, value string) error {
	c, err := newConfig(nil, map[string]string{key: value}, "")
	if err != nil {
		return err
	}
	if key == optORCCodec {
		return datafile.CheckEncoding(table.Encoding{Format: datafile.ORC, Compression: strings.ToLower(value)})
	}
	return cmp.Or(c.badServiceOption, datafile.CheckEncoding(c.settings.Encoding))
}
