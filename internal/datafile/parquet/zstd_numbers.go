package parquet

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/huff0"
)

// numberFrames writes zstd frames (RFC 8878) for pages of 64-bit numbers whose upper bytes are all the same, as those of
// most prices, IDs and times are. A general compressor searches for those bytes anew in each number, at several times the cost.
//
//	a1 a2 a3 00 00 00 00 00   b1 b2 b3 00 00 00 00 00   c1 c2 c3 00 00 00 00 00
//	'-- stored as it is --'   '------' '------------'   '------' '------------'
//	                          literals  copied from 8 bytes back
//
// Each number is then the same sequence, "so many literals, then copy the rest", which a block states once.
type numberFrames struct {
	frame, literals []byte
	huffman         huff0.Scratch
}

const (
	numberBytes = 8
	// leastNumbers keeps small pages, which take no time to speak of, with the general compressor.
	leastNumbers = 4096
	// shortestMatch and blockNumbers are limits of the format. A block gives at most 128 KiB.
	shortestMatch = 3
	blockNumbers  = 128 << 10 / numberBytes
)

// The types of blocks, and of their literals.
const (
	rawContent        = 0
	compressedContent = 2
)

// offsets is how the sequences of a block say that their matches lie one number back.
type offsets struct {
	code byte
	// stream has the bits that each sequence adds to the code, and then a one that marks the end.
	stream []byte
}

// The first eight sequences spell the offset out, as 8+3 by the code 3 and the bits 011. All later ones repeat it in no bits.
const speltNumbers = 8

var (
	speltOffsets    = offsets{3, []byte{0xdb, 0xb6, 0x6d, 1}}
	repeatedOffsets = offsets{0, []byte{1}}
)

// varyingBytes returns how many lower bytes of some numbers differ, or zero if they do not suit [numberFrames].
func varyingBytes(numbers []byte) int {
	if len(numbers) < leastNumbers*numberBytes {
		return 0
	}
	first := binary.LittleEndian.Uint64(numbers)
	var differing uint64
	for ; len(numbers) >= numberBytes; numbers = numbers[numberBytes:] {
		differing |= first ^ binary.LittleEndian.Uint64(numbers)
	}
	if varying := (bits.Len64(differing) + 7) / 8; varying <= numberBytes-shortestMatch {
		return varying
	}
	return 0
}

// compress takes a page whose numbers begin at start, and their [varyingBytes]. The next call reuses the frame's memory.
func (f *numberFrames) compress(page []byte, start, varying int) ([]byte, error) {
	const magicNumber, singleSegmentOfStatedSize, rawBlockBytes = 0xfd2fb528, 0xa0, 128 << 10
	f.frame = append(binary.LittleEndian.AppendUint32(f.frame[:0], magicNumber), singleSegmentOfStatedSize)
	f.frame = binary.LittleEndian.AppendUint32(f.frame, uint32(len(page)))
	for raw := range slices.Chunk(page[:start+numberBytes], rawBlockBytes) {
		header := f.beginBlock()
		f.frame = append(f.frame, raw...)
		f.endBlock(header, rawContent, false)
	}
	count, spelling := speltNumbers, speltOffsets
	for rest := page[start+numberBytes:]; len(rest) > 0; count, spelling = blockNumbers, repeatedOffsets {
		numbers := rest[:min(len(rest), count*numberBytes)]
		rest = rest[len(numbers):]
		header := f.beginBlock()
		if err := f.appendLiterals(numbers, varying); err != nil {
			return nil, err
		}
		f.appendSequences(len(numbers)/numberBytes, varying, spelling)
		f.endBlock(header, compressedContent, len(rest) == 0)
	}
	return f.frame, nil
}

// beginBlock leaves room for a block's header, and returns where that is.
func (f *numberFrames) beginBlock() int {
	f.frame = append(f.frame, 0, 0, 0)
	return len(f.frame) - 3
}

func (f *numberFrames) endBlock(at int, content uint64, last bool) {
	header := uint64(len(f.frame)-at-3)<<3 | content<<1
	if last {
		header |= 1
	}
	appendLower(f.frame[:at], header, 3)
}

func (f *numberFrames) appendLiterals(numbers []byte, varying int) error {
	count := len(numbers) / numberBytes
	f.literals = f.literals[:0]
	room := grow(&f.literals, count*varying+numberBytes)
	for i := range count { // each number's upper bytes are overwritten by the next
		binary.LittleEndian.PutUint64(room[i*varying:], binary.LittleEndian.Uint64(numbers[i*numberBytes:]))
	}
	literals := room[:count*varying]

	const longestSizes = 3 << 2
	if count >= leastNumbers {
		f.huffman.Reuse = huff0.ReusePolicyNone
		f.huffman.WantLogLess = 6 // a smaller gain than 1/64 is not worth the readers' time
		coded, _, err := huff0.Compress4X(literals, &f.huffman)
		if err == nil {
			header := uint64(len(coded))<<22 | uint64(len(literals))<<4 | longestSizes | compressedContent
			f.frame = append(appendLower(f.frame, header, 5), coded...)
			return nil
		}
		if !errors.Is(err, huff0.ErrIncompressible) && !errors.Is(err, huff0.ErrUseRLE) {
			return err
		}
	}
	f.frame = append(appendLower(f.frame, uint64(len(literals))<<4|longestSizes|rawContent, 3), literals...)
	return nil
}

func (f *numberFrames) appendSequences(count, varying int, spelling offsets) {
	if count >= 128 {
		f.frame = append(f.frame, 128+byte(count>>8))
	}
	const oneCodeForEachField = 0b01_01_01_00
	literalLength, matchLength := byte(varying), byte(numberBytes-varying-shortestMatch)
	f.frame = append(f.frame, byte(count), oneCodeForEachField, literalLength, spelling.code, matchLength)
	f.frame = append(f.frame, spelling.stream...)
}

// appendLower appends the lowest n bytes of a number, in little-endian order.
func appendLower(dst []byte, number uint64, n int) []byte {
	for i := range n {
		dst = append(dst, byte(number>>(8*i)))
	}
	return dst
}
