package main

import (
	"net"

	"github.com/lamina-mmo/lamina/packets"
)

// readBytes is bufio's default, and the longest frame that this server takes.
const readBytes = 4096

func serveNet(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go echo(conn)
	}
}

func echo(conn net.Conn) {
	defer conn.Close()
	in, held := make([]byte, readBytes), 0
	var out []byte
	for held < len(in) {
		n, err := conn.Read(in[held:])
		if err != nil {
			return
		}
		rest := in[:held+n]
		for out = out[:0]; ; {
			h, body, after, ok := packets.CutFrame(rest)
			if !ok {
				break
			}
			out, rest = appendAck(out, h, body), after
		}
		held = copy(in, rest)
		if _, err := conn.Write(out); err != nil {
			return
		}
	}
}
