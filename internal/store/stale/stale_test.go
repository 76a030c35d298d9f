package stale_test

import (
	"fmt"
	"os"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/history"
	"control-mision/internal/store/stale"
	"control-mision/internal/store/workspace"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const (
	file    = workspace.MissionsDir + "/web/mision.md"
	first   = "---\nnombre: Web\n---\nThe goal.\n"
	added   = "\nAsk legal first.\n"
	own     = "\nUse the new logo.\n"
	started = "---\nnombre: Web\nestado: en_progreso\niniciada_en: 2027-01-15T10:00:00Z\n---\nThe goal.\n"
)

func TestASaveIsJudgedAgainstTheVersionThatItsEditorHad(t *testing.T) {
	for _, c := range []struct {
		name, committed, saved string
		// byUser is set when this clone's user made the last commit, and checkedOut when git wrote the save.
		byUser, checkedOut bool
		base, removed      string
		undoes             bool
	}{
		{name: "a fresh edit", committed: first + added, saved: first + added + own},
		{name: "an edit that lacks another's paragraph", committed: first + added, saved: first + own, base: first},
		{name: "older stamps", committed: started, saved: first, base: first},
		{name: "a deletion alone", committed: first + added, saved: first, removed: `"Ask legal first."`, undoes: true},
		{
			name: "an edit that takes back one's own", committed: first + added, saved: first + own, byUser: true,
			removed: `"Ask legal first."`,
		},
		{name: "a checkout of the old version", committed: started, saved: first, checkedOut: true},
	} {
		for _, cached := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, cached %t", c.name, cached), func(t *testing.T) {
				d := testbed.NewRepo(t)
				d.Write(file, first)
				d.Commit("Create")
				d.Write(file, c.committed)
				if c.byUser {
					d.Commit("Edit")
				} else {
					d.Git("commit", "--quiet", "--all", "--message=Edit", "--author=Other <other@example.com>")
				}
				if c.checkedOut {
					d.Git("checkout", "HEAD~1", "--", file)
				}
				verdict := judge(d, cached, c.committed, c.saved)
				base := ""
				if verdict.Base != nil {
					base = string(verdict.Base.Data)
				}
				if base != c.base || fmt.Sprint(verdict.Removed) != "["+c.removed+"]" || verdict.Undoes != c.undoes {
					t.Errorf("the base is %q, the save removes %v, and Undoes is %t", base, verdict.Removed, verdict.Undoes)
				}
			})
		}
	}
}

func judge(d *testbed.Dir, cached bool, committed, saved string) stale.Verdict {
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(d.T, err)
	defer repo.Close()
	if cached {
		repo.CacheCommits()
	}
	var calendar document.Calendar
	parse := func(text string) *mission.File {
		f, problems := workspace.ParseMission(file, []byte(text), calendar)
		if f == nil {
			d.T.Fatal(problems)
		}
		return f
	}
	head, blob := gitrepo.ID(d.Git("rev-parse", "HEAD")), gitrepo.ID(d.Git("rev-parse", "HEAD:"+file))
	finder := stale.NewFinder(workspace.New(repo), history.New(repo, calendar), calendar, head)
	verdict, err := finder.Judge(d.T.Context(),
		stale.Save{Path: file, Saved: parse(saved), Committed: parse(committed), CommittedBlob: blob})
	testbed.Must(d.T, err)
	return verdict
}
