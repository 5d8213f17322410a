package deltalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// The properties and options that say how records merge.
const (
	keyMode           = "hoodie.record.merge.mode"
	keyPayload        = "hoodie.compaction.payload.class"
	keyLegacyPayload  = "hoodie.table.legacy.payload.class"
	keyStrategy       = "hoodie.record.merge.strategy.id"
	keyOldStrategy    = "hoodie.compaction.record.merger.strategy"
	keyOrderingFields = "hoodie.table.ordering.fields"
	keyPrecombine     = "hoodie.table.precombine.field"
	keyPartialMode    = "hoodie.table.partial.update.mode"
	propertyPrefix    = "hoodie.record.merge.property."

	optMode         = "hoodie.write.record.merge.mode"
	optPayload      = "hoodie.datasource.write.payload.class"
	optFlinkPayload = "payload.class"
	optPrecombine   = "hoodie.datasource.write.precombine.field"
	optMergers      = "hoodie.write.record.merge.custom.implementation.classes"
	optOldMergers   = "hoodie.datasource.write.record.merger.impls"
	optDeleteField  = "hoodie.payload.delete.field"
	optDeleteMarker = "hoodie.payload.delete.marker"
	optPositions    = "hoodie.merge.use.record.positions"
)

// Options returns the writers' options that [NewRules] takes.
func Options() []string {
	return []string{
		keyMode, keyPayload, optMode, optPayload, optFlinkPayload, optPrecombine, optMergers, optOldMergers,
		optDeleteField, optDeleteMarker, optPositions,
	}
}

// Hudi's own ways to merge.
const (
	classPrefix      = "org.apache.hudi.common.model."
	overwritePayload = classPrefix + "OverwriteWithLatestAvroPayload"
	defaultPayload   = classPrefix + "DefaultHoodieRecordPayload"
	eventTimePayload = classPrefix + "EventTimeAvroPayload"

	eventTimeStrategy  = "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5"
	commitTimeStrategy = "ce9acb64-bde0-424c-9b91-f6ebba25356d"
	payloadStrategy    = "00000000-0000-0000-0000-000000000000"
)

// Rules say how a table's records merge.
type Rules struct {
	// Refusal says why Lakecomb cannot merge them.
	Refusal error
	// Assumed says what Lakecomb took for granted, if the table does not state it.
	Assumed string

	// payload is set if they merge as in Hudi 0.x, which goes by that class.
	payload string
	// orderBy is empty if the last record wins.
	orderBy                   []string
	deleteField, deleteMarker string
	usePositions              bool
}

// NewRules reads the table's properties, and the writers' options where those are silent.
func NewRules(o *option.Reader, version int) Rules {
	stored := &option.Reader{Stored: o.Stored}
	given := &option.Reader{Overrides: o.Overrides}
	r := Rules{
		orderBy:      text.SplitList(cmp.Or(stored.Text("", keyOrderingFields, keyPrecombine), given.Text("", optPrecombine))),
		deleteField:  o.Text("", optDeleteField, propertyPrefix+optDeleteField),
		deleteMarker: o.Text("", optDeleteMarker, propertyPrefix+optDeleteMarker),
		usePositions: o.Flag(true, optPositions),
	}
	statedPayload := strings.TrimSpace(stored.Text("", keyPayload, keyLegacyPayload))
	givenPayload := strings.TrimSpace(given.Text("", optPayload, keyPayload, optFlinkPayload))
	payload := cmp.Or(givenPayload, statedPayload)
	statedMode, givenMode := stored.Word("", keyMode), given.Word("", keyMode, optMode)
	mode := cmp.Or(statedMode, givenMode)

	r.Refusal = cmp.Or(
		checkStandard(o, mode, statedPayload, givenPayload),
		checkAgree("merge mode", statedMode, givenMode),
		checkAgree("payload", modeOf(statedPayload), modeOf(givenPayload)),
	)
	if version < 8 && mode == "" {
		r.payload = cmp.Or(payload, overwritePayload)
		if payload == "" {
			r.Assumed = fmt.Sprintf("the table does not state its payload class, so Lakecomb assumed Hudi's default, %s; "+
				"if its writers set %s, give that with OpenOptions.Properties", overwritePayload, optPayload)
		}
	} else if mode == "commit_time_ordering" || mode != "event_time_ordering" && payload == overwritePayload {
		r.orderBy = nil
	}
	if r.payload == overwritePayload || r.payload == eventTimePayload { // neither knows of a marker
		r.deleteField = ""
	}
	return r
}

// modeOf names what a payload does, so that two classes that do the same compare equal.
func modeOf(payload string) string {
	if payload == eventTimePayload {
		return defaultPayload
	}
	return payload
}

func checkAgree(what, stated, given string) error {
	if stated == "" || given == "" || stated == given {
		return nil
	}
	return table.Unsupportedf("the table states the %s %s, but the options give %s, so its readers and writers merge differently",
		what, stated, given)
}

// checkStandard refuses whatever runs code of the user's own, or fills in columns by rules of its own.
func checkStandard(o *option.Reader, mode string, payloads ...string) error {
	refuse := func(what, name string) error {
		return table.Unsupportedf("the table's records merge by the %s %s, which only Hudi can run", what, name)
	}
	for _, payload := range payloads {
		if !slices.Contains([]string{"", overwritePayload, defaultPayload, eventTimePayload}, payload) {
			return refuse("payload", payload)
		}
	}
	for _, class := range text.SplitList(o.Text("", optMergers, optOldMergers)) {
		if !slices.Contains([]string{
			classPrefix + "HoodieAvroRecordMerger",
			"org.apache.hudi.HoodieSparkRecordMerger",
			"org.apache.hudi.DefaultSparkRecordMerger",
			"org.apache.hudi.OverwriteWithLatestSparkRecordMerger",
		}, class) {
			return refuse("merger", class)
		}
	}
	strategy := o.Word("", keyStrategy, keyOldStrategy)
	if !slices.Contains([]string{"", eventTimeStrategy, commitTimeStrategy, payloadStrategy}, strategy) {
		return refuse("custom merger of the strategy", strategy)
	}
	if !slices.Contains([]string{"", "commit_time_ordering", "event_time_ordering"}, mode) {
		return refuse("mode", strings.ToUpper(mode))
	}
	if partial := o.Word("none", keyPartialMode); partial != "none" && partial != "" {
		return refuse("partial update mode", strings.ToUpper(partial))
	}
	for _, key := range slices.Sorted(maps.Keys(o.Stored)) {
		if name, isProperty := strings.CutPrefix(
			key,
			propertyPrefix,
		); isProperty && name != optDeleteField &&
			name != optDeleteMarker {
			return refuse("property", key)
		}
	}
	return nil
}

// legacy reports whether records merge as in Hudi 0.x.
func (r Rules) legacy() bool { return r.payload != "" }

// unordered is the effect of a record that wins by being later.
const unordered = table.Unordered | table.BeatsBase

// effectOfRow returns that of a record of a data block, which a column may mark as deleted.
//
// The overwriting payload of Hudi 0.x picks among the logs' records by their ordering values all the same.
// Only the base file's row always loses.
func (r Rules) effectOfRow(deleted bool) (effect table.Effect) {
	if deleted {
		effect = table.Deletes
	}
	switch {
	case len(r.orderBy) == 0:
		effect |= unordered
	case r.payload == overwritePayload, r.payload == eventTimePayload && deleted:
		effect |= table.BeatsBase
	}
	return effect
}

// effectOfDelete returns that of a record of a delete block, with or without an ordering value that counts.
//
// Hudi 0.x compares that value with earlier records of the logs, and then forgets it.
func (r Rules) effectOfDelete(ordered bool) table.Effect {
	switch {
	case !ordered:
		return table.Deletes | unordered
	case r.legacy():
		return table.Deletes | table.Yields | table.BeatsBase
	}
	return table.Deletes | table.Redundant
}
