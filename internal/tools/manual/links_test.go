package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedCode = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
)

func TestLinksResolve(t *testing.T) {
	root := os.DirFS("../../..")
	var pages []string
	for _, pattern := range []string{"docs/*.md", "docs/*/*.md"} {
		found, err := fs.Glob(root, pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("found no %s: %v", pattern, err)
		}
		pages = append(pages, found...)
	}
	for _, page := range append(pages, "README.md", "CHANGELOG.md") {
		for _, target := range brokenLinks(t, root, page) {
			t.Errorf("%s links to %s, which is not there", page, target)
		}
	}
	index := prose(t, root, "docs/README.md")
	for _, page := range pages {
		if page != "docs/README.md" && !strings.Contains(index, "]("+strings.TrimPrefix(page, "docs/")+")") {
			t.Errorf("docs/README.md does not list %s", page)
		}
	}
}

// The guide is read from start to end, so it has a limit. Its code counts too.
func TestTheGuideIsShort(t *testing.T) {
	const mostWords = 15_000
	root, words := os.DirFS("../../.."), 0
	pages, _ := fs.Glob(root, "docs/guide/*.md")
	for _, page := range pages {
		text, err := fs.ReadFile(root, page)
		if err != nil {
			t.Fatal(err)
		}
		words += len(strings.Fields(string(text)))
	}
	if words == 0 || words > mostWords {
		t.Errorf("the guide has %d words, and may have %d", words, mostWords)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	root := fstest.MapFS{
		"docs/a.md": {Data: []byte("# A\n[1](#a) [2](b.md#the-plan-1) [3](c.md) [4](b.md#comment) [5](#b) `f[T](x)` [6](https://example.com)")},
		"docs/b.md": {Data: []byte("# The plan\n## The `plan`\n```sh\n# comment\n```\n")},
	}
	if got, want := brokenLinks(t, root, "docs/a.md"), []string{"c.md", "b.md#comment", "#b"}; !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func brokenLinks(t *testing.T, root fs.FS, page string) (broken []string) {
	for _, match := range linkTarget.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(t, root, page), ""), -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		name, fragment, _ := strings.Cut(match[1], "#")
		file := page
		if name != "" {
			file = path.Join(path.Dir(page), name)
		}
		if _, err := fs.Stat(root, file); err != nil || fragment != "" && !anchors(prose(t, root, file))[fragment] {
			broken = append(broken, match[1])
		}
	}
	return broken
}

func anchors(text string) map[string]bool {
	found := make(map[string]bool)
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := anchor(match[1])
		for repeat := 1; found[name]; repeat++ {
			name = fmt.Sprintf("%s-%d", anchor(match[1]), repeat)
		}
		found[name] = true
	}
	return found
}

func prose(t *testing.T, root fs.FS, page string) string {
	text, err := fs.ReadFile(root, page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}
