package settings

import "fmt"

// Change returns s with one setting changed, if Load would have accepted that.
// origin says in an error where the change was asked for.
func Change(s Settings, origin, key, value string) (Settings, error) {
	l := loader{fields: fields(&s), origins: map[string]string{}}
	for _, f := range l.fields {
		if fmt.Sprint(f.value) != f.tag.Get("default") {
			l.origins[f.key] = "the running settings"
		}
	}
	if err := l.assign(origin, key, value); err != nil {
		return Settings{}, err
	}
	return s, l.crossCheck(s)
}

// Value returns a setting as a file would have it, or nil for a secret or an unknown key.
func Value(s Settings, key string) any {
	f, ok := loader{fields: fields(&s)}.find(key)
	if !ok || f.secret() {
		return nil
	}
	return f.inFile()
}
