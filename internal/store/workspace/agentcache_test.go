package workspace

import (
	"reflect"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
)

func TestAnAgentIsParsedOnceForEachTextAndIsTheSameFromTheCache(t *testing.T) {
	d := testbed.NewRepo(t)
	write := func(name string) {
		d.Write("agents/a/SKILL.md", "---\nname: a\nversion: 1.0.0\ntype: agent\ndescription: Helps.\nhandels: x\n"+
			"persona: {display_name: "+name+"}\nsynergies: {b: Why not}\nruntime: {max_turns: 3}\n---\nText.\n")
	}
	read := func() (c *Catalog, parsed bool) {
		repo, err := gitrepo.Open(d.Root)
		testbed.Must(t, err)
		defer repo.Close()
		w := New(repo)
		defer w.SaveCache()
		c, err = w.ReadCatalog(t.Context(), "", []*Kind{Agents})
		testbed.Must(t, err)
		return c, w.agents.unsaved
	}
	write("Ana")
	fresh, _ := read()
	cached, parsed := read()
	if parsed || !reflect.DeepEqual(cached.Agents.Named("Ana"), fresh.Agents.Roster[0]) {
		t.Errorf("parsed again: %t; the cache gives %+v", parsed, cached.Agents.Named("Ana"))
	}
	if got, want := cached.Problems(), fresh.Problems(); len(want) == 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("the cache gives the warnings %v, and the file %v", got, want)
	}
	write("Eva")
	if edited, _ := read(); edited.Agents.Named("Eva") == nil {
		t.Error("an edit was missed")
	}
}
