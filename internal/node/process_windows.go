package node

import "math"

func peakResidentBytes() float64 { return 0 }

// DescriptorLimit returns how many files and sockets the process may have open.
func DescriptorLimit() int { return math.MaxInt32 }
