package control_test

import (
	"strings"
	"testing"

	"control-mision/internal/core/command"
	"control-mision/internal/dev/testbed/coretest"
)

// expectReady makes a pass, and checks the ids of the subtasks of "m" that can start.
func expectReady(b *coretest.Workspace, want string) {
	b.T.Helper()
	settle(b)
	var got []string
	for _, task := range b.View().Ready("") {
		if task.Mission == "m" {
			got = append(got, string(task.ID))
		}
	}
	if strings.Join(got, " ") != want {
		b.T.Fatalf("%v are ready, want %s:\n%s", got, want, b.Read(file))
	}
}

func TestASubtaskAnswersToItsNumberAndItsPresentName(t *testing.T) {
	const other = "control-mision/proyectos/api/mision.md"
	b := withList(t, "- [ ] A (depends on [[api#1.2]])\n- [ ] B (depends on [[api#Serve it]])\n"+
		"- [ ] C (depends on [[api#Task 3]])\n- [ ] D (depends on [[api#Twice]])\n")
	b.Write(other, "---\nnombre: API\nestado: en_progreso\n---\n- [x] 1.1 Twice\n- [ ] 1.2 Write it\n- [x] 1.3 Twice\n"+
		"## Task 3: Ship\n- [ ] Tag\n")
	expectReady(b, "")
	b.Edit(other, "] 1.2 Write it", "] 1.2 Serve it")
	expectReady(b, "")
	do(b, command.Request{Verb: command.DoDone, Target: "api/1.2", Text: "ok"})
	expectReady(b, "a b")
	do(b, command.Request{Verb: command.DoDone, Target: "api/Task 3", Text: "ok"})
	expectReady(b, "a b c")
}

func TestRewordingAnItemDoesNotFreeThoseThatWaitForIt(t *testing.T) {
	b := withList(t, "- [ ] Write the post\n- [ ] Call (depends on Write the post)\n"+
		"- [ ] Mail (depends on [[Write the post]])\n")
	b.Edit(file, "] Write the post", "] Write the blog post")
	expectReady(b, "write-the-post")
	b.Edit(file, "[ ] Write", "[x] Write")
	expectReady(b, "call mail")
	rests(b)
}

func TestARewordedDependencyAgainstTheLayoutHoldsTheWork(t *testing.T) {
	b := withList(t, "1. [ ] Call (depends on Write the post)\n2. [ ] Write the post\n")
	b.Edit(file, "] Write the post", "] Write the blog post")
	expectReady(b, "")
	expectWarning(b, settle(b), "dependency cycle")
	rests(b)
}

func TestTheSubjectSaysWhatBecameOfTheList(t *testing.T) {
	b := withList(t, "1. [ ] Alpha\n1. [ ] Beta\n1. [ ] Gamma\n")
	b.Edit(file, "] Alpha\n", "] Alpha\n1. [ ] Delta\n")
	b.Reconcile("m: edit body", "m/delta: add")
	b.Edit(file, "1. [ ] Beta\n", "")
	b.Reconcile("m: edit body", "m/beta: remove")
	b.Edit(file, "] Delta\n1. [ ] Gamma\n", "] Gamma\n1. [ ] Delta\n")
	b.Reconcile("m: edit body", "m: follow the checklist's order in 2 subtasks")
	b.Write(file, strings.ReplaceAll(b.Read(file), "Gamma", "Gamma rays"))
	b.Reconcile("m: edit gamma, body", "m: follow the checklist")
}

func TestOneConflictOverABoxLeavesOneNote(t *testing.T) {
	clones := coretest.Clones(t, 2)
	ana, bea := clones[0], clones[1]
	ana.Edit(file, "Text.\n", threeItems)
	ana.Sync()
	bea.Sync()
	ana.Edit(file, "[ ] Alpha\n- [ ] Beta", "[x] Alpha\n- [ ] Beta, again")
	bea.Edit(file, "[ ] Alpha\n- [ ] Beta", "[-] Alpha\n- [x] Beta")
	ana.Sync()
	bea.Sync()
	if notes := strings.Fields(bea.Git("ls-files", "control-mision/conflictos")); len(notes) != 1 {
		t.Errorf("the notes are %v", notes)
	}
}
