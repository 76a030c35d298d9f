//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

const sampleCode = `package session

import "time"

// Valid reports whether a token may still be used.
func Valid(token Token, now time.Time) bool {
	return token.Value != ""
}
`

// sampleAgent finishes the mission "tokens", and stays at work on "search".
const sampleAgent = `[ -z "$MISION_READ_ONLY" ] || { echo "the model is overloaded" >&2; exit 1; }
echo "I will read the code first, and then **add the missing case**." >&2
echo '→ Read {"file_path":"session/token.go"}' >&2
echo '→ Edit {"file_path":"session/token.go","old_string":"…' >&2
[ "$task" != search-index ] || await_note end
sed -i.old 's/return token.Value != ""/const leeway = 30 * time.Second\n\treturn token.Value != "" \&\& now.Before(token.Expires.Add(leeway))/' session/token.go
rm session/token.go.old
echo 'func TestExpired(t *testing.T) {}' >> session/token_test.go
echo "Expired tokens are refused, with 30 seconds of leeway."
echo '{"tokens_in":61000,"tokens_out":4200}'`

// sampleProject has something of each kind that the pages show.
func sampleProject(t *testing.T) (e2e.Project, e2e.Daemon) {
	p := newProject(t, map[string]string{
		"session/token.go": sampleCode, "session/token_test.go": "package session\n", "test.sh": "echo 'ok  session  0.2s'\n",
	})
	p.Configure("retries: 2", "budget: {tokens: 1000000}\nchecks: {tests: {run: [sh, test.sh], types: [codigo]}}",
		"# people:", fmt.Sprintf("people: {ana: {email: %s}}\n#", p.Git("config", "user.email")))
	p.AddPartner(sampleAgent)
	for id, text := range map[string]string{
		"tokens": "name: Refuse expired tokens\nstatus: in_progress\npriority: high\n" +
			"subtasks: [{id: fix, name: Check the expiry, type: code}]\n---\nA session outlives its token.",
		"search": `name: Search the catalogue by author
status: in_progress
subtasks:
  - {id: index, name: Index the authors, type: code, assignee: sherlock}
  - {id: query, name: Write the query, type: code, depends_on: index}
  - {id: form, name: Add the field, type: ui, depends_on: query}
  - {id: docs, name: Document it, type: documentacion, depends_on: form}
  - {id: review, name: Review, type: revision, depends_on: docs}
  - {id: ship, name: Announce it, assignee: ana, depends_on: review}
---
Readers ask for it most. See [the notes](notes.md).

- Accents must not matter.`,
		"invoices": "name: Move invoices to the new bank\nstatus: in_progress\npriority: critical\ndeadline: " +
			time.Now().AddDate(0, 0, -2).Format(time.DateOnly) +
			"\nsubtasks: [{id: keys, name: Get the API keys, assignee: ana}]\n---",
		"dark": "name: Add a dark theme\n---", "fax": "name: Send orders by fax\n---",
	} {
		p.Write(e2e.MissionFile(id), "---\n"+text+"\n")
	}
	p.Write("control-mision/proyectos/search/notes.md", "# Notes\n\nFold the `name` first.\n")
	p.Run("mision", "reconcile")
	p.Run("mision", "task", "block", "invoices/keys", "--reason", "The bank has not sent the keys.")
	p.Run("mision", "cancel", "fax", "--reason", "Nobody has a fax.")
	p.Run("mision", "msg", "send", "--to", "ana", "--as", "hiro", "Should pen names count as authors?")
	p.Run("mision", "msg", "send", "--to", "rocket", "How long is the leeway?")
	d := p.Serve()
	p.AwaitSubtask("tokens/fix", mission.Completed)
	p.AwaitSubtask("search/index", mission.InProgress)
	commitFile(p.Code, "NEWS", "")
	return p, d
}

// axeSource is the accessibility checker that .ci/run installs.
func axeSource(t *testing.T) string {
	source, err := os.ReadFile(os.Getenv("MISION_TEST_AXE"))
	if err != nil {
		testbed.Unavailable(t, "MISION_TEST_AXE does not name axe.min.js")
	}
	return string(source)
}

// violations runs all of axe's default rules, which are those of WCAG 2.1 AA and its own best practices.
func (b browser) violations() string {
	b.t.Helper()
	b.eval(`window.found = undefined, axe.run({preload: false, resultTypes: ["violations"]}).then(
		(r) => r.violations.flatMap((v) => v.nodes.map((n) => v.id + " " + n.target + ": " + n.failureSummary)).join("\n"),
		String).then((text) => { window.found = text; })`)
	b.until(`window.found !== undefined`)
	return b.eval(`window.found`)
}

// cutOff lists what lies past the right edge of the window. On a phone, the graph scrolls.
const cutOff = `[...document.querySelectorAll("main .panel, .board section, .card, .button" + (innerWidth > 800 ? ", .node" : ""))]
	.filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth).map((e) => e.outerHTML.slice(0, 80))`

// With MISION_TEST_SCREENSHOTS set to a folder, this saves a picture of each page there.
func TestEveryPageIsAccessibleAndFits(t *testing.T) {
	t.Parallel()
	axe := axeSource(t)
	p, d := sampleProject(t)
	b := openBrowser(p.Workspace, d)
	b.click("[name=language]")
	b.shows("h1", "Overview")
	pages := []struct{ name, path, shows, click string }{
		{"overview", "/", "Behind its base", ""},
		{"dialog", "/", "Overdue", "#postpone-invoices"},
		{"board", "/missions", "Add a dark theme", ""},
		{"search", "/missions?q=fax", "Send orders by fax", ""},
		{"new", "/new", "Deadline", ""},
		{"running", "/missions/search", "session/token.go", ""},
		{"edit", "/missions/search", "Index the authors", "#edit-search"},
		{"add", "/missions/dark", "Add a dark theme", "#add-dark"},
		{"finished", "/missions/tokens", "it is behind main", ""},
		{"cancelled", "/missions/fax", "Nobody has a fax.", ""},
		{"changes", "/missions/tokens/changes", "leeway", ".code .add button"},
		{"run", "/missions/tokens/runs/" + p.Subtask("tokens/fix").Run, "ok  session", ""},
		{"file", "/missions/search/files/notes.md", "Fold the", ""},
		{"history", "/missions/tokens/history", "Rocket", ""},
		{"agents", "/agents", "Sherlock", ""},
		{"agent", "/agents/rocket", "overloaded", ""},
		{"partners", "/partners", "Reserved", ""},
		{"figures", "/figures", "Rocket", ""},
		{"missing", "/nothing", "Not found", ""},
	}
	for _, page := range pages {
		b.open(page.path)
		b.until(`document.querySelector("main").textContent.includes(%q)`, page.shows)
		if page.click != "" {
			b.click(page.click)
		}
		if page.name == "changes" {
			b.do(chromedp.KeyEvent("Read this from the config."))
		}
		b.inspect(page.name, axe)
	}
	b.open("/")
	b.click("[formaction='/logout']")
	b.shows("main", "Sign in")
	b.inspect("signin", axe)
}

// inspect checks the page as it is, wide and narrow, light and dark.
func (b browser) inspect(name, axe string) {
	b.t.Helper()
	b.eval(`(() => { %s
	})()`, axe)
	folder := os.Getenv("MISION_TEST_SCREENSHOTS")
	for _, look := range []struct {
		scheme string
		width  int64
		// Colours do not depend on the width, nor structure on the colours, so two runs of axe cover all four.
		checked bool
	}{{"light", 390, false}, {"dark", 390, true}, {"dark", 1280, false}, {"light", 1280, true}} {
		b.do(chromedp.EmulateViewport(look.width, 860), chromedp.Func(func(ctx context.Context, t *chromedp.Target) error {
			_, err := cdp.Call(ctx, t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
			})
			return err
		}))
		label := fmt.Sprintf("%s-%d-%s", name, look.width, look.scheme)
		faults := b.eval(cutOff)
		if look.checked {
			faults += b.violations()
		}
		if strings.TrimSpace(faults) != "" {
			b.t.Errorf("%s: %s", label, faults)
		}
		if folder != "" {
			b.eval(`scrollTo(0, 0)`) // or what is fixed is drawn part of the way down
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			testbed.Must(b.t, err)
			testbed.Must(b.t, os.WriteFile(filepath.Join(folder, label+".png"), picture, 0o644))
		}
	}
}
