//go:build unix

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/frontend/temporal"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// writeCertificate writes NAME.pem and NAME.key. The certificate is its own authority.
func writeCertificate(dir *testbed.Dir, name string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Must(dir.T, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testbed.Must(dir.T, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testbed.Must(dir.T, err)
	dir.Write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	dir.Write(name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	pair, err := tls.LoadX509KeyPair(dir.Path(name+".pem"), dir.Path(name+".key"))
	testbed.Must(dir.T, err)
	return pair
}

// startTLSProxy puts a proxy before the server that asks for TLS, a client's certificate and a key, since the development server asks for none.
func startTLSProxy(server *e2e.TemporalServer, certs *testbed.Dir, key string) (address string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Address})
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0)
	// gRPC sends an error as headers that end the stream, which a proxy can only pass on as trailers.
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Header.Get("Grpc-Status") != "" {
			r.Trailer, r.Header = r.Header, http.Header{"Content-Type": r.Header["Content-Type"]}
			r.Trailer.Del("Content-Type")
		}
		return nil
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+key {
			proxy.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", "16")
	}))
	clients := x509.NewCertPool()
	clients.AddCert(writeCertificate(certs, "client").Leaf)
	front.EnableHTTP2, front.Config.ErrorLog = true, proxy.ErrorLog
	front.TLS = &tls.Config{
		Certificates: []tls.Certificate{writeCertificate(certs, "temporal.test")}, ClientAuth: tls.RequireAndVerifyClientCert,
		ClientCAs: clients,
	}
	front.StartTLS()
	certs.T.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

func tlsAndAPIKey(t *testing.T, server *e2e.TemporalServer) {
	const secret = "a-key-for-this-test"
	certs := testbed.NewDir(t)
	c := newDeployment(t, &e2e.TemporalServer{Address: startTLSProxy(server, certs, secret)},
		"checks: {env: {run: [env], types: [codigo]}}", "env | tee x")
	ca, key := temporal.CAVariable+"="+certs.Path("temporal.test.pem"), config.TemporalKeyVariable+"="+secret
	identity := []string{temporal.CertVariable + "=" + certs.Path("client.pem"),
		temporal.KeyVariable + "=" + certs.Path("client.key")}
	doctor := func(env ...string) testbed.Result { return c.Try("env", append(env, "mision", "doctor")...) }
	configure := func(old, replacement string) {
		c.Edit(config.Path, old, replacement)
		c.publish()
	}
	all := append([]string{ca, key}, identity...)

	c.Expect(doctor(key), 1, "cannot be reached", `"tls"`)
	c.Expect(doctor(all...), 1, "TLS is off")
	configure("queue:", "tls: true, queue:")
	c.Expect(doctor(all...), 1, "certificate that is not trusted", "server_name")
	configure("queue:", "server_name: temporal.test, namespace: other, queue:")
	c.Expect(doctor(all...), 1, `has no namespace "other"`)
	configure("namespace: other, ", "")
	c.Expect(doctor(all[1:]...), 1, "certificate that is not trusted", temporal.CAVariable)
	c.Expect(doctor(ca, key), 1, "cannot be reached", temporal.CertVariable)
	c.Expect(doctor(ca, key, identity[0]), 1, "do not name a certificate and its key")
	c.Expect(doctor(slices.Concat(all, []string{key + "-not"})...), 1, "refuses this machine", config.TemporalKeyVariable)

	clone := c.trustedClone("w1")
	w, d := startWorker(clone, all), c.ServeWith(all)
	c.WriteMission("m", e2e.OneCodeSubtask)
	run := c.AwaitSubtask("m/a", mission.Completed).Run
	c.server = server
	output := clone.Run("mision", "run", "logs", "m/a")
	if !strings.Contains(output, "MISION_RUN="+run) {
		t.Fatal(output)
	}
	for place, text := range map[string]string{
		"the run": output, "the history": c.workflowHistory("m/a", run), "the logs": w.Output() + d.Output(),
		"git": c.remote.Git("log", "--all", "--patch"),
	} {
		if strings.Contains(text, secret) {
			t.Errorf("the key is in %s", place)
		}
	}
}
