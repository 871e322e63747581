package upstream

import (
	"crypto/tls"
	"errors"
	"net"
	"syscall"
)

type socketState uint8

const (
	closed socketState = iota
	quiet
	unread
)

// peek looks at a TCP connection without waiting or taking anything from it.
func peek(conn net.Conn) (state socketState) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return closed
	}
	_ = socket.Control(func(fd uintptr) { // it fails only on a closed socket
		var first [1]byte
		switch n, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT); {
		case errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR):
			state = quiet
		case n > 0:
			state = unread
		}
	})
	return state
}

// HasHungUp reports whether a peer that should be waiting for an answer has left.
// Under TLS it says so in a record, which stands unread before the end of the stream.
func HasHungUp(conn net.Conn) bool {
	if secured, ok := conn.(*tls.Conn); ok {
		return peek(secured.NetConn()) != quiet
	}
	return peek(conn) == closed
}
