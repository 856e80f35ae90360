package child

import "errors"

// Freeze fails: Windows has no SIGSTOP.
func (*Process) Freeze() error { return errors.ErrUnsupported }

// Thaw does nothing, since nothing can have been frozen.
func (*Process) Thaw() error { return nil }
