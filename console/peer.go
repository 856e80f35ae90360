package console

import (
	"net"
	"os/user"
	"strconv"
)

const unknownUser = "unknown"

// peer asks the kernel which user is at the other end of a socket.
func peer(conn net.Conn) string {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return unknownUser
	}
	name := unknownUser
	_ = raw.Control(func(fd uintptr) { name = userName(peerID(int(fd))) })
	return name
}

func userName(id int) string {
	if id < 0 {
		return unknownUser
	}
	if account, err := user.LookupId(strconv.Itoa(id)); err == nil {
		return account.Username
	}
	return "uid " + strconv.Itoa(id)
}
