package inspect

import (
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
)

// Report is the public API's Inspection, which describes each field and those of the types below.
type Report struct {
	Format, Version, Unsupported  string
	TargetFileSize, SmallFileSize int64
	summary.Totals
	Partitions                   []Partition
	FilesToRewrite               int
	BytesToRewrite, ExpectedGain int64
	Sizes                        []SizeBin
	Columns                      []ColumnHealth
	By, Notices                  []string
	Manifests                    *table.ManifestShape
	OldestWaiting                *summary.WaitingFile
	Operations                   []table.Operation
	Workload                     *Workload
	Picture                      *Picture
	Advice                       []Advice
	Keyed                        *Keyed
	Overdue                      table.Overdue
}

// Keyed is the state of a table with a primary key.
type Keyed struct {
	Buckets        []Bucket
	Levels         []Level
	MostSortedRuns int
	VersionsPerKey float64
	HiddenRecords  int64
	WriteOnly      bool
}

// Bucket is one of such a table.
type Bucket struct {
	Partition         string
	Bucket            int64
	Files, SortedRuns int
}

// Level sums up one over all buckets.
type Level struct {
	Level, Files int
	Bytes        int64
}

// Partition sums up the files of one.
type Partition struct {
	Partition string
	summary.Totals
}

// SizeBin is one bar of a histogram.
type SizeBin struct {
	Under int64
	Files int
	Bytes int64
}

// ColumnHealth says how well the files' bounds serve filters on a column.
type ColumnHealth struct {
	Name      string
	Depth     float64
	MaxDepth  int
	ShareRead float64
}

// Advice is a job that would help, with those of its options that are not the defaults.
type Advice struct {
	Job           string
	By            []string
	Layout, Order string
	Bytes         int64
	Gain          string
}

// Workload is the layout that suits some queries best.
type Workload struct {
	Queries                            int
	By                                 []string
	Layout, ManifestOrder              string
	FileShareNow, FileShare, ShareRead float64
}

// Picture is what a drawing of a table needs.
type Picture struct{ Now, Before, Manifests *Plane }

// Plane is boxes on two axes.
type Plane struct {
	Version string
	X, Y    Axis
	Boxes   [][4]float32
}

// Axis gives equal shares of the table equal room.
type Axis struct {
	Name  string
	Ticks []Tick
}

// Tick is a value on an axis.
type Tick struct {
	At    float64
	Label string
}
