package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/base/settings"
)

var required = []string{"LAMINA_DATABASE_URL=postgres://db/game", "LAMINA_CLUSTER_SECRET=0123456789abcdef"}

func write(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lamina.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSourcesRiseInPriority(t *testing.T) {
	file := write(t, "\uFEFFchat = {max_length = 7}\r\ncluster.urls = ['nats://a:1', 'nats://b:2']\r\n"+
		"[server]\r\nid = 'file'\r\ncapacity = 1\r\nstop_timeout = \"5s\"\r\n[database]\r\nmigrate = false\r\n")
	environ := append([]string{
		"LAMINA_SERVER_ID=variable\r", "LAMINA_SERVER_CAPACITY=2", "HOME=/",
		"LAMINA_POSTGRES_BIN=/x", "LAMINA_TEST_SEED=1", "LAMINA_CENTER_SERVICE_HOST=center", "LAMINA_PORT=tcp://center:1",
	}, required...)
	got, err := settings.Load(file, environ, []string{"server.capacity=3_000"})
	if err != nil {
		t.Fatal(err)
	}
	want := settings.Default()
	want.Chat.MaxLength = 7
	want.Cluster.URLs, want.Cluster.Secret = []string{"nats://a:1", "nats://b:2"}, "0123456789abcdef"
	want.Server.ID, want.Server.Capacity, want.Server.StopTimeout = "variable", 3000, 5*time.Second
	want.Database.URL, want.Database.Migrate = "postgres://db/game", false
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	for _, c := range []struct{ file, variable, set, want string }{
		{file: "[server]\n\ncapacty = 5", want: `lamina.toml:3: unknown setting "server.capacty"; the nearest is server.capacity`},
		{file: "[sever]\ncapacity = 5", want: "the nearest is server.capacity"},
		{file: "capacity = 5", want: "the nearest is server.capacity"},
		{file: "[server]\nrequests_per_second = 5", want: "the nearest is limits.requests_per_second"},
		{file: "[[server]]\ncapacity = 5", want: ":2: a section is written [server]"},
		{file: "[server]\ncapacity = 'many'", want: `:2: server.capacity must be a whole number, not "many"`},
		{file: "[server]\ncapacity = 1.5", want: "must be a whole number, not 1.5"},
		{file: "[server]\ncapacity = 1\ncapacity = 2", want: ":3: not valid TOML"},
		{file: "[server]\nstop_timeout = 5", want: ":2: server.stop_timeout must be a duration with a unit"},
		{file: "[server]\nstop_timeout = 5s", want: ":2: not valid TOML"},
		{file: "[cluster]\nurls = [1]", want: "must be a list of strings"},
		{file: "[cluster]\nsecret = hunter2", want: ":2: not valid TOML"},
		{file: "[cluster]\nsecret = 777777777777777777777777777", want: ":2: not valid TOML"},
		{file: "[cluster]\nsecret = 7777777777777777", want: "must be a string in quotes"},
		{file: "[cluster]\nsecrt = 'hunter2'", want: "the nearest is cluster.secret"},
		{file: "log.level\u00a0= 'warn'", want: "a no-break space"},
		{file: "# caf\xe9", want: "line 1 is not UTF-8"},
		{variable: "LAMINA_SERVER_CAPACTY=1", want: "the nearest is LAMINA_SERVER_CAPACITY"},
		{variable: "LAMINA_SERVER_CAPACITY=0", want: "LAMINA_SERVER_CAPACITY: server.capacity must be at least 1"},
		{set: "party.max_size=201", want: "--set: party.max_size must be at most 200"},
		{set: "server.capacity=99999999999", want: "no further from 0 than"},
		{set: "log.level=loud", want: "must be one of trace, debug"},
		{set: "server.listen=7000", want: "must be HOST:PORT"},
		{set: "server.id=a.b", want: "ASCII letters"},
		{set: "database.migrate=maybe", want: "true or false"},
		{set: "server.capacity", want: "such as --set server.capacity=VALUE"},
		{set: "postgres://u:hunter2@db/x?sslmode=disable", want: "--set takes KEY=VALUE"},
		{set: "database.url=", want: "database.url is required"},
		{set: "database.url=postgres://u:hunter2/x@db:port/x", want: "not a valid connection string"},
		{set: "cluster.secret=", want: "or set LAMINA_CLUSTER_SECRET"},
		{set: "cluster.secret=hunter2", want: "16 characters or more"},
		{set: "account.resume_ttl=1h", want: "must be longer than account.resume_ttl (1h0m0s, from --set)"},
		{set: "limits.backlog_bytes=4096", want: "must not exceed limits.backlog_bytes"},
		{file: "limits.frame_bytes = 9000", set: "limits.bytes_per_second=1000", want: "must not exceed twice"},
	} {
		var sets []string
		if c.set != "" {
			sets = append(sets, c.set)
		}
		file := write(t, c.file)
		_, err := settings.Load(file, append([]string{c.variable}, required...), sets)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		} else if text := strings.ReplaceAll(err.Error(), file, ""); strings.Contains(text, "hunter2") || strings.Contains(text, "7777") {
			t.Errorf("%+v: a secret is in %q", c, err)
		}
	}
}

func TestALowByteRateNeedsNoOtherSetting(t *testing.T) {
	if _, err := settings.Load("", required, []string{"limits.bytes_per_second=1000"}); err != nil {
		t.Fatal(err)
	}
}

func TestLoadReadsWhatMarshalWrote(t *testing.T) {
	path := write(t, "")
	rapid.Check(t, func(t *rapid.T) {
		want := settings.Default()
		want.Database.URL = "postgres://db/game"
		want.Database.Migrate = rapid.Bool().Draw(t, "migrate")
		want.Cluster.Secret = rapid.StringN(16, 40, -1).Draw(t, "secret")
		want.Cluster.URLs = rapid.SliceOfN(rapid.String(), 1, 3).Draw(t, "urls")
		want.Server.Capacity = rapid.IntRange(1, 1<<30).Draw(t, "capacity")
		want.Account.Linger = time.Duration(rapid.Int64Min(0).Draw(t, "linger"))
		text, err := settings.Marshal(want)
		if err == nil {
			err = os.WriteFile(path, text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := settings.Load(path, nil, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s\nwas read as %+v, %v", text, got, err)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add("server = {capacity = 5, id.x = {}}\n[[log]]\nlevel = 'warn'\n[limits]\n\"\" = [1]")
	path := write(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := settings.Load(path, required, nil)
		if err == nil && s.Server.Capacity < 1 {
			t.Fatalf("accepted the capacity %d", s.Server.Capacity)
		}
	})
}
