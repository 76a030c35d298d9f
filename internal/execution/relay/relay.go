// Package relay carries a command line out of a sandbox, over a Unix socket, to a program that the listener chose.
//
// A client sends only arguments and standard input. It gets back the output and the exit code. Each message is a line
// of JSON.
package relay

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"slices"
	"sync"
)

// relayedVariable is set for a program that a server starts.
const relayedVariable = "MISION_RELAYED"

// Relayed reports whether a server started this process. Its arguments then come from inside a sandbox.
func Relayed() bool { return os.Getenv(relayedVariable) != "" }

// A message has one of its fields. A client's first has the arguments, and a server's last the exit code.
type message struct {
	Args       []string `json:"args,omitempty"`
	Stdin      []byte   `json:"stdin,omitempty"`
	EndOfInput bool     `json:"end_of_input,omitempty"`
	Stdout     []byte   `json:"stdout,omitempty"`
	Stderr     []byte   `json:"stderr,omitempty"`
	Exit       *int     `json:"exit,omitempty"`
}

// maxMessage bounds a message. It is more than Linux lets the arguments of one command take.
const maxMessage = 8 << 20

// A channel is one end of a connection. Several goroutines may send, and one may receive.
type channel struct {
	mu      sync.Mutex
	encoder *json.Encoder
	lines   *bufio.Scanner
}

func newChannel(conn io.ReadWriter) *channel {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxMessage)
	return &channel{encoder: json.NewEncoder(conn), lines: lines}
}

func (c *channel) send(m message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encoder.Encode(m)
}

// receive returns false when the connection has ended, or has carried something that is not a message.
func (c *channel) receive() (m message, ok bool) {
	ok = c.lines.Scan() && json.Unmarshal(c.lines.Bytes(), &m) == nil
	return m, ok
}

// A stream sends what is written to it as messages.
type stream struct {
	channel *channel
	wrap    func([]byte) message
}

func (s stream) Write(data []byte) (int, error) {
	const size = 32 << 10
	for part := range slices.Chunk(data, size) {
		if err := s.channel.send(s.wrap(part)); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
