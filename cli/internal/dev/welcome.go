package dev

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

// welcome says where to connect and what to try next.
func (c *cluster) welcome(ready devcluster.Cluster) string {
	var text strings.Builder
	text.WriteString("\nLamina is ready.\n\n")
	if ready.Page != "" {
		fmt.Fprintf(&text, "  Play at %s\n\n", ready.Page)
	}
	fmt.Fprintf(&text, "  Admin page at %s\n\n", c.adminLink(ready))
	for _, server := range ready.Servers {
		fmt.Fprintf(&text, "  %-10s clients connect to %s or %s, metrics at http://%s/metrics\n", server.ID, server.Addr, server.WS, server.Admin)
	}
	for _, center := range ready.Centers {
		fmt.Fprintf(&text, "  %-10s metrics at http://%s/metrics\n", center.ID, center.Admin)
	}
	fmt.Fprintf(&text, "  %-10s %s\n\nTry, in another terminal:\n\n", "details", devcluster.Path(c.Dir))
	try := func(words ...string) { fmt.Fprintf(&text, "  %s\n", shellWords(words...)) }
	try(os.Args[0], "loadtest", "--addr", strings.Join(ready.Addrs(), ","), "--robots", "100", "--duration", "10s")
	try(os.Args[0], "console", "--socket", ready.Servers[0].Console, "-e", "print(server.stats().online)")
	if c.DatabaseURL == "" { // The user's own URL may hold a password.
		try("psql", ready.DatabaseURL)
	}
	if c.Watch {
		text.WriteString("\nWhat you save is put into play.")
	}
	text.WriteString("\nCtrl-C stops everything and keeps the data.\n\n")
	return text.String()
}

// adminLink puts the token in the fragment, which a browser sends to no server. A
// token of the user's own is not shown, as it may open more than this cluster.
func (c *cluster) adminLink(ready devcluster.Cluster) string {
	link := "http://" + ready.Centers[0].Admin + "/admin/"
	if kept, _ := os.ReadFile(filepath.Join(c.Dir, "admin.token")); strings.TrimSpace(string(kept)) == ready.AdminToken {
		link += "#token=" + url.PathEscape(ready.AdminToken)
	}
	return link
}

var plainWord = regexp.MustCompile(`^[\w./:,-]+$`)

// shellWords writes a command so that it can be pasted into a shell.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
