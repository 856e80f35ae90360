package e2e

import (
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

const operatorToken = "the-token-of-a-test-operator"

// get returns an admin page, or status 0 if nothing listens.
func get(t *testing.T, m *ct.Member, path, token string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+m.Admin+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if req.Close = true; token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := new(http.Transport).RoundTrip(req)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func contains(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	scripts := scriptFolder(t.TempDir())
	scripts.write(t, "job.lua", `schedule.cluster("yearly", "@yearly", function() end)`)
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"admin.token=" + operatorToken, "console.scripts=" + string(scripts)}})
	server := c.Servers[0]
	ct.Eventually(t, "the job has its metrics", func() bool { return strings.Contains(server.Page("/metrics"), "lamina_jobs_failed") })
	ann := server.Login(t, "Ann")
	server.Login(t, "Bob")
	ct.Call(ann, gift("Bob", 1))
	ct.Refused(ann, "NOT_ENOUGH_GOLD", gift("Bob", 1e6))
	_, ofServer := get(t, server, "/metrics", "")
	_, ofCenter := get(t, c.Center, "/metrics", "")

	t.Run("values", func(t *testing.T) {
		contains(t, "the scrape", ofServer,
			"lamina_players_online 2\n", "lamina_user_loop_up 1\n", "lamina_link_up 1\n", "lamina_link_leader_heard 1\n",
			`lamina_packet_outcomes_total{outcome="ok",packet="CLGS_SEND_GOLD_REQ"} 1`+"\n",
			`lamina_packet_outcomes_total{outcome="NOT_ENOUGH_GOLD",packet="CLGS_SEND_GOLD_REQ"} 1`+"\n",
			`lamina_packet_seconds_count{packet="CLGS_SEND_GOLD_REQ"} 2`+"\n",
			`lamina_db_call_seconds_count{packet="DB_SEND_GOLD_REQ"} 2`+"\n")
		for _, series := range []string{
			"lamina_user_busy_seconds_total", "lamina_db_busy_seconds_total", `lamina_network_busy_seconds_total{loop="0"}`,
			`lamina_packet_seconds_sum{packet="CLGS_LOGIN_REQ"}`, `lamina_handler_busy_seconds_total{handler="load"}`,
			`lamina_queue_wait_seconds_sum{queue="arrivals"}`, `lamina_queue_wait_seconds_sum{queue="database"}`,
			`lamina_queue_wait_seconds_sum{queue="results"}`, `lamina_queue_wait_seconds_sum{queue="output-0"}`,
		} {
			want(t, series+" is above 0", server.Metric(series) > 0, true)
		}
	})
	t.Run("promtool", func(t *testing.T) { lintMetrics(t, ofServer, ofCenter) })
	t.Run("the manual", func(t *testing.T) { compareWithManual(t, ofServer+ofCenter) })
	t.Run("pprof", func(t *testing.T) {
		for _, m := range []*ct.Member{server, c.Center} {
			for token, wanted := range map[string]int{"": 401, operatorToken + "x": 401, operatorToken: 200} {
				status, _ := get(t, m, "/debug/pprof/goroutine?debug=1", token)
				want(t, "with token "+token, status, wanted)
			}
			status, _ := get(t, m, "/debug/pprof/cmdline", operatorToken)
			want(t, "the command line, which may hold secrets", status, http.StatusNotFound)
		}
	})

	c.Center.Kill()
	ct.Eventually(t, "the link is down, and messages are dropped", func() bool {
		return server.Metric("lamina_link_up")+server.Metric("lamina_link_leader_heard") == 0 && server.Metric("lamina_link_unsent_letters_total") > 0
	})
	c.Center.Set("center.admin=" + strings.Replace(c.Center.Admin, "127.0.0.1", "0.0.0.0", 1))
	c.Center.Start()
	ct.Eventually(t, "the reconnect is counted", func() bool { return server.Metric("lamina_link_reconnects_total") >= 1 })
	ct.Eventually(t, "the center is ready, as anyone may learn", c.Center.Ready)
	for token, wanted := range map[string]int{"": 401, operatorToken: 200} {
		status, _ := get(t, c.Center, "/metrics", token)
		want(t, "/metrics beyond loopback with token "+token, status, wanted)
	}
	status, _ := get(t, c.Center, "/scale", "")
	want(t, "/scale beyond loopback with no token", status, http.StatusUnauthorized)
	ct.Eventually(t, "the token opens /scale", func() bool {
		status, _ := get(t, c.Center, "/scale", operatorToken)
		return status == http.StatusOK
	})
}

func lintMetrics(t *testing.T, scrapes ...string) {
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("promtool is not installed; Debian's prometheus package has it")
	}
	for _, scrape := range scrapes {
		promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
		promtool.Stdin = strings.NewReader(scrape)
		if output, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool: %v\n%s", err, output)
		}
	}
}

func compareWithManual(t *testing.T, scrape string) {
	manual, err := os.ReadFile("../docs/reference/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	typesIn := func(text, pattern string) map[string]string {
		types := map[string]string{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			for _, name := range regexp.MustCompile(`lamina_\w+`).FindAllString(match[1], -1) {
				types[name] = match[2]
			}
		}
		return types
	}
	served := typesIn(scrape, `(?m)^# TYPE (lamina_\w+) (\w+)`)
	listed := typesIn(string(manual), "(?m)^\\| (`lamina_[^|]*) \\| (\\w+) ")
	all := maps.Clone(served)
	maps.Copy(all, listed)
	for name := range all {
		if served[name] != listed[name] {
			t.Errorf("%s is served as %q, and docs/reference/monitoring.md lists it as %q", name, served[name], listed[name])
		}
	}
}
