package simulation

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/core/command"
	"control-mision/internal/core/control"
	"control-mision/internal/core/state"
	"control-mision/internal/core/txn"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

// people are the users, each with a clone.
var people = []string{"ana", "bea", "cris"}

// startTime is when every world begins: early in a month, so that the budget never resets.
var startTime = time.Date(2021, 3, 2, 9, 0, 0, 0, time.UTC)

// The budget, in tokens. No paid run may start once paidLimit is spent or reserved.
const (
	budget    = 100_000
	reserve   = 10_000
	paidLimit = budget * 60 / 100
)

// firstFiles are the workspace's files at the start. They are few, because every pass reads them all.
var firstFiles = map[string]string{
	"agents/erwin/SKILL.md":  agentFile("erwin", "planificacion"),
	"agents/bulma/SKILL.md":  agentFile("bulma", "arquitectura, docs"),
	"agents/rocket/SKILL.md": agentFile("rocket", "docs"),
	config.Path: fmt.Sprintf("format: 1\nbranch: main\nretries: 1\n"+
		"concurrency: {total: 9, agent: 9, partner: 9}\nbudget: {tokens: %d, window: month, reserve: %d}\n", budget, reserve),
	"control-mision/partners/paid/partner.yaml": "kind: command\nenabled: true\ntier: cheap\ncommand: [git]\n",
	missionFile("web"): "---\nnombre: Web\nestado: en_progreso\nsubtareas:\n" +
		"  - id: api\n    tipo: docs\n  - id: pages\n    tipo: docs\n  - id: guide\n    tipo: docs\n---\nIntro.\n\n" +
		"- [ ] Logo\n- [ ] Fonts\n\nEnd.\n",
	missionFile("fix"): "---\nnombre: Fix\nestado: en_progreso\nsubtareas:\n  - id: patch\n    tipo: docs\n---\nIntro.\n",
	missionFile("old"): "---\nnombre: Old\nsubtareas:\n  - {id: past, estado: completada, resultado: Done}\n---\nIntro.\n",
	workspace.MessagesDirOf(missionFile("fix")) + "/why.md": "---\nde: rocket\npara: bulma\n---\nWhy?\n",
	missionFile("backup"): "---\nnombre: Backup\nestado: en_progreso\nrepetir: \"0 */6 * * *\"\n" +
		"creada_en: 2021-03-02T01:00:00Z\n" +
		"subtareas:\n  - id: copy\n    tipo: docs\n---\nIntro.\n",
}

func agentFile(name, handles string) string {
	return fmt.Sprintf("---\nname: %s\nversion: 1.0.0\ntype: agent\ndescription: An agent.\nhandles: [%s]\n---\nWork.\n",
		name, handles)
}

func missionFile(id mission.ID) string {
	return workspace.MissionsDir + "/" + string(id) + "/" + workspace.MissionFile
}

// quickGit spares git the work that pays only in a large or distant repository.
const quickGit = "[core]\ncompression = 0\n[pack]\nthreads = 1\nwindow = 0\n[protocol]\nversion = 0\n[receive]\nautogc = false\n"

// newTemplate makes the folder that each world is a copy of: a bare remote, and a clone for each person.
// Work is under way in it: there is a claim, an open question, a finished mission and a copy of a recurring one.
func newTemplate(t *testing.T) *testbed.Dir {
	first := testbed.NewRepo(t)
	for file, content := range firstFiles {
		first.Write(file, content)
	}
	first.Git("add", "--all")
	gitAt(first, startTime, "commit", "--quiet", "--message", "Begin")
	c, err := state.Open(first.Root)
	testbed.Must(t, err)
	defer c.Close()
	c.Now = func() time.Time { return startTime }
	_, err = control.Reconcile(t.Context(), c, nil)
	testbed.Must(t, err)
	_, err = command.Do(
		t.Context(),
		c,
		command.Request{Verb: command.DoStart, Caller: state.As("rocket"), Target: "web/api"},
	)
	testbed.Must(t, err)
	first.Write(config.Path, first.Read(config.Path)+"remote: origin\n")
	gitAt(first, startTime, "commit", "--quiet", "--all", "--message", "Name the remote")

	start := testbed.NewDir(t)
	start.Git("clone", "--quiet", "--bare", "--no-local", "--template=", first.Root, "origin")
	start.Write("origin/config", start.Read("origin/config")+quickGit)
	for _, name := range people {
		start.Git("clone", "--quiet", "--no-local", "--template=",
			"--config", "user.name="+name, "--config", "user.email="+name+"@example.com", "origin", name)
		start.Git("-C", name, "remote", "set-url", "origin", "../origin")
		start.Git("-C", name, "update-ref", "refs/mision/synced/origin/main", "HEAD")
		start.Write(name+"/.git/config", start.Read(name+"/.git/config")+quickGit)
	}
	return start
}

// gitAt runs git at a time of the injected clock.
func gitAt(d *testbed.Dir, at time.Time, args ...string) {
	cmd := exec.CommandContext(d.T.Context(), "git", args...)
	date := at.Format(time.RFC3339)
	cmd.Dir, cmd.Env = d.Root, append(os.Environ(), "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	if out, err := cmd.CombinedOutput(); err != nil {
		d.T.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
}

// A world is three clones and their remote, with a record of what was truly done in them.
type world struct {
	*testbed.Dir
	now    time.Time
	clones []*clone
	origin *gitrepo.Repo
	// random makes the choices of the step that is being played.
	random *rand.Rand
	// log says what each step did.
	log []string

	// acted has the clone of each step so far.
	acted []*clone
	texts []*text
	runs  []*run
	// tips are the commits that the remote's branch has been at, oldest first.
	tips []tip
	// completed are the subtasks that someone completed, and deleted the missions that someone deleted.
	completed map[mission.Ref]bool
	deleted   map[mission.ID]bool
}

// A text is a unique word that someone wrote.
type text struct {
	word string
	// typedIn is the clone in whose mission file it was typed. It is nil for any other text.
	typedIn *clone
	// removed is set once it may be gone: someone removed it on purpose.
	removed bool
}

// A run is a claim by a partner, and what it spent once it has ended.
type run struct {
	coderepo.Claim
	clone *clone
	ended bool
	spent int64
}

type tip struct {
	commit gitrepo.ID
	since  time.Time
}

// A clone is one person's.
type clone struct {
	*testbed.Dir
	*state.Store
	person  string
	offline bool
	// buffers are the files that the person's editor has open. It never reloads them.
	buffers map[string]string
}

func (w *world) open(t testing.TB, start *testbed.Dir) {
	w.Dir, w.now = testbed.NewDir(t), startTime
	w.completed, w.deleted = map[mission.Ref]bool{{Mission: "old", Subtask: "past"}: true}, map[mission.ID]bool{}
	testbed.Must(t, os.CopyFS(w.Root, os.DirFS(start.Root)))
	var err error
	w.origin, err = gitrepo.OpenBare(w.Path("origin"))
	testbed.Must(t, err)
	for _, name := range people {
		c := &clone{Dir: w.Sub(name), person: name, buffers: map[string]string{}}
		c.Store, err = state.Open(c.Root)
		testbed.Must(t, err)
		w.clones = append(w.clones, c)
		c.Now = func() time.Time { return w.now }
		testbed.Must(t, txn.Trust(t.Context(), c.Store, state.Caller{}, c.survey().Untrusted()))
		c.buffers[missionFile("web")] = c.Dir.Read(missionFile("web"))
	}
}

func (w *world) close() {
	for _, c := range w.clones {
		c.Close()
	}
	if w.origin != nil {
		w.origin.Close()
		os.RemoveAll(w.Root)
	}
}

func (w *world) play(s step) {
	w.random = rand.New(rand.NewPCG(s.pick, 0))
	i := slices.IndexFunc(actions, func(a action) bool { return a.name == s.action })
	if i < 0 {
		w.T.Fatalf("there is no action %q", s.action)
	}
	w.do(w.clones[s.clone], actions[i].play)
}

// do advances the clock a little, runs an action in a clone, and records the remote's commit.
func (w *world) do(c *clone, act func(*world, *clone)) {
	w.now = w.now.Add(20 * time.Second)
	act(w, c)
	w.acted = append(w.acted, c)
	head, err := w.origin.Head()
	testbed.Must(w.T, err)
	if len(w.tips) == 0 || w.tips[len(w.tips)-1].commit != head.Commit {
		w.tips = append(w.tips, tip{head.Commit, w.now})
	}
}

// converge brings every clone online, and syncs until all agree.
func (w *world) converge() {
	for _, c := range w.clones {
		if c.offline {
			w.do(c, (*world).toggleRemote)
		}
	}
	for turn := range 5 * len(w.clones) {
		c := w.clones[turn%len(w.clones)]
		if turn < len(w.clones) || c.head() != w.tips[len(w.tips)-1].commit {
			w.do(c, (*world).sync)
		}
	}
}

func (w *world) logf(c *clone, format string, args ...any) {
	w.log = append(w.log, w.now.Format("02 15:04:05 ")+c.person+" "+fmt.Sprintf(format, args...))
}

// newText returns a sentence with a word that no other has.
func (w *world) newText(c *clone) string {
	t := &text{word: fmt.Sprintf("w%dx", len(w.texts)+1)}
	w.texts = append(w.texts, t)
	return fmt.Sprintf("Note %s by %s", t.word, c.person)
}

// markRemoved records that the texts in some content were removed on purpose.
func (w *world) markRemoved(content string) {
	for _, t := range w.texts {
		t.removed = t.removed || strings.Contains(content, t.word)
	}
}

func (w *world) recordNotices(c *clone, notices ...string) {
	for _, notice := range notices {
		w.logf(c, "is told: %s", notice)
		// mision cannot tell a person's two editors in one clone from one editor that deletes a text. So the text may go, if
		// a notice names it and says how to restore it.
		_, removed, _ := strings.Cut(notice, "This save removed ")
		for _, t := range w.texts {
			if t.typedIn == c && strings.Contains(removed, t.word) && strings.Contains(removed, "git checkout ") {
				t.removed = true
			}
		}
	}
}

func (c *clone) survey() *state.View {
	s, err := c.Store.Read(c.T.Context())
	testbed.Must(c.T, err)
	return s
}

func (c *clone) head() gitrepo.ID {
	head, err := c.Workspace.Head()
	testbed.Must(c.T, err)
	return head.Commit
}

// choose picks one of some things. It reports false if there is none.
func choose[T any](w *world, from []T) (chosen T, ok bool) {
	if len(from) == 0 {
		return chosen, false
	}
	return from[w.random.IntN(len(from))], true
}

// chooseMission picks one that passes a test, and most often "web", so that the clones meet in one file.
func (w *world) chooseMission(c *clone, fits func(*mission.Mission) bool) (*state.Item, bool) {
	var items []*state.Item
	for _, it := range c.survey().Items {
		if it.Invalid() {
			w.T.Fatalf("%s is invalid in %s's clone: %v\n%s", it.Path, c.person, it.Findings, c.Dir.Read(it.Path))
		}
		if !fits(it.Current) {
			continue
		}
		items = append(items, it)
		if it.ID() == "web" {
			items = append(items, it, it)
		}
	}
	return choose(w, items)
}
