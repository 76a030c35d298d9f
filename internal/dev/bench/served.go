package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// fileWriter writes a file with the name of its mission. In a mission "held-X" it works until it is stopped.
const fileWriter = `#!/bin/sh
cat >/dev/null
case $MISION_TASK in held-*) exec sleep 3600 ;; esac
echo done > "${MISION_TASK%/*}.txt"
echo Done.
`

// enablePartner gives a workspace a free partner that runs fileWriter, four at a time.
func (p folder) enablePartner() {
	script := folder{p.bench, p.dir}.path("file-writer")
	must(os.WriteFile(script, []byte(fileWriter), 0o777))
	p.write("control-mision/partners/script/partner.yaml",
		fmt.Sprintf("kind: command\nenabled: true\ntier: local\ncommand: [%q]\n", script))
	p.reconfigure("{total: 4, agent: 2, partner: 2}", "{total: 4, agent: 4, partner: 4}")
}

// reconfigure replaces a text of the config, and commits and trusts that.
func (p folder) reconfigure(old, replacement string) {
	const file = "control-mision/config.yaml"
	p.write(file, strings.Replace(p.content(file), old, replacement, 1))
	p.time(p.mision, "reconcile")
	p.time(p.mision, "trust", "--yes")
}

func (p folder) content(file string) string { return string(mustValue(os.ReadFile(p.path(file)))) }

func fileOfMission(id string) string { return "control-mision/proyectos/" + id + "/mision.md" }

// writeCodeMission saves an approved mission with one subtask of code.
func (p folder) writeCodeMission(id string) {
	p.write(fileOfMission(id), "---\nnombre: "+id+"\nestado: en_progreso\nsubtareas: [{id: a, tipo: codigo}]\n---\n")
}

func (p folder) isCompleted(id string) bool {
	return strings.Contains(p.content(fileOfMission(id)), "\nestado: completada\n")
}

// waitFor stops the benchmark if something does not come true within a few minutes.
func (b *bench) waitFor(what string, isTrue func() bool) {
	for started := time.Now(); !isTrue(); time.Sleep(20 * time.Millisecond) {
		must(b.ctx.Err())
		if time.Since(started) > 3*time.Minute {
			panic("gave up waiting for " + what)
		}
	}
}

func (b *bench) unusedAddress() string {
	listener := mustValue(new(net.ListenConfig).Listen(b.ctx, "tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// A served workspace is one whose daemon is running.
type served struct {
	folder
	daemon     *exec.Cmd
	url, token string
}

// startDaemon returns after the daemon's first pass. Its log is beside the workspace's folder.
func (p folder) startDaemon(env ...string) *served {
	address := p.unusedAddress()
	s := &served{folder: p, url: "http://" + address, token: p.output(p.mision, "token")}
	log := mustValue(os.Create(p.root + ".log"))
	defer log.Close()
	s.daemon = p.command(p.mision, "serve", "--listen="+address)
	s.daemon.Env = append(s.daemon.Env, env...)
	s.daemon.Stderr = log
	must(s.daemon.Start())
	p.waitFor("the daemon", func() bool {
		_, err := s.request(http.MethodGet, "/healthz", "")
		return err == nil
	})
	return s
}

func (s *served) stop() {
	must(s.daemon.Process.Signal(os.Interrupt))
	must(s.daemon.Wait())
}

func (s *served) request(method, route, body string) (string, error) {
	return s.requestJSON(method, s.url+route, s.token, body)
}

// requestJSON returns the body of an answer that says that all went well.
func (b *bench) requestJSON(method, url, token, body string) (string, error) {
	request := mustValue(http.NewRequestWithContext(b.ctx, method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return string(answer), err
}
