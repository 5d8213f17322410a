package orc

import (
	"encoding/binary"
	"errors"
	"math/big"
	"math/bits"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// readValues leaves a word for each value of the current column, and their strings in v.
func (d *decoder) readValues(s *source, v *column.Vector) (err error) {
	switch n := d.at; n.kind {
	case booleanKind:
		d.words, err = d.readNumbers(d.words, dataStream, bitRuns, false)
	case byteKind:
		d.words, err = d.readNumbers(d.words, dataStream, byteRuns, true)
	case shortKind, intKind, longKind, dateKind:
		err = d.readIntegers(n)
	case floatKind:
		err = d.readFloats(4)
	case doubleKind:
		err = d.readFloats(8)
	case decimalKind:
		err = d.readDecimals(n.t, &v.Heap)
	case timestampKind, instantKind:
		err = d.readTimestamps(s.stored, &s.clocks[d.rows.Group], &v.Heap)
	default:
		err = d.readStrings(s, v)
	}
	if err != nil || s.convert == nil {
		return err
	}
	return d.convert(s, v)
}

// readNumbers appends those of the range from the current column's next stream.
func (d *decoder) readNumbers(dst []int64, kind streamKind, runs runKind, signed bool) ([]int64, error) {
	reader, err := d.openRuns(kind, runs, signed)
	if err != nil {
		return nil, err
	}
	if _, err := reader.skipSum(d.skip); err != nil {
		return nil, err
	}
	return reader.append(dst, d.count)
}

var errRange = errors.New("a number is too large for its type")

func (d *decoder) readIntegers(n *node) (err error) {
	if d.words, err = d.readNumbers(d.words, dataStream, d.footer.integerRuns(n), true); err != nil || n.kind == longKind {
		return err
	}
	limit := int64(1) << 31
	if n.kind == shortKind {
		limit = 1 << 15
	}
	if low, high := column.MinMax(d.words); low < -limit || high >= limit {
		return errRange
	}
	return nil
}

func (d *decoder) readFloats(size int) error {
	s, err := d.openStream(dataStream)
	if err == nil {
		err = s.skip(d.skip * int64(size))
	}
	for err == nil && len(d.words) < d.count {
		var data []byte
		var added []int64
		data, err = s.take(size * min(d.count-len(d.words), 1024))
		d.words, added = extend(d.words, len(data)/size)
		for i := range added {
			if size == 4 {
				added[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
			} else {
				added[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
			}
		}
	}
	return err
}

func (d *decoder) readTimestamps(t table.Type, c *clock, heap *column.Heap) (err error) {
	runs := d.footer.integerRuns(d.at)
	if d.words, err = d.readNumbers(d.words, dataStream, runs, true); err != nil {
		return err
	}
	if d.others, err = d.readNumbers(d.others[:0], secondaryStream, runs, false); err != nil {
		return err
	}
	var room [12]byte
	for i, seconds := range d.words {
		m, err := c.decode(seconds, d.others[i])
		if err != nil {
			return err
		}
		value, exact := m.as(t, room[:])
		if !exact {
			return table.Unsupportedf("the value %s does not fit the type %s", m, t)
		}
		d.words[i] = value.Int
		if value.Bytes != nil {
			d.words[i] = heap.Add(value.Bytes)
		}
	}
	return nil
}

// maxDecimalBytes is the longest varint of 128 bits.
const maxDecimalBytes = 19

// readDecimals reads each value as a varint, and from a second stream its own scale, which may be less than the column's.
func (d *decoder) readDecimals(t table.Type, heap *column.Heap) error {
	s, err := d.openStream(dataStream)
	if err != nil {
		return err
	}
	if d.others, err = d.readNumbers(d.others[:0], secondaryStream, d.footer.integerRuns(d.at), true); err != nil {
		return err
	}
	for range d.skip {
		if _, err := nextVarint(s); err != nil {
			return err
		}
	}
	var room [16]byte
	for _, scale := range d.others {
		varint, err := nextVarint(s)
		if err != nil {
			return err
		}
		value, quick := shortDecimal(varint, int64(t.Scale)-scale)
		switch {
		case !quick:
			if value, err = anyDecimal(t, varint, scale); err != nil {
				return err
			}
		case t.InBytes():
			value.Bytes, _ = table.AppendLongDecimal(
				room[:0],
				binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(value.Int)),
			)
		case value.Int <= -powersOfTen[t.Precision] || value.Int >= powersOfTen[t.Precision]:
			return errRange
		}
		if value.Bytes != nil {
			value.Int = heap.Add(value.Bytes)
		}
		d.words = append(d.words, value.Int)
	}
	return nil
}

func nextVarint(s *stream) ([]byte, error) {
	if len(s.plain) < maxDecimalBytes {
		if err := s.fill(maxDecimalBytes); err != nil {
			return nil, err
		}
	}
	for i, b := range s.plain[:min(len(s.plain), maxDecimalBytes)] {
		if b < 0x80 {
			varint := s.plain[:i+1]
			s.plain = s.plain[i+1:]
			return varint, nil
		}
	}
	return nil, errShort
}

// shortDecimal appends zeros to a varint's digits, if the result fits in 63 bits.
func shortDecimal(varint []byte, zeros int64) (table.Value, bool) {
	if len(varint) > 9 || zeros < 0 || zeros >= int64(len(powersOfTen)) {
		return table.Value{}, false
	}
	var n uint64
	for i, b := range varint {
		n |= uint64(b&0x7f) << (7 * i & 63)
	}
	high, low := bits.Mul64(n>>1+1, uint64(powersOfTen[zeros]))
	return table.Value{Int: unzigzag(n) * powersOfTen[zeros]}, high == 0 && low < 1<<63
}

func anyDecimal(t table.Type, varint []byte, scale int64) (table.Value, error) {
	if scale < -38 || scale > 76 {
		return table.Value{}, errRange
	}
	n := new(big.Int)
	for i := len(varint) - 1; i >= 0; i-- {
		n.Or(n.Lsh(n, 7), big.NewInt(int64(varint[i]&0x7f)))
	}
	if n.Rsh(n, 1); varint[0]&1 == 1 {
		n.Not(n)
	}
	shift := int64(t.Scale) - scale
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(shift, -shift)), nil)
	rest := new(big.Int)
	if shift >= 0 {
		n.Mul(n, factor)
	} else {
		n.QuoRem(n, factor, rest)
	}
	value, fits := t.FromUnits(n)
	if !fits || rest.Sign() != 0 {
		return value, table.Unsupportedf("a value has more digits than the type %s", t)
	}
	return value, nil
}

// convert replaces the stored values by those of the leaf's type.
func (d *decoder) convert(s *source, v *column.Vector) error {
	stored := *v
	stored.Type = s.stored
	v.Heap, v.Dict = column.Heap{}, nil
	for i, word := range d.words {
		value, err := s.convert(stored.ValueOf(word))
		if err != nil {
			return err
		}
		d.words[i] = value.Int
		if v.Type.InBytes() {
			d.words[i] = v.Heap.Add(value.Bytes)
		}
	}
	return nil
}
