// Package transcript collects a program's output while a test reads it. Any goroutine may write or read.
package transcript

import (
	"strings"
	"sync"
)

// A Buffer is an io.Writer that keeps all that is written to it. The zero value is empty.
type Buffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

// String returns what has been written so far.
func (b *Buffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
