package option

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lakecomb/internal/table"
)

// TimeZone returns the name that TZ gives, if it gives one.
func TimeZone() string { return strings.TrimPrefix(os.Getenv("TZ"), ":") }

// Rate reads a probability that is neither 0 nor 1.
func (o *Reader) Rate(fallback float64, key string) float64 {
	return Get(o, fallback, "a number between 0 and 1", func(text string) (float64, bool) {
		rate, err := strconv.ParseFloat(text, 64)
		return rate, err == nil && rate > 0 && rate < 1
	}, key)
}

// parquetBloomPrefix begins the options of Parquet's own bloom filters. Each may end in # and the name of a column.
const parquetBloomPrefix = "parquet.bloom.filter."

var parquetBloomKey = regexp.MustCompile(`^parquet\.bloom\.filter\.(max\.bytes|(enabled|fpp|expected\.ndv)(#.+)?)$`)

// ParquetBloomKeys returns those among some options.
func ParquetBloomKeys(options ...map[string]string) (keys []string) {
	for _, some := range options {
		for key := range some {
			if parquetBloomKey.MatchString(key) {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}

// ParquetBloomFilters returns what [table.Encoding] has of them.
func (o *Reader) ParquetBloomFilters() map[string]table.BloomFilter {
	columns := []string{""}
	for _, key := range ParquetBloomKeys(o.Stored, o.Overrides) {
		if _, column, named := strings.Cut(key, "#"); named {
			columns = append(columns, column)
		}
	}
	filters := map[string]table.BloomFilter{}
	wanted := false
	for _, column := range columns {
		key := func(setting string) string { return strings.TrimSuffix(parquetBloomPrefix+setting+"#"+column, "#") }
		items := int64(o.Number(0, key("expected.ndv")))
		// As in Java, to expect a number of values is to ask for a filter.
		if !o.Flag(items > 0 || o.Flag(false, parquetBloomPrefix+"enabled"), key("enabled")) {
			filters[column] = table.BloomFilter{}
			continue
		}
		maxBytes := int64(o.Number(1<<20, parquetBloomPrefix+"max.bytes"))
		filters[column] = table.BloomFilter{Rate: o.Rate(0.01, key("fpp")), Items: items, MaxBytes: maxBytes}
		wanted = true
	}
	if !wanted {
		return nil
	}
	return filters
}
