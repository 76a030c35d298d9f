//go:build unix

package main

import (
	"strings"
	"testing"

	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

func TestNoSecretThatIsPrintedIsStored(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".gitignore": ".env\n"})
	p.Code.Write(".env", "DB_PASSWORD=made-up-password\n")
	p.Configure("retries: 2",
		"retries: 0\nsetup: {copy: [.env]}\nchecks: {db: {run: 'cat .env; echo $DB_LOGIN; exit 1', env: [DB_LOGIN]}}")
	// The failure quotes only the last 2,000 bytes, which start inside the secret.
	p.AddPartner(`case $sub in
crash) printf '%s%1990s.' "$LICENCE" '' >&2; exit 1 ;;
talk) mision msg send "It is $LICENCE" --to ana; echo x > x; git add x; git commit -qm "With $LICENCE"; echo "I used $LICENCE." ;;
*) echo Done. ;;
esac`, "--env=LICENCE", "--expertise=codigo,documentacion")
	server := model.Start(t, model.Turns(model.Say("The key is made-up-server-key.")))
	p.Run("mision", "partner", "add", "server", "--kind=openai", "--url="+server.URL+"/v1", "--model="+model.Name,
		"--api-key-env=SERVER_LOGIN", "--expertise=arquitectura")
	p.WriteMission(
		"m",
		"subtareas: [{id: crash, tipo: codigo}, {id: talk, tipo: codigo}, {id: check, tipo: documentacion, verificar: db}, {id: ask, tipo: arquitectura}]",
	)
	said := p.Run("env", "LICENCE=made-up-licence-tail", "DB_LOGIN=made-up-login", "SERVER_LOGIN=made-up-server-key",
		"sh", "-c", "mision run 2>&1; mision check 2>&1 || true")
	p.ExpectSubtask("m/talk", mission.Completed, "I used ***.")
	p.ExpectSubtask("m/check", mission.Blocked, "DB_PASSWORD=***\n***")
	p.ExpectSubtask("m/ask", mission.Completed, "The key is ***.")
	p.Expect(p.Try("mision", "msg", "inbox"), 0, "It is ***")
	stored := said + p.Git("log", "--all", "--patch") + p.Code.Run("sh", "-c", "cat .git/worktrees/*/mision/runs/*/log")
	for line := range strings.Lines(stored) {
		if strings.Contains(line, "made-up") || strings.Contains(line, "-tail") {
			t.Errorf("%.200s", line)
		}
	}
}

func TestAQuestionWhoseFolderCannotBeMadeReservesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner("echo Yes.")
	p.Notes.Write("file", "")
	noCache := func(script string) { p.Try("env", "XDG_CACHE_HOME="+p.Notes.Path("file"), "sh", "-c", script) }
	noCache("echo Ready? | mision chat bulma")
	p.WriteMission("m", e2e.OneCodeSubtask)
	noCache("mision run")
	if st := p.PartnerStatus(); st.Reserved+st.Spent != 0 ||
		!strings.Contains(p.Git("log", "--format=%s"), "reserve for an answer") {
		t.Errorf("%+v", st.Spending)
	}
}

func TestASecretInTheWorkIsPointedOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{".gitignore": ".env\nbuild/\n"})
	p.Code.Write(".env", "API_KEY=made-up-key\n")
	p.Configure("retries: 2", "setup: {copy: [.env]}")
	p.AddPartner("cp .env sample; echo '***' > stars; mkdir build; touch build/guide.md; echo Done.")
	p.WriteMission("m", e2e.OneCodeSubtask)
	p.Expect(p.Try("mision", "run"), 0, "the value of a secret, in sample.")
	p.ExpectSubtask("m/a", mission.Completed, "el valor de un secreto, en sample.")
	p.Expect(p.Try("mision", "run", "logs", "m/a"), 0, "not saved, as git ignores them: build/\n")
}
