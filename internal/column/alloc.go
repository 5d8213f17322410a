package column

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
