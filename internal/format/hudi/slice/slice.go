// Package slice finds the newest file slice of each file group, from the names in a partition and a
// timeline. It does no I/O.
package slice

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lakecomb/internal/format/hudi/timeline"
)

// File is a base file or a log file.
type File struct {
	Name string
	Size int64
	// FileID, Instant and Token are parts of the name. A log file's instant is that of its own commit
	// since table version 8, and before that of its slice.
	FileID, Instant, Token string
	// Version is zero for a base file.
	Version int
}

// BaseName returns the name of a base file.
func BaseName(fileID, token, instant, extension string) string {
	return fmt.Sprintf("%s_%s_%s.%s", fileID, token, instant, extension)
}

// LogName returns the name of a log file.
func LogName(fileID, instant string, version int, token string) string {
	return fmt.Sprintf(".%s_%s.log.%d_%s", fileID, instant, version, token)
}

func digits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// Parse reads a name. It reports false for any other file, a log of change data included.
func Parse(name string, size int64) (File, bool) {
	f := File{Name: name, Size: size}
	if rest, isLog := strings.CutPrefix(name, "."); isLog {
		group, tail, _ := strings.Cut(rest, ".log.")
		f.FileID, f.Instant, _ = strings.Cut(group, "_")
		var version string
		version, f.Token, _ = strings.Cut(tail, "_")
		f.Version, _ = strconv.Atoi(version)
		return f, f.FileID != "" && !strings.HasPrefix(f.FileID, ".") && digits(f.Instant) && f.Version > 0 &&
			!strings.Contains(f.Token, ".")
	}
	stem, extension, _ := strings.Cut(name, ".")
	f.FileID, stem, _ = strings.Cut(stem, "_")
	f.Token, f.Instant, _ = strings.Cut(stem, "_")
	return f, f.FileID != "" && digits(f.Instant) && slices.Contains([]string{"parquet", "orc", "hfile", "lance"}, extension)
}

// Slice is a base file with the logs that were written on top of it.
type Slice struct {
	FileID string
	// Base has no name if there are only logs.
	Base File
	// Logs are in the order in which they are applied.
	Logs []File
	// Earlier are the logs whose commits began before the base file's, and have been archived. Such a log is
	// among Logs by rights if its commit completed after that, which only the archive tells.
	Earlier []File
}

// Latest returns the slices in order of file ID, as they were after the commit asOf. If that is
// empty, it is the newest. The files are reordered.
func Latest(files []File, t *timeline.Timeline, asOf string) []Slice {
	slices.SortFunc(files, func(a, b File) int {
		if order := strings.Compare(a.FileID, b.FileID); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.Instant, b.Instant), cmp.Compare(a.Version, b.Version), strings.Compare(a.Token, b.Token))
	})
	latest := make([]Slice, 0, len(files))
	for len(files) > 0 {
		s := Slice{FileID: files[0].FileID}
		end := 0
		for ; end < len(files) && files[end].FileID == s.FileID; end++ {
			if f := files[end]; f.Version == 0 && t.Committed(f.Instant) && (asOf == "" || f.Instant <= asOf) {
				s.Base = f
			}
		}
		for _, f := range files[:end] {
			switch {
			case f.Version == 0 || asOf != "" && f.Instant > asOf:
			case follows(f, s.Base, t):
				s.Logs = append(s.Logs, f)
			case t.Modern && t.Archived(f.Instant):
				s.Earlier = append(s.Earlier, f)
			}
		}
		files = files[end:]
		if s.Base.Name != "" || len(s.Logs) > 0 {
			latest = append(latest, s)
		}
	}
	return latest
}

// follows reports whether a log may hold committed changes that a base file lacks.
func follows(log, base File, t *timeline.Timeline) bool {
	instant := t.Write(log.Instant)
	if !t.Modern {
		return log.Instant >= base.Instant &&
			(t.Committed(log.Instant) || instant != nil && instant.Action == timeline.Compaction)
	}
	return t.Committed(log.Instant) && (log.Instant >= base.Instant || instant != nil && instant.Completion >= base.Instant)
}

// Operation returns what the plan of a compaction says of the slice. If it has no base file, the new one
// is expected to have the usual size.
func (s Slice) Operation(partition string, usualSize int64) timeline.SliceInfo {
	info := timeline.SliceInfo{FileID: s.FileID, Partition: partition, Base: s.Base.Name, BaseInstant: s.Base.Instant}
	var logBytes int64
	for _, log := range s.Logs {
		info.BaseInstant = cmp.Or(info.BaseInstant, log.Instant)
		info.Logs = append(info.Logs, log.Name)
		logBytes += log.Size
	}
	info.Metrics = timeline.Metrics(len(s.Logs), logBytes, s.Base.Size, cmp.Or(s.Base.Size, usualSize))
	return info
}
