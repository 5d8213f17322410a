package bitmap

import (
	"encoding/binary"
	"maps"
	"math/bits"
	"slices"
)

// Java's Roaring64Bitmap has a form that no Go library knows: a radix tree over the high 48 bits of the values,
// whose leaves point into a table of containers of the low 16 bits. Numbers are little-endian.
//
//	1, or 0 and nothing more if it is empty | leaves: 8 | the nodes, depth first | the table | 16 bytes of counts
//	node:       kind: 1 | children: 2 | length of its prefix: 1 | prefix | the children's bytes, or a leaf's key and place
//	table:      rows: 4, each with a spare byte | places: 4, each with 0, or with 1 and a container
//	container:  kind: 1 | values: 4 | runs, bits or values

// Wide is a set of 64-bit values: the low 16 bits, ascending, by the high 48.
type Wide map[uint64][]uint16

// The kinds of node, the first four of which have up to 4, 16, 48 and 256 children, and of container.
const (
	node4, node16, node48, node256, leafNode   = 0, 1, 2, 3, 4
	runContainer, bitContainer, arrayContainer = 0, 1, 2

	keyBytes      = 6
	maxArray      = 4096
	containerBits = 1 << 16
)

var bodyBytes = [...]int{node4: 4, node16: 16, node48: 256, node256: 32}

// wideReader fails for good at the first read beyond its data.
type wideReader struct {
	data    []byte
	damaged bool
	// keys has each leaf's key by its container's place.
	keys map[uint64]uint64
}

func (r *wideReader) take(n int) (taken []byte) {
	if n > len(r.data) {
		r.data, r.damaged = nil, true
		return nil
	}
	taken, r.data = r.data[:n], r.data[n:]
	return taken
}

func (r *wideReader) number(size int) uint64 {
	var padded [8]byte
	copy(padded[:], r.take(size))
	return binary.LittleEndian.Uint64(padded[:])
}

// Decode64 reads a Roaring64Bitmap.
func Decode64(stored []byte) (Wide, error) {
	r := &wideReader{data: stored, keys: map[uint64]uint64{}}
	set := Wide{}
	if r.number(1) != 0 {
		r.take(8)
		r.readNode(0)
		r.readTable(set)
		r.take(16)
	}
	if r.damaged || len(r.keys) > 0 || len(r.data) > 0 {
		return nil, errDamaged
	}
	return set, nil
}

func (r *wideReader) readNode(depth int) {
	kind := r.number(1)
	children := r.number(2)
	r.take(int(r.number(1)))
	switch {
	case kind > leafNode || depth > keyBytes:
		r.damaged = true
	case kind == leafNode:
		key := bits.ReverseBytes64(r.number(keyBytes)) >> 16
		r.keys[r.number(8)] = key
	default:
		r.take(bodyBytes[kind])
		for ; children > 0 && !r.damaged; children-- {
			r.readNode(depth + 1)
		}
	}
}

func (r *wideReader) readTable(set Wide) {
	rows := r.number(4)
	for row := uint64(0); row < rows && !r.damaged; row++ {
		r.take(1)
		places := r.number(4)
		for place := uint64(0); place < places && !r.damaged; place++ {
			if r.number(1) == 0 {
				continue
			}
			values := r.readContainer()
			if key, used := r.keys[row<<32|place]; used && len(values) > 0 {
				set[key] = values
			}
			delete(r.keys, row<<32|place)
		}
	}
}

func (r *wideReader) readContainer() (values []uint16) {
	kind := r.number(1)
	count := r.number(4)
	add := func(value uint64) {
		r.damaged = r.damaged || value >= containerBits || len(values) > 0 && uint16(value) <= values[len(values)-1]
		values = append(values, uint16(value))
	}
	switch kind {
	case runContainer:
		for runs := r.number(2); runs > 0 && !r.damaged; runs-- {
			start := r.number(2)
			for offset := range r.number(2) + 1 {
				add(start + offset)
			}
		}
	case bitContainer:
		for word := range uint64(containerBits / 64) {
			for set := r.number(8); set != 0; set &= set - 1 {
				add(64*word + uint64(bits.TrailingZeros64(set)))
			}
		}
	case arrayContainer:
		for ; count > 0 && !r.damaged; count-- {
			add(r.number(2))
		}
	default:
		r.damaged = true
	}
	return values
}

// Encode64 is the inverse of [Decode64].
func Encode64(set Wide) []byte {
	if len(set) == 0 {
		return []byte{0}
	}
	keys := slices.Sorted(maps.Keys(set))
	stored := binary.LittleEndian.AppendUint64([]byte{1}, uint64(len(keys)))
	stored = appendNode(stored, keys, 0, 0)
	stored = append(binary.LittleEndian.AppendUint32(stored, 1), 0xfe) // one row, which is not trimmed
	stored = binary.LittleEndian.AppendUint32(stored, uint32(len(keys)))
	for _, key := range keys {
		stored = appendContainer(append(stored, 1), set[key])
	}
	// The number of containers, and the row and the place of the last.
	stored = binary.LittleEndian.AppendUint64(stored, uint64(len(keys)))
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(stored, 0), uint32(len(keys)-1))
}

func keyByte(key uint64, depth int) byte { return byte(key >> (8 * (keyBytes - 1 - depth))) }

// appendNode appends the tree of some keys that share their bytes above a depth. The first one's container has that place.
func appendNode(dst []byte, keys []uint64, depth, place int) []byte {
	if len(keys) == 1 {
		dst = append(dst, leafNode, 0, 0, 0)
		dst = append(dst, binary.BigEndian.AppendUint64(nil, keys[0])[8-keyBytes:]...)
		return binary.LittleEndian.AppendUint64(dst, uint64(place))
	}
	var prefix, branches []byte
	for ; keyByte(keys[0], depth) == keyByte(keys[len(keys)-1], depth); depth++ {
		prefix = append(prefix, keyByte(keys[0], depth))
	}
	var starts []int
	for i, key := range keys {
		if i == 0 || keyByte(key, depth) != keyByte(keys[i-1], depth) {
			branches = append(branches, keyByte(key, depth))
			starts = append(starts, i)
		}
	}
	kind, body := nodeBody(branches)
	dst = binary.LittleEndian.AppendUint16(append(dst, kind), uint16(len(branches)))
	dst = append(append(append(dst, byte(len(prefix))), prefix...), body...)
	starts = append(starts, len(keys))
	for i := range branches {
		dst = appendNode(dst, keys[starts[i]:starts[i+1]], depth+1, place+starts[i])
	}
	return dst
}

// nodeBody returns the smallest kind of node for some branches. Java packs the bytes of the first three kinds into
// numbers from the high end, so each word of them is stored backwards.
func nodeBody(branches []byte) (kind byte, body []byte) {
	kind = node256
	for smaller, most := range []int{node4: 4, node16: 16, node48: 48} {
		if len(branches) <= most {
			kind = byte(smaller)
			break
		}
	}
	body = make([]byte, bodyBytes[kind])
	switch kind {
	case node256:
		for _, branch := range branches {
			body[branch/8] |= 1 << (branch % 8)
		}
		return kind, body
	case node48:
		body = slices.Repeat([]byte{0xff}, len(body))
		for child, branch := range branches {
			body[branch] = byte(child)
		}
	default:
		copy(body, branches)
	}
	for word := range slices.Chunk(body, 8) {
		slices.Reverse(word)
	}
	return kind, body
}

func appendContainer(dst []byte, values []uint16) []byte {
	var runs []uint16 // a start and a length less one for each
	for i, value := range values {
		if i > 0 && value == values[i-1]+1 {
			runs[len(runs)-1]++
		} else {
			runs = append(runs, value, 0)
		}
	}
	kind, words := byte(arrayContainer), values
	switch {
	case 1+len(runs) < min(len(values), maxArray):
		kind, words = runContainer, slices.Insert(runs, 0, uint16(len(runs)/2))
	case len(values) > maxArray:
		kind, words = bitContainer, make([]uint16, containerBits/16)
		for _, value := range values {
			words[value/16] |= 1 << (value % 16)
		}
	}
	dst = binary.LittleEndian.AppendUint32(append(dst, kind), uint32(len(values)))
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint16(dst, word)
	}
	return dst
}
