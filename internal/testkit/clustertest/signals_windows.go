package clustertest

// Terminate skips the test: Windows has no SIGTERM.
func (m *Member) Terminate() int {
	m.cluster.t.Skip("stopping a member needs Unix signals")
	return 0
}

// Interrupt skips the test, as Terminate does.
func (m *Member) Interrupt() { m.Terminate() }

// Freeze skips the test: Windows has no SIGSTOP.
func (m *Member) Freeze() { m.cluster.t.Skip("freezing a member needs Unix signals") }

// Thaw does nothing, since nothing can have been frozen.
func (m *Member) Thaw() {}
