// Package flagname knows how the command line spells the library's options. The library's messages name an option
// as its Go field does, and the commands, the pages and the service pass them through [Respell].
package flagname

import (
	"strings"
	"sync"
)

// flags has the flag of each option that a message may name. A longer name comes before one that it begins with.
var flags = [][2]string{
	{"CompactOptions.Full", "--full"},
	{"CompactOptions.MaxBytes", "--max-bytes"},
	{"CompactOptions.MaxGroups", "--max-groups"},
	{"CompactOptions.MaxGroupSize", "--max-group-size"},
	{"CompactOptions.RunPending", "--run-pending"},
	{"CompactOptions.ScheduleOnly", "--schedule-only"},
	{"ManifestOptions.Full", "--full"},
	{"ManifestOptions.Order", "--order"},
	{"OpenOptions.CatalogOptions", "--catalog-option"},
	{"OpenOptions.Catalog", "--catalog"},
	{"OpenOptions.Lock", "--lock"},
	{"OpenOptions.Properties", "--props"},
	{"OptimizeOptions.By", "--by"},
	{"OptimizeOptions.Full", "--full"},
	{"OptimizeOptions.Gradual", "--gradual"},
	{"OptimizeOptions.Layout", "--layout"},
	{"OptimizeOptions.MaxBytes", "--max-bytes"},
	{"OptimizeOptions.MaxGroups", "--max-groups"},
	{"OptimizeOptions.MaxGroupSize", "--max-group-size"},
	{"OptimizeOptions.Memory", "--memory"},
	{"OptimizeOptions.Partitions", "--partition"},
	{"OptimizeOptions.RunPending", "--run-pending"},
	{"OptimizeOptions.ScheduleOnly", "--schedule-only"},
	{"OptimizeOptions.SkipLogs", "--skip-logs"},
	{"OptimizeOptions.TempDir", "--temp-dir"},
	{"OrphanOptions.OlderThan", "--older-than"},
	{"Table.Compact", "lakecomb compact"},
	{"Table.Expire", "lakecomb expire"},
}

var replacer = sync.OnceValue(func() *strings.Replacer {
	var pairs []string
	for _, flag := range flags {
		pairs = append(pairs, flag[0]+"=", flag[1]+" ", flag[0], flag[1])
	}
	return strings.NewReplacer(pairs...)
})

// Respell turns "OpenOptions.Lock=none" in a message into "--lock none".
func Respell(message string) string { return replacer().Replace(message) }

// RespellAll does the same to each of some messages, in place.
func RespellAll(messages []string) {
	for i := range messages {
		messages[i] = Respell(messages[i])
	}
}
