package workspace

import (
	"os"
	"path"
	"strings"
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
)

func TestAnEmbedFindsItsFileByNameAndABrokenLinkIsTold(t *testing.T) {
	d, dir := testbed.NewRepo(t), MissionsDir+"/a"
	d.Write(dir+"/img/deleted.png", "x")
	d.Write("docs/logo.png", "x")
	d.Commit("start")
	testbed.Must(t, os.Remove(d.Path(dir+"/img/deleted.png")))
	for _, file := range []string{
		"img/Pasted image 1.png", "a/deep/Pasted image 1.png", "img/both.png", "img/missing.pdf", ".trash/old.png",
		"other/" + MissionFile, "other/theirs.png",
	} {
		d.Write(path.Join(dir, file), "x")
	}
	repo, err := gitrepo.Open(d.Root)
	testbed.Must(t, err)
	defer repo.Close()
	w := New(repo)
	head, err := w.Head()
	testbed.Must(t, err)

	links := document.LinkedFiles("![[Pasted image 1.png|300]] ![[both.png]] ![](img/both.png) ![[deleted.png]]\n" +
		"![[old.png]] ![[theirs.png]] [gone](missing.pdf) [code](src/new.go) ![](docs/logo.png) [[web]]\n")
	found, err := w.Attachments(t.Context(), head.Commit, dir+"/"+MissionFile, links)
	testbed.Must(t, err)
	var names []string
	for _, a := range found {
		names = append(names, a.Name)
	}
	if got := strings.Join(names, "|"); got != "img/Pasted image 1.png|img/both.png|img/deleted.png" {
		t.Errorf("the attachments are %s", got)
	}
	warnings := w.BrokenLinks(links, found, func() []byte { return nil })
	want := []string{`"old.png"`, `"theirs.png"`, `"missing.pdf"`}
	if len(warnings) != len(want) {
		t.Fatalf("the warnings are %v", warnings)
	}
	for i, warning := range warnings {
		if !strings.Contains(warning.String(), want[i]) {
			t.Errorf("%s is not about %s", warning, want[i])
		}
	}
}
