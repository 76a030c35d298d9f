//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// A browser is real Chromium, signed in by the link that the daemon printed.
// A script's error, a breach of the policy or an outside request fails the test.
type browser struct {
	t   testing.TB
	ctx context.Context
	url string
}

func openBrowser(ws e2e.Workspace, d e2e.Daemon) browser {
	ws.T.Helper()
	b := startBrowser(ws, d)
	b.open(d.AwaitMatch(`/login\?code=\S+`)[0])
	return b
}

// startBrowser does not sign in.
func startBrowser(ws e2e.Workspace, d e2e.Daemon) browser {
	ws.T.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testbed.Need(ws.T, "chromium")),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(3*time.Minute))
	ctx, closeAllocator := chromedp.NewExecAllocator(context.WithoutCancel(ws.T.Context()), options...)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	b := browser{ws.T, ctx, d.URL}
	var mu sync.Mutex
	var faults []string
	ws.T.Cleanup(func() {
		closeBrowser()
		closeAllocator()
		mu.Lock()
		defer mu.Unlock()
		if len(faults) > 0 {
			ws.T.Errorf("in the browser: %q", faults)
		}
	})
	testbed.Must(ws.T, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
		case *log.EventEntryAdded:
			if e.Entry.Source == "security" {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if strings.HasPrefix(e.Request.URL, "http") && !strings.HasPrefix(e.Request.URL, d.URL) {
				faults = append(faults, e.Request.URL)
			}
		}
	}))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 3*time.Minute)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v, on:\n%s", err, b.text("body"))
	}
}

// eval returns the value of a script as text, or "" while the page is being replaced.
func (b browser) eval(script string, args ...any) string {
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(script, args...)+")"))
	return value
}

func (b browser) text(selector string) string {
	return b.eval(`document.querySelector(%q)?.innerText ?? ""`, selector)
}

func (b browser) until(script string, args ...any) {
	b.t.Helper()
	testbed.Eventually(b.t, fmt.Sprintf(script, args...), func() bool { return b.eval(script, args...) == "true" })
}

func (b browser) shows(selector, text string) {
	b.t.Helper()
	b.until(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text)
}

func (b browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.url + path))
	b.until(`document.documentElement.dataset.link === "on"`)
}

// awaitCurrent waits until the page that has an element is loaded, with its script, and shows the workspace as it is.
// Before that, an update may close what was just opened. It also waits for any form that is being sent, since an update
// can show what the form did while its dialog is still open and its buttons are ignored.
func (b browser) awaitCurrent(selector string) {
	b.t.Helper()
	b.until(`(() => {
		if (document.readyState !== "complete" || !document.querySelector(%q)) return false;
		if (document.querySelector("form[aria-busy=true]")) return false;
		const shows = (page) => page.querySelector("main").dataset.shows, request = new XMLHttpRequest();
		request.open("GET", location.href, false);
		request.send();
		return shows(document) === shows(new DOMParser().parseFromString(request.responseText, "text/html"));
	})()`, selector)
}

// aim gives the middle of an element, and makes the page ignore clicks anywhere else until one hits it.
const aim = `(selector => {
	const target = document.querySelector(selector);
	target.scrollIntoView({block: "center", inline: "nearest"});
	const box = target.getClientRects()[0], point = [box.x + box.width / 2, box.y + box.height / 2];
	window.aiming?.abort();
	window.aiming = new AbortController();
	addEventListener("click", (event) => {
		if (document.querySelector(selector)?.contains(event.target)) return window.aiming.abort();
		event.preventDefault();
		event.stopImmediatePropagation();
	}, {capture: true, signal: window.aiming.signal});
	return point.join(" ");
})(%q)`

// click presses an element with the mouse. It aims again if an update moves the element from under the pointer.
func (b browser) click(selector string) {
	b.t.Helper()
	b.awaitCurrent(selector)
	testbed.Eventually(b.t, "a click to hit "+selector, func() bool {
		var x, y float64
		if _, err := fmt.Sscan(b.eval(aim, selector), &x, &y); err != nil {
			return false
		}
		b.do(chromedp.MouseClickXY(x, y))
		return b.eval(`window.aiming?.signal.aborted`) != "false" // a link's page has no such variable
	})
}

func (b browser) write(selector, text string) {
	b.t.Helper()
	b.awaitCurrent(selector)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func TestThePageFollowsAnEditor(t *testing.T) {
	ws, d, _ := servedWorkspace(t)
	d.Stop()
	d = ws.Serve("--listen", e2e.FreeAddress(t, "127.0.0.1"))
	b := openBrowser(ws, d)
	b.open("/missions/uno")
	b.shows("#standing", "0/6") // the daemon has no more to write in the file
	b.eval(`window.loadedOnce = true`)
	b.write("#compose textarea", "A medio escribir")
	ws.Edit(e2e.MissionFile("uno"), "Su texto.", "Otro **texto**.")
	b.shows("#text strong", "texto")

	ws.Edit(e2e.MissionFile("uno"), "prioridad: media", "prioridad: rarísima")
	b.shows("#faults .faulty", "prioridad: rarísima")
	b.shows("#faults", "no es un valor conocido")
	ws.Edit(e2e.MissionFile("uno"), "prioridad: rarísima", "prioridad: alta")
	b.shows("#standing", "Alta")

	d.Stop()
	b.shows(".pulse", "Sin conexión")
	ws.Run("mision", "task", "done", "uno/idea", "--result", "Mientras tanto")
	ws.Serve("--listen", strings.TrimPrefix(d.URL, "http://"))
	b.shows("#standing", "1/6")
	b.until(
		`window.loadedOnce && document.activeElement.value === "A medio escribir" && !document.querySelector("#faults")`)
	b.fill("#compose [name=to]", "hiro")
	b.click("#compose button")
	b.shows("#letters .letter", "A medio escribir")
	b.holds("#compose textarea", "")
	b.holds("#compose [name=to]", "hiro")
}

func TestEveryPage(t *testing.T) {
	ws, d, c := servedWorkspace(t)
	const hostile = `<img src=x onerror="window.ran=1"></textarea><script>window.ran=1</script>`
	ws.Run("mision", "set", "uno", "nombre", hostile+strings.Repeat("x", 80))
	ws.Run("mision", "task", "add", "uno", hostile, "--agent", `<i>'"`)
	ws.Run("mision", "task", "done", "uno/idea", "--result", hostile+" ![](http://example.invalid/a.png)", "--as", "erwin")
	ws.Run("mision", "task", "block", "uno/analisis", "--reason", hostile)
	ws.Run("mision", "msg", "send", "--to", "ana", "--as", "erwin", hostile)
	ws.Write(e2e.MissionFile("rota"), "---\nnombre: [\n---\n")
	b := openBrowser(ws, d)
	for _, width := range []int64{1280, 360} {
		b.do(chromedp.EmulateViewport(width, 800))
		for path, text := range map[string]string{
			"/": hostile, "/missions": hostile, "/missions/uno?orders": hostile, "/missions/uno/history": hostile,
			"/missions/rota": "nombre: [", "/new": "Plazo",
			"/agents": "Sherlock", "/agents/erwin": hostile, "/partners": "human", "/figures": "Erwin",
			"/nada": "No se encuentra",
		} {
			b.open(path)
			b.shows("main", text)
			faults := b.eval(`[window.ran && "a script ran", document.querySelector("main img, main script") && "a tag got in",
				document.documentElement.scrollWidth > innerWidth && "it is too wide",
				...[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].map(e => !e.labels.length && !e.ariaLabel && e.name + " has no label"),
				...[...document.querySelectorAll("[id]")].map(e => document.getElementById(e.id) !== e && e.id + " is there twice")].filter(Boolean)`)
			if faults != "" {
				t.Errorf("%s at %d: %s", path, width, faults)
			}
		}
	}
	c.call("GET /missions/dos", "").want(404, "no existe la misión")
	c.call("GET /missions/dos", "", "Cookie", "mision-language=en").want(404, "there is no mission")
	c.call("GET missions/dos", "").problem(404, "there is no mission")
	c.call("GET /", "").want(200, "no se cierra")
	c.call("GET /agents/nadie", "").want(404)
	c.call("GET /", "", "Cookie", "mision-language=en").want(200, "Needs your attention")
}

func TestFindingOnesWay(t *testing.T) {
	ws, d, _ := servedWorkspace(t)
	ws.Run("mision", "new", "Otra cosa", "--priority", "alta")
	ws.Run("mision", "set", "uno", "nombre", "Canción nueva")
	b := openBrowser(ws, d)
	b.do(chromedp.KeyEvent("2"))
	b.shows("#board", "Otra cosa")
	b.until(`document.documentElement.dataset.link === "on"`)
	// Unlike a keyboard, chromedp types a key's character even when the page has taken the key.
	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent("\bcancion"))
	b.until(`location.search === "?q=cancion" && document.querySelectorAll(".card").length === 1`)
	b.click(".card a")
	b.until(`document.querySelectorAll("#graph .node").length === 6`)

	b.click(".tabs a:last-child")
	b.click("#timeline summary")
	b.shows(".diff .add", "nombre: Canción nueva")
	b.click("#timeline li:nth-child(2) .meta a")
	b.until(
		`!!document.querySelector("#past") && document.querySelector("h1").innerText === "Canción" && !document.querySelector("main form")`,
	)

	b.open("/new")
	b.write("[name=text]", "No se pierde")
	b.write("[name=name]", " ")
	b.click("#save")
	b.shows("#create [role=alert]", "necesita un nombre")
	b.until(`document.querySelector("[name=text]").value === "No se pierde"`)

	b.click("[name=language]")
	b.shows("h1", "New mission")
	b.click("[name=theme]")
	b.until(`getComputedStyle(document.body).backgroundColor === "rgb(14, 16, 20)"`)
	b.open("/") // a page that finds its session ended reloads, and signing in leads back to that page
	b.click("[formaction='/logout']")
	b.write("[name=token]", ws.Run("mision", "token")+"\r")
	b.shows("h1", "Overview")
}

func TestARunIsWatchedAndAnAgentAnswers(t *testing.T) {
	t.Parallel()
	ws, outside := e2e.NewWorkspace(t), testbed.NewDir(t)
	outside.Write("partner", fmt.Sprintf(`#!/bin/sh
cat >/dev/null
if [ -z "$MISION_READ_ONLY" ]; then
  echo "<b>primera</b> $(cat %[1]s/token)" >&2
  until [ -e %[1]s/more ]; do sleep 0.05; done
  echo segunda >&2
  until [ -e %[1]s/end ]; do sleep 0.05; done
fi
echo "Aquí estoy."
echo '{"tokens_in":3000,"tokens_out":500}'
`, outside.Root))
	outside.Write("token", ws.Run("mision", "token"))
	ws.Write("control-mision/partners/guion/partner.yaml", fmt.Sprintf("kind: command\nenabled: true\ncommand: [%q]\n",
		outside.Path("partner")))
	ws.Write("control-mision/config.yaml", "format: 1\nbudget: {tokens: 10000, reserve: 100}\n")
	ws.Write(e2e.MissionFile("uno"),
		"---\nnombre: Uno\nestado: en_progreso\nsubtareas: [{id: pensar, nombre: Pensar, tipo: coordinacion}]\n---\n")
	ws.Commit("Add a partner")
	ws.Run("mision", "trust", "--yes")
	b := openBrowser(ws, ws.Serve())
	b.open("/missions/uno")
	b.shows(".account", "<b>primera</b> ***")
	outside.Write("more", "")
	b.shows(".account", "segunda")
	outside.Write("end", "")
	b.shows("#cost", "3.500 tokens")
	b.open("/")
	b.shows("#budget", "Zona 2")
	b.open("/agents/rocket")
	b.write("#compose textarea", "¿Estás?")
	b.click("#compose button")
	b.shows("#chat", "Aquí estoy.")
}
