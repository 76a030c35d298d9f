package control_test

import (
	"fmt"
	"strings"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/core/timeline"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/config"
)

func TestGitsUserNeedNotBeAmongThePeople(t *testing.T) {
	b := coretest.New(t)
	b.Git("config", "author.name", "Dana Lee")
	b.Store.Workspace.Refresh()
	b.Write(file, "---\nnombre: M\nestado: en_progreso\n---\n- [ ] A @dana\n- [ ] B @[[Dana Lee]]\n- [ ] C @lee\n")
	settle(b)
	s := b.View()
	if found := s.Diagnose(); len(found) != 1 || !strings.Contains(found[0].String(), `"lee" is not an agent`) {
		t.Errorf("got %v", found)
	}
	var mine []string
	for _, item := range s.WorkOf(s.ActorNamed("").Name).Subtasks {
		mine = append(mine, fmt.Sprint(item.Subtask, ":", item.For))
	}
	if got := strings.Join(mine, ", "); got != "a:Dana Lee, b:Dana Lee" {
		t.Error(got)
	}
}

func TestReportsNameThePersonAndNotWhatWasTyped(t *testing.T) {
	b := coretest.New(t)
	b.Write(config.Path, b.Read(config.Path)+"people:\n  bob: {email: bob@example.com}\n")
	b.Write(file, "---\nnombre: M\nresponsable: bob@example.com\nestado: en_progreso\n---\n- [ ] Alpha @rocket\n")
	settle(b)
	b.Edit(file, "[ ] Alpha", "[x] Alpha")
	settle(b)
	s := b.View()
	page := b.Read("control-mision/proyectos/m/informe.md")
	if !strings.Contains(page, "Responsable: bob\n") || !strings.Contains(page, "| Alpha | "+s.ActorNamed("").Name+" |") {
		t.Error(page)
	}
	digest, err := timeline.Digest(t.Context(), s, "7d", state.Caller{})
	testbed.Must(t, err)
	if len(digest.Completed) != 1 || digest.Completed[0].Owner != "bob" {
		t.Errorf("got %+v", digest.Completed)
	}
}
