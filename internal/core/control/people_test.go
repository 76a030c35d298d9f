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
