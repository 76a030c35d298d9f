//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// script joins a page's examples, but for those that run go or npm. In a console block, the output must be as shown.
func (p docPage) script() string {
	var out strings.Builder
	for _, b := range p.blocks {
		if command, shown, _ := strings.Cut(b.text, "\n"); b.language == "console" {
			fmt.Fprintf(&out, "%s >\"$HOME/printed\"\ndiff - \"$HOME/printed\" >&2 <<'SHOWN'\n%sSHOWN\n",
				strings.TrimPrefix(command, "$ "), shown)
		} else if b.language == "sh" && !strings.HasPrefix(b.text, "go ") && !strings.HasPrefix(b.text, "npm ") {
			out.WriteString(b.text)
		}
	}
	return out.String()
}

// runShell runs a script that must not fail, with a home of its own beside the folder.
func runShell(ws e2e.Workspace, script string) {
	ws.T.Helper()
	home := ws.Sub("../home")
	home.Write(".keep", "")
	ws.Run("env", append(testbed.Environment(home.Root), "sh", "-exc", script)...)
}

func TestTheReadmeWorksAsWritten(t *testing.T) {
	t.Parallel()
	readme, clone := readPage(t, "README.md"), e2e.In(testbed.NewDir(t).Sub("clone"))
	// A clone of the project is a workspace itself.
	testbed.NewDir(t).Run("mision", "init", "--example", clone.Root)
	first, ok := strings.CutPrefix(invocation.FindString(readme.blocks[0].text), "go run ./cmd/mision serve ")
	if !ok {
		t.Fatal("the first command is no longer serve")
	}
	d := clone.Serve(strings.Fields(first)...)
	d.AwaitMatch(`Dashboard http://`)
	clone.Edit(d.AwaitMatch(`Open +(\S+)\n`)[1], "\nestado: pendiente", "\nestado: en_progreso")
	e2e.In(clone.Sub("../misiones")).AwaitCommit("proyecto-001: decompose into 6 subtasks")
	d.Stop()
	script := testbed.Replace(t, readme.script(), enableClaude, enableStandIn)
	// The end of a new mission's id is random.
	script = testbed.Replace(t, script, `%s' >`, `%s' | sed 's/login-..../login-32y7/' >`)
	runShell(
		clone,
		standIn+codeRepository+`export EDITOR="sed -i -e s/pending/in_progress/"`+"\n"+script+"test -f work.txt",
	)
}

// standIn makes the partner "claude" a script, so that no example finds the real one on PATH.
// It is left trusted and disabled, as the one that mision ships is.
const standIn = `stand_in() {
	printf 'kind: command\ncommand: [sh, -c, "cat >/dev/null; echo $MISION_TASK >>work.txt; echo Hecho."]\n' >control-mision/partners/claude/partner.yaml
	mision partner enable claude; mision trust --yes; mision partner disable claude
}
`

const (
	// codeRepository makes the folder ../app of the examples.
	codeRepository = "git init -q ../app; echo App >../app/README; git -C ../app add .; git -C ../app commit -qm Start\n"
	enableClaude   = "mision partner enable claude"
	enableStandIn  = "(cd ../app-missions; stand_in); " + enableClaude
)

func TestGettingStartedWorksInEachLanguage(t *testing.T) {
	english := readPage(t, "docs/start.md").script()
	english = testbed.Replace(t, english, enableClaude, enableStandIn)
	english = testbed.Replace(t, english, "mision reconcile",
		`sed -i -e 's/- \[ \]/- [x]/' control-mision/proyectos/login/mision.md; mision reconcile`)
	spanish := strings.NewReplacer(
		" --language en", "", "name:", "nombre:", "pending → in_progress", "pendiente → en_progreso",
	).Replace(english)
	for language, script := range map[string]string{"en": english, "es": spanish} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			folder := e2e.In(testbed.NewDir(t).Sub("start"))
			folder.Write(".keep", "")
			runShell(folder, standIn+codeRepository+"cd ..\n"+script+`test -f work.txt; git log main | grep Co-authored-by
				mision -C ../trial list --state completada | grep login`)
		})
	}
}

func TestTheDocsExamplesRun(t *testing.T) {
	for name, example := range map[string]struct {
		// before and after are scripts. The page's examples run between them, in a workspace with the example mission.
		before, after string
		// instead has pairs: a text of the page, and what takes its place.
		instead []string
	}{
		"runs.md":     {before: "stand_in", after: "mision list --state completada | grep proyecto-001"},
		"planning.md": {after: "mision search OIDC --json | grep migrate-the-login"},
		"progress.md": {before: "mision approve proy; mision task done proy/idea --result Hecho"},
		"agents.md": {
			before: codeRepository + `mision approve proy; mkdir -p ~/.claude/skills/tablas ../team/skills/pdf
				for dir in ~/.claude/skills/tablas ../team/skills/pdf; do printf -- '---\nname: %s\ndescription: Lee\n---\n' "${dir##*/}" >"$dir/SKILL.md"; done
				(cd ../team; git init -q; git add .; git commit -qm Start)`,
			instead: []string{"https://git.example.com/team/skills.git", `file://"${PWD%/*}"/team`},
			after:   "ls skills/tablas skills/pdf ~/.claude/skills/revisar-trabajo dist/bulma.zip",
		},
		"coordination.md": {
			before: "mision approve proy; stand_in; mision partner enable claude",
			instead: []string{"20270110T120000Z-rocket-412a9c3e",
				`"$(basename control-mision/proyectos/*/mensajes/*-rocket-* .md)"`},
			after: "mision msg inbox --agent rocket | grep Tokens",
		},
		"import.md": {
			before: `mkdir -p ../app/backlog/tasks ../app/.beads
				printf -- '---\nid: task-1\ntitle: One\nstatus: To Do\n---\n' >../app/backlog/tasks/task-1.md
				echo '{"id":"bd-1","title":"Two","status":"open"}' >../app/.beads/issues.jsonl`,
			after: "mision show task-1; mision show bd-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ws, script := e2e.In(testbed.NewDir(t).Sub("misiones")), readPage(t, "docs/"+name).script()
			for i := 0; i < len(example.instead); i += 2 {
				script = testbed.Replace(t, script, example.instead[i], example.instead[i+1])
			}
			if !invocation.MatchString(script) {
				t.Fatal("the page has no example")
			}
			ws.Write(".keep", "")
			runShell(ws, standIn+"mision init --example\n"+example.before+"\n"+script+example.after)
		})
	}
}

func TestTheAPIExamplesRun(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "curl")
	ws := e2e.NewWorkspace(t)
	d := ws.Serve()
	script := strings.ReplaceAll(readPage(t, "docs/api.md").script(), "http://127.0.0.1:8000", d.URL)
	ws.Run("sh", "-exc", `curl() { command curl --fail-with-body "$@"; }`+"\n"+script)
	if m := ws.Show("migrate"); m.Subtasks[0].Result == "" {
		t.Fatalf("%+v", m)
	}
	d.Stop()
}
