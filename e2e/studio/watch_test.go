package studio

import (
	"regexp"
	"strings"

	"github.com/lamina-mmo/lamina/internal/testkit/browsertest"
)

var outcome = regexp.MustCompile(`in play after|not in play`)

// watch edits the game of the guide under dev --watch, while robots and a browser play on its only server.
func (g game) watch() {
	cluster, output := g.dev("--watch", "--servers", "1")
	stopRobots := g.startRobots(cluster)
	tab := browsertest.Start(g.t).Open(cluster.Page)
	tab.Click("button", "Dig")
	tab.See("#status", "You have 1 gold.")
	save := func(file, old, replacement, want string) {
		g.t.Helper()
		before := len(output.String())
		g.edit(file, old, replacement)
		g.await("dev has dealt with "+file, func() bool { return outcome.MatchString(output.String()[before:]) })
		if said := output.String()[before:]; !strings.Contains(said, want) {
			g.t.Fatalf("after saving %s, dev has not said %q", file, want)
		}
	}
	dataVersion := func() string {
		return g.run("bin/mine", "console", "--socket", cluster.Servers[0].Console, "-e", "cluster.plan()[2].data")
	}

	first := dataVersion()
	g.write("report.json", "{}") // A stray file calls for no new build.
	save("data/recipes.csv", "herb;", "hreb;", "recipes.csv, row 2, column B")
	save("data/recipes.csv", "hreb;", "potion;", "the tables are in play")
	if dataVersion() == first {
		g.t.Error("the server still has the first tables")
	}

	save("sql/routines/gold.sql", "p_amount, p_reason);", "p_amount, p_raeson);", "sql/routines/gold.sql:3")
	save("sql/routines/gold.sql", "p_raeson", "upper(p_reason)", "the routines are in play")
	g.awaitPayment(cluster, "DIG")

	save("dig.go", `new("dig")`, `new(dig)`, "undefined: dig")
	save("dig.go", `new(dig)})`, `new("pick")})`, "the new build is in play")
	g.awaitPayment(cluster, "PICK")
	save("hooks.go", "return s.Do(", "panic(\"on purpose\")\n\treturn s.Do(", "did not start: starting: the game's OnStart")

	tab.Click("button", "Dig")
	tab.See("#status", "You have 2 gold.")
	stopRobots()
}
