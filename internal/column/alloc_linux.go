package column

import (
	"os"
	"syscall"
	"unsafe"
)

func adviseHugePages(memory []byte) {
	unaligned := -uintptr(unsafe.Pointer(&memory[0])) % uintptr(os.Getpagesize())
	_ = syscall.Madvise(memory[unaligned:], syscall.MADV_HUGEPAGE) // only a hint
}
