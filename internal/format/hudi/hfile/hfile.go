// Package hfile reads and writes version 3 of HBase's sorted file of keys and values, as far as Hudi
// uses it. It must not know what the values are.
//
// A file is blocks, each with a header, and then a trailer that says where they lie:
//
//	data blocks | meta blocks | index of the data | index of the meta blocks | file info | trailer
package hfile

import "hash/crc32"

const (
	dataMagic    = "DATABLK*"
	indexMagic   = "IDXROOT2"
	metaMagic    = "METABLKc"
	infoMagic    = "FILEINF2"
	trailerMagic = `TRABLK"$`

	headerSize   = 33
	trailerSize  = 4096
	majorVersion = 3

	checksumCRC32C = 2
	checksumSpan   = 16 << 10

	gzipCodec = 1
	noCodec   = 2
)

// The fields of the trailer, which is a protocol buffer.
const (
	fieldInfoOffset = iota + 1
	fieldIndexOffset
	fieldIndexSize
	fieldPlainSize
	fieldDataBlocks
	fieldMetaBlocks
	fieldEntries
	fieldIndexLevels
	fieldFirstData
	fieldLastData
	fieldComparator
	fieldCodec
	fieldEncryptionKey
)

// SchemaKey is the entry of the file info that has the Avro schema of the values.
const SchemaKey = "schema"

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }
