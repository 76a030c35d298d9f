package config

import (
	"cmp"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
)

// An Executor is where attempts run.
type Executor string

// The executors.
const (
	// Local is the machine that claims the subtask.
	Local Executor = "local"
	// OnTemporal is any worker, which a Temporal server hands the attempt to.
	OnTemporal Executor = "temporal"
)

// Temporal is how to reach the server. Keys and certificates come from the environment.
type Temporal struct {
	// Address is host:port.
	Address   string
	Namespace string
	// Queue starts the names of the workspace's task queues.
	Queue string
	TLS   bool
	// ServerName is the name in the server's certificate, if it is not the address's.
	ServerName string
}

// Loopback reports whether the server is on this machine.
func (t Temporal) Loopback() bool {
	host, _, _ := net.SplitHostPort(t.Address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// TemporalKeyVariable holds the API key.
const TemporalKeyVariable = "MISION_TEMPORAL_API_KEY"

var (
	executors    = document.NewVocabulary(term{Name: string(Local)}, term{Name: string(OnTemporal)})
	temporalKeys = document.NewVocabulary(
		term{Name: "address", Aliases: []string{"direccion", "url", "host"}}, term{Name: "namespace"},
		term{Name: "queue", Aliases: []string{"cola", "task_queue"}}, term{Name: "tls"}, term{Name: "server_name"},
		term{Name: "api_key", Aliases: []string{"key", "token"}})
)

func (r *reader) executor(fields map[string]document.Field, c *Config) {
	c.Executor = cmp.Or(Executor(r.Choice(fields["executor"], executors)), Local)
	keys := r.Section(fields["temporal"], temporalKeys)
	if !keys["api_key"].Value.Empty() {
		r.Invalid(keys["api_key"], "this file is committed, so it must hold no secret",
			"remove it, and put the key in "+TemporalKeyVariable)
	}
	t := Temporal{
		Address: r.address(keys["address"]), Namespace: cmp.Or(r.Text(keys["namespace"]), "default"),
		Queue: cmp.Or(r.Text(keys["queue"]), "mision"), ServerName: r.Text(keys["server_name"]),
	}
	t.TLS = !t.Loopback() || t.ServerName != ""
	if !keys["tls"].Value.Empty() {
		t.TLS = r.Bool(keys["tls"])
	}
	switch {
	case c.Executor == Local:
	case keys["address"].Value.Empty():
		r.Invalid(fields["executor"], "the server has no address", `add "temporal: {address: temporal.example.com:7233}"`)
	case c.Remote == "":
		r.Invalid(fields["executor"], "workers get their work through a git remote, and none is set", `add "remote: origin"`)
	default:
		c.Temporal = t
	}
}

// address adds Temporal's usual port to a host that has none.
func (r *reader) address(f document.Field) string {
	text := strings.ToLower(r.Text(f))
	if text == "" {
		return ""
	}
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), "7233"
	}
	_, notIP := netip.ParseAddr(host)
	named, _ := regexp.MatchString(`^[a-z0-9_]([a-z0-9_.-]*)$`, host)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || notIP != nil && !named {
		r.Invalid(f, "expected a host and a port, with no scheme, path or password",
			`write it as temporal.example.com:7233; "tls" says whether it is encrypted`)
	}
	return net.JoinHostPort(host, port)
}
