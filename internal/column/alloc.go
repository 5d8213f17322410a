package column

import "bytes"

// Alloc returns a zeroed array that will be read in random order. A large one is put on huge
// pages where the system has them, since with small pages nearly every read also misses the TLB.
func Alloc[T unsigned | int64](n int) []T {
	array := make([]T, n)
	if memory := bytesOf(array); len(memory) >= hugePage {
		adviseHugePages(memory)
	}
	return array
}

const hugePage = 2 << 20

// Keep returns the content of a buffer that is used again and again. A small one is copied. A large
// one is given up, since neither its copy nor its idle room is worth the memory.
func Keep(buffer *[]byte) (content []byte) {
	if cap(*buffer) <= 4*hugePage {
		return bytes.Clone(*buffer)
	}
	content, *buffer = *buffer, nil
	return content
}
