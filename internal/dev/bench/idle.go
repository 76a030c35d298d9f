package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// connectedIdle measures a daemon that has nothing to do, and has a remote, Gitea and a partner to ask about that.
func (b *bench) connectedIdle() {
	program, err := exec.LookPath("gitea")
	if err != nil {
		panic(`the part "idle" needs gitea on PATH: leave it out with -parts`)
	}
	url, token, stop := b.startGitea(program)
	defer stop()
	mustValue(b.requestJSON(http.MethodPost, url+"/api/v1/user/repos", token, `{"name": "misiones", "private": true}`))
	w := b.workspace("idle", shape{missions: b.missions, subtasks: 1})
	w.giveAllToAPerson()
	w.enablePartner()
	w.time("git", "remote", "add", "origin", url+"/ana/misiones.git")
	setup := w.command(b.mision, "gitea", "setup")
	setup.Env = append(setup.Env, "MISION_GITEA_TOKEN="+token)
	timeCommand(setup)
	// This spares the daemon its first job, which is to validate the commits that generated the missions.
	w.write(".git/mision/marked", w.output("git", "rev-parse", "HEAD"))
	s := w.startDaemon("MISION_GITEA_TOKEN=" + token)
	defer s.stop()
	b.waitFor("the board in Gitea", func() bool {
		issues, _ := b.requestJSON(http.MethodGet, url+"/api/v1/repos/ana/misiones/issues?state=all", token, "")
		return strings.Contains(issues, "mision:board")
	})
	time.Sleep(75 * time.Second) // that poll ends, and the next reads the board back
	const idle = 2 * time.Minute // four periods of timeouts.poll
	commits := w.commitCount()
	before, _ := usage(s.daemon.Process.Pid)
	after, mostMB := before, 0.0
	for started := time.Now(); time.Since(started) < idle; {
		time.Sleep(time.Second)
		var mb float64
		after, mb = usage(s.daemon.Process.Pid)
		mostMB = max(mostMB, mb)
	}
	share, made := 100*float64(after-before)/float64(idle), w.commitCount()-commits
	printRow(fmt.Sprintf("The idle daemon on %d missions, with a remote, Gitea and a partner", b.missions),
		fmt.Sprintf("%.2f%% of a core, at most %.0f MB, %d commits", share, mostMB, made), "", "",
		verdict("under 0.5% and 100 MB, none", share < 0.5 && mostMB < 100 && made == 0))
}

// startGitea starts a Gitea of its own on loopback, and returns the token of its user "ana".
func (b *bench) startGitea(program string) (url, token string, stop func()) {
	dir := mustValue(os.MkdirTemp("", "mision-bench-gitea-"))
	address := b.unusedAddress()
	_, port, _ := net.SplitHostPort(address)
	url = "http://" + address
	settings := filepath.Join(dir, "app.ini")
	must(os.WriteFile(settings, []byte(strings.Join([]string{
		"WORK_PATH=" + dir, "[server]", "HTTP_ADDR=127.0.0.1", "HTTP_PORT=" + port, "ROOT_URL=" + url, "DISABLE_SSH=true",
		"OFFLINE_MODE=true", "[database]", "DB_TYPE=sqlite3", "[security]", "INSTALL_LOCK=true",
		"[cron.update_checker]", "ENABLED=false", "[actions]", "ENABLED=false", "[log]", "LEVEL=Error",
	}, "\n")), 0o644))
	account := mustValue(user.Current())
	var launcher []string
	if os.Geteuid() == 0 { // Gitea refuses to run as root
		account = mustValue(user.Lookup("nobody"))
		folder{b, dir}.time("chown", "-R", account.Uid, dir)
		launcher = []string{"setpriv", "--reuid=" + account.Uid, "--regid=" + account.Gid, "--clear-groups"}
	}
	gitea := func(args string) *exec.Cmd {
		cmd := folder{b, dir}.command(slices.Concat(launcher, []string{program, "--config", settings},
			strings.Fields(args))...)
		cmd.Env = []string{"HOME=" + dir, "USER=" + account.Username, "PATH=" + os.Getenv("PATH")}
		return cmd
	}
	timeCommand(gitea("migrate"))
	timeCommand(gitea("admin user create --username ana --email ana@example.com --random-password " +
		"--must-change-password=false"))
	token = strings.TrimSpace(string(mustValue(gitea("admin user generate-access-token --username ana --raw").Output())))
	web := gitea("web")
	must(web.Start())
	b.waitFor("Gitea", func() bool {
		_, err := b.requestJSON(http.MethodGet, url+"/api/v1/user", token, "")
		return err == nil
	})
	return url, token, func() {
		_ = web.Process.Kill() // it may have ended with the benchmark's context
		_ = web.Wait()
		must(os.RemoveAll(dir))
	}
}
