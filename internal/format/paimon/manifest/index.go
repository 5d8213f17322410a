package manifest

import (
	"errors"
	"maps"

	"lakecomb/internal/table"
)

const (
	indexVersion = 1
	rangesField  = "_DELETIONS_VECTORS_RANGES"
)

// The types of index file. Hashes are those of the keys in a dynamic bucket.
const (
	DeletionVectors = "DELETION_VECTORS"
	Hashes          = "HASH"
)

// Index is an index manifest: all the index files of a snapshot.
type Index struct {
	Files  []*IndexFile
	schema *Schema
}

// IndexFile is an entry of an index manifest.
type IndexFile struct {
	Type, Name string
	Partition  []byte
	Bucket     int64
	// ExternalPath is the URL of a file that lies outside the table.
	ExternalPath string
	Vectors      []Vector

	record Record
}

// Vector says where in an index file the deletion vector of a data file is.
type Vector struct {
	DataFile string
	Offset   int64
	// Cardinality is negative if the writer did not state it.
	Cardinality int64

	record Record
}

// Index reads an index manifest.
func (f *File) Index() (*Index, error) {
	records, err := f.records()
	if err != nil {
		return nil, err
	}
	index := &Index{schema: f.Schema}
	for _, record := range records {
		r := &fields{Record: record}
		file := &IndexFile{
			Type: required[string](
				r,
				"_INDEX_TYPE",
			),
			Name:      required[string](r, "_FILE_NAME"),
			Partition: required[[]byte](r, "_PARTITION"),
			Bucket:    r.number("_BUCKET"),
			record:    record,
		}
		file.ExternalPath, _ = record["_EXTERNAL_PATH"].(string)
		ranges, _ := record[rangesField].([]any)
		for _, item := range ranges {
			v := &fields{}
			v.Record, _ = item.(Record)
			vector := Vector{DataFile: required[string](v, "f0"), Offset: v.number("f1"), Cardinality: -1, record: v.Record}
			if n, stated := integer(v.Record["_CARDINALITY"]); stated {
				vector.Cardinality = n
			}
			file.Vectors = append(file.Vectors, vector)
			r.missing = r.missing || v.missing
		}
		version := r.number("_VERSION")
		kind := r.number("_KIND")
		if r.missing || kind != Add {
			return nil, errors.New("not an index manifest: fields are missing or wrong")
		}
		if version != indexVersion {
			return nil, table.Unsupportedf("index manifests of version %d are not supported", version)
		}
		index.Files = append(index.Files, file)
	}
	return index, nil
}

// NewVector describes a vector that has been written.
func NewVector(dataFile string, offset, length, cardinality int64) Vector {
	return Vector{dataFile, offset, cardinality, Record{"f0": dataFile, "f2": length, "_CARDINALITY": cardinality}}
}

// NewVectorFile returns the entry for a new index file of a bucket.
func NewVectorFile(partition []byte, bucket int64, name string, size int64, vectors []Vector) *IndexFile {
	empty := &IndexFile{Type: DeletionVectors, Partition: partition, Bucket: bucket, record: Record{
		"_VERSION": indexVersion, "_KIND": Add, "_PARTITION": partition, "_BUCKET": bucket, "_INDEX_TYPE": DeletionVectors,
	}}
	return empty.Replaced(name, size, vectors)
}

// Replaced returns the entry for a new file of that name and size, which holds some of the old
// one's vectors at their new offsets.
func (f *IndexFile) Replaced(name string, size int64, vectors []Vector) *IndexFile {
	replaced := *f
	replaced.Name = name
	replaced.Vectors = vectors
	replaced.record = maps.Clone(f.record)
	ranges := make([]any, len(vectors))
	for i, vector := range vectors {
		record := maps.Clone(vector.record)
		record["f1"] = vector.Offset
		ranges[i] = record
	}
	maps.Copy(
		replaced.record,
		Record{"_FILE_NAME": name, "_FILE_SIZE": size, "_ROW_COUNT": int64(len(vectors)), rangesField: ranges},
	)
	return &replaced
}

// Encode returns an index manifest of the given files, which are new or come from this one.
func (x *Index) Encode(files []*IndexFile, codec Codec) ([]byte, error) {
	records := make([]Record, len(files))
	for i, file := range files {
		records[i] = file.record
	}
	schemas := []*Schema{indexSchema()}
	if x.schema != nil {
		schemas = []*Schema{x.schema, indexSchema()}
	}
	schema, err := Cover(schemas...)
	if err != nil {
		return nil, err
	}
	return encodeRecords(schema, codec, records)
}
