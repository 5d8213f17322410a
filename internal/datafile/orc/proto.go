package orc

import (
	"errors"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields in ORC's Protocol Buffers messages, by message.
const (
	postscriptFooterLength   = 1
	postscriptCompression    = 2
	postscriptBlockSize      = 3
	postscriptVersion        = 4
	postscriptMetadataLength = 5
	postscriptWriterVersion  = 6
	postscriptMagic          = 8000

	footerHeaderLength  = 1
	footerContentLength = 2
	footerStripes       = 3
	footerTypes         = 4
	footerEntries       = 5
	footerRows          = 6
	footerStatistics    = 7
	footerStride        = 8
	footerWriter        = 9
	footerEncryption    = 10
	footerCalendar      = 11
	footerSoftware      = 12

	stripeOffset       = 1
	stripeIndexLength  = 2
	stripeDataLength   = 3
	stripeFooterLength = 4
	stripeRows         = 5

	typeKind       = 1
	typeChildren   = 2
	typeNames      = 3
	typeLength     = 4
	typePrecision  = 5
	typeScale      = 6
	typeAttributes = 7

	pairKey   = 1
	pairValue = 2

	stripeFooterStreams   = 1
	stripeFooterEncodings = 2
	stripeFooterZone      = 3

	streamKindField = 1
	streamColumn    = 2
	streamLength    = 3

	encodingKind           = 1
	encodingDictionarySize = 2
	encodingBloom          = 3

	// listItems is the one field of the messages that are only a list: the metadata, a stripe's statistics and the indexes.
	listItems = 1

	entryPositions  = 1
	entryStatistics = 2

	bloomHashes = 1
	bloomBits   = 3

	statsValues     = 1
	statsInteger    = 2
	statsDouble     = 3
	statsString     = 4
	statsBoolean    = 5
	statsDecimal    = 6
	statsDate       = 7
	statsBinary     = 8
	statsTimestamp  = 9
	statsHasNull    = 10
	statsCollection = 12

	boundsMin      = 1
	boundsMax      = 2
	boundsSum      = 3
	binarySum      = 1
	booleanTrues   = 1
	timestampMin   = 3
	timestampMax   = 4
	timestampMinNs = 5
	timestampMaxNs = 6
)

var errProto = errors.New("a message is not valid Protocol Buffers")

// message is a parsed message. A field that it lacks reads as zero.
type message []field

// field holds a number or else bytes.
type field struct {
	number protowire.Number
	value  uint64
	bytes  []byte
}

func parse(data []byte) (m message, _ error) {
	for len(data) > 0 {
		number, kind, n := protowire.ConsumeTag(data)
		if n < 0 {
			return nil, errProto
		}
		data = data[n:]
		f := field{number: number}
		switch kind {
		case protowire.VarintType:
			f.value, n = protowire.ConsumeVarint(data)
		case protowire.Fixed64Type:
			f.value, n = protowire.ConsumeFixed64(data)
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(data)
		default:
			n = protowire.ConsumeFieldValue(number, kind, data)
		}
		if n < 0 {
			return nil, errProto
		}
		m = append(m, f)
		data = data[n:]
	}
	return m, nil
}

func (m message) find(number protowire.Number) (field, bool) {
	for _, f := range m {
		if f.number == number {
			return f, true
		}
	}
	return field{}, false
}

func (m message) has(number protowire.Number) bool {
	_, found := m.find(number)
	return found
}

// count returns an unsigned field. It is at most 2^56, so that a few can be added without overflow.
func (m message) count(number protowire.Number) int64 {
	f, _ := m.find(number)
	return int64(min(f.value, 1<<56))
}

func (m message) signed(number protowire.Number) int64 {
	f, _ := m.find(number)
	return protowire.DecodeZigZag(f.value)
}

func (m message) float(number protowire.Number) float64 {
	f, _ := m.find(number)
	return math.Float64frombits(f.value)
}

func (m message) bytes(number protowire.Number) []byte {
	f, _ := m.find(number)
	return f.bytes
}

// inner returns a field that is only a hint, such as statistics. It is empty if it cannot be parsed.
func (m message) inner(number protowire.Number) message {
	inner, _ := parse(m.bytes(number))
	return inner
}

func (m message) strings(number protowire.Number) (all []string) {
	for _, f := range m {
		if f.number == number {
			all = append(all, string(f.bytes))
		}
	}
	return all
}

func (m message) list(number protowire.Number) (all []message, _ error) {
	for _, f := range m {
		if f.number == number {
			item, err := parse(f.bytes)
			if err != nil {
				return nil, err
			}
			all = append(all, item)
		}
	}
	return all, nil
}

// counts returns a repeated unsigned field, packed or not.
func (m message) counts(number protowire.Number) (all []int64, _ error) {
	for _, f := range m {
		if f.number != number {
			continue
		}
		if f.bytes == nil {
			all = append(all, int64(min(f.value, 1<<56)))
		}
		for data := f.bytes; len(data) > 0; {
			value, n := protowire.ConsumeVarint(data)
			if n < 0 {
				return nil, errProto
			}
			all = append(all, int64(min(value, 1<<56)))
			data = data[n:]
		}
	}
	return all, nil
}

// encoded is a message that is being written.
type encoded []byte

func (e *encoded) count(number protowire.Number, value int64) {
	*e = protowire.AppendVarint(protowire.AppendTag(*e, number, protowire.VarintType), uint64(value))
}

func (e *encoded) signed(number protowire.Number, value int64) {
	e.count(number, int64(protowire.EncodeZigZag(value)))
}

func (e *encoded) float(number protowire.Number, value float64) {
	*e = protowire.AppendFixed64(protowire.AppendTag(*e, number, protowire.Fixed64Type), math.Float64bits(value))
}

func (e *encoded) bytes(number protowire.Number, value []byte) {
	*e = protowire.AppendBytes(protowire.AppendTag(*e, number, protowire.BytesType), value)
}

func (e *encoded) counts(number protowire.Number, values ...int64) {
	var packed []byte
	for _, value := range values {
		packed = protowire.AppendVarint(packed, uint64(value))
	}
	if len(values) > 0 {
		e.bytes(number, packed)
	}
}

func (e *encoded) pair(number protowire.Number, key, value string) {
	var pair encoded
	pair.bytes(pairKey, []byte(key))
	pair.bytes(pairValue, []byte(value))
	e.bytes(number, pair)
}
