package meshfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

// An objReader takes the v and f statements of a Wavefront OBJ file.
type objReader struct {
	out      *collector
	vertices []vertex
	corners  []vertex // reused for each face
}

func readOBJ(data []byte, out *collector) error {
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	r := objReader{out: out}
	var words []string
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		line, _, _ = strings.Cut(line, "#")
		line, continued := strings.CutSuffix(strings.TrimSpace(line), `\`)
		// Files that were joined together have a byte order mark in the middle.
		for word := range strings.FieldsSeq(strings.TrimPrefix(line, "\uFEFF")) {
			words = append(words, word)
		}
		// Only geometry is continued, because a name may be a Windows path that ends in a backslash.
		if len(words) == 0 || continued && (words[0] == "v" || words[0] == "f") {
			continue
		}
		if err := r.statement(words[0], words[1:]); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		words = words[:0]
	}
	if len(words) > 0 {
		return fmt.Errorf("line %d: the file is truncated after a backslash", number)
	}
	return nil
}

func (r *objReader) statement(keyword string, arguments []string) error {
	switch keyword {
	case "v", "V":
		return r.vertex(arguments)
	case "f", "F":
		return r.face(arguments)
	case "surf":
		return errors.New("it has a free-form surface: convert that to polygons before you export")
	}
	// A vertex that was passed over would shift the numbers of all that follow it.
	if len(keyword) > 1 && strings.ContainsRune("vf", rune(keyword[0])) && strings.ContainsRune("0123456789-+.,;", rune(keyword[1])) {
		return fmt.Errorf("%.40q is not a statement: put spaces between the letter and each number", keyword)
	}
	return nil
}

// vertex takes x, y and z, and ignores a weight or a color after them.
func (r *objReader) vertex(numbers []string) error {
	var v vertex
	for i, word := range numbers[:min(len(numbers), 3)] {
		n, err := strconv.ParseFloat(word, 64)
		switch {
		case strings.HasSuffix(word, ","):
			return fmt.Errorf("%.40q ends in a comma: separate the numbers with spaces only", word)
		case strings.Contains(word, ","):
			return fmt.Errorf("%.40q has a decimal comma: export with decimal points (in C#, use CultureInfo.InvariantCulture)", word)
		case err != nil && !errors.Is(err, strconv.ErrRange):
			return fmt.Errorf("%.40q is not a number", word)
		}
		v[i] = n
	}
	if len(numbers) < 3 {
		return fmt.Errorf("a vertex needs 3 coordinates, and this has %d: the file may be truncated", len(numbers))
	}
	if len(r.vertices) == 3*r.out.limit {
		return fmt.Errorf("the mesh is too large: the limit is %d triangles, with %d vertices", r.out.limit, len(r.vertices))
	}
	r.vertices = append(r.vertices, v)
	return checkVertex(v)
}

func (r *objReader) face(corners []string) error {
	if len(corners) < 3 {
		return fmt.Errorf("a face needs 3 corners, and this has %d: the file may be truncated", len(corners))
	}
	r.corners = r.corners[:0]
	for _, word := range corners {
		first, _, _ := strings.Cut(word, "/")
		index, err := strconv.Atoi(first)
		switch count := len(r.vertices); {
		case err != nil:
			return fmt.Errorf("%.40q is not the index of a vertex", word)
		case index == 0:
			return errors.New("index 0 is out of range: OBJ counts vertices from 1")
		case index > count || index < -count:
			return fmt.Errorf("index %d is out of range: %d vertices come before this line", index, count)
		case index < 0:
			index += count + 1
		}
		r.corners = append(r.corners, r.vertices[index-1])
	}
	return r.out.addPolygon(r.corners)
}
