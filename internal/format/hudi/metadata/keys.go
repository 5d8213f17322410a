package metadata

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

const allPartitions = "__all_partitions__"

// partitionKey spells the one partition of a table without partitions, whose path is empty.
func partitionKey(partition string) string { return cmp.Or(partition, ".") }

// shortLength is that of a short hash. The key of a column's statistics is the short hashes of the
// column and of the partition, and for a file then the long hash of its name.
const shortLength = 12

func shortHash(text string) string {
	digest := xxhash.NewWithSeed(0xffffffffdabadaba)
	_, _ = digest.WriteString(text) // a hash takes anything
	return base64.StdEncoding.EncodeToString(digest.Sum(nil))
}

func longHash(text string) string {
	sum := md5.Sum([]byte(text))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// groupOf returns the file group of a key, by the hash that Java gives a string.
func groupOf(key []byte, groups int) int {
	var hash int32
	for len(key) > 0 {
		r, size := utf8.DecodeRune(key)
		key = key[size:]
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			hash = 31*hash + high
		}
		hash = 31*hash + r
	}
	return int(max(int64(hash), -int64(hash)) % int64(groups))
}

// fileKey is the key of a file's bloom filter. That of its statistics has the column's hash before it.
func fileKey(partition, file string) string {
	return shortHash(partitionKey(partition)) + longHash(file)
}

// keyGroupPrefix begins the file IDs of the groups that hold a partition's keys, in a record index that is split by partition.
func keyGroupPrefix(partition string) string {
	prefix := []byte("record-index-")
	for _, b := range []byte(partition) {
		if b < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^_-", b) >= 0 {
			prefix = fmt.Appendf(prefix, "%%%02X", b)
		} else {
			prefix = append(prefix, b)
		}
	}
	return string(prefix) + "-"
}
