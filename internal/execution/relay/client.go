package relay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
)

// A Call is a command line to send.
type Call struct {
	Args []string
	// Stdin may be nil. It is read to its end, whether or not the command wants it all.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run sends the call to a socket, and returns the command's exit code. Ending the context ends the command.
func (c Call) Run(ctx context.Context, socket string) (exitCode int, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	server := newChannel(conn)
	if err := server.send(message{Args: c.Args}); err != nil {
		return 0, err
	}
	go c.sendInput(server)
	for {
		m, ok := server.receive()
		switch {
		case !ok:
			return 0, cmp.Or(ctx.Err(), errors.New("the connection ended before the command did"))
		case m.Exit != nil:
			return *m.Exit, nil
		case m.Stdout != nil:
			_, err = c.Stdout.Write(m.Stdout)
		default:
			_, err = c.Stderr.Write(m.Stderr)
		}
		if err != nil {
			return 0, err
		}
	}
}

// sendInput ignores errors: a command may end without reading its input, and Run reports a broken connection.
func (c Call) sendInput(server *channel) {
	if c.Stdin != nil {
		_, _ = io.Copy(stream{server, func(data []byte) message { return message{Stdin: data} }}, c.Stdin)
	}
	_ = server.send(message{EndOfInput: true})
}
