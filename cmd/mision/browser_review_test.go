//go:build unix

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// act opens an action's dialog, types a text if one is given, and sends it.
func (b browser) act(id, text string) {
	b.t.Helper()
	b.click("#" + id)
	if text != "" {
		b.write("#form-"+id+" [name=text]", text)
	}
	b.click("#form-" + id + " [type=submit]")
}

func (b browser) lacks(selector string) {
	b.t.Helper()
	b.until(`document.readyState === "complete" && !document.querySelector(%q)`, selector)
}

func TestCodeIsReviewedAndMergedInThePage(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"app.go": "package app\n\nconst Old = 1\n", "app_test.go": "package app\n", "test.sh": "echo '<i>3 tests</i> ok'\n",
	})
	p.Configure("retries: 2", "checks: {tests: {run: [sh, test.sh], types: [codigo]}}")
	p.AddPartner(`case $sub in
a) printf 'package app\n\n/* two\n<img src=x> */\nfunc New() string { return "x" }\n' > app.go; echo '// weaker' >> app_test.go ;;
*) echo '// mended' >> app.go ;;
esac
echo Done.`)
	finish(p, "m")
	b := openBrowser(p.Workspace, p.Serve())
	b.open("/missions")
	b.shows("#reviews", "Cambia pruebas")
	b.open("/")
	b.click("#review-m .button")
	b.shows("#tests", "app_test.go")
	b.shows("#base", "Está al día")
	b.click("#check-tests summary")
	b.shows("#check-tests .output", "<i>3 tests</i> ok")
	const file = `[data-path="app.go"] `
	b.click(file + ".del button")
	b.until(
		`[...document.querySelectorAll('%s.add .hljs-comment')].map(e => e.innerText).join() === "/* two,<img src=x> */"`,
		file,
	)
	b.do(chromedp.KeyEvent("Keep this"), chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent(kb.ArrowDown+kb.ArrowDown),
		chromedp.KeyEvent("\r"), chromedp.KeyEvent("No tags"))

	// Comments outlive an update, with the focus, and a visit to another page.
	commitFile(p.Code, "theirs", "")
	b.shows("#base", "por detrás de main")
	b.do(chromedp.KeyEvent(" here"))
	b.open("/missions/m/changes?file=app_test.go")
	b.shows("#drafts", "app.go:4")
	b.click("#rework-m")
	prompt := "m-cambios.1.prompt"
	p.AwaitSubtask("m/cambios", mission.Completed)
	expectOnce(
		t,
		p.Notes.Read(prompt),
		"app.go:4: No tags here",
		"4 > <img src=x> */",
		"app.go:3 (línea quitada): Keep this",
	)
	b.lacks("#drafts li")

	// A commit that comes after the dialog has opened is not merged unseen.
	b.open("/missions/m/changes")
	b.shows(file, "// mended")
	b.click("#merge-m")
	b.until(`!/ha cambiado|sin enviar/.test(document.body.innerText)`)
	late := p.Code.Git("commit-tree", "-p", "mision/m", "-m", "Late", "mision/m^{tree}")
	p.Code.Git("update-ref", "refs/heads/mision/m", late)
	b.click("#form-merge-m [type=submit]")
	b.shows("#form-merge-m [role=alert]", "commits que no has visto")
	b.open("/missions/m/changes")
	b.shows("#outdated", "ninguna comprobación")
	b.act("merge-m", "")
	b.lacks("dialog[open]") // the base moves before the merge is recorded
	b.shows("#verdict", "Fusionada")
	b.shows(file, "// mended")
	if !strings.Contains(p.Code.Read("app.go"), "// mended") || p.Show("m").MergedAt.IsZero() {
		t.Error("the work must be in the base, and that on record")
	}
	b.open("/")
	b.lacks("#reviews")
}

func TestAReviewOutlivesAChangeOfItsBranch(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`echo stays > kept; echo "$sub" > changed; echo Done.`)
	finish(p, "m")
	b := openBrowser(p.Workspace, p.Serve())
	b.open("/missions/m/changes")
	b.click(`[data-path="kept"] .add button`)
	b.press("Fine")
	b.click(`[data-path="changed"] .add button`)
	b.press("Not this")

	p.Run("mision", "rework", "m", "Again")
	b.shows(`[data-path="changed"]`, "cambios")
	b.press(" one")
	b.holds(`[data-path="kept"] .comment textarea`, "Fine")
	b.holds("#drafts li:last-child textarea", "Not this one")
	b.click("#merge-m")
	b.shows("dialog[open]", "La rama ha cambiado")
	b.shows("dialog[open]", "comentarios sin enviar")
	b.press(kb.Escape)

	b.click("#rework-m")
	p.AwaitSubtask("m/cambios-2", mission.Completed)
	expectOnce(t, p.Notes.Read("m-cambios-2.1.prompt"), "kept:1: Fine", "1 > stays", "): Not this one")
}

func TestThePageTellsWhyWorkCannotBeMerged(t *testing.T) {
	t.Parallel()
	p := finishedMissions(t, "", "right", "edit-x")
	commitFile(p.Code, "left", "")
	commitFile(p.Code, "lines", "one\ntheirs\nthree\n")
	d := p.Serve()
	c, b := newClient(p.Workspace, d), openBrowser(p.Workspace, d)
	c.call("GET missions/edit-x/why", "").want(200, "conflicts with main", "lines")
	c.call("GET missions/right/why", "").want(200, "it is behind main")
	b.open("/missions/right/changes")
	b.act("merge-right", "")
	b.shows("#form-merge-right [role=alert]", "tests")
	b.shows("#merge-log", "error: left meets right")

	p.Code.Git("rm", "--quiet", "left") // or the agent would mend that, and not the conflict
	p.Code.Commit("Remove left")
	b.open("/missions/edit-x")
	b.shows("#awaits", "lines")
	b.click("#awaits .button")
	b.shows("#base", "lines")
	b.lacks("#merge-edit-x")
	b.act("update-edit-x", "")
	b.shows(`[data-path="lines"]`, "both")
	b.shows("#base", "Está al día")
}

func TestALargeDiffComesInPages(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`seq 50000 > big.txt; seq 400000 > huge.txt; printf '\0\1' > a.bin; seq -s- 2000 > 'long & #1.txt'
mkdir z; for i in $(seq 100 250); do echo "$i" > z/$i; done; echo Done.`)
	finish(p, "m")
	c := newClient(p.Workspace, p.Serve())
	page := func(query string, parts ...string) {
		t.Helper()
		r := c.call("GET /missions/m/changes"+query, "", "Cookie", "mision-language=en").want(200, parts...)
		if len(r.body) > 200<<10 {
			t.Errorf("%s has %d bytes", query, len(r.body))
		}
	}
	page("", "It is binary or larger than 1 MiB", "?file=big.txt", "Show its long lines whole", "1–100 / 155",
		"No check ran on the work of", "No check has passed")
	page("?page=2", `data-path="z/250"`)
	page("?file=big.txt&page=99", "<td>50000</tr>", "/ 50,001")
	page("?file=long+%26+%231.txt", "1999-2000")
}

func TestARunIsSteeredAndStoppedInThePage(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.AddPartner(`echo "turn $n" >> work; echo '→ Edit {"file_path":"src/work.go","old' >&2; echo "Turn **$n**." >&2
await_note end; seq -s ' ' 600; echo The very end.`)
	p.Write("control-mision/proyectos/m/plan de año.txt", "<b>uno</b>\n")
	p.Write("control-mision/proyectos/m/secret.txt", "unlinked\n")
	p.WriteMission("m", e2e.OneCodeSubtask+"\n---\n[Plan](plan%20de%20año.txt), [code](src/x.go)\n")
	d := p.Serve()
	c, b := newClient(p.Workspace, d), openBrowser(p.Workspace, d)
	b.open("/missions/m")
	b.until(`document.querySelector("#run-a .did-tool")?.innerText === "Edit src/work.go"`)
	b.shows("#cost", "Reservados")
	b.shows("#cost", " 0 tokens")
	b.write("#form-steer-m--a textarea", "Leave the schema")
	b.click("#steer-m--a")
	b.shows("#run-a .account", "Turn 2.")
	expectOnce(t, p.Notes.Read("m-a.2.prompt"), "Leave the schema")

	// A dialog closes although the page, which polls, always has a request under way.
	b.eval(`(real => window.fetch = async (...request) => {
		await new Promise((resolve) => setTimeout(resolve, 800));
		return real(...request);
	})(window.fetch)`)
	b.click("#edit-m")
	b.save()

	// What was being typed outlives its form, and keeps the keys.
	b.write("#form-steer-m--a textarea", "And the")
	b.act("stop-m--a", "")
	b.lacks(":modal")
	b.holds(".stranded textarea", "And the")
	b.shows("#task-a", "Detenida por")
	b.shows("#run-a .account", "Turn 2.")
	b.shows("#cost", "Estimados")
	b.open("/agents/rocket")
	b.shows("#queue", "Detenida por")
	b.open("/missions/m/changes")
	b.shows("#saved-a", "no está en la rama")
	b.shows(`[data-path="work"]`, "turn 2")

	b.open("/missions/m")
	b.act("unblock-m--a", "")
	b.click("#form-steer-m--a textarea")
	b.press(kb.End + " index")
	p.Notes.Write("end", "")
	b.shows("#standing", "Completada")
	b.press(" now")
	b.holds(".stranded textarea", "And the index now")
	b.click(".stranded > button")
	b.lacks(".stranded")
	b.shows("#run-a .account", "Turn 3.")
	b.shows("#text", "code (src/x.go)")
	b.click("#all-runs li:last-child a")
	b.shows("#account", "Turn 1.")
	b.open("/missions/m#task-a")
	b.click(`#task-a a[href*="/entregas/"]`)
	b.shows("#file", "600\nThe very end.")
	b.open("/missions/m")
	b.click("#text a")
	b.shows("#file", "<b>uno</b>")
	c.call("GET /missions/m/raw/plan%20de%20a%C3%B1o.txt", "").want(200, "<b>uno</b>")
	for _, name := range []string{"secret.txt", "mision.md", "..%2F..%2Fconfig.yaml"} {
		c.call("GET /missions/m/raw/"+name, "").want(404)
	}
}

func TestAChatRemembersAndTellsOfFailures(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	b := openBrowser(p.Workspace, p.Serve())
	say := func(text string) {
		b.write("#compose textarea", text)
		b.click("#compose button")
	}
	b.open("/agents/rocket")
	say("My name is Ana")
	b.shows("#chat .stuck", "Remedio:")

	p.AddPartner(`cp "$NOTES/$task.$n.prompt" "$NOTES/last"; await_note go
if [ -e "$NOTES/fail" ]; then echo "out of coffee" >&2; exit 1; fi; printf 'Answer\nnumber %s\n' "$n"`)
	b.shows("#chat .due", "Rocket está respondiendo")
	p.Notes.Write("go", "")
	b.shows("#chat", "Answer\nnumber 1")

	p.Notes.Write("fail", "")
	say("Who am I?")
	b.shows("#chat .failed", "out of coffee")
	b.shows("#chat .failed", "mision partner test script")
	testbed.Must(t, os.Remove(p.Notes.Path("fail")))
	b.click("#chat .failed button")
	b.shows("#chat", "number 3")
	b.until(`document.querySelectorAll("#chat .letter").length === 4 && !document.querySelector(".awaited")`)
	_, conversation, _ := strings.Cut(p.Notes.Read("last"), "My name is Ana")
	expectOnce(t, conversation, "rocket: Answer\nnumber 1", "Who am I?")

	p.Configure("# people:", fmt.Sprintf("people: {jefa: {email: %s}}\n#", p.Git("config", "user.email")))
	b.shows("#chat .mine b", "jefa")
	b.until(`document.querySelectorAll("#chat .letter").length === 4`)
}

func TestAlertsAreActedOnInThePage(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.Configure("reply: 10m", "reply: 1s", "retries: 2", "budget: {tokens: 10000, reserve: 1000}",
		"# people:", "people: {luis: {email: luis@example.com}}\n#")
	p.AddPartner(`echo Done.; echo '{"tokens_in":2000,"tokens_out":999}'`)
	p.WriteMission(
		"capped",
		"presupuesto: 2000\nsubtareas: [{id: a, tipo: coordinacion}, {id: b, tipo: coordinacion, depende_de: a}]",
	)
	p.WriteMission(
		"late",
		"deadline: 2020-01-01\nsubtareas: [{id: a, asignada_a: luis, deadline: 2090-01-01, estimacion: 1h}]",
	)
	p.Run("mision", "set", "late/a", "deadline", "2020-01-01")
	p.Run("mision", "msg", "send", "--to", "luis", "--as", "erwin", "Which port?")
	b := openBrowser(p.Workspace, p.Serve())
	b.open("/")
	b.shows("#budget", "29,9 %")
	b.shows("#budget", "Zona 1")
	for _, id := range []string{"postpone-late", "postpone-late--a"} {
		b.click("#" + id)
		b.eval(`document.querySelector("#form-%s [name=text]").value = "2090-01-31"`, id)
		b.click("#form-" + id + " [type=submit]")
		b.lacks("#" + id)
	}
	b.click(".unanswered button")
	b.do(chromedp.KeyEvent("8080"))
	b.click("dialog[open] [type=submit]")
	b.lacks(".unanswered")

	b.act("exempt-capped", "lots")
	b.shows("#form-exempt-capped [role=alert]", "no es un número de tokens")
	b.eval(`document.querySelector("#form-exempt-capped [name=text]").value = "5k"`)
	b.click("#form-exempt-capped [type=submit]")
	p.AwaitSubtask("capped/b", mission.Completed)
	b.lacks("#alerts")
}

func TestNoListHidesAnythingWithoutASign(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	var subtasks strings.Builder
	for i := range 110 {
		fmt.Fprintf(&subtasks, "\n  - {id: s%d, tipo: codigo, asignada_a: p%d, estado: pendiente}", i, i%20)
	}
	p.WriteMission(
		"many",
		"subtareas:"+subtasks.String()+"\n  - {id: last, depende_de: s0, asignada_a: hiro, estado: pendiente}",
	)
	p.WriteMission("gone", "subtareas: [{id: a, tipo: codigo}, {id: b, tipo: codigo}]")
	p.Run("mision", "reconcile")
	p.Run("mision", "task", "cancel", "gone/a", "--reason", "Out of scope")
	c := newClient(p.Workspace, p.Serve())
	user := p.Git("config", "user.name")
	for i := range 10 {
		p.Run("mision", "msg", "send", "--to", user, "--as", "erwin", fmt.Sprintf("Question %d?", i))
	}
	c.call(
		"GET /",
		"",
	).want(
		200,
		`agent=p0"`,
		`agent=p19"`,
		`agent=p9"`,
		`href="/?questions=all">2 más`,
		`href="/?team=all"`,
	)
	c.call("GET /?questions=all", "").want(200, "Question 0?", "Question 9?")
	c.call("GET /agents/hiro", "").want(200, "/missions/many?page=2#task-last")
	c.call("GET /missions/many", "").want(200, "/missions/many?page=2#task-last", "1–100 / 111")
	c.call("GET /missions/many?page=2", "").want(200, `id="task-last"`, `<option value="hiro" selected>Hiro<`)
	c.call("GET /missions/gone", "").want(200, "Out of scope")
	p.Write(e2e.MissionFile("loose"), "---\nnombre: Loose\nsubtareas: [{id: a, tipo: ui}]\n---\n")
	c.call("GET /missions/loose", "").want(200, `<option value="hiro" selected>Hiro</option><option value="rocket">`+
		`Rocket</option><option value="sherlock">Sherlock</option></select>`)
	p.Run("mision", "cancel", "gone", "--reason", "The client left")
	c.call("GET /missions/gone", "").want(200, "The client left")
}
