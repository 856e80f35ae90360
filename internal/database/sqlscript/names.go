package sqlscript

import "slices"

// A QualifiedName names an object of the database. Schema is empty if the statement does not give it.
type QualifiedName struct{ Schema, Name string }

func (n QualifiedName) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// A head is the first tokens of a statement, which are taken from its front.
type head []Token

func (s Statement) head() (h head) {
	const enough = 20
	for token := range Tokens(s.Text) {
		h = append(h, token)
		if len(h) == enough {
			break
		}
	}
	return h
}

// take removes the words, if the head starts with them.
func (h *head) take(words ...string) bool {
	if len(*h) < len(words) || !slices.EqualFunc((*h)[:len(words)], words, Token.Is) {
		return false
	}
	*h = (*h)[len(words):]
	return true
}

func (h *head) name() (name QualifiedName, ok bool) {
	for len(*h) > 0 && ((*h)[0].Kind == Word || (*h)[0].Kind == Name) {
		name, *h = QualifiedName{name.Name, (*h)[0].Value()}, (*h)[1:]
		if !h.take(".") {
			return name, true
		}
	}
	return name, false
}

// CreatedRoutine returns the name of the function or procedure that s creates or replaces, if it does.
func (s Statement) CreatedRoutine() (name QualifiedName, ok bool) {
	h := s.head()
	if (h.take("create", "or", "replace") || h.take("create")) && (h.take("function") || h.take("procedure")) {
		return h.name()
	}
	return name, false
}

// CreatedIndex returns the name of the index that s creates, and its table. ok is false for any other
// statement, and for an index whose name is left to PostgreSQL.
func (s Statement) CreatedIndex() (index string, table QualifiedName, ok bool) {
	h := s.head()
	if !h.take("create", "index") && !h.take("create", "unique", "index") {
		return "", table, false
	}
	h.take("concurrently")
	h.take("if", "not", "exists")
	name, _ := h.name()
	if !h.take("on") {
		return "", table, false
	}
	h.take("only")
	table, ok = h.name()
	return name.Name, table, ok
}

// Subject returns the table, view, domain or routine that s creates or alters. For a statement
// that creates a trigger, an index or a policy, it returns the table.
func (s Statement) Subject() (name QualifiedName, ok bool) {
	h := head(slices.Collect(Tokens(s.Text)))
	if !h.take("create") && !h.take("alter") {
		return name, false
	}
	for ; len(h) > 0 && h[0].Kind == Word; h = h[1:] { // The loop passes over words such as UNIQUE.
		switch {
		case h.take("trigger"), h.take("index"), h.take("policy"):
			for len(h) > 0 && !h.take("on") {
				h = h[1:]
			}
		case h.take("table"), h.take("view"), h.take("domain"), h.take("function"), h.take("procedure"), h.take("routine"):
			_ = h.take("if", "not", "exists") || h.take("if", "exists")
		default:
			continue
		}
		h.take("only")
		return h.name()
	}
	return name, false
}
