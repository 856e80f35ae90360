package lua51

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
)

var record = flag.Bool("record", false, "write the answers of lua5.1 into testdata")

// answerMark begins the line that follows each program in a file of cases.
const answerMark = "-->"

type testCase struct{ program, answer string }

// eachFile runs a subtest for each file of cases.
func eachFile(t *testing.T, test func(t *testing.T, path string, cases []testCase)) {
	paths, _ := filepath.Glob("testdata/*.cases")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var cases []testCase
			var program string
			for line := range strings.Lines(readFile(t, path)) {
				if answer, ok := strings.CutPrefix(line, answerMark); ok {
					cases, program = append(cases, testCase{program, strings.TrimSpace(answer)}), ""
				} else {
					program += line
				}
			}
			if program != "" {
				t.Fatalf("no %s line follows %s", answerMark, program)
			}
			test(t, path, cases)
		})
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// run runs a chunk, and leaves its results on the stack.
func run(state *lua.LState, source string) error {
	chunk, err := Load(state, strings.NewReader(source), "test")
	if err != nil {
		return err
	}
	return state.CallByParam(lua.P{Fn: chunk, NRet: lua.MultRet, Protect: true})
}

func TestProgramsGiveTheRecordedAnswers(t *testing.T) {
	eachFile(t, func(t *testing.T, _ string, cases []testCase) {
		state := NewState(1 << 18)
		defer state.Close()
		if err := run(state, readFile(t, "testdata/answer.lua")); err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			if err := state.CallByParam(lua.P{Fn: state.GetGlobal("answer"), NRet: 1, Protect: true}, lua.LString(c.program)); err != nil {
				t.Fatalf("%s%v", c.program, err)
			}
			if got := state.Get(-1).String(); got != c.answer {
				t.Errorf("%s got %s\nwant %s", c.program, got, c.answer)
			}
			state.Pop(1)
		}
	})
}

// To add a case, write its program and a bare answer mark, and run this test with -record.
func TestTheRecordedAnswersAreThoseOfLua51(t *testing.T) {
	if _, err := exec.LookPath("lua5.1"); err != nil {
		if os.Getenv("CI") == "true" || *record {
			t.Fatal(err)
		}
		t.Skip("lua5.1 is not installed")
	}
	eachFile(t, func(t *testing.T, path string, cases []testCase) {
		var script, recorded strings.Builder
		script.WriteString(readFile(t, "testdata/answer.lua"))
		for _, c := range cases {
			fmt.Fprintf(&script, "print(answer([=====[\n%s]=====]))\n", c.program)
		}
		command := exec.CommandContext(t.Context(), "lua5.1", "-")
		command.Stdin = strings.NewReader(script.String())
		output, err := command.CombinedOutput()
		answers := strings.Split(strings.TrimSpace(string(output)), "\n")
		if err != nil || len(answers) != len(cases) {
			t.Fatalf("lua5.1 gave %d answers to %d cases: %v\n%s", len(answers), len(cases), err, output)
		}
		for i, c := range cases {
			fmt.Fprintf(&recorded, "%s%s %s\n", c.program, answerMark, answers[i])
			if answers[i] != c.answer && !*record {
				t.Errorf("%s  lua5.1 %s\nrecorded %s", c.program, answers[i], c.answer)
			}
		}
		if *record {
			if err := os.WriteFile(path, []byte(recorded.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	})
}
