package loadtest_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/loadtest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func command(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	cmd := exec.Command(binary, append([]string{"loadtest", "--robots", "4", "--duration", "1s"}, args...)...)
	text, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(text), cmd.ProcessState.ExitCode()
}

func TestTheCommandWritesItsReportAndExitsByIt(t *testing.T) {
	for addrs, failures := range map[string]int{
		strings.Join(cluster.Addrs(), ", "):                                   0,
		startProxy(t, cluster.Addrs()[0], on(said(pb.Channel_WORLD), repeat)): 1,
	} {
		file := filepath.Join(t.TempDir(), "report.json")
		output, status := command(t, "--addr", addrs, "--json", file)
		encoded, _ := os.ReadFile(file) // a missing file fails to parse
		var report loadtest.Report
		if err := json.Unmarshal(encoded, &report); err != nil || status != failures || report.Errors != int64(failures) || report.Requests != 9 {
			t.Errorf("status %d, %v, report %s\n%s", status, err, encoded, output)
		}
		if !strings.Contains(output, "4 of 4 robots") || strings.Contains(output, "\r") {
			t.Errorf("off a terminal, the output is %q", output)
		}
	}
}

func TestTheCommandNamesAMistakeBeforeItRuns(t *testing.T) {
	for want, args := range map[string][]string{
		`unknown scenario "standrad": choose from`: {"--scenario", "standrad"},
		"--json: ":                    {"--json", filepath.Join(t.TempDir(), "missing", "report.json")},
		`unknown metric "p98"`:        {"--threshold", "p98<5ms"},
		`no operation "updatehp"`:     {"--threshold", "updatehp.p99<5ms"},
		"needs a limit such as 50ms":  {"--threshold", "p99<50"},
		"needs the admin address":     {"--threshold", "rss<250MB"},
		"leave out --robots":          {"--stages", "1s:4"},
		"not an IP address":           {"--source", "127.0.0.2:80"},
		"from the source address ::1": {"--source", "::1"},
		"such as 2/4":                 {"--process", "2"},
		"no process 3 of 2":           {"--process", "3/2"},
		"--pace cannot be 0":          {"--pace", "0"},
		"the pace must be between":    {"--pace", "NaN"},
		"takes no pace":               {"--pace", "2", "--scenario", "world"},
		"holds no certificate":        {"--ca", "command_test.go"},
		"reading the metrics of":      {"--admin", cluster.Addrs()[0]},
	} {
		output, status := command(t, append(args, "--addr", cluster.Addrs()[0])...)
		if status != 1 || !strings.Contains(output, want) || strings.Count(output, "\n") != 1 {
			t.Errorf("status %d and %q, want %q", status, output, want)
		}
	}
}
