package loadtest_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/loadtest"
)

func playScript(t *testing.T, source string, duration time.Duration) *loadtest.Report {
	t.Helper()
	scenario, err := loadtest.Script("test.lua", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return run(t, loadtest.Options{Scenario: scenario, Addrs: cluster.Addrs(), Robots: 2, Duration: duration})
}

func TestTheExampleScriptPassesAsWindowsWouldSaveIt(t *testing.T) {
	source, err := os.ReadFile("../game/robots/shopper.lua")
	if err != nil {
		t.Fatal(err)
	}
	report := playScript(t, "\uFEFF"+strings.ReplaceAll(string(source)+"interval = 0.02\n", "\n", "\r\n"), 600*time.Millisecond)
	if report.Err() != nil || report.Operations["update_hp"].Count != 6 || report.Operations["ping"].Count != 42 || report.Pushes["chat_push"].Count != 6 {
		t.Error(report.Summary())
	}
}

func TestAScriptsMistakesAreCountedWithTheirLines(t *testing.T) {
	report := playScript(t, strings.ReplaceAll(`function turn(robot)
		robot:request("CLGS_PROFILE_REQ", nil, function(ack) assert(ack.hp == 7, "HP is " .. ack.hp) end)
		robot:request("CLGS_BUY_REQ", {item = "nothing", count = 1}, nil, function() return true end)
		robot:request("CLGS_SELL_REQ", {item = "nothing", count = 1})
		robot:send("CLGS_INPUT_NOT", {view = 1})
		robot:request("CLGS_UPDATE_HP_REQ", {dleta = 1})
	end
	interval = 0.05`, "\n", "\r\n"), 50*time.Millisecond)
	for _, want := range []string{"2 x WRONG_ANSWER in profile", "test.lua:2: HP is 100", " in sell", "2 x SCRIPT_ERROR in turn", `test.lua:6: CLGS_UPDATE_HP_REQ: no field "dleta"; it has delta`} {
		if !strings.Contains(report.Summary(), want) {
			t.Errorf("%q is missing from\n%s", want, report.Summary())
		}
	}
	if report.Errors != 6 || report.Lost != 0 {
		t.Error(report.Summary())
	}
}

func TestARobotsMethodsWorkUnderPcall(t *testing.T) {
	report := playScript(t, `function turn(robot)
		local name, other = "nothing", "CLGS_PROFILE_REQ"
		name, other = other, name
		assert(pcall(robot.request, robot, name))
		local _, why = pcall(function() robot:request(other) end)
		assert(why:find("^test.lua:5: .*nothing"), why)
	end
	interval = 0.05`, 50*time.Millisecond)
	if report.Err() != nil || report.Operations["profile"].Count != 2 {
		t.Error(report.Summary())
	}
}

func TestABadScriptIsRefusedBeforeItRuns(t *testing.T) {
	for source, want := range map[string]string{
		"\nx = = 1":                     "line:2",
		"\non('GSCL_CHATS_NOT', print)": `test.lua:2: "GSCL_CHATS_NOT" is not a push of this game; did you mean GSCL_CHAT_NOT?`,
		"on('CLGS_PING_REQ', print)":    "is not a push",
		"":                              "must define the function turn",
		"turn = print; interval = '1s'": "interval must be a number",
	} {
		if _, err := loadtest.Script("test.lua", []byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
