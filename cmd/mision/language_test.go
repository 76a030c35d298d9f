//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"

	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/dev/testbed/language"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
)

// A life takes a workspace through all that missions do. What its people and agents write is in no language, so every
// word that comes out is the program's.
type life struct {
	e2e.Project
	// printed has each command line, with its output.
	printed map[string]string
}

func (l life) run(lines string) {
	l.T.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		line = strings.TrimSpace(line)
		command, refused := strings.CutPrefix(line, "! ")
		result := l.Try("sh", "-c", "{ "+command+"; } 2>&1")
		if (result.Code != 0) != refused {
			l.T.Fatalf("%s: %+v", line, result)
		}
		l.printed[line] += result.Stdout
	}
}

const lifeAgent = `case $task.$n in
*-plan.*) echo '{"steps": [{"id": "s1", "description": "Zzz zzz zzz", "type": "code"}]}'; exit ;;
ok-*implement*.1) touch bad ;;
ok-*implement*.2) rm bad; echo 1 >x1 ;;
ok-*implement*.3) echo 2 >x1 ;;
ok-rev*.1) echo Zzz; echo '{"outcome":"rejected"}'; exit ;;
ko-a.*) echo Zzz >&2; exit 3 ;;
ko-b.*) ;;
ko-c.*) echo 1 >kk ;;
*-s1.*) echo 3 >x2 ;;
esac
echo Zzz`

func live(t *testing.T, in i18n.Language) life {
	code := e2e.NewCodeRepo(t, map[string]string{"go.txt": "x"})
	l := life{printed: map[string]string{}}
	l.Project = e2e.Project{Workspace: e2e.In(testbed.NewDir(t).Sub("w")), Code: code, Notes: testbed.NewDir(t)}
	l.printed["init"] = code.Run("mision", "init", "--language", string(in), "--example", "--branch", "w", l.Root)
	l.Configure("sandbox: auto",
		"checks: {c1: {run: [test, '!', -e, bad], types: [code]}}\nprotected: [kk]\npeople: {ana: {email: ana@example.com}}")
	l.Write(e2e.MissionFile("hh"), "# Zzz\n\n- [ ] Z1\n- [ ] Z2\n")
	l.run(`
		mision approve hh
		mision task assign hh/z1 rocket
		mision set hh priority critical
		mision set hh deadline 2020-01-01
		mision new Zzz --workflow emergency
		mision task next --as rocket
		mision task block hh/z1 --architecture --reason Zzz --as rocket
		mision task block hh/z2 --reason Zzz --as erwin
		mision task add hh Z3 --type code
		mision set hh/z3 destructive true
		mision why hh
		mision status
		mision task unblock hh/z2 --note Zzz
		mision task start hh/z2 --as erwin
		mision task fail hh/z2 --reason Zzz --as erwin
		mision msg send --to bulma --mission hh Zzz
		mision msg send --to bulma Zzz
		mision msg send --type report --state Zzz --blocker Zzz --request Zzz --as rocket
		mision decide hh Zzz
		mision comment hh Zzz
		mision block hh --reason Zzz
		mision msg inbox --agent erwin
		mision msg inbox --agent rocket
		mision report
		mision unblock hh
		mision ready
		! mision set hh priority zzz
		! mision set hh prioritty low
		! mision set hh status done
		! mision set hh status pending
		! mision set hh/z3 depends_on z3
		mision task add hh Z4 --type zzz
		! mision task done hh/z3 --result Zzz
		! mision task confirm hh/z2
		! mision reopen hh
		! mision new Zzz --workflow zzz
		! mision new Zzz --deadline zzz
		! mision list --state zzz
		! mision msg send --type order --to rocket Zzz`)
	l.Edit(e2e.MissionFile("hh"), "2020-01-01", "2020-01-02")
	l.Write(e2e.MissionFile("broken"), "---\nstatus: zzz\nsubtasks: [{estimate: 1h}]\n---\n")
	l.run(`
		! mision validate
		! mision reconcile
		rm -r control-mision/proyectos/broken
		mision cancel hh
		mision cancel zzz
		mision new ok --workflow ` + i18n.Terms(mission.DefaultWorkflow).In(in) + `
		mv control-mision/proyectos/ok-* control-mision/proyectos/ok
		mision reconcile
		mision approve ok`)
	l.Write(e2e.MissionFile("ko"), "# Zzz\n")
	l.AddPartner(lifeAgent, "--expertise", "plan,any")
	l.run(`
		for sub in a b c; do mision task add ko $sub --type code; done
		mision approve ko
		mision new pp --approve`)
	l.Configure("retries: 2", "retries: 0") // so that no run waits for a backoff
	l.run(`
		mision run || true
		mision task unblock ok/impl
		mision run || true`)
	if ok := l.Show("ok"); ok.State != mission.Completed || l.Show("ko").Count(mission.Blocked) != 3 {
		t.Fatal(l.printed["mision run || true"])
	}
	l.run(`
		mision status
		mision why ko
		mision list
		mision show ok
		mision show ko
		mision log
		mision diff ok
		mision audit
		mision metrics
		mision report
		mision docs
		mision plan show pp
		mision do Zzz
		mision agent create zzz --handles code
		mision agent list
		mision agent info rocket
		mision agent status
		mision agent prompt rocket --task ko/a
		mision skill list
		mision doc
		mision partner list
		mision partner disable script
		mision archive`)
	return l
}

var markup = regexp.MustCompile(`(?s)<(script|style).*?</(script|style)>|<[^>]*>|&\w+;`)

// pages returns the text of the dashboard's pages, and last the daemon's log.
func (l life) pages() (pages map[string]string, log string) {
	d := l.Serve()
	jar, err := cookiejar.New(nil)
	testbed.Must(l.T, err)
	pages = map[string]string{}
	for _, url := range []string{
		d.AwaitMatch(`Dashboard (\S+)`)[1], d.URL + "/missions", d.URL + "/missions/ok", d.URL + "/missions/ko",
		d.URL + "/agents", d.URL + "/partners", d.URL + "/figures", d.URL + "/new",
		d.URL + "/missions/ok/history", d.URL + "/agents/rocket",
	} {
		request, err := http.NewRequestWithContext(l.T.Context(), http.MethodGet, url, nil)
		testbed.Must(l.T, err)
		response, err := (&http.Client{Jar: jar}).Do(request)
		testbed.Must(l.T, err)
		html, err := io.ReadAll(response.Body)
		testbed.Must(l.T, err)
		testbed.Must(l.T, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			l.T.Errorf("%s: %s", url, response.Status)
		}
		pages[url] = markup.ReplaceAllString(string(html), "\n")
	}
	d.Stop()
	return pages, d.Output()
}

// prompts returns what the agents were told.
func (l life) prompts() string { return l.Notes.Run("sh", "-c", "cat ./*.prompt") }

func TestAnEnglishWorkspaceHasNoSpanish(t *testing.T) {
	t.Parallel()
	l := live(t, i18n.English)
	english := func(what, text string) {
		t.Helper()
		language.Expect(t, i18n.English, what, text)
	}
	pages, log := l.pages()
	for url, text := range pages {
		english(url, text)
	}
	english("the daemon's log", log)
	english("a prompt", l.prompts())
	l.run(`
		mision init --pack bach
		mision doctor || true`)
	for line, output := range l.printed {
		english(line, output)
	}
	english("the history", l.Git("log", "--patch", "--format=%B", "--", ".", ":!*.schema.json"))
	english("the code's history", l.Code.Git("log", "--format=%B", "mision/ok"))
	var help func(args ...string)
	help = func(args ...string) {
		text := l.Run("mision", append(args, "--help")...)
		english("the help of "+strings.Join(args, " "), text)
		for _, match := range regexp.MustCompile(`(?m)^  ([a-z][a-z-]+)  +[A-Z]`).FindAllStringSubmatch(text, -1) {
			help(append(args[:len(args):len(args)], match[1])...)
		}
	}
	help()
	if settings := l.Read(config.Path); !strings.Contains(settings, "\nlanguage: en\n") {
		t.Error(settings)
	}
}

var (
	frontmatterKey = regexp.MustCompile(`(?m)^[ -]*\w+:`)
	// quoted matches what stays as it is in a Spanish text: commands, code, paths, and what a program printed.
	quoted = regexp.MustCompile(
		"mision:generated|\\[do\\]|mision [a-z-]+( [a-z]+)?|--[a-z]+|`[^`]*`|\\{.*\\}|\\S*/\\S*|exit status|test ! -e bad",
	)
)

// The command line and commit subjects are in English in either language.
func TestASpanishWorkspaceIsWrittenInSpanish(t *testing.T) {
	t.Parallel()
	l := live(t, i18n.Spanish)
	spanish := func(what, text string) {
		t.Helper()
		language.Expect(t, i18n.Spanish, what, quoted.ReplaceAllString(text, " "))
	}
	spanish("the report", l.printed["mision report"])
	for file := range strings.Lines(l.Git("ls-files", "control-mision/proyectos", "control-mision/mensajes")) {
		file = strings.TrimSpace(file)
		spanish(file, frontmatterKey.ReplaceAllString(l.Read(file), " "))
	}
	spanish("a prompt", l.prompts())
}
