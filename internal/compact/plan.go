package compact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"lakecomb/internal/format"
	"lakecomb/internal/partition"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// Plan is what a job is to do to one version of a keyed table.
type Plan struct {
	// Compactions are those that the limits allow, once they are chosen.
	Compactions []table.Compaction

	options  Options
	version  format.Version
	settings table.Settings
	// files are those of the chosen partitions, and busy those of the partitions that were written to too lately.
	files, busy []table.DataFile
	postponed   []postponed
	notices     []string
}

// postponed is a compaction that a limit leaves for a later job.
type postponed struct {
	files  []table.DataFile
	reason string
}

// Resolve chooses the partitions. The options must state the target size. The plan has no compactions yet.
func Resolve(version format.Version, o Options) (*Plan, error) {
	snapshot := version.Snapshot()
	if snapshot.Uncompactable != nil {
		return nil, snapshot.Uncompactable
	}
	files, notices, err := partition.Choose(snapshot, o.Partitions, o.Where)
	if err != nil {
		return nil, err
	}
	p := &Plan{options: o, version: version, settings: version.Table.Settings(), files: files}
	p.notices = slices.Concat(snapshot.Notices, notices)
	if o.Idle > 0 {
		p.files, p.busy = partition.SplitIdle(p.files, time.Now().Add(-o.Idle))
	}
	return p, nil
}

// Choose asks the table what is due, and keeps what the limits allow.
func (p *Plan) Choose(ctx context.Context) error {
	o := p.options
	request := table.CompactionRequest{Full: o.Full, TargetFileSize: o.TargetFileSize, Now: time.Now()}
	due, err := p.version.View.(table.CompactionPlanner).PlanCompactions(ctx, p.files, request)
	if err != nil {
		return err
	}
	if o.OldestFirst {
		slices.SortStableFunc(due, func(a, b table.Compaction) int { return waitingSince(a).Compare(waitingSince(b)) })
	} else if o.MaxGroups > 0 || o.MaxBytes > 0 {
		slices.SortStableFunc(due, func(a, b table.Compaction) int { return cmp.Compare(gainPerByte(b), gainPerByte(a)) })
	}
	var taken int64
	for _, compaction := range due {
		size := compaction.InputBytes()
		var reason string
		switch {
		case o.MaxGroupSize > 0 && size > o.MaxGroupSize:
			reason = fmt.Sprintf(
				"its bucket's merge takes more than the %s of CompactOptions.MaxGroupSize",
				text.FormatSize(o.MaxGroupSize),
			)
		case o.MaxGroups > 0 && len(p.Compactions) == o.MaxGroups:
			reason = "it is beyond CompactOptions.MaxGroups"
		case o.MaxBytes > 0 && taken > 0 && taken+size > o.MaxBytes: // one larger than the limit would otherwise never be done
			reason = "it is beyond CompactOptions.MaxBytes"
		default:
			taken += size
			p.Compactions = append(p.Compactions, compaction)
			continue
		}
		p.postponed = append(p.postponed, postponed{compaction.Files(), reason})
	}
	return nil
}

// waitingSince returns since when a compaction has had something to do.
func waitingSince(c table.Compaction) time.Time { return LongestWaiting(c.Files()).Created }

// LongestWaiting returns the oldest of the files at the lowest level.
func LongestWaiting(files []table.DataFile) table.DataFile {
	return slices.MinFunc(files, func(a, b table.DataFile) int {
		return cmp.Or(cmp.Compare(a.Keyed.Level, b.Keyed.Level), a.Created.Compare(b.Created))
	})
}

func gainPerByte(c table.Compaction) float64 { return float64(Gain(c)) / float64(1+c.InputBytes()) }

// runCost is what a query pays for one more sorted run to open, in bytes that it could read instead.
const runCost = 4 << 20

// Gain estimates the bytes that a query no longer reads after a compaction: those of all its runs but the largest.
func Gain(c table.Compaction) (bytes int64) {
	var largest int64
	for _, run := range table.SortedRuns(c.Files()) {
		bytes += table.TotalSize(run) + runCost
		largest = max(largest, table.TotalSize(run))
	}
	return max(runCost, bytes-largest-runCost)
}
