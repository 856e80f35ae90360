package console

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/lamina-mmo/lamina/console/internal/interp"
)

// On the socket each message is a line of JSON. The server speaks first, with a
// final reply that accepts or refuses the session. After that each request but
// Cancel gets any number of replies with Output, and then a final one.

// MaxScript is the most bytes of Lua that one command may have.
const MaxScript = 1 << 20

// maxLine is long enough for the largest script or output, in base64.
const maxLine = 12 << 20

type request struct {
	Run      *interp.Chunk `json:"run,omitempty"`
	Call     string        `json:"call,omitempty"`
	Args     []any         `json:"args,omitempty"`
	Complete string        `json:"complete,omitempty"` // if the others are unset
	Cancel   bool          `json:"cancel,omitempty"`   // the latest Run or Call
}

type reply struct {
	Output []byte        `json:"output,omitempty"`
	Final  bool          `json:"final,omitempty"`
	Result any           `json:"result,omitempty"`
	Names  []string      `json:"names,omitempty"`
	Error  *interp.Error `json:"error,omitempty"`
}

// A wire is one end of a console's socket.
type wire struct {
	net.Conn
	lines *bufio.Scanner
}

func newWire(conn net.Conn) wire {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxLine)
	return wire{conn, lines}
}

func (w wire) send(message any) error { return json.NewEncoder(w.Conn).Encode(message) }

func (w wire) receive(message any) error {
	if w.lines.Scan() {
		return json.Unmarshal(w.lines.Bytes(), message)
	}
	return cmp.Or(w.lines.Err(), io.EOF)
}

// socketAddress returns the address of the socket that is the file at path.
func socketAddress(path string) (string, error) {
	if strings.HasPrefix(path, "@") {
		path = "./" + path // or it would be an abstract socket, open to every user
	}
	if most := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) == 0 || len(path) > most {
		return "", fmt.Errorf("the path has %d bytes, but that of a Unix socket must have 1 to %d", len(path), most)
	}
	return path, nil
}
