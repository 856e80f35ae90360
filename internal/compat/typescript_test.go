package compat

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestTypeScriptAPI(t *testing.T) {
	t.Parallel()
	check(t, "typescript.txt", listClient(t, "../.."))
}

// listClient compiles the client under root, and returns the facts of each path that its package.json exports.
func listClient(t *testing.T, root string) (facts []string) {
	client, out := filepath.Join(root, "client", "ts"), t.TempDir()
	tsc := exec.CommandContext(t.Context(), "node", filepath.Join(root, "node_modules", "typescript", "bin", "tsc"),
		"-p", client, "--emitDeclarationOnly", "--removeComments", "--declarationDir", out)
	if output, err := tsc.CombinedOutput(); err != nil {
		t.Fatalf("tsc, which needs Node and `npm ci`: %v\n%s", err, output)
	}
	var manifest struct{ Exports map[string]string }
	if err := json.Unmarshal([]byte(readFile(filepath.Join(client, "package.json"))), &manifest); err != nil {
		t.Fatal(err)
	}
	for entry, file := range manifest.Exports {
		if !strings.Contains(entry, "*") { // Only generated code imports by the pattern.
			facts = append(facts, listModule(os.DirFS(out), strings.TrimPrefix(file, "./dist/"), path.Join("client", entry))...)
		}
	}
	return facts
}

// listModule returns the facts of what a module exports. Each starts with entry, the path that it is imported by.
func listModule(declarations fs.FS, file, entry string) (facts []string) {
	for _, e := range exportsOf(declarations, file) {
		facts = append(facts, describe(entry, e.text)...)
		// The compiler spells out the type of a message without fields, and names it once it has one.
		if spelled := namedMessage.ReplaceAllString(e.text, `GenMessage<Message<"lamina.$1">>`); spelled != e.text {
			facts = append(facts, describe(entry, spelled)...)
		}
		if strings.HasPrefix(e.text, "class ") && !e.typeOnly {
			facts = append(facts, entry+" "+e.name+" is a value")
		}
		if demands, supplied := demandsOf(e.text); supplied {
			facts = append(facts, entry+" "+e.name+" demands {"+strings.Join(demands, "; ")+"}")
		}
	}
	return facts
}

// An export is a declaration on one line, such as "function abs(Num): Num".
type export struct {
	name, text string
	typeOnly   bool
}

var (
	// statement relies on the compiler's layout, in which only a statement starts a line with a letter.
	statement = regexp.MustCompile(`(?m)^export (?:declare )?(.*(?:\n[ }].*)*)`)
	reexport  = regexp.MustCompile(`^(type )?(?:\*|\{ (.*) \}) from "(.*)"$`)
	extension = regexp.MustCompile(`^(interface \w+) extends (\w+) \{`)
	declares  = regexp.MustCompile(`^(?:(?:abstract|class|const|enum|function|interface|readonly|static|type) )*(\w+)`)
	// No caller depends on the name of a parameter, on the file that declares a type, or on whether a property is a getter.
	parameterName = regexp.MustCompile(`(\(|, )(\.\.\.)?(?:\w+|\{ [\w, ]+ \})(\??): `)
	typeOrigin    = regexp.MustCompile(`import\("[^"]*"\)\.|\bfile\d+\.`)
	namedMessage  = regexp.MustCompile(`GenMessage<(\w+)>`)
	getter        = regexp.MustCompile(`\bget (\w+)\(\)`)
)

// exportsOf reads a module's declarations, and follows its re-exports.
func exportsOf(declarations fs.FS, file string) (exports []export) {
	source := string(must(fs.ReadFile(declarations, strings.TrimSuffix(file, ".js")+".d.ts")))
	for _, match := range statement.FindAllStringSubmatch(source, -1) {
		text := strings.TrimSuffix(strings.Join(strings.Fields(match[1]), " "), ";")
		if from := reexport.FindStringSubmatch(text); from != nil {
			listed := strings.Split(from[2], ", ")
			for _, e := range exportsOf(declarations, path.Join(path.Dir(file), from[3])) {
				asType := slices.Contains(listed, "type "+e.name)
				if from[2] == "" || asType || slices.Contains(listed, e.name) {
					exports = append(exports, export{e.name, e.text, e.typeOnly || asType || from[1] != ""})
				}
			}
			continue
		}
		text = parameterName.ReplaceAllString(text, "$1$2$3")
		text = getter.ReplaceAllString(typeOrigin.ReplaceAllString(text, ""), "readonly $1")
		// An alias that only passes another file's type on says nothing about the API.
		if name := declares.FindStringSubmatch(text); name != nil && text != name[0]+" = "+name[1] {
			exports = append(exports, export{name: name[1], text: inherit(text, exports)})
		}
	}
	return exports
}

// inherit copies into an interface the members of its base, which the package may not export.
func inherit(text string, earlier []export) string {
	head := extension.FindStringSubmatch(text)
	for _, base := range earlier {
		if head != nil && base.name == head[2] {
			_, members, _ := cutBrackets(base.text, "{")
			return head[1] + " {" + members + text[len(head[0]):]
		}
	}
	return text
}

var (
	// tag matches a member that tells the objects of a union apart, such as status: "queued".
	tag          = regexp.MustCompile(`^(?:readonly )?(\w+: (?:"[^"]*"|undefined))$`)
	objectsUnion = regexp.MustCompile(`\{\}(?: \| \{\})+`)
)

// describe returns the facts of a declaration or a member. Each member of an object type within it
// is a fact of its own, so that the type may gain members.
func describe(owner, text string) (facts []string) {
	name := declares.FindStringSubmatch(text)
	if name == nil || strings.HasPrefix(text, "private ") {
		return nil
	}
	var outline string
	for strings.Contains(text, "{") {
		before, body, after := cutBrackets(text, "{")
		outline, text = outline+before+"{}", after
		members, inner := splitList(body), owner+" "+name[1]
		for i, member := range members {
			if variant := tag.FindStringSubmatch(member); i == 0 && variant != nil {
				inner += "{" + variant[1] + "}"
			}
			facts = append(facts, describe(inner, member)...)
		}
	}
	for _, form := range callForms(name[0], objectsUnion.ReplaceAllString(outline+text, "{}")) {
		facts = append(facts, owner+" "+form)
	}
	return facts
}

// callForms returns a function once for each number of arguments that it takes, so that it may gain
// optional parameters. It returns anything else as it is. head is the text up to the end of the name.
func callForms(head, text string) (forms []string) {
	rest := strings.TrimPrefix(text[len(head):], "?")
	if strings.HasPrefix(rest, "<") {
		_, _, rest = cutBrackets(rest, "<")
	}
	if !strings.HasPrefix(rest, "(") {
		return []string{text}
	}
	_, list, result := cutBrackets(rest, "(")
	var given []string
	form := func() string { return strings.TrimSuffix(text, rest) + "(" + strings.Join(given, ", ") + ")" + result }
	for _, parameter := range splitList(list) {
		if strings.HasPrefix(parameter, "?") {
			forms = append(forms, form())
		}
		given = append(given, strings.TrimPrefix(parameter, "?"))
	}
	return append(forms, form())
}

// demandsOf returns the required members of an interface that a game supplies, as a new one would break
// the game. An interface with a method or an optional member is taken to be one of those.
func demandsOf(text string) (demands []string, supplied bool) {
	if !strings.HasPrefix(text, "interface ") {
		return nil, false
	}
	_, body, _ := cutBrackets(text, "{")
	for _, member := range splitList(body) {
		name := declares.FindStringSubmatch(member)
		next := member[len(name[0])]
		supplied = supplied || next != ':'
		if next != '?' {
			demands = append(demands, name[1])
		}
	}
	slices.Sort(demands)
	return demands, supplied
}

// indexOutside returns the index of the first of chars that is outside all brackets, or -1.
func indexOutside(text, chars string) int {
	depth := 0
	for i, c := range strings.ReplaceAll(text, "=>", "==") {
		switch {
		case depth == 0 && strings.ContainsRune(chars, c):
			return i
		case strings.ContainsRune("({[<", c):
			depth++
		case strings.ContainsRune(")}]>", c):
			depth--
		}
	}
	return -1
}

// cutBrackets cuts text at the first opening bracket of a kind, and at the bracket that closes it.
func cutBrackets(text, opening string) (before, inside, after string) {
	before, rest, _ := strings.Cut(text, opening)
	end := indexOutside(rest, ")}]>")
	return before, rest[:end], rest[end+1:]
}

// splitList splits a list of members or of parameters.
func splitList(list string) (items []string) {
	for list += ";"; list != ""; {
		end := indexOutside(list, ",;")
		if item := strings.TrimSpace(list[:end]); item != "" {
			items = append(items, item)
		}
		list = list[end+1:]
	}
	return items
}

func TestTypeScriptCheckFindsBreaks(t *testing.T) {
	// The index, and then the module that it re-exports from.
	const source = `export { Client, type Options, type Server, type State, abs } from "./client.js";
---
export type State = {
    readonly status: "playing";
} | {
    readonly status: "queued";
    readonly position: number;
};
export interface Options {
    game?: string;
}
export interface Measure {
    delayMs: number;
}
export interface Server extends Measure {
    id: string;
}
export declare class Client {
    #private;
    private constructor();
    get state(): State;
    call<Body>(body: Body, { signal }?: {
        signal?: AbortSignal;
    }): Promise<void>;
    onState(handler: (state: State) => void): () => void;
}
export declare function abs(a: number): number;
export declare function helper(): void;
`
	list := func(source string) []string {
		index, client, _ := strings.Cut(source, "---")
		return listModule(fstest.MapFS{"index.d.ts": {Data: []byte(index)}, "client.d.ts": {Data: []byte(client)}}, "index.js", "client")
	}
	prove(t, source, list,
		edit{", abs }", " }", true},
		edit{"{ Client", "{ type Client", true},
		edit{"onState(", "onChange(", true},
		edit{"a: number", "a: bigint", true},
		edit{"a: number", "a: number, b: number", true},
		edit{"): number;", "): number | undefined;", true},
		edit{"{ signal }?:", "{ signal }:", true},
		edit{"signal?: AbortSignal", "signal?: boolean", true},
		edit{"(state: State)", "(state: string)", true},
		edit{"readonly position: number;", "", true},
		edit{"delayMs", "delay", true},
		edit{"game?: string;", "game?: string;\n    token: string;", true},
		edit{"game?: string;", "game?: string;\n    token?: string;", false},
		edit{"id: string;", "id: string;\n    players: number;", false},
		edit{"a: number", "value: number, digits?: number", false},
		edit{"signal?: AbortSignal;", "signal?: AbortSignal;\n        retries?: number;", false},
		edit{"} | {", "} | {\n    readonly status: \"ended\";\n} | {", false},
		edit{"get state(): State", "readonly state: State", false},
		edit{"#private;", "close(): void;", false},
		edit{"constructor()", "constructor(link: Link)", false},
		edit{"helper()", "helper(n: number)", false},
		edit{", abs }", ", abs, helper }", false},
	)
}
