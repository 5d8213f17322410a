package lockfile

import (
	"encoding/json"
	"fmt"
	"time"

	"lakecomb/internal/storage"
	"lakecomb/internal/work"
)

// drift is how far apart Hudi takes its writers' clocks to be at most.
const drift = 500 * time.Millisecond

// StorageBased returns the lock of Hudi's StorageBasedLockProvider: a lease in a file that is replaced
// by conditional writes.
func StorageBased(table storage.Store, wait, validity, renewal time.Duration) *Provider {
	return &Provider{table, storageFile, storageForm{}, wait, validity, renewal}
}

const storageFile = ".hoodie/.locks/table_lock.json"

type storageForm struct {
	Expired bool   `json:"expired"`
	Until   int64  `json:"validUntil"`
	Owner   string `json:"owner"`
	// Process is Lakecomb's own field, which Hudi ignores. It spares the wait for a killed run's lease.
	Process *work.Process `json:"lakecomb,omitempty"`
}

func encode(v any) []byte {
	data, _ := json.Marshal(v) // plain structs always encode
	return data
}

func (storageForm) held(owner string, until time.Time) []byte {
	self := work.Self()
	return encode(storageForm{false, until.UnixMilli(), owner, &self})
}

func (storageForm) released(owner string, until time.Time) []byte {
	return encode(storageForm{true, until.UnixMilli(), owner, nil})
}

func (storageForm) free(found storage.Tagged) (bool, error) {
	var f storageForm
	if json.Unmarshal(found.Data, &f) != nil || f.Owner == "" {
		return false, fmt.Errorf("%s: damaged: it does not name an owner", storageFile)
	}
	return f.Expired || time.Since(time.UnixMilli(f.Until)) > drift || f.Process != nil && f.Process.Gone(), nil
}

func (storageForm) ours(found storage.Tagged) bool {
	var f storageForm
	return json.Unmarshal(found.Data, &f) == nil && f.Process != nil && !f.Expired
}

// FileSystem returns the lock of Hudi's FileSystemBasedLockProvider: a file that is there while somebody
// has it. Any writer may break one that is older than its expiry, unless that is zero.
func FileSystem(store storage.Store, name string, wait, expiry time.Duration) *Provider {
	// The least expiry that another writer can have is a minute.
	return &Provider{store, name, fileForm{expiry: expiry}, wait, time.Minute, 10 * time.Second}
}

// fileForm is empty when Hudi has the lock.
type fileForm struct {
	expiry time.Duration

	Owner   string       `json:"owner"`
	Until   int64        `json:"validUntil"`
	Process work.Process `json:"lakecomb"`
}

func (fileForm) held(owner string, until time.Time) []byte {
	return encode(fileForm{Owner: owner, Until: until.UnixMilli(), Process: work.Self()})
}

func (fileForm) released(string, time.Time) []byte { return nil }

func (f fileForm) free(found storage.Tagged) (bool, error) {
	if json.Unmarshal(found.Data, &f) == nil && f.Until > 0 {
		return f.Process.Gone() || time.Since(time.UnixMilli(f.Until)) > drift, nil
	}
	return f.expiry > 0 && time.Since(found.Modified) > f.expiry, nil
}

func (f fileForm) ours(found storage.Tagged) bool {
	return json.Unmarshal(found.Data, &f) == nil && f.Until > 0
}
