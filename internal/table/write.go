package table

import "context"

// Work is a rewrite as it is announced to a table. With no groups it is an append.
type Work struct {
	// Plan names the table's own pending plan that the work carries out, if it does.
	Plan   string       `json:"plan,omitempty"`
	Groups [][]DataFile `json:"groups"`
	// Compacts is set if each group is one file, which is written anew with its logs applied.
	Compacts bool `json:"compacts,omitempty"`
	// By names the columns that the rows are clustered by.
	By             []string `json:"by"`
	TargetFileSize int64    `json:"target_file_size"`
	// Mark and Recipe are what the new files are to have.
	Mark   Mark   `json:"mark"`
	Recipe Recipe `json:"recipe"`
	// Job is what the commit records of its command.
	Job Job `json:"job,omitzero"`
}

// Drafter names new files. It is safe for concurrent use.
type Drafter interface {
	// NewFile reserves an unused path in a slot.
	NewFile(ctx context.Context, slot Slot) (Draft, error)
}

// Transaction is one commit in the making.
type Transaction interface {
	Drafter
	// Adopt reserves the path for a copy of a file that [Table.Drafts] gave a name.
	Adopt(ctx context.Context, slot Slot, name string) (path string, err error)
	// Check fails with ErrConflict if another writer has taken the transaction away, and may have removed its files.
	Check(ctx context.Context) error
	// Commit makes a change the table's newest version, and returns that version. It fails with
	// ErrConflict if a removed file is no longer as it was read. After an error other than
	// ErrUncertain, the caller aborts.
	Commit(ctx context.Context, change Change) (version string, err error)
	// Abort takes back what the transaction has told other writers. The caller then removes the
	// files that were created through the table's store.
	Abort(ctx context.Context)
}

// Draft is a data file that is about to be written.
type Draft struct {
	Path   string
	Stamps []Stamp
}

// Stamp gives a string column of a new file values that do not come from its input.
// Fingerprints read such a column as null.
type Stamp struct {
	Column int
	// Text is every row's value, unless Make is set.
	Text string
	// Make appends the value for a row of the file, given the row's other cells.
	Make func(dst []byte, row int64, cell func(column int) Value) ([]byte, error)
}

// RowCount is what is known of a new file's rows before they are written.
type RowCount struct {
	Least int64
	Exact bool
}

// KeyIndex sums up the keys of one new file in entries of its footer.
type KeyIndex interface {
	// Add takes a key, which is nil for a null. It must not keep the bytes.
	Add(key []byte) error
	Entries() map[string]string
}

// Footer is what a data file says of itself.
type Footer struct {
	Schema Schema
	// OldDates names a column that is in a calendar and has values on which the calendars differ, if any does.
	OldDates func(Calendar) (column string, err error)
}

// Calendar is the one in which a file says that its dates and timestamps are counted.
type Calendar uint8

// The calendars.
const (
	GregorianCalendar Calendar = iota
	JulianCalendar
	UnstatedCalendar
)

// Scheduler is a view of a table that keeps plans for whoever will run them.
type Scheduler interface {
	// Schedule stores a plan, and returns its name.
	Schedule(ctx context.Context, work Work) (string, error)
	// Unschedule removes a plan, unless somebody has begun to run it or it compacts.
	Unschedule(ctx context.Context, plan string) error
	// Pending returns the plans that nobody is running, oldest first.
	Pending() []PendingPlan
}

// PendingPlan is a stored plan.
type PendingPlan struct {
	Work
	// Unrunnable is the reason why Lakecomb cannot carry it out, if it cannot.
	Unrunnable error
}

// Recoverer is a table in which a killed run leaves more than files that nobody refers to.
type Recoverer interface {
	// Recover settles what killed runs left, and says what it did. Views already look as if it had.
	Recover(ctx context.Context) (notices []string, err error)
}
