package user

// MayHaveStored reports whether one of the turn's writes is committed, or has an unknown outcome.
// If not, a later turn can do the same work without anything being stored twice.
func (l *Layer) MayHaveStored(t *Turn) bool { return t.stored || t.inDoubt() }
