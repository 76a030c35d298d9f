package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/codec"
	"control-mision/internal/store/gitrepo"
	"control-mision/internal/store/workspace"
)

func TestALogByTheTrailIsTheLogByGit(t *testing.T) {
	d, random := testbed.NewRepo(t), rand.New(rand.NewPCG(7, 8))
	d.Git("commit", "--quiet", "--allow-empty", "-m", "start")
	d.Git("branch", "side")
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	defer repo.Close()
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	folders := []string{"a", "b", "g/a"}
	on, other, trail, spans, moves := "main", "side", &PathIndex{}, 0, 0
	for n := range 70 {
		folder := workspace.MissionsDir + "/" + one(folders...)
		switch action := random.IntN(12); action {
		case 0, 1, 2, 3:
			on, other = other, on
			d.Git("checkout", "--quiet", on)
			if action < 2 && d.Try("git", "merge", "--no-edit", one("-Xours", "-Xtheirs", "-sours"), other).Code != 0 {
				d.Git("merge", "--abort")
			}
		case 4:
			d.Git("commit", "--quiet", "--amend", "--allow-empty", "-m", fmt.Sprint("again ", n))
		case 5:
			d.Write(fmt.Sprintf("%s/mensajes/%d.md", folder, n), "hola\n")
			d.Commit("say")
		case 6:
			testbed.Must(t, os.RemoveAll(d.Path(workspace.MissionsDir+"/g/a")))
			testbed.Must(t, os.MkdirAll(d.Path(workspace.MissionsDir+"/g"), 0o777))
			if os.Rename(d.Path(workspace.MissionsDir+"/a"), d.Path(workspace.MissionsDir+"/g/a")) == nil {
				moves++
			}
			fallthrough
		default:
			d.Write(workspace.MissionsDir+"/"+one("a", "b", "b")+"/notas.txt", fmt.Sprint(n))
			if action > 6 {
				d.Write(folder+"/mision.md", "---\nnombre: M\nestado: "+one("pendiente", "en_progreso", "cancelada")+"\n---\n")
			}
			d.Commit("edit")
		}
		head, plain, quick := gitrepo.ID(d.Git("rev-parse", "HEAD")), New(repo, document.Calendar{}), New(repo,
			document.Calendar{})
		saved := &codec.Codec{}
		trail.Pack(saved)
		trail = &PathIndex{}
		trail.Pack(codec.NewDecoder(string(saved.Bytes())))
		testbed.Must(t, quick.UsePathIndex(t.Context(), trail, head, func(int) {}))
		if len(trail.spans) > 0 {
			spans++
		}
		for _, folder := range folders {
			log := func(h *History) (lines []string) {
				for e, err := range h.Of(t.Context(), head, workspace.MissionsDir+"/"+folder+"/mision.md") {
					testbed.Must(t, err)
					lines = append(lines, fmt.Sprint(e.Commit.Short(), e.Event, e.From, e.To))
				}
				return lines
			}
			if got, want := log(quick), log(plain); !slices.Equal(got, want) {
				t.Fatalf("after step %d, the log of %s is\n%q, want\n%q\n%s",
					n, folder, got, want, d.Git("log", "--graph", "--oneline", "--stat"))
			}
		}
	}
	if spans == 0 || moves == 0 {
		t.Fatalf("the history had %d forks and %d moves, so the test showed little", spans, moves)
	}
}
