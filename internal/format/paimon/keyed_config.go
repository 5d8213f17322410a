package paimon

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format/paimon/universal"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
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
	levels map[int]fileKind
}

func newKeyedConfig(schema *tableSchema, c *config) *keyedConfig {
	o := &option.Reader{Stored: schema.Options, Overrides: c.Overrides}
	k := &keyedConfig{
		producer:     o.Word(producerNone, "changelog-producer"),
		keepsDeletes: o.Flag(false, "chain-table.enabled"),
		wideMarks:    o.Flag(false, "deletion-vectors.bitmap64"),
		rewritesAll:  o.Flag(false, "compaction.force-rewrite-all-files"),
		newBuckets:   int64(o.Number(0, "postpone.default-bucket-num")),
		bucketRows:   int64(o.Number(0, "postpone.target-row-num-per-bucket")),
		bucketBytes:  o.Size(1<<30, "postpone.target-size-per-bucket"),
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

// refusal returns why records that can be merged cannot be compacted.
func (k *keyedConfig) refusal(o *option.Reader, schema *tableSchema, c *config) error {
	for _, encoding := range k.encodings() {
		if err := datafile.CheckKind(encoding.Format); err != nil {
			return fmt.Errorf("file.format: %w", err)
		}
	}
	for key, value := range schema.Options {
		if strings.HasPrefix(key, "pk-") && strings.HasSuffix(key, ".index.columns") && strings.TrimSpace(value) != "" {
			return table.Redirectf("primary-key indexes (%s) are not supported: the new files would lack them; "+
				"remove the option, or leave this table to Paimon's own compaction", key)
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
