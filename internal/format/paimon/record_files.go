package paimon

import (
	"cmp"
	"strconv"
	"strings"

	"lakecomb/internal/datafile"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// The field IDs of the columns that a primary-key table's files have beside the table's own.
const (
	sequenceFieldID = 2147483646
	kindFieldID     = 2147483645
	firstKeyFieldID = 1073741823
)

// fileKind is how the files of some levels, or of the changelog, are written.
type fileKind struct {
	prefix     string
	encoding   table.Encoding
	statsModes []statsMode
}

// layOutFiles puts a copy of the key first, unless the table is thin, then the sequence number and the kind.
func (k *keyedConfig) layOutFiles(thin bool) {
	for i := 0; i < len(k.Key) && !thin; i++ {
		field := k.Schema[k.Key[i]]
		field.Name = "_KEY_" + field.Name
		field.ID += firstKeyFieldID
		k.Stored = append(k.Stored, field)
		k.Sources = append(k.Sources, k.Key[i])
	}
	for i := range k.Schema {
		c := (k.SequenceColumn() + i) % len(k.Schema)
		k.Stored = append(k.Stored, k.Schema[c])
		k.Sources = append(k.Sources, c)
	}
}

func (k *keyedConfig) readFileKinds(o *option.Reader, schema *tableSchema, c *config) {
	// kind reads the options again, with some that stand in for the general ones.
	kind := func(prefix string, instead map[string]string) fileKind {
		inner := &option.Reader{Stored: map[string]string{}}
		for _, key := range []string{"file.format", "file.compression", "metadata.stats-mode"} {
			if value := cmp.Or(instead[key], o.Text("", key)); value != "" {
				inner.Stored[key] = value
			}
		}
		made := fileKind{prefix: prefix}
		made.encoding = encodingOf(o, inner.Word(datafile.Parquet, "file.format"), inner.Word("zstd", "file.compression"))
		made.statsModes = statsModes(o, inner, schema.columns)
		o.Err = cmp.Or(o.Err, inner.Err)
		return made
	}
	k.data = kind(c.filePrefix, nil)
	k.changelog = kind(c.changelogPrefix, map[string]string{
		"file.format":         o.Text("", "changelog-file.format"),
		"file.compression":    o.Text("", "changelog-file.compression"),
		"metadata.stats-mode": o.Text("", "changelog-file.stats-mode"),
	})
	k.levels = map[int]fileKind{}
	for level, instead := range optionsByLevel(o, "file.format", "file.compression", "metadata.stats-mode") {
		k.levels[level] = kind(c.filePrefix, instead)
	}
}

// optionsByLevel reads the forms of some options that have a value for each level, as in "0:avro,5:parquet".
func optionsByLevel(o *option.Reader, keys ...string) map[int]map[string]string {
	levels := map[int]map[string]string{}
	for _, key := range keys {
		option.Get(o, false, "a list of LEVEL:VALUE", func(list string) (bool, bool) {
			for _, item := range text.SplitList(list) {
				number, value, found := strings.Cut(item, ":")
				level, err := strconv.Atoi(strings.TrimSpace(number))
				if !found || err != nil {
					return false, false
				}
				if levels[level] == nil {
					levels[level] = map[string]string{}
				}
				levels[level][key] = strings.Trim(value, ` '"`)
			}
			return true, true
		}, key+".per.level")
	}
	return levels
}

func (k *keyedConfig) kindOf(file table.RecordFile) fileKind {
	if file.Changelog {
		return k.changelog
	}
	if kind, differs := k.levels[file.Level]; differs {
		return kind
	}
	return k.data
}

// encodings returns those of every kind of new file.
func (k *keyedConfig) encodings() []table.Encoding {
	all := []table.Encoding{k.data.encoding, k.changelog.encoding}
	for _, kind := range k.levels {
		all = append(all, kind.encoding)
	}
	return all
}
