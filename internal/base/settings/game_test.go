package settings_test

import (
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
)

type rules struct {
	DailyReward int64   `min:"1"`
	DropRate    float64 `default:"0.5" max:"1"`
	Season      time.Duration
	APIKey      string `secret:"true"`
	Mode        string `key:"kind" oneof:"pve,pvp" default:"pve"`
	AdminIDs    []int  `min:"1"`
	Office      netip.Addr
	Shop        struct{ Tax, Slots uint8 }
}

func (r *rules) Check() error {
	if r.Shop.Tax > r.Shop.Slots {
		return errors.New("the tax is too high")
	}
	return nil
}

func loadRules(t *testing.T, defaults any, text string, environ []string, sets ...string) (settings.Settings, any, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "game.toml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := settings.Load(file, append(environ, required...), sets)
	if err != nil {
		t.Fatal(err)
	}
	filled, err := s.ForGame(defaults)
	return s, filled, err
}

func TestAGameHasSettingsOfItsOwn(t *testing.T) {
	const text = "[game]\nseason = '7d'\nadmin_ids = [1, 2]\noffice = '10.0.0.1'\nkind = 'pve'\nshop = { tax = 1, slots = 2 }\n"
	s, got, err := loadRules(t, rules{DailyReward: 5e9}, text, []string{"LAMINA_GAME_SHOP_SLOTS=9\r", "LAMINA_GAME_API_KEY=k", "LAMINA_GAME_KIND=pve"}, "game.kind=pvp")
	want := &rules{DailyReward: 5e9, DropRate: 0.5, Season: 168 * time.Hour, APIKey: "k", Mode: "pvp", AdminIDs: []int{1, 2}, Office: netip.MustParseAddr("10.0.0.1")}
	want.Shop.Tax, want.Shop.Slots = 1, 9
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	written, err := settings.Marshal(s)
	if _, again, loadErr := loadRules(t, rules{DailyReward: 5e9}, string(written), nil); errors.Join(err, loadErr) != nil || !reflect.DeepEqual(again, want) {
		t.Errorf("read back %+v, %v, %v from:\n%s", again, err, loadErr, written)
	}
}

func TestMistakesInAGamesSettingsAreNamed(t *testing.T) {
	type needy struct {
		Key string `required:"true"`
	}
	for _, c := range []struct {
		defaults             any
		text, variable, want string
	}{
		{rules{}, "[game]\ndaly_reward = 1", "", `game.toml:2: unknown setting "game.daly_reward"; the nearest is game.daily_reward`},
		{rules{}, "[game]\ndaily_reward = 0", "", "game.toml:2: game.daily_reward must be at least 1, not 0"},
		{rules{}, "[game]\ndrop_rate = '0,5'", "", `game.drop_rate must be a number, such as 1.5, not "0,5"`},
		{rules{}, "[game]\nseason = 7", "", "game.season must be a duration with a unit"},
		{rules{}, "[game]\nadmin_ids = [1, 0]", "", "game.admin_ids must be at least 1"},
		{rules{}, "[game.shop]\nslots = 256", "", "game.shop.slots must be a whole number from 0 to 255"},
		{rules{}, "[game.shop]\ntax = 1", "", "the game's settings: the tax is too high"},
		{rules{}, "", "LAMINA_GAME_KIND=solo", "LAMINA_GAME_KIND: game.kind must be one of pve, pvp"},
		{rules{}, "", "LAMINA_GAME_APIKEY=x", "LAMINA_GAME_APIKEY: unknown setting; the nearest is LAMINA_GAME_API_KEY (game.api_key)"},
		{needy{}, "", "", "game.key is required: put it in the --config file, or set LAMINA_GAME_KEY"},
		{nil, "game.speed = 1", "", "this game has no settings of its own"},
		{&rules{}, "", "", "must be a struct with the defaults, not a *settings_test.rules"},
		{struct{ Rates map[string]int }{}, "", "", "game.rates has a type that no setting can have"},
	} {
		if _, _, err := loadRules(t, c.defaults, c.text, []string{c.variable}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %s: got %v, want %s", c.text, c.variable, err, c.want)
		}
	}
}
