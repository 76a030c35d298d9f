//go:build unix

package main

import (
	"strings"
	"testing"

	"control-mision/internal/core/control"
	"control-mision/internal/dev/testbed/model"
	"control-mision/internal/rules/mission"
)

func TestNoSecretThatIsPrintedIsStored(t *testing.T) {
	t.Parallel()
	sh := newShop(t, map[string]string{".gitignore": ".env\n"})
	sh.code.Write(".env", "DB_PASSWORD=made-up-password\n")
	sh.configure("retries: 2",
		"retries: 0\nsetup: {copy: [.env]}\nchecks: {db: {run: 'cat .env; echo $DB_LOGIN; exit 1', env: [DB_LOGIN]}}")
	// The failure quotes only the last 2,000 bytes, which start inside the secret.
	sh.hire(`case $sub in
crash) printf '%s%1990s.' "$LICENCE" '' >&2; exit 1 ;;
talk) mision msg send "It is $LICENCE" --to ana; echo x > x; git add x; git commit -qm "With $LICENCE"; echo "I used $LICENCE." ;;
*) echo Done. ;;
esac`, "--env=LICENCE", "--expertise=codigo,documentacion")
	server := model.Start(t, model.Turns(model.Say("The key is made-up-server-key.")))
	sh.Run("mision", "partner", "add", "server", "--kind=openai", "--url="+server.URL+"/v1", "--model="+model.Name,
		"--api-key-env=SERVER_LOGIN", "--expertise=arquitectura")
	sh.mission(
		"m",
		"subtareas: [{id: crash, tipo: codigo}, {id: talk, tipo: codigo}, {id: check, tipo: documentacion, verificar: db}, {id: ask, tipo: arquitectura}]",
	)
	said := sh.Run("env", "LICENCE=made-up-licence-tail", "DB_LOGIN=made-up-login", "SERVER_LOGIN=made-up-server-key",
		"sh", "-c", "mision run 2>&1; mision check 2>&1 || true")
	sh.wantTask("m/talk", mission.Completed, "I used ***.")
	sh.wantTask("m/check", mission.Blocked, "DB_PASSWORD=***\n***")
	sh.wantTask("m/ask", mission.Completed, "The key is ***.")
	sh.expect(sh.Try("mision", "msg", "inbox"), 0, "It is ***")
	stored := said + sh.Git("log", "--all", "--patch") + sh.code.Run("sh", "-c", "cat .git/worktrees/*/mision/runs/*/log")
	for line := range strings.Lines(stored) {
		if strings.Contains(line, "made-up") || strings.Contains(line, "-tail") {
			t.Errorf("%.200s", line)
		}
	}
}

func TestAQuestionWhoseFolderCannotBeMadeReservesNothing(t *testing.T) {
	t.Parallel()
	sh := newShop(t, nil)
	sh.hire("echo Yes.")
	sh.notes.Write("file", "")
	noCache := func(script string) { sh.Try("env", "XDG_CACHE_HOME="+sh.notes.Path("file"), "sh", "-c", script) }
	noCache("echo Ready? | mision chat bulma")
	sh.mission("m", oneCodeStep)
	noCache("mision run")
	if st := decode[control.PartnerStatus](sh.space, "partner", "status"); st.Reserved+st.Spent != 0 ||
		!strings.Contains(sh.Git("log", "--format=%s"), "reserve for an answer") {
		t.Errorf("%+v", st.Spending)
	}
}

func TestASecretInTheWorkIsPointedOut(t *testing.T) {
	t.Parallel()
	sh := newShop(t, map[string]string{".gitignore": ".env\nbuild/\n"})
	sh.code.Write(".env", "API_KEY=made-up-key\n")
	sh.configure("retries: 2", "setup: {copy: [.env]}")
	sh.hire("cp .env sample; echo '***' > stars; mkdir build; touch build/guide.md; echo Done.")
	sh.mission("m", oneCodeStep)
	sh.expect(sh.Try("mision", "run"), 0, "the value of a secret, in sample.")
	sh.wantTask("m/a", mission.Completed, "the value of a secret, in sample.")
	sh.expect(sh.Try("mision", "run", "logs", "m/a"), 0, "not saved, as git ignores them: build/\n")
}
