package paimon

import (
	"slices"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/table"
)

const rowIDFieldID = 2147483642

// trackingColumns are each row's ID and the snapshot that last changed it. A writer's new file has neither, and its entry
// gives the first ID and the snapshot. Once rows have moved, their file stores both.
var trackingColumns = table.Schema{
	{ID: rowIDFieldID, Name: "_ROW_ID", Type: table.Type{Kind: table.Int64}},
	{ID: sequenceFieldID, Name: "_SEQUENCE_NUMBER", Type: table.Type{Kind: table.Int64}},
}

// track makes the entry of a new file that of one which stores its rows' IDs and sequence numbers.
func track(entry *manifest.NewFile, columns table.Schema, file table.NewFile) {
	sequences := file.Stats[len(columns)+1]
	entry.MinSequence, entry.MaxSequence = sequences.Min.Int, sequences.Max.Int
	entry.WrittenColumns = slices.Concat(columns, trackingColumns).Names()
	if entry.StatsColumns == nil {
		entry.StatsColumns = columns.Names()
	}
}
