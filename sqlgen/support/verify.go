package support

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Verify compares what some stubs expect with the database, and names each mismatch
// on a line of its own. It accepts a newer schema that the stubs still work with: one
// with new routines, defaulted arguments, result columns, enum values or table columns.
func Verify(ctx context.Context, conn *pgx.Conn, routines []RoutineSpec, types []TypeSpec) error {
	names := make([]string, len(routines))
	for i, r := range routines {
		names[i], _ = r.Stub.Routine()
	}
	live, err := ReadSchema(ctx, conn, names)
	if err != nil {
		return fmt.Errorf("read the catalog: %w", err)
	}
	problems := make([][]string, len(routines))
	for i, want := range routines {
		name, readOnly := want.Stub.Routine()
		want.Volatile = !readOnly
		problems[i] = live.compareRoutine(name, want)
	}
	if err := prepareStubs(ctx, conn, routines, problems); err != nil {
		return err
	}
	var mismatches []string
	for i, want := range routines {
		for _, problem := range problems[i] {
			mismatches = append(mismatches, names[i]+parameterTypes(want.Parameters)+": "+problem)
		}
	}
	for _, want := range types {
		for _, problem := range live.compareType(want) {
			mismatches = append(mismatches, "type "+want.Name+": "+problem)
		}
	}
	if len(mismatches) > 0 {
		return errors.New("the database does not match the stubs:\n\t" + strings.Join(mismatches, "\n\t"))
	}
	return nil
}

// prepareStubs finds what only PostgreSQL can tell, such as a new overload that makes a call ambiguous, for
// each routine that has no problems yet. It takes one round trip, so a distant database does not slow a server's start.
func prepareStubs(ctx context.Context, conn *pgx.Conn, routines []RoutineSpec, problems [][]string) (err error) {
	pipeline := conn.PgConn().StartPipeline(ctx)
	defer func() { err = cmp.Or(err, pipeline.Close()) }()
	var sent []int
	for i, routine := range routines {
		if len(problems[i]) == 0 {
			query, _ := routine.Stub.SQL()
			pipeline.SendPrepare("", query, nil)
			pipeline.SendPipelineSync()
			sent = append(sent, i)
		}
	}
	if err := pipeline.Flush(); err != nil {
		return err
	}
	for _, i := range sent {
		_, err := pipeline.GetResults()
		switch refused, ok := errors.AsType[*pgconn.PgError](err); {
		case ok && strings.HasPrefix(refused.Code, "42"):
			problems[i] = []string{refused.Message}
		case ok && refused.Code == "25P02": // An earlier mismatch has aborted the caller's transaction.
		case err != nil:
			return err
		}
		if _, err := pipeline.GetResults(); err != nil { // the answer to the sync
			return err
		}
	}
	return nil
}

func parameterTypes(parameters []ParameterSpec) string {
	types := make([]string, len(parameters))
	for i, p := range parameters {
		types[i] = p.Type
	}
	return "(" + strings.Join(types, ", ") + ")"
}

// compareRoutine returns the problems of the overload that has the fewest.
func (s Schema) compareRoutine(name string, want RoutineSpec) []string {
	var closest, others []string
	for _, have := range s.Routines[name] {
		if !accepts(have.Parameters, want.Parameters) {
			others = append(others, parameterTypes(have.Parameters))
			continue
		}
		problems := append(compareParameters(have.Parameters, want.Parameters), s.compareResult(have, want)...)
		if have.Volatile && !want.Volatile {
			problems = append(problems, "is now VOLATILE, and the stub takes it for read-only")
		}
		if len(problems) == 0 {
			return nil
		}
		if closest == nil || len(problems) < len(closest) {
			closest = problems
		}
	}
	switch {
	case closest != nil:
		return closest
	case others != nil:
		slices.Sort(others)
		return []string{"now takes " + strings.Join(others, " or ")}
	default:
		return []string{"does not exist"}
	}
}

func accepts(have, want []ParameterSpec) bool {
	for i, p := range have {
		if i < len(want) && p.Type != want[i].Type || i >= len(want) && !p.Optional {
			return false
		}
	}
	return len(have) >= len(want)
}

func compareParameters(have, want []ParameterSpec) (problems []string) {
	for i, p := range want {
		// Most arguments go by position, so a new name matters only if it moves one.
		at := slices.IndexFunc(have, func(other ParameterSpec) bool { return other.Name == p.Name })
		switch {
		case p.Optional && !have[i].Optional:
			problems = append(problems, fmt.Sprintf("argument %d has lost its default", i+1))
		case p.Name != "" && at != i && (at >= 0 || p.Optional):
			problems = append(problems, fmt.Sprintf("argument %d is now %q, not %q", i+1, have[i].Name, p.Name))
		}
	}
	return problems
}

func (s Schema) compareResult(have, want RoutineSpec) []string {
	switch {
	case have.Procedure && !want.Procedure:
		return []string{"is now a procedure"}
	case want.Procedure && !have.Procedure:
		return []string{"is now a function"}
	case want.Result == "" && want.Columns == nil:
		return nil
	case have.Set && !want.Set:
		return []string{"now returns a set"}
	case want.Result != "" && want.Result != have.Result:
		return []string{"now returns " + have.Result + ", not " + want.Result}
	case want.Procedure: // CALL cannot choose its columns
		return comparePositions(have.Columns, want.Columns, true)
	}
	if fields := s.fieldsOf(have.Result); fields != nil {
		return compareColumns(fields, want.Columns)
	}
	return compareColumns(have.Columns, want.Columns)
}

// fieldsOf returns the fields of a composite, or of a domain over one, and nil for any other type.
func (s Schema) fieldsOf(name string) []ColumnSpec {
	t := s.Types[name]
	for t.Base != "" {
		t = s.Types[t.Base]
	}
	return t.Fields
}

func (s Schema) compareType(want TypeSpec) (problems []string) {
	have, exists := s.Types[want.Name]
	if !exists {
		return []string{"does not exist"}
	}
	if have.Base != want.Base {
		return []string{fmt.Sprintf("is now based on %q, not %q", have.Base, want.Base)}
	}
	for _, label := range want.Labels {
		if !slices.Contains(have.Labels, label) {
			problems = append(problems, fmt.Sprintf("value %q is gone", label))
		}
	}
	return append(problems, comparePositions(have.Fields, want.Fields, want.Exact)...)
}

func compareColumns(have, want []ColumnSpec) (problems []string) {
	for _, c := range want {
		switch at := slices.IndexFunc(have, func(other ColumnSpec) bool { return other.Name == c.Name }); {
		case at < 0:
			problems = append(problems, "column "+c.Name+" is gone")
		case have[at].Type != c.Type:
			problems = append(problems, "column "+c.Name+" is now "+have[at].Type+", not "+c.Type)
		case have[at].Nullable && !c.Nullable:
			problems = append(problems, "column "+c.Name+" may now be NULL")
		}
	}
	return problems
}

// comparePositions is compareColumns for columns that are read by position.
func comparePositions(have, want []ColumnSpec, exact bool) []string {
	if problems := compareColumns(have, want); problems != nil {
		return problems
	}
	for i, c := range want {
		if have[i].Name != c.Name {
			return []string{"column " + c.Name + " has moved"}
		}
	}
	if exact && len(have) > len(want) {
		return []string{"column " + have[len(want)].Name + " is new, and the stubs must match these columns exactly"}
	}
	return nil
}
