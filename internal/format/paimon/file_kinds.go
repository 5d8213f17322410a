package paimon

import (
	"maps"
	"slices"
	"strings"

	"lakecomb/internal/datafile"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

const optLegacyInstants = "orc.timestamp-ltz.legacy.type"

// encodingOf returns how files of a format are written. The format's own options beat the general compression.
func encodingOf(o *option.Reader, format, compression string) table.Encoding {
	e := table.Encoding{
		Format: format, Compression: compression, ZstdLevel: o.Number(1, "file.compression.zstd-level"),
		RowGroupSize: o.Size(128<<20, "file.block-size"),
		Times:        table.ORCTimes{Zone: option.TimeZone(), ShiftedInstants: o.Flag(true, optLegacyInstants), RawDays: true},
	}
	switch format {
	case datafile.Parquet:
		e.Compression = o.Word(compression, "parquet.compression")
		e.NoDictionary = !o.Flag(true, "parquet.enable.dictionary")
		e.RowGroupSize = o.Size(128<<20, "file.block-size", "parquet.block.size")
		e.BloomFilters = o.ParquetBloomFilters()
	case datafile.Avro:
		e.Compression = o.Word(compression, "avro.codec")
	case datafile.ORC:
		e.Compression = o.Word(compression, "orc.compress")
		e.ZstdLevel = o.Number(e.ZstdLevel, "orc.compression.zstd.level")
		e.NoDictionary = o.Ratio(0.8, "orc.dictionary.key.threshold") == 0
		e.RowGroupSize = o.Size(64<<20, "file.block-size", "orc.stripe.size")
		e.IndexStride = max(0, o.Number(0, "orc.row.index.stride"))
		e.IDAttribute = "paimon.id"
		e.BloomFilters = map[string]table.BloomFilter{}
		for _, name := range text.SplitList(o.Text("", "orc.bloom.filter.columns")) {
			e.BloomFilters[name] = table.BloomFilter{Rate: o.Rate(0.01, "orc.bloom.filter.fpp")}
		}
	}
	// An override of the general option beats what the table says of the format.
	if given, found := o.Overrides["file.compression"]; found && o.Overrides[codecOptions[format]] == "" {
		e.Compression = strings.ToLower(strings.TrimSpace(given))
	}
	return e
}

var codecOptions = map[string]string{
	datafile.Parquet: "parquet.compression", datafile.Avro: "avro.codec", datafile.ORC: "orc.compress",
}

// suffixOf returns how the name of a new file ends.
func (c *config) suffixOf(encoding table.Encoding) string {
	if c.suffixNamesCodec {
		return "." + encoding.Compression + "." + encoding.Format
	}
	return "." + encoding.Format
}

// unsupportedEncoding returns why files would not be written or read as the table's options ask, whatever their format.
func unsupportedEncoding(s *tableSchema) error {
	o := &option.Reader{Stored: s.Options}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		switch {
		case strings.HasPrefix(key, "parquet.encryption."), strings.HasPrefix(key, "parquet.crypto."), key == "orc.encrypt":
			return table.Redirectf("encrypted files (%s) are not supported; leave this table to Paimon's own compaction", key)
		case (key == "orc.proleptic.gregorian" || key == "orc.force.positional.evolution") && o.Flag(false, key):
			return table.Redirectf("%s=true is not supported; leave this table to Paimon's own compaction", key)
		}
	}
	return nil
}

// unknownZone refuses to turn other files into ORC where that takes the engines' time zone, and nothing tells it.
// The reader of ORC files has its own check.
func (c *config) unknownZone(s *table.Snapshot) error {
	encodings := []table.Encoding{c.Encoding}
	if c.keyed != nil {
		encodings = c.keyed.encodings()
	}
	writesORC := slices.ContainsFunc(encodings, func(e table.Encoding) bool { return e.Format == datafile.ORC })
	readsOthers := slices.ContainsFunc(s.Files, func(f table.DataFile) bool { return datafile.KindOf(f.Path) != datafile.ORC })
	_, hasInstants := table.Type{Fields: s.Schema}.Find(func(t table.Type) bool { return t.Zoned })
	if times := c.Encoding.Times; !writesORC || !readsOthers || !hasInstants || !times.ShiftedInstants || times.Zone != "" {
		return nil
	}
	return table.Redirectf("what an ORC file stores for a timestamp with a time zone depends on the engines' zone (%s); "+
		"set TZ to that zone, as in TZ=UTC", optLegacyInstants)
}

// shreddingNotices says that new files store variants whole, if the table's writers do not.
func shreddingNotices(o *option.Reader) []string {
	if o.Text("", "variant.shreddingSchema", "parquet.variant.shreddingSchema") == "" &&
		!o.Flag(false, "variant.inferShreddingSchema") {
		return nil
	}
	return []string{"the new files hold the same variants but not shredded, so a query of one field reads the whole variant"}
}
