package loadtest

// checkDescriptors has nothing to check: Windows sets no such limit.
func checkDescriptors(int) error { return nil }
