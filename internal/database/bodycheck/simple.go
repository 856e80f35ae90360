package bodycheck

// isAssignment reports whether a run starts with a variable, any fields and subscripts, and := or =.
func isAssignment(run tokens) bool {
	if !run.next().isName() {
		return false
	}
	for {
		switch {
		case run.take("."):
			run.next()
		case run.take("["):
			run.through("]")
		default:
			return run.take(":", "=") || run.take("=")
		}
	}
}

// simple reads a statement that holds no other statements.
func (p *parser) simple(run tokens, in *scope) {
	for i, t := range run {
		if t.Is("into") {
			p.noteTargets(run[i+1:])
		}
	}
	switch {
	case isAssignment(run):
		// A plain variable is known to exist, but a field is not.
		if target := run.until(":", "="); len(target) > 1 {
			p.expression(target, in)
		} else {
			p.noteTargets(target)
		}
		run.through("=")
		p.expression(run, in)
	case run.take("execute"), run.take("return", "query", "execute"):
		p.dynamic(run, in)
	case run.take("return", "query"):
		p.query(run, in)
	case run.take("return", "next"), run.take("return"), run.take("perform"), run.take("assert"):
		p.expression(run, in)
	case run.at("exit", "continue"):
		run.through("when")
		p.expression(run, in)
	case run.take("raise"):
		p.raise(run, in)
	case run.take("open"):
		run.through("for")
		if run.take("execute") {
			p.dynamic(run, in)
		} else {
			p.query(run, in)
		}
	case run.take("call"):
		p.call(run, in)
	default:
		p.query(run, in)
	}
}

// raise reads RAISE level 'format', arguments USING option = value, of which each part may be missing.
func (p *parser) raise(run tokens, in *scope) {
	arguments := run.through("using")
	arguments.through(",")
	p.expression(arguments, in)
	for len(run) > 0 {
		run.through("=")
		p.expression(run.through(","), in)
	}
}
