package logcheck

import (
	"encoding/binary"
	"math"
	"unicode/utf16"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// version is a note that has been read. In the sorter it is:
//
//	effect | for each part: 0, or 1 and its hash | the rank
type version struct {
	effect table.Effect
	parts  []part
	// rank compares as bytes the way the ordering values do. It is empty if one of those is null.
	rank []byte
}

type part struct {
	present bool
	hash    column.Hash
}

func (c *Check) appendNote(dst []byte, records *datafile.Records, row int, hashes [][]column.Hash, inBlock int) []byte {
	var effect table.Effect
	if records.Effects != nil {
		effect = records.Effects[row]
	}
	dst = append(dst, byte(effect))
	for _, ofPart := range hashes {
		if ofPart == nil {
			dst = append(dst, 0)
		} else {
			dst = ofPart[inBlock].Append(append(dst, 1))
		}
	}
	unranked := len(dst)
	for _, leaf := range c.shape.OrderBy {
		v := records.Vectors[leaf]
		if v == nil || v.IsNull(row) {
			return dst[:unranked]
		}
		dst = appendRank(dst, v.Type, v.Value(row))
	}
	return dst
}

// appendRank orders strings by their UTF-16 units, and -0.0 before 0.0, as Java does.
func appendRank(dst []byte, t table.Type, value table.Value) []byte {
	if t.Kind == table.String {
		for _, unit := range utf16.Encode([]rune(string(value.Bytes))) {
			dst = binary.BigEndian.AppendUint16(append(dst, 1), unit)
		}
		return append(dst, 0)
	}
	dst = t.AppendKey(dst, value)
	if t.Float() && (t.FloatOf(value.Int) != 0 || !math.Signbit(t.FloatOf(value.Int))) {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// read fills v from a note, in v's own memory.
func (v *version) read(note []byte, parts int) {
	v.effect = table.Effect(note[0])
	note = note[1:]
	v.parts = v.parts[:0]
	for range parts {
		p := part{present: note[0] == 1}
		note = note[1:]
		if p.present {
			p.hash, note = column.CutHash(note)
		}
		v.parts = append(v.parts, p)
	}
	v.rank = append(v.rank[:0], note...)
}

// fillFrom gives a version the columns that it lacks, from one that it has beaten.
func (v *version) fillFrom(beaten *version) {
	if beaten.effect.Has(table.Deletes) {
		return
	}
	for i := range v.parts {
		if !v.parts[i].present {
			v.parts[i] = beaten.parts[i]
		}
	}
}
