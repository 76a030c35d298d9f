// Package temporal carries attempts between dispatchers and workers through a Temporal server. It is the only
// package that links the SDK, and only mision-temporal imports it, since the SDK slows every start.
package temporal

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"google.golang.org/grpc/codes"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

// These name PEM files: the authority that signed the server's certificate, and this machine's own certificate and key.
const (
	CAVariable   = "MISION_TEMPORAL_CA"
	CertVariable = "MISION_TEMPORAL_CERT"
	KeyVariable  = "MISION_TEMPORAL_CERT_KEY"
)

// callTimeout bounds one call to the server.
const callTimeout = 10 * time.Second

// A connection is a cluster.Client for one Temporal server.
type connection struct {
	config.Temporal
	client client.Client

	pollers pollerTracker

	mu sync.Mutex
	// workflowWorker runs the workflows. It is in the dispatcher's process, so that a request times out or is cancelled
	// even when no "mision worker" is running.
	workflowWorker       worker.Worker
	workflowWorkerFailed <-chan error
}

// disableWorkflowCache turns sticky execution off.
// A history has a dozen events, so replaying it costs less than waiting for a dead process that had it cached.
var disableWorkflowCache = sync.OnceFunc(func() { worker.SetStickyWorkflowCacheSize(0) })

// Dial is a cluster.Dial.
func Dial(settings config.Temporal, name string) (cluster.Client, error) {
	disableWorkflowCache()
	tlsConfig, err := tlsConfigFor(settings)
	if err != nil {
		return nil, err
	}
	options := client.Options{
		HostPort: settings.Address, Namespace: settings.Namespace, Identity: name,
		// Every failure that matters comes back as an error, with its remedy.
		Logger:            slog.New(slog.DiscardHandler),
		ConnectionOptions: client.ConnectionOptions{TLS: tlsConfig, TLSDisabled: tlsConfig == nil},
	}
	if key := strings.TrimSpace(os.Getenv(config.TemporalKeyVariable)); key != "" {
		if !settings.TLS && !settings.Loopback() {
			return nil, mission.Refuse(`set "tls: true" under "temporal", or unset it`,
				"%s would cross the network in the clear", config.TemporalKeyVariable)
		}
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	c := &connection{Temporal: settings, pollers: pollerTracker{now: time.Now}}
	c.client, err = client.NewLazyClient(options)
	if err != nil {
		return nil, c.explain(err)
	}
	return c, nil
}

// tlsConfigFor returns nil if TLS is off.
func tlsConfigFor(settings config.Temporal) (*tls.Config, error) {
	ca, cert, key := os.Getenv(CAVariable), os.Getenv(CertVariable), os.Getenv(KeyVariable)
	if !settings.TLS {
		if ca+cert+key != "" {
			return nil, mission.Refuse(`set "tls: true" under "temporal", or unset them`, "%s or %s is set, and TLS is off",
				CAVariable, CertVariable)
		}
		return nil, nil
	}
	tlsConfig := &tls.Config{ServerName: settings.ServerName, MinVersion: tls.VersionTLS12}
	if ca != "" {
		pem, err := os.ReadFile(ca)
		tlsConfig.RootCAs = x509.NewCertPool()
		if err != nil || !tlsConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, mission.Refuse("set it to the path of a PEM file that this user can read",
				"%s names no file of certificates", CAVariable)
		}
	}
	if cert+key != "" {
		// The error would quote the variable, which may have been given the key itself.
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, mission.Refuse("set both, to the paths of PEM files that this user can read",
				"%s and %s do not name a certificate and its key", CertVariable, KeyVariable)
		}
		tlsConfig.Certificates = []tls.Certificate{pair}
	}
	return tlsConfig, nil
}

func (c *connection) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workflowWorker != nil {
		c.workflowWorker.Stop()
	}
	c.client.Close()
}

func (c *connection) queueOf(partner string) string { return c.Queue + "/" + partner }

// explain gives an error of the SDK a message and a hint for the user. It returns nil for nil.
func (c *connection) explain(err error) error {
	if err == nil {
		return nil
	}
	what := i18n.Text("cannot be reached")
	hint := i18n.Textf(`see that it is running, and "address" and "tls" under "temporal" in %s`, config.Path)
	_, noNamespace := errors.AsType[*serviceerror.NamespaceNotFound](err)
	code := serviceerror.ToStatus(err).Code()
	switch {
	case noNamespace:
		what = i18n.Textf("has no namespace %s", document.Quote(c.Namespace))
		hint = `create it, or mend "namespace" under "temporal" in ` + config.Path
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		what = "refuses this machine"
		hint = "put a key for that namespace in " + config.TemporalKeyVariable
	case strings.Contains(err.Error(), "x509:"): // gRPC keeps only the text of a handshake's error
		what = "has a certificate that is not trusted"
		hint = i18n.Textf(`name its authority's PEM file in %s, or its name as "server_name" under "temporal"`, CAVariable)
	case c.TLS:
		hint = i18n.Textf("%s; if it asks for a client's certificate, set %s and %s", hint, CertVariable, KeyVariable)
	}
	return &fault.External{
		Message: i18n.Textf("Temporal at %s %s: %s", c.Address, what, document.Shorten(err.Error(), 300)), Hint: hint,
	}
}
