//go:build !linux

package postgres

import "errors"

// Kill fails: finding the server's processes needs /proc.
func (s *Server) Kill() error { return errors.ErrUnsupported }

// Freeze fails, as Kill does.
func (s *Server) Freeze() error { return errors.ErrUnsupported }

// Thaw does nothing, since nothing can have been frozen.
func (s *Server) Thaw() {}
