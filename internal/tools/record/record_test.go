package record_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/tools/record"
)

// update records some words, of which none may go, and returns the breaks.
func update(t *testing.T, accept bool, words ...string) []string {
	t.Helper()
	r := record.Record{Path: "words.lock", About: "Words.", Compare: func(lines []string) (c record.Comparison, _ error) {
		for _, word := range lines {
			if !slices.Contains(words, word) {
				c.Breaks = append(c.Breaks, word+" is gone")
			}
		}
		c.Entries = words
		return c, nil
	}}
	content, _, err := r.Update(t.Context(), accept)
	if broken, ok := errors.AsType[*record.BreakError](err); ok {
		return broken.Breaks
	}
	if err := errors.Join(err, os.WriteFile(r.Path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
	return nil
}

func commit(t *testing.T) {
	t.Helper()
	const script = "git init -q . && git add . && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test"
	if out, err := exec.Command("sh", "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func expect(t *testing.T, when string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s: the breaks are %q, want %q", when, got, want)
	}
}

func TestWithoutGitAllThatIsRecordedCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	expect(t, "at first", update(t, false, "a", "b"))
	expect(t, "without b", update(t, false, "a"), "b is gone")
	expect(t, "accepting that", update(t, true, "a"))
	expect(t, "afterwards", update(t, false, "a"))
	expect(t, "with b again", update(t, false, "a", "b"))
	expect(t, "without b again", update(t, false, "a"), "b is gone")
}

func TestOnlyWhatIsCommittedCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	update(t, false, "a", "b")
	commit(t)
	update(t, false, "a", "b", "draft")
	expect(t, "without the draft", update(t, false, "a", "b"))
	expect(t, "without b", update(t, false, "a"), "b is gone")
	update(t, true, "a")
	expect(t, "before the commit", update(t, false, "a"))
	before, _ := os.ReadFile("words.lock")
	commit(t)
	update(t, false, "a")
	if after, _ := os.ReadFile("words.lock"); string(after) != string(before) {
		t.Errorf("a commit has changed the record from\n%s\nto\n%s", before, after)
	}
	if err := os.Remove("words.lock"); err != nil {
		t.Fatal(err)
	}
	expect(t, "with the file deleted", update(t, false), "a is gone")
}

func TestAMergeConflictIsNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("words.lock", []byte("<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> other\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := record.Lines(t.Context(), "words.lock"); err == nil || !strings.Contains(err.Error(), "merge conflict") {
		t.Errorf("got %v", err)
	}
}
