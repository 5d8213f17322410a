package hudi

import (
	"encoding/json"
	"path"
	"strings"

	"lakecomb/internal/datafile"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// orcSchemaEntry holds the Avro schema of an ORC base file, from which Hudi's readers take the logical types.
const orcSchemaEntry = "orc.avro.schema"

// encodingOf returns how base files are written.
func encodingOf(o *option.Reader) table.Encoding {
	e := table.Encoding{
		Format: o.Word(datafile.Parquet, keyBaseFormat), ZstdLevel: o.Number(1, optZstdLevel),
		Times: table.ORCTimes{Zone: option.TimeZone(), PlainInstants: true, RawDays: true},
	}
	if e.Format == datafile.ORC {
		e.Compression = o.Word("zlib", optORCCodec)
		e.RowGroupSize = o.Size(64<<20, optStripeSize)
		return e
	}
	e.Compression = strings.Replace(o.Word("gzip", optCodec), "uncompressed", "none", 1)
	e.NoDictionary = !o.Flag(true, optDictionary)
	e.RowGroupSize = o.Size(120<<20, optRowGroupSize)
	e.NoFieldIDs = true
	e.BloomFilters = o.ParquetBloomFilters()
	// Spark refuses dates before 1582 in a file that does not say which calendar they are in.
	// This is how a file says that it is the Gregorian one.
	e.Entries = parquet.GregorianEntries()
	return e
}

// unknownBaseFiles refuses a table whose base files are not all of one kind that Lakecomb reads.
func (c *config) unknownBaseFiles(files []table.DataFile) error {
	format := c.settings.Encoding.Format
	if format != datafile.Parquet && format != datafile.ORC {
		return table.Redirectf("the table's base files are %s, and Lakecomb reads only Parquet and ORC; "+
			"OptimizeOptions.ScheduleOnly writes a plan for Hudi to run", strings.ToUpper(format))
	}
	for _, file := range files {
		if kind := datafile.KindOf(file.Path); file.HasBase() && kind != format {
			return table.Redirectf("%s is %s, in a table of %s files; OptimizeOptions.ScheduleOnly writes a plan for Hudi to run",
				path.Base(file.Path), strings.ToUpper(kind), strings.ToUpper(format))
		}
	}
	return nil
}

// withColumns returns a record's schema with those fields. One that it lacks is a meta field.
func withColumns(schema string, names []string) (string, error) {
	var record map[string]any
	decoder := json.NewDecoder(strings.NewReader(schema))
	decoder.UseNumber()
	if err := decoder.Decode(&record); err != nil {
		return "", err
	}
	stated, _ := record["fields"].([]any)
	fields := make([]any, len(names))
	for i, name := range names {
		fields[i] = map[string]any{"name": name, "type": []string{"null", "string"}, "doc": "", "default": nil}
		for _, field := range stated {
			if field, _ := field.(map[string]any); field["name"] == name {
				fields[i] = field
			}
		}
	}
	record["fields"] = fields
	text, err := json.Marshal(record)
	return string(text), err
}

// unmergeableTimestamps refuses the logs of an ORC table with timestamps. Hudi's own ORC writer drops their milliseconds,
// and its reader counts them twice in a file that has them.
func (t *Table) unmergeableTimestamps() error {
	for _, column := range t.schema.columns {
		_, has := column.Type.Find(func(t table.Type) bool { return t.Zoned })
		if has && t.config.settings.Encoding.Format == datafile.ORC {
			return table.Redirectf("Hudi misreads the milliseconds of the timestamps in %q from an ORC file; "+
				"CompactOptions.ScheduleOnly writes a plan for Hudi to run", column.Name)
		}
	}
	return nil
}
