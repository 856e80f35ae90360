package user

// Emit tells operators' scripts of an event, which they take with on(name, fn).
// data is copied at once, and only if a script listens; it converts as the results
// of console functions do. Emit never waits: a script that is far behind misses events.
func Emit(t *Turn, name string, data any) {
	t.mustRun()
	if listen := t.layer.registry.onEvent; listen != nil {
		listen(t, name, data)
	}
}

// OnEvent sets what [Emit] calls.
func (l *Layer) OnEvent(fn func(t *Turn, name string, data any)) { l.registry.onEvent = fn }
