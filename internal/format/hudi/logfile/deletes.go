package logfile

import (
	"encoding/binary"
	"slices"
)

// Wrapper is the Java class of an ordering value. The numbers are the branches of Hudi's Avro union.
type Wrapper int64

// The wrappers. LocalDate is only found within a list.
const (
	NoValue Wrapper = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Date
	Decimal
	TimeMicros
	TimestampMicros
	LocalDate

	// list takes the branch of LocalDate outside a list.
	list = LocalDate
)

// DecimalScale is that of every Decimal.
const DecimalScale = 15

// Wrapped is one ordering value. A float is given by its bits, and a decimal by the two's complement of its units.
type Wrapped struct {
	Wrapper Wrapper
	Int     int64
	Bytes   []byte
}

// Deleted is one record of a block of deletes.
type Deleted struct {
	Key []byte
	// OrderBy has a value for each ordering field. It is empty for a delete that states none, which Hudi writes
	// as null or as the integer 0.
	OrderBy []Wrapped
}

// maxOrderingFields is far above what any table has.
const maxOrderingFields = 1024

// Deleted returns the next record of a block of deletes.
func (c *Content) Deleted() (d Deleted) {
	d.Key = c.optionalText()
	c.optionalText() // the partition, which is that of the log
	if wrapper := Wrapper(c.long()); wrapper != list {
		d.OrderBy = []Wrapped{c.wrapped(wrapper)}
	} else if c.long() != 0 {
		d.OrderBy = c.wrappedList()
	}
	if len(d.OrderBy) == 1 && (d.OrderBy[0].Wrapper == NoValue || d.OrderBy[0].Wrapper == Int && d.OrderBy[0].Int == 0) {
		d.OrderBy = nil
	}
	if c.Left--; c.Left <= 0 {
		c.Left = c.count() // an Avro array may come in several parts
	}
	return d
}

func (c *Content) wrappedList() (values []Wrapped) {
	for n := c.count(); n > 0; n = c.count() {
		if int64(len(values))+n > maxOrderingFields {
			c.fail(errShort)
			return nil
		}
		for range n {
			values = append(values, c.wrapped(Wrapper(c.long())))
		}
	}
	return values
}

func (c *Content) wrapped(wrapper Wrapper) Wrapped {
	w := Wrapped{Wrapper: wrapper}
	switch wrapper {
	case NoValue:
	case Boolean:
		w.Int = c.littleEndian(1)
	case Float:
		w.Int = int64(int32(c.littleEndian(4)))
	case Double:
		w.Int = c.littleEndian(8)
	case Bytes, String, Decimal:
		w.Bytes = c.take(nil, c.long())
	case Int, Long, Date, TimeMicros, TimestampMicros, LocalDate:
		w.Int = c.long()
	default:
		c.fail(Damage("an ordering value is of an unknown type"))
	}
	return w
}

func (c *Content) littleEndian(width int64) int64 {
	var padded [8]byte
	copy(padded[:], c.take(nil, width))
	return int64(binary.LittleEndian.Uint64(padded[:]))
}

func (c *Content) long() int64 {
	n, err := binary.ReadVarint(c)
	if err != nil {
		c.fail(errShort)
		return 0
	}
	return n
}

// count returns the number of items in the next part of an array.
func (c *Content) count() int64 {
	n := c.long()
	if n < 0 { // the size of the part follows
		n = -n
		c.long()
	}
	if n < 0 || n > c.bytes {
		c.fail(errShort)
	}
	if c.Err != nil {
		return 0
	}
	return n
}

func (c *Content) optionalText() []byte {
	if c.long() == 0 {
		return nil
	}
	return c.take(nil, c.long())
}

// EncodeDeletes returns the content of a block that deletes some keys of a partition, whatever their ordering values.
func EncodeDeletes(partition string, keys []string) []byte {
	const present = 1
	text := func(dst []byte, text string) []byte {
		return append(binary.AppendVarint(binary.AppendVarint(dst, present), int64(len(text))), text...)
	}
	array := binary.AppendVarint(nil, int64(len(keys)))
	for _, key := range keys {
		array = binary.AppendVarint(binary.AppendVarint(text(text(array, key), partition), int64(Int)), 0)
	}
	if len(keys) > 0 {
		array = append(array, 0)
	}
	return slices.Concat(
		binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, avroVersion), uint32(len(array))),
		array,
	)
}
