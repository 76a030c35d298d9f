//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// browserOf is a browser of its own, signed in as a person.
func browserOf(ws e2e.Workspace, d e2e.Daemon, name string) browser {
	b := startBrowser(ws, d)
	b.open(strings.TrimPrefix(ws.Run("mision", "dashboard", "--as", name), d.URL))
	b.shows(".foot", name)
	return b
}

func (b browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until an element has the focus.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	b.awaitCurrent(selector)
	for range 150 {
		if b.eval(`document.activeElement.matches(%q)`, selector) == "true" {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

// fill replaces a control's value.
func (b browser) fill(selector, value string) {
	b.t.Helper()
	b.until(`(e => { e.value = %q; return e.dispatchEvent(new Event("input", {bubbles: true})) })(
		document.querySelector(%q))`, value, selector)
}

func (b browser) holds(selector, value string) {
	b.t.Helper()
	b.until(`document.querySelector(%q).value === %q`, selector, value)
}

func (b browser) save() {
	b.t.Helper()
	b.click("dialog[open] [type=submit]")
	b.until(`!document.querySelector("dialog[open]")`)
}

func lastActor(ws e2e.Workspace, subject string) string {
	return ws.Git("log", "-1", "--format=%an", "--grep", subject)
}

func teamWorkspace(t *testing.T) e2e.Workspace {
	t.Parallel()
	ws := e2e.NewWorkspace(t)
	ws.Write("control-mision/config.yaml", "format: 1\nlanguage: en\npeople: {luis: {}, marta: {}}\n")
	ws.Write(e2e.MissionFile("uno"),
		"---\nnombre: Uno # a comment\nestado: en_progreso\n---\nFirst.\n\nSecond.\n\n- [ ] Draw\n- [ ] Paint\n")
	ws.Commit("Add the team")
	ws.Run("mision", "reconcile")
	return ws
}

func TestTwoPeopleAtOnce(t *testing.T) {
	ws := teamWorkspace(t)
	d := ws.Serve()
	luis, marta := browserOf(ws, d, "luis"), browserOf(ws, d, "marta")
	luis.open("/missions/uno")
	marta.open("/missions/uno")

	// They edit at once. What only one has changed merges, and what both have changed is shown.
	luis.click("#edit-uno")
	marta.click("#edit-uno")
	luis.fill("dialog[open] [name=nombre]", "By Luis")
	luis.fill("dialog[open] [name=etiquetas]", "web, ui")
	luis.fill("dialog[open] [name=body]", "First, by Luis.\n\nSecond.\n\n- [ ] Draw\n- [ ] Paint\n")
	marta.fill("dialog[open] [name=nombre]", "By Marta")
	marta.fill("dialog[open] [name=prioridad]", "alta")
	marta.fill("dialog[open] [name=deadline]", "2099-01-15")
	marta.fill("dialog[open] [name=responsable]", "marta")
	marta.fill("dialog[open] [name=body]", "First.\n\nSecond, by Marta.\n\n- [ ] Draw\n- [ ] Paint\n")
	marta.save()
	luis.shows("h1", "By Marta")
	luis.click("dialog[open] [type=submit]")
	luis.shows("dialog[open] .clash", "By Marta")
	luis.holds("dialog[open] [name=nombre]", "By Luis")
	luis.save()
	for _, want := range []string{"By Luis # a comment", "2099-01-15\n", "web, ui", "First, by Luis.\n\nSecond, by Marta."} {
		if file := ws.Read(e2e.MissionFile("uno")); !strings.Contains(file, want) {
			t.Errorf("no %q in:\n%s", want, file)
		}
	}
	if m := ws.Show("uno"); m.Priority != "alta" || m.Owner != "marta" {
		t.Errorf("Marta's edit is lost: %q, %q", m.Priority, m.Owner)
	}
	if got := lastActor(ws, "set deadline") + " " + lastActor(ws, "edit the text"); got != "marta luis" {
		t.Errorf("the edits are by %s", got)
	}

	luis.click("#edit-uno")
	luis.fill("dialog[open] [name=nombre]", "On second thoughts")
	luis.click("dialog[open] [command=close]")
	luis.holds("#dialog-edit-uno [name=nombre]", "By Luis")

	// A dialog outlives its button, takes no shortcut and no click on its backdrop, and is refused once it is stale.
	luis.click("#done-uno--draw")
	luis.press("Mine")
	marta.click("#start-uno--draw")
	luis.until(`!document.querySelector("#start-uno--draw")`)
	luis.do(chromedp.MouseClickXY(100, 100))
	luis.eval(`document.querySelector("dialog[open] [type=submit]").focus()`)
	luis.press("2")
	luis.press(kb.Enter)
	luis.shows("dialog[open] [role=alert]", "changed since you opened it")
	ws.ExpectSubtask("uno/draw", mission.InProgress)
	luis.press(kb.Escape)
	luis.shows("#dialog-done-uno--draw", "marta is working on it")
	luis.click("#done-uno--draw")
	luis.holds("dialog[open] textarea", "Mine")
	luis.press(kb.Escape)

	// Each has their own work, and a tick is its person's.
	ws.Run("mision", "task", "assign", "uno/paint", "luis")
	luis.click("#text [data-box]")
	luis.shows("#tick", "would end the work of marta")
	marta.click("#text [data-box]")
	ws.AwaitSubtask("uno/draw", mission.Completed)
	testbed.Eventually(t, "the tick's commit", func() bool { return lastActor(ws, "Event: complete") != "" })
	if got := lastActor(ws, "Event: complete"); got != "marta" {
		t.Errorf("the tick is by %q", got)
	}
	luis.open("/")
	luis.shows("#own-work", "Paint")
	marta.open("/")
	marta.until(`!document.querySelector("#own-work")?.innerText.includes("Paint")`)

	ws.Run("mision", "token", "revoke", "luis")
	ws.Run("mision", "set", "uno", "nombre", "After")
	luis.until(`!!document.querySelector("[name=token]")`)
	marta.shows("#active", "After")
}

func TestByKeyboardAlone(t *testing.T) {
	ws := teamWorkspace(t)
	b := browserOf(ws, ws.Serve(), "luis")
	b.open("/missions/uno")
	b.tabTo("#edit-uno--draw")
	b.press(kb.Enter)
	b.tabTo("dialog[open] [name=descripcion]")
	b.press("In ink" + kb.Tab + "soon" + kb.Enter)
	b.shows("dialog[open] [role=alert]", "soon")
	b.press(strings.Repeat(kb.Backspace, 4) + "2h" + kb.Enter)
	b.until(`!document.querySelector("dialog[open]") && document.activeElement.id === "edit-uno--draw"`)
	if sub := ws.Subtask("uno/draw"); sub.Estimate != "2h" || sub.Description != "In ink" {
		t.Errorf("got %q and %q", sub.Estimate, sub.Description)
	}

	// A draft, its selection and the focus outlive an update, and the draft a change of theme and of page.
	b.tabTo("#compose textarea")
	b.press("Half a thought")
	b.eval(`document.activeElement.setSelectionRange(0, 4)`)
	ws.Run("mision", "task", "block", "uno/draw", "--reason", "No ink")
	ws.Run("mision", "block", "uno", "--reason", "A holiday")
	b.shows("#paused", "A holiday")
	b.until(`document.activeElement.matches("#compose textarea") && document.activeElement.selectionEnd === 4`)
	b.tabTo("[name=theme]")
	b.press(kb.Enter)
	b.until(`document.documentElement.dataset.theme === "dark" && document.activeElement.name === "theme"`)
	b.press("n")
	b.tabTo("#create [name=name]")
	b.press("A fire" + kb.Tab + kb.Tab + "M" + kb.Tab + "em")
	b.shows("#create", "It needs no approval")
	b.tabTo("#save")
	b.press(kb.Enter)
	b.shows("h1", "A fire")
	b.shows("#facts", "Medium")
	b.open("/missions/uno")
	b.holds("#compose textarea", "Half a thought")

	b.tabTo("#resume-uno")
	b.press(kb.Enter)
	b.until(`!document.querySelector("#paused") && document.activeElement !== document.body`)
	ws.ExpectSubtask("uno/draw", mission.Blocked)
	b.tabTo("#unblock-uno")
	b.press(kb.Enter)
	b.shows("dialog[open]", "each of these subtasks: Draw")
	b.tabTo("dialog[open] [type=submit]")
	b.press(kb.Enter)
	b.until(`!document.querySelector("dialog[open]")`)
	b.tabTo("#text [data-box]")
	b.press(" ")
	ws.AwaitSubtask("uno/draw", mission.Completed)
}

func TestAFailedSaveIsRetriedAndActsOnce(t *testing.T) {
	ws := teamWorkspace(t)
	d := ws.Serve("--listen", e2e.FreeAddress(t, "127.0.0.1"))
	b := browserOf(ws, d, "luis")
	b.open("/missions/uno")
	b.click("#add-uno")
	b.press("Frame it")
	// The first request that the server answers has its answer lost.
	b.eval(`(real => window.fetch = async (url, options) => {
		const response = await real(url, options);
		if (!options || window.lost) return response;
		window.lost = true;
		throw new TypeError("the connection dropped");
	})(window.fetch)`)
	d.Stop()
	b.press(kb.Enter)
	b.shows("dialog[open] [role=alert]", "Trying again")
	b.press(kb.Enter)
	ws.Serve("--listen", strings.TrimPrefix(d.URL, "http://"))
	b.until(`window.lost && !document.querySelector("dialog[open]")`)
	if subtasks := ws.Show("uno").Subtasks; len(subtasks) != 3 || subtasks[2].Name != "Frame it" {
		t.Errorf("got %+v", subtasks)
	}
}

func TestAPersonalTokenActsOnlyInItsOwnName(t *testing.T) {
	ws := teamWorkspace(t)
	d := ws.Serve()
	luis := client{t, d.URL, ws.Run("mision", "token", "create", "Luis")}
	if list := ws.Run("mision", "token", "list"); !strings.Contains(list, "luis") || strings.Contains(list, luis.token) {
		t.Errorf("the list is:\n%s", list)
	}
	luis.call("PATCH missions/uno", `{"prioridad":"alta"}`).want(200)
	luis.call("PATCH missions/uno", `{"etiquetas":"a"}`, "Mision-As", "@Luis").want(200)
	for _, other := range []string{"marta", "erwin"} {
		luis.call("POST missions/uno/cancel", "", "Mision-As", other).problem(403, "its owner's name")
	}
	newClient(ws, d).call("PATCH missions/uno", `{"nombre":"Dos"}`, "Mision-As", "marta").want(200)
	if got := ws.Git("log", "-3", "--format=%an"); got != "marta\nluis\nluis" {
		t.Errorf("the commits are by %q", got)
	}
	// A refusal in a page has no advice for a terminal.
	form := []string{"Content-Type", "application/x-www-form-urlencoded"}
	for _, body := range []string{"verb=create&name=+", "verb=block&target=uno", "verb=add&target=uno"} {
		_, trouble, _ := strings.Cut(luis.call("POST /do", body, form...).want(422).body, `id="trouble"`)
		trouble, _, _ = strings.Cut(trouble, "</div>")
		if strings.Contains(trouble, "mision ") || strings.Contains(trouble, "--") {
			t.Errorf("%s: %s", body, trouble)
		}
	}
	ws.Run("mision", "token", "revoke", "luis")
	luis.call("GET missions", "").problem(401)
	ws.Expect(ws.Try("mision", "token", "revoke", "luis"), 1, "has no token")
	ws.Expect(ws.Try("mision", "token", "create", "rock"), 1, "the agent rocket")
}

func TestAButtonSaysFirstWhatElseItDoes(t *testing.T) {
	ws := teamWorkspace(t)
	ws.Write(e2e.MissionFile("idea"), "---\nnombre: Idea\n---\n")
	ws.Run("mision", "cancel", "idea")
	ws.Run("mision", "cancel", "uno")
	ws.Write(e2e.MissionFile("lent"), "---\nnombre: Lent\nestado: en_progreso\nsubtareas:\n"+
		"  - {id: a, nombre: A, estado: en_progreso, asignada_a: rocket, iniciada_por: rocket, ejecucion: r1}\n---\n")
	ws.Run("mision", "reconcile")
	c := newClient(ws, ws.Serve())
	for _, want := range []struct{ page, button, says string }{
		{"idea", "reopen-idea", "wait for approval again"},
		{"uno", "reopen-uno", "agents may start"},
		{"lent", "done-lent--a", "stops the run"},
		{"lent", "assign-lent--a", "stops the run"},
		{"lent", "block-lent", "runs go on"},
	} {
		dialog := c.call("GET /missions/"+want.page, "").find(`(?s)id="dialog-` + want.button + `"(.*?)</dialog>`)
		if !strings.Contains(dialog, want.says) {
			t.Errorf("%s does not say %q:\n%s", want.button, want.says, dialog)
		}
	}
	c.call("POST /do", "verb=reopen&target=idea", "Content-Type", "application/x-www-form-urlencoded").want(200)
	if m := ws.Show("idea"); m.State != mission.Pending || len(m.Subtasks) > 0 {
		t.Errorf("a mission that nobody approved is %s, with %d subtasks", m.State, len(m.Subtasks))
	}
}

func signInWithGitea(t *testing.T, gitea *giteaServer) {
	owner := gitea.addUser(t, "host")
	repo, _, err := owner.CreateRepo(sdk.CreateRepoOption{Name: "private", Private: true, AutoInit: true})
	testbed.Must(t, err)
	missions := giteaRepo{owner, owner.name, repo.Name}
	writer := gitea.addUser(t, "lu-writes")
	missions.invite(writer, sdk.AccessModeWrite)
	missions.invite(gitea.addUser(t, "hiro"), sdk.AccessModeRead)
	gitea.addUser(t, "passer-by")
	address := e2e.FreeAddress(t, "127.0.0.1")
	app := sdkResult(owner.CreateOauth2(sdk.CreateOauth2Option{
		Name: "mision", ConfidentialClient: true, RedirectURIs: []string{"http://" + address + "/login/gitea/callback"},
	}))(t)
	ws := e2e.NewWorkspace(t)
	ws.Write("control-mision/config.yaml", fmt.Sprintf(
		"format: 1\nlanguage: en\ngitea: {url: %q, repo: host/private}\npeople: {luis: {gitea: lu-writes}}\n", gitea.url))
	ws.Write(e2e.MissionFile("uno"), "---\nnombre: Uno\n---\n")
	ws.Commit("Connect Gitea")
	ws.Run("mision", "trust", "--yes")
	d := ws.ServeWith([]string{
		"MISION_GITEA_TOKEN=" + owner.token, "MISION_GITEA_CLIENT_ID=" + app.ClientID,
		"MISION_GITEA_CLIENT_SECRET=" + app.ClientSecret,
	}, "--listen", address)

	signIn := func(account string) visitor {
		v := newVisitor(t)
		login := v.get(d.URL + v.get(d.URL+"/missions/uno").want(401).find(`id="gitea" href="([^"]+)"`))
		grant := v.submit(gitea.url+"/user/login", login, "user_name", account, "password", password)
		v.landed = v.submit(gitea.url+"/login/oauth/grant", grant, "granted", "true")
		return v
	}
	act := func(v visitor, verb string) response {
		page := v.get(d.URL + "/agents")
		return v.submit(d.URL+"/do", page, "verb", verb, "target", "uno")
	}
	signIn("passer-by").landed.want(403, "cannot read this repository")
	reader := signIn("hiro")
	reader.landed.want(200, "Uno", "hiro (Gitea)", `id="read-only"`)
	act(reader, "approve").want(403, "Nothing was saved")
	luis := signIn("lu-writes")
	luis.landed.want(200, `id="approve-uno"`)
	act(luis, "approve").want(200)
	if got := lastActor(ws, "Event: approve"); got != "luis" {
		t.Errorf("the approval is by %q", got)
	}
	missions.invite(writer, sdk.AccessModeRead)
	act(luis, "cancel").want(403, "Nothing was saved")
	newVisitor(t).get(d.URL+"/login/gitea/callback?code=x&state=y").want(401, "did not go through")
}
