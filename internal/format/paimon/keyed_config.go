package paimon

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/format/paimon/universal"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// The field IDs of the columns that a primary-key table's files have beside the table's own.
const (
	sequenceFieldID = 2147483646
	kindFieldID     = 2147483645
	firstKeyFieldID = 1073741823
)

// The changelog producers.
const (
	producerNone   = "none"
	producerInput  = "input"
	producerLookup = "lookup"
	producerFull   = "full-compaction"
)

// keyedConfig is what the options of a primary-key table come to.
type keyedConfig struct {
	table.Records
	// unmergeable and uncompactable are as in [table.Snapshot]. They leave the table open to all other jobs.
	unmergeable, uncompactable error

	producer string
	// hidesLevelZero is set if queries read only the levels above it.
	hidesLevelZero          bool
	keepsDeletes, wideMarks bool
	rewritesAll             bool

	policy universal.Policy
	// offPeak is the policy from one hour of the day up to another.
	offPeak                universal.Policy
	offPeakFrom, offPeakTo int
	// fullInterval is how old a bucket's top level may get. fullCommits and changelogInterval say after how many
	// commits, or how long, the whole table is due for a full compaction. Zero is no rule.
	fullInterval, changelogInterval time.Duration
	fullCommits                     int

	// A partition of a postponed table gets newBuckets, or else one for each so many rows or bytes.
	newBuckets, bucketRows, bucketBytes int64

	data, changelog fileKind
	// levels has those whose files differ from data.
	levels           map[int]fileKind
	suffixNamesCodec bool
}

// fileKind is how the files of some levels, or of the changelog, are written.
type fileKind struct {
	prefix     string
	encoding   table.Encoding
	statsModes []statsMode
}

func newKeyedConfig(schema *tableSchema, c *config) *keyedConfig {
	o := &option.Reader{Stored: schema.Options, Overrides: c.Overrides}
	k := &keyedConfig{
		producer:         o.Word(producerNone, "changelog-producer"),
		keepsDeletes:     o.Flag(false, "chain-table.enabled"),
		wideMarks:        o.Flag(false, "deletion-vectors.bitmap64"),
		rewritesAll:      o.Flag(false, "compaction.force-rewrite-all-files"),
		suffixNamesCodec: o.Flag(false, "file.suffix.include.compression"),
		newBuckets:       int64(o.Number(0, "postpone.default-bucket-num")),
		bucketRows:       int64(o.Number(0, "postpone.target-row-num-per-bucket")),
		bucketBytes:      o.Size(1<<30, "postpone.target-size-per-bucket"),
	}
	k.MergeRules, k.unmergeable = mergeRules(schema)
	k.hidesLevelZero = k.Engine == table.KeepFirst || c.deletionVectors && !o.Flag(false, "deletion-vectors.merge-on-read")
	k.Abandoned = c.writeOnly
	k.readPolicy(o)
	k.readFileKinds(o, schema, c)
	k.layOutFiles(o.Flag(false, "data-file.thin-mode"))
	k.EncodingOf = func(file table.RecordFile) table.Encoding { return k.kindOf(file).encoding }
	k.Route = func(unsorted table.Slot, buckets int64) (table.Router, error) {
		return route(schema, c, unsorted, buckets)
	}
	k.unmergeable = cmp.Or(undecodable(schema), k.unmergeable)
	k.uncompactable = cmp.Or(k.unmergeable, k.refusal(o, schema, c), unwritableFiles(schema), o.Err)
	return k
}

func (k *keyedConfig) readPolicy(o *option.Reader) {
	k.policy = universal.Policy{
		Trigger:          max(1, o.Number(5, "num-sorted-run.compaction-trigger")),
		MaxAmplification: o.Number(200, "compaction.max-size-amplification-percent"),
		SizeRatio:        o.Number(1, "compaction.size-ratio"),
		TotalSize:        o.Size(0, "compaction.total-size-threshold"),
		IncrementalSize:  o.Size(0, "compaction.incremental-size-threshold"),
		EmptiesLevelZero: k.WholeAboveZero || o.Flag(false, "compaction.force-up-level-0"),
	}
	k.offPeak = k.policy
	k.offPeak.SizeRatio += o.Number(0, "compaction.offpeak-ratio")
	k.offPeakFrom = o.Number(-1, "compaction.offpeak.start.hour")
	k.offPeakTo = o.Number(-1, "compaction.offpeak.end.hour")
	k.fullInterval = o.Duration(0, "compaction.optimization-interval")
	k.fullCommits = o.Number(0, "full-compaction.delta-commits")
	if k.producer == producerFull && k.fullCommits == 0 {
		k.changelogInterval = max(time.Nanosecond, o.Duration(0, "changelog-producer.compaction-interval"))
	}
}

func (k *keyedConfig) policyAt(now time.Time) universal.Policy {
	const day = 24
	from, to := k.offPeakFrom, k.offPeakTo
	if min(from, to) >= 0 && (now.Hour()-from+day)%day < (to-from+day)%day {
		return k.offPeak
	}
	return k.policy
}

// layOutFiles puts a copy of the key first, unless the table is thin, then the sequence number and the kind.
func (k *keyedConfig) layOutFiles(thin bool) {
	for i := 0; i < len(k.Key) && !thin; i++ {
		field := k.Schema[k.Key[i]]
		field.Name = "_KEY_" + field.Name
		field.ID += firstKeyFieldID
		k.Stored = append(k.Stored, field)
		k.Sources = append(k.Sources, k.Key[i])
	}
	for i := range k.Schema {
		c := (k.SequenceColumn() + i) % len(k.Schema)
		k.Stored = append(k.Stored, k.Schema[c])
		k.Sources = append(k.Sources, c)
	}
}

func (k *keyedConfig) readFileKinds(o *option.Reader, schema *tableSchema, c *config) {
	// kind reads the options again, with some that stand in for the general ones.
	kind := func(prefix string, instead map[string]string) fileKind {
		inner := &option.Reader{Stored: map[string]string{}}
		for _, key := range []string{"file.format", "file.compression", "metadata.stats-mode"} {
			if value := cmp.Or(instead[key], o.Text("", key)); value != "" {
				inner.Stored[key] = value
			}
		}
		made := fileKind{prefix: prefix, encoding: c.Encoding}
		made.encoding.Format = inner.Word("parquet", "file.format")
		made.encoding.Compression = o.Word(inner.Word("zstd", "file.compression"), codecOptions[made.encoding.Format])
		made.statsModes = statsModes(o, inner, schema.columns)
		o.Err = cmp.Or(o.Err, inner.Err)
		return made
	}
	k.data = kind(c.filePrefix, nil)
	k.changelog = kind(c.changelogPrefix, map[string]string{
		"file.format":         o.Text("", "changelog-file.format"),
		"file.compression":    o.Text("", "changelog-file.compression"),
		"metadata.stats-mode": o.Text("", "changelog-file.stats-mode"),
	})
	k.levels = map[int]fileKind{}
	for level, instead := range optionsByLevel(o, "file.format", "file.compression", "metadata.stats-mode") {
		k.levels[level] = kind(c.filePrefix, instead)
	}
}

// codecOptions beat file.compression.
var codecOptions = map[string]string{"parquet": "parquet.compression", "avro": "avro.codec"}

// optionsByLevel reads the forms of some options that have a value for each level, as in "0:avro,5:parquet".
func optionsByLevel(o *option.Reader, keys ...string) map[int]map[string]string {
	levels := map[int]map[string]string{}
	for _, key := range keys {
		option.Get(o, false, "a list of LEVEL:VALUE", func(list string) (bool, bool) {
			for _, item := range text.SplitList(list) {
				number, value, found := strings.Cut(item, ":")
				level, err := strconv.Atoi(strings.TrimSpace(number))
				if !found || err != nil {
					return false, false
				}
				if levels[level] == nil {
					levels[level] = map[string]string{}
				}
				levels[level][key] = strings.Trim(value, ` '"`)
			}
			return true, true
		}, key+".per.level")
	}
	return levels
}

func (k *keyedConfig) kindOf(file table.RecordFile) fileKind {
	if file.Changelog {
		return k.changelog
	}
	if kind, differs := k.levels[file.Level]; differs {
		return kind
	}
	return k.data
}

// suffixOf returns how the name of a new file ends.
func (k *keyedConfig) suffixOf(file table.RecordFile) string {
	encoding := k.kindOf(file).encoding
	if k.suffixNamesCodec {
		return "." + encoding.Compression + "." + encoding.Format
	}
	return "." + encoding.Format
}

// refusal returns why records that can be merged cannot be compacted.
func (k *keyedConfig) refusal(o *option.Reader, schema *tableSchema, c *config) error {
	formats := []string{k.data.encoding.Format, k.changelog.encoding.Format}
	for _, kind := range k.levels {
		formats = append(formats, kind.encoding.Format)
	}
	if i := slices.IndexFunc(formats, func(format string) bool { return codecOptions[format] == "" }); i >= 0 {
		return table.Unsupportedf(
			"%s data files (file.format) are not supported, only Parquet and Avro",
			strings.ToUpper(formats[i]),
		)
	}
	for key, value := range schema.Options {
		if strings.HasPrefix(key, "pk-") && strings.HasSuffix(key, ".index.columns") && strings.TrimSpace(value) != "" {
			return table.Unsupportedf("primary-key indexes (%s) are not supported: the new files would lack them", key)
		}
	}
	function := o.Word("default", "bucket-function.type")
	switch {
	case !slices.Contains([]string{producerNone, producerInput, producerLookup, producerFull}, k.producer):
		return table.Unsupportedf("the changelog-producer %q is not supported", k.producer)
	case k.producer == producerFull && k.WholeAboveZero:
		return table.Unsupportedf("changelog-producer=full-compaction is not supported together with lookups or deletion vectors")
	case k.Engine == table.KeepFirst && c.deletionVectors:
		return table.Unsupportedf("merge-engine=first-row is not supported together with deletion vectors")
	case c.topLevel < 1:
		return table.Unsupportedf("num-levels must be at least 2, or there is no level to compact into")
	case c.buckets == postponedBucket && function != "default" && function != "mod":
		return table.Unsupportedf("postponed buckets are not supported with bucket-function.type=%s", function)
	}
	return nil
}

// notices returns what a user should know before a compaction.
func (k *keyedConfig) notices() []string {
	if k.Abandoned {
		return nil
	}
	return []string{"the table does not have write-only=true, so its writers compact too, " +
		"and one that takes the same files as this run fails its commit"}
}
