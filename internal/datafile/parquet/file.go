// Package parquet reads Parquet files into column vectors and writes them back, a column chunk at
// a time. It is the only importer of the Parquet library, from which it takes the Thrift structures
// and the value encodings. It must not know any table format.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// maxFooter is ten times the footer of a file with 10,000 columns and 100 row groups.
	maxFooter = 1 << 30
)

// File is an open Parquet file. It is safe for concurrent reads.
type File struct {
	name   string
	file   storage.File
	footer format.FileMetaData
	root   *node
	// encoded is the footer as it is stored.
	encoded []byte
	// distant is set if each read is a request.
	distant bool
}

// Open opens a file and reads its footer.
func Open(ctx context.Context, store storage.Store, name string) (*File, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return Read(name, file, store.Traits().Remote)
}

// Read reads the footer of a file that is open, and closes that if it fails. distant says that each read is a request.
func Read(name string, file storage.File, distant bool) (*File, error) {
	f := &File{name: name, file: file, distant: distant}
	if err := f.readFooter(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.file.Close() } // nothing was written, so nothing can be lost

// Size returns the file's length in bytes.
func (f *File) Size() int64 { return f.file.Size() }

// RowGroups returns the number of row groups.
func (f *File) RowGroups() int { return len(f.footer.RowGroups) }

// RowsIn returns the number of rows in a row group.
func (f *File) RowsIn(group int) int64 { return f.footer.RowGroups[group].NumRows }

// Rows returns the number of rows in the file.
func (f *File) Rows() (rows int64) {
	for group := range f.RowGroups() {
		rows += f.RowsIn(group)
	}
	return rows
}

// BytesIn returns the stored size of a row group.
func (f *File) BytesIn(group int) (size int64) {
	chunks := f.footer.RowGroups[group].Columns
	for i := range chunks {
		size += chunks[i].MetaData.TotalCompressedSize
	}
	return size
}

// Entries returns the keys and values of the footer.
func (f *File) Entries() map[string]string {
	entries := map[string]string{}
	for _, entry := range f.footer.KeyValueMetadata {
		entries[entry.Key] = entry.Value
	}
	return entries
}

func (f *File) damaged(format string, args ...any) error {
	return fmt.Errorf("%s: damaged Parquet file: %w", f.name, fmt.Errorf(format, args...))
}

// survive turns a panic of the library on damaged input into an error.
func (f *File) survive(err *error) {
	if cause := recover(); cause != nil {
		*err = f.damaged("%v", cause)
	}
}

func (f *File) readFooter() (err error) {
	defer f.survive(&err)
	var tail [8]byte
	if f.Size() >= int64(len(magic)+len(tail)) {
		if _, err := f.file.ReadAt(tail[:], f.Size()-int64(len(tail))); err != nil {
			return err
		}
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(tail[4:]) == encryptedMagic:
		return table.Unsupportedf("%s: encrypted Parquet files are not supported", f.name)
	case string(tail[4:]) != magic:
		return fmt.Errorf("%s: truncated, or not a Parquet file: it does not end with a Parquet footer", f.name)
	case length > min(maxFooter, f.Size()-int64(len(magic)+len(tail))):
		return f.damaged("the footer claims %d bytes", length)
	}
	footer := make([]byte, length)
	if _, err := f.file.ReadAt(footer, f.Size()-int64(len(tail))-length); err != nil {
		return err
	}
	f.encoded = footer
	if _, err := decodeThrift(footer, &f.footer); err != nil {
		return f.damaged("footer: %w", err)
	}
	if f.footer.EncryptionAlgorithm.Value != nil {
		return table.Unsupportedf("%s: encrypted Parquet columns are not supported", f.name)
	}
	var leaves int
	f.root, leaves, err = parseTree(f.footer.Schema)
	if errors.Is(err, table.ErrUnsupported) {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	if err != nil {
		return f.damaged("%w", err)
	}
	return f.checkRowGroups(leaves)
}

// maxGroupRows is the most rows, and values of a column, in a row group that is read.
const maxGroupRows = 1<<31 - 1

func (f *File) checkRowGroups(leaves int) error {
	for g := range f.footer.RowGroups {
		group := &f.footer.RowGroups[g]
		if len(group.Columns) != leaves || group.NumRows < 0 || group.NumRows > maxGroupRows {
			return f.damaged("row group %d has %d columns and %d rows", g, len(group.Columns), group.NumRows)
		}
		for c := range group.Columns {
			meta := &group.Columns[c].MetaData
			start := chunkStart(meta)
			size := meta.TotalCompressedSize
			if group.Columns[c].FilePath != "" || start < 0 || size < 0 || size > f.Size()-start ||
				meta.NumValues < 0 || meta.NumValues > maxGroupRows {
				return f.damaged("column %v of row group %d lies outside the file", meta.PathInSchema, g)
			}
		}
	}
	return nil
}

func chunkStart(meta *format.ColumnMetaData) int64 {
	// Some writers give an absent page the offset zero.
	if meta.DictionaryPageOffset > 0 && (meta.DictionaryPageOffset < meta.DataPageOffset || meta.DataPageOffset == 0) {
		return meta.DictionaryPageOffset
	}
	return meta.DataPageOffset
}

// decodeThrift decodes the structure at the start of data, and returns its length.
func decodeThrift(data []byte, into any) (int, error) {
	reader := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	err := thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

func appendThrift(dst []byte, structure any) ([]byte, error) {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	return append(dst, encoded...), err
}
