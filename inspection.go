package lakecomb

import "time"

// Inspection is the state of a table's files.
type Inspection struct {
	Format string `json:"format"`
	// Version is empty if nothing was ever committed.
	Version        string `json:"version"`
	TargetFileSize int64  `json:"target_file_size"`
	SmallFileSize  int64  `json:"small_file_size"`
	Totals
	// Partitions are in the order of their values. A table without partitions has one, with no name.
	Partitions []Partition `json:"partitions"`
	// FilesToRewrite and BytesToRewrite are what Optimize, or with a primary key Compact, would take with no options.
	FilesToRewrite int   `json:"files_to_rewrite"`
	BytesToRewrite int64 `json:"bytes_to_rewrite"`
	// Unsupported is the reason why that job would refuse the table, if it would.
	Unsupported string `json:"unsupported,omitempty"`

	// PrimaryKey is set if the table has one. Its rows are then counted as stored records.
	PrimaryKey *KeyHealth `json:"primary_key,omitempty"`
	// Sizes is a histogram of the files.
	Sizes []SizeBin `json:"sizes"`
	// Columns has the first 32 that have an order, and those of By.
	Columns []ColumnHealth `json:"columns"`
	// By names the clustering columns that the advice is for.
	By []string `json:"by"`
	// Manifests is absent for a table that has none.
	Manifests *ManifestTotals `json:"manifests,omitempty"`
	// OldestWaiting is the oldest file that is due for a rewrite, if any is.
	OldestWaiting *WaitingFile `json:"oldest_waiting,omitempty"`
	Operations    []Operation  `json:"operations"`
	// Overdue is set if the table's writers leave its expiry to another job, and something is past its time.
	Overdue *Overdue `json:"overdue,omitempty"`
	// Workload is set if there were queries, and Picture if one was asked for.
	Workload *Workload `json:"workload,omitempty"`
	Picture  *Picture  `json:"-"`
	Advice   []Advice  `json:"advice"`
	// ExpectedGain is that of following the advice, as in [OptimizeResult]. It ranks tables by their need.
	ExpectedGain int64    `json:"expected_gain"`
	Notices      []string `json:"notices"`
}

// Partition sums up the files of one partition.
type Partition struct {
	Partition string `json:"partition"`
	Totals
}

// KeyHealth says how much the readers of a primary-key table have to merge.
type KeyHealth struct {
	Buckets        []Bucket `json:"buckets"`
	Levels         []Level  `json:"levels"`
	MostSortedRuns int      `json:"most_sorted_runs"`
	// VersionsPerKey is how many records a read merges for each key, on average and at most. It is worked
	// out from the files' key ranges, and is zero if those are unknown.
	VersionsPerKey float64 `json:"versions_per_key"`
	// HiddenRecords counts those that queries do not see until they are compacted.
	HiddenRecords int64 `json:"hidden_records"`
	// WriteOnly is set if the table's writers leave compaction to another job.
	WriteOnly bool `json:"write_only"`
}

// Bucket is one bucket of one partition. Postponed files are in bucket -2.
type Bucket struct {
	Partition  string `json:"partition"`
	Bucket     int64  `json:"bucket"`
	Files      int    `json:"files"`
	SortedRuns int    `json:"sorted_runs"`
}

// Level sums up the files of one level, over all buckets. Those of level 0 are the newest, and each is a sorted run.
type Level struct {
	Level int   `json:"level"`
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// Overdue counts what [Table.Expire] would remove. NewTags are those that it would make.
type Overdue struct {
	Snapshots  int `json:"snapshots"`
	Changelogs int `json:"changelogs"`
	Partitions int `json:"partitions"`
	NewTags    int `json:"new_tags"`
	OldTags    int `json:"old_tags"`
	Consumers  int `json:"consumers"`
}

// SizeBin counts the files under a size that are not in the bin before it.
type SizeBin struct {
	Under int64 `json:"under"`
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// ColumnHealth says how well the files' bounds serve filters on a column.
type ColumnHealth struct {
	Name string `json:"name"`
	// Depth is how many files a value lies in on average, and MaxDepth at most.
	Depth    float64 `json:"depth"`
	MaxDepth int     `json:"max_depth"`
	// ShareRead estimates the share of the table's bytes in the files that a filter for 1% of the rows reads.
	ShareRead float64 `json:"share_read"`
}

// Operation is work on a table that has been announced and has not ended.
type Operation struct {
	Name   string    `json:"name"`
	Action string    `json:"action"`
	State  string    `json:"state"`
	Since  time.Time `json:"since"`
	// Stuck is set if nobody seems to be working on it.
	Stuck bool `json:"stuck"`
}

// Advice is a command that would help.
type Advice struct {
	// Command is for a shell. A catalog's address and a file of properties stand as "…".
	Command string `json:"command"`
	// Bytes is what it would rewrite, and Gain says for people what would come of that.
	Bytes int64  `json:"bytes"`
	Gain  string `json:"gain"`
}

// Workload is the layout that suits some queries best. Its shares are means over the queries.
type Workload struct {
	Queries int `json:"queries"`
	// By is empty if no clustering would help.
	By     []string `json:"by"`
	Layout Layout   `json:"layout"`
	// ManifestOrder is empty for a table that has no manifests.
	ManifestOrder ManifestOrder `json:"manifest_order,omitempty"`
	// FileShareNow and FileShare are of the bytes in the files that are read, now and once the table is clustered.
	FileShareNow float64 `json:"file_share_now"`
	FileShare    float64 `json:"file_share"`
	// ShareRead also leaves out the row groups that would be skipped, as [Explanation.Bytes] does.
	ShareRead float64 `json:"share_read"`
}

// Picture is what a drawing of a table needs.
type Picture struct {
	// Now has a box for each file, on two columns. Before is the same for an earlier version, if that can be read.
	Now, Before *Plane
	// Manifests has a box for each, on buckets and the first partition column. A table may have none.
	Manifests *Plane
}

// Plane is boxes on two axes, which run from 0 to 1. With a single column, Y has no name, and each box has a row of its own.
type Plane struct {
	Version string
	X, Y    Axis
	// Boxes are left, right, bottom and top.
	Boxes [][4]float32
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
