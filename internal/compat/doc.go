// Package compat holds what each release promised, and tests that the tree still keeps it.
//
// A fixture is a list of facts, one to a line. A change is compatible if every recorded fact is
// still true, so additions pass. `make fixtures` records the newest folder under testdata.
// The package has only tests.
package compat
