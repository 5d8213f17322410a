package lakecomb

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/table"
)

// choosePartitions returns the files of the partitions that satisfy both the specs and the condition.
func choosePartitions(snapshot *table.Snapshot, specs []string, condition string) ([]table.DataFile, error) {
	if len(specs) == 0 && condition == "" {
		return snapshot.Files, nil
	}
	if len(snapshot.PartitionColumns) == 0 {
		return chooseFolders(snapshot.Files, specs, condition)
	}
	var where table.Predicate
	if condition != "" {
		var err error
		if where, err = table.ParsePredicate(condition, snapshot.Schema); err != nil {
			return nil, err
		}
		for _, column := range where.Columns() {
			if err := checkPartitionColumn(snapshot, column); err != nil {
				return nil, err
			}
		}
	}
	named, err := parseSpecs(snapshot, specs)
	if err != nil {
		return nil, err
	}
	chosen := map[*table.Slot]bool{}
	return slices.DeleteFunc(slices.Clone(snapshot.Files), func(file table.DataFile) bool {
		if _, known := chosen[file.Slot]; !known {
			chosen[file.Slot] = holdsFor(where, snapshot, file.Slot) && named(file.Slot)
		}
		return !chosen[file.Slot]
	}), nil
}

// chooseFolders is for a table whose partitions are not the values of columns, such as "2026/01/31".
// A spec is a partition, or one or more of the folders on its path.
func chooseFolders(files []table.DataFile, specs []string, condition string) ([]table.DataFile, error) {
	named := slices.IndexFunc(files, func(file table.DataFile) bool { return file.Slot.Partition != "" })
	if named < 0 {
		return nil, table.Usagef("the table has no partitions to choose from")
	} else if condition != "" {
		return nil, table.Usagef("the table's partitions are not values of its columns; choose them by folder, as in --partition %q", files[named].Slot.Partition)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file table.DataFile) bool {
		return !slices.ContainsFunc(specs, func(spec string) bool {
			return strings.Contains("/"+file.Slot.Partition+"/", "/"+strings.Trim(spec, "/")+"/")
		})
	}), nil
}

// slotsChosenBy returns the files of the slots that the table's own options pick.
func slotsChosenBy(settings table.Settings, files []table.DataFile) []table.DataFile {
	if settings.ChooseSlots == nil {
		return files
	}
	chosen := map[string]bool{}
	for i := range files {
		chosen[files[i].Slot.Dir] = false
	}
	for _, dir := range settings.ChooseSlots(slices.Sorted(maps.Keys(chosen))) {
		chosen[dir] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file table.DataFile) bool { return !chosen[file.Slot.Dir] })
}

func checkPartitionColumn(snapshot *table.Snapshot, column int) error {
	if slices.Contains(snapshot.PartitionColumns, column) {
		return nil
	}
	return table.Usagef("column %q is not a partition column; the table is partitioned by %s",
		snapshot.Schema[column].Name, table.Enumerate(snapshot.Schema.Select(snapshot.PartitionColumns).Names()))
}

func holdsFor(p table.Predicate, snapshot *table.Snapshot, slot *table.Slot) bool {
	return p.MayMatch(1, func(column int) table.Stats {
		return table.StatsOf(slot.Values[slices.Index(snapshot.PartitionColumns, column)], 1)
	})
}

// parseSpecs returns the test for a list of "column=value". A partition must match one spec for each
// column that is named. A spec may also be a whole partition as Lakecomb prints it, "dt=1/hour=2",
// and a value may be spelt as in the partition's folder.
func parseSpecs(snapshot *table.Snapshot, specs []string) (func(*table.Slot) bool, error) {
	byColumn := map[int][]func(*table.Slot) bool{}
	for _, spec := range specs {
		name, value, found := strings.Cut(spec, "=")
		if !found {
			return nil, table.Usagef("the partition %q is not of the form column=value", spec)
		}
		column, err := snapshot.Schema.Find(strings.TrimSpace(name))
		if err == nil {
			err = checkPartitionColumn(snapshot, column)
		}
		if err != nil {
			return nil, err
		}
		spelt := "/" + snapshot.Schema[column].Name + "=" + value + "/"
		bySpelling := func(slot *table.Slot) bool {
			return strings.Contains(path.Join("/", slot.Dir)+"/", spelt) || "/"+slot.Partition+"/" == spelt
		}
		equal, err := snapshot.Schema.Compare(column, table.Equal, value)
		if err == nil {
			byColumn[column] = append(byColumn[column], func(slot *table.Slot) bool { return holdsFor(equal, snapshot, slot) })
		} else if !slices.ContainsFunc(snapshot.Files, func(file table.DataFile) bool { return bySpelling(file.Slot) }) {
			return nil, table.Usagef("the partition %q: %w", spec, err)
		}
		byColumn[column] = append(byColumn[column], bySpelling)
	}
	return func(slot *table.Slot) bool {
		for _, tests := range byColumn {
			if !slices.ContainsFunc(tests, func(test func(*table.Slot) bool) bool { return test(slot) }) {
				return false
			}
		}
		return true
	}, nil
}

// splitIdle parts the files of the partitions that nobody has written to since a time from the
// others. A rewrite is no write.
func splitIdle(files []table.DataFile, since time.Time) (idle, busy []table.DataFile) {
	written := map[string]bool{}
	for _, file := range files {
		if file.Mark == 0 && file.Created.After(since) || file.Changed.After(since) {
			written[file.Slot.Partition] = true
		}
	}
	for _, file := range files {
		if written[file.Slot.Partition] {
			busy = append(busy, file)
		} else {
			idle = append(idle, file)
		}
	}
	return idle, busy
}
