//go:build !linux

package pgtest

// Kill skips the test: finding the server's processes needs /proc.
func (s *Server) Kill() { s.t.Skip("killing PostgreSQL needs Linux") }

// Freeze skips the test: finding the server's processes needs /proc.
func (s *Server) Freeze() { s.t.Skip("freezing PostgreSQL needs Linux") }

// Thaw does nothing, since nothing can have been frozen.
func (s *Server) Thaw() {}
