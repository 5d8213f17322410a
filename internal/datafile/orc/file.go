// Package orc reads ORC files into column vectors and writes them back, a leaf of a stripe at a time. It follows
// the specification of version 0.12, and Java's reader where that is silent. It must not know any table format.
//
// What the rest of Lakecomb calls a row group is a stripe here. ORC's own row groups, of some 10,000 rows, are strides.
package orc

import (
	"errors"
	"fmt"
	"slices"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Magic begins every file.
const Magic = "ORC"

// maxValues is the most rows in a stripe that is read, and the most values of a column in it.
const maxValues = 1<<31 - 1

// File is an open ORC file. It is safe for concurrent reads.
type File struct {
	name      string
	file      storage.File
	codec     codec
	blockSize int
	stride    int64
	// firstWriter is set for Hive's first writer, whose bounds of strings are wrong.
	firstWriter bool
	calendar    table.Calendar
	entries     map[string]string
	root        *node
	columns     int
	stripes     []*stripe
}

// Read reads the tail of a file that is open, and closes that if it fails.
func Read(name string, file storage.File) (*File, error) {
	f := &File{name: name, file: file, entries: map[string]string{}}
	if err := f.readTail(); err != nil {
		f.Close()
		return nil, f.named(err)
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() { _ = f.file.Close() } // nothing was written, so nothing can be lost

// Size returns the file's length in bytes.
func (f *File) Size() int64 { return f.file.Size() }

// RowGroups returns the number of stripes.
func (f *File) RowGroups() int { return len(f.stripes) }

// RowsIn returns the number of rows in a stripe.
func (f *File) RowsIn(group int) int64 { return f.stripes[group].rows }

// BytesIn returns the stored size of a stripe.
func (f *File) BytesIn(group int) int64 { return f.stripes[group].body.Length }

// Rows returns the number of rows in the file.
func (f *File) Rows() (rows int64) {
	for _, s := range f.stripes {
		rows += s.rows
	}
	return rows
}

// Entries returns the keys and values of the footer.
func (f *File) Entries() map[string]string { return f.entries }

var errNotORC = errors.New("truncated, or not an ORC file: it does not end with an ORC postscript")

// named takes any error for damage, unless it has another cause.
func (f *File) named(err error) error {
	if err == nil {
		return nil
	}
	_, unread := errors.AsType[readFailure](err)
	if unread || errors.Is(err, table.ErrUnsupported) || errors.Is(err, errNotORC) || errors.Is(err, errIllegalNull) {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return fmt.Errorf("%s: damaged ORC file: %w", f.name, err)
}

// readTail reads, from the end: the postscript's length, the postscript, the footer and the stripes' statistics.
func (f *File) readTail() error {
	postscript, end, err := f.readPostscript()
	if err != nil {
		return err
	}
	if err := f.takePostscript(postscript); err != nil {
		return err
	}
	footerSpan := storage.Span{Length: postscript.count(postscriptFooterLength)}
	footerSpan.Offset = end - footerSpan.Length
	statsSpan := storage.Span{Length: postscript.count(postscriptMetadataLength)}
	statsSpan.Offset = footerSpan.Offset - statsSpan.Length
	if statsSpan.Offset < 0 {
		return errors.New("the footer lies outside the file")
	}
	footer, err := f.readMessage(footerSpan)
	if err != nil {
		return err
	}
	if err := f.takeFooter(footer); err != nil {
		return err
	}
	f.firstWriter = footer.count(footerWriter) == javaWriter && postscript.count(postscriptWriterVersion) == 0
	if err := f.takeStripes(footer, statsSpan.Offset); err != nil {
		return err
	}
	return f.readStripeStats(statsSpan)
}

// readPostscript also returns where it starts.
func (f *File) readPostscript() (postscript message, start int64, err error) {
	if f.Size() <= int64(len(Magic)) {
		return nil, 0, errNotORC
	}
	tail := make([]byte, min(256, f.Size()))
	if n, err := f.file.ReadAt(tail, f.Size()-int64(len(tail))); n < len(tail) {
		return nil, 0, readFailure{err}
	}
	length := int(tail[len(tail)-1])
	if length >= len(tail) {
		return nil, 0, errNotORC
	}
	postscript, err = parse(tail[len(tail)-1-length : len(tail)-1])
	if err != nil || string(postscript.bytes(postscriptMagic)) != Magic {
		return nil, 0, errNotORC
	}
	return postscript, f.Size() - 1 - int64(length), nil
}

func (f *File) takePostscript(postscript message) error {
	version, err := postscript.counts(postscriptVersion)
	if err != nil {
		return err
	}
	if len(version) > 0 && !slices.Equal(version, []int64{0, 11}) && !slices.Equal(version, []int64{0, 12}) {
		return table.Unsupportedf("ORC files of version %v are not supported, only 0.11 and 0.12", version)
	}
	f.codec = codec(postscript.count(postscriptCompression))
	if f.codec == codecLZO {
		return table.Redirectf("the compression LZO is not supported; rewrite the file with the engine and another compression")
	}
	if f.codec > codecBrotli {
		return table.Unsupportedf("ORC's compression number %d is not supported", f.codec)
	}
	f.blockSize = blockSize
	if postscript.has(postscriptBlockSize) {
		f.blockSize = int(min(postscript.count(postscriptBlockSize), maxBlockSize))
	}
	return nil
}

// The numbers by which a footer names its writer and its calendar.
const (
	javaWriter        = 0
	julianCalendar    = 1
	gregorianCalendar = 2
)

func (f *File) takeFooter(footer message) error {
	if footer.has(footerEncryption) {
		return table.Unsupportedf("encrypted ORC columns are not supported")
	}
	f.stride = footer.count(footerStride)
	switch stated := footer.count(footerCalendar); {
	case stated == gregorianCalendar:
		f.calendar = table.GregorianCalendar
	case stated == julianCalendar || footer.count(footerWriter) == javaWriter:
		f.calendar = table.JulianCalendar
	default:
		f.calendar = table.UnstatedCalendar
	}
	entries, err := footer.list(footerEntries)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		f.entries[string(entry.bytes(pairKey))] = string(entry.bytes(pairValue))
	}
	types, err := footer.list(footerTypes)
	if err != nil {
		return err
	}
	f.columns = len(types)
	f.root, err = parseTree(types)
	return err
}

func (f *File) takeStripes(footer message, end int64) error {
	stripes, err := footer.list(footerStripes)
	if err != nil {
		return err
	}
	for i, info := range stripes {
		s := &stripe{rows: info.count(stripeRows)}
		s.body = storage.Span{
			Offset: info.count(stripeOffset),
			Length: info.count(stripeIndexLength) + info.count(stripeDataLength),
		}
		s.footerSpan = storage.Span{Offset: s.body.Offset + s.body.Length, Length: info.count(stripeFooterLength)}
		if s.footerSpan.Offset+s.footerSpan.Length > end || s.rows > maxValues {
			return fmt.Errorf("stripe %d lies outside the file", i)
		}
		f.stripes = append(f.stripes, s)
	}
	if rows := footer.count(footerRows); rows != f.Rows() {
		return fmt.Errorf("the footer counts %d rows, and the stripes %d", rows, f.Rows())
	}
	return nil
}

// readStripeStats leaves a stripe without statistics unless it has them for every column.
func (f *File) readStripeStats(span storage.Span) error {
	metadata, err := f.readMessage(span)
	if err != nil {
		return err
	}
	all, err := metadata.list(listItems)
	if err != nil || len(all) != len(f.stripes) {
		return err
	}
	for i, s := range f.stripes {
		if len(all[i]) == f.columns {
			s.stats = all[i]
		}
	}
	return nil
}
