// Package hivelock is the lock that Hudi's HiveMetastoreBasedLockProvider takes.
package hivelock

import (
	"lakecomb/internal/lock"
	"lakecomb/internal/metastore"
)

// Open is a [lock.Opener].
func Open(spec lock.Spec) (lock.Lock, error) {
	client, err := metastore.New(spec.Servers, "", nil)
	return metastore.Lock{Client: client, Database: spec.Scope, Table: spec.Name, Wait: spec.Wait}, err
}
