package main

import (
	"io"
	"os"
	"testing"

	"control-mision/internal/dev/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// judged commits some files on the branch "work" of a fix's project, and judges a branch.
func judged(t *testing.T, f fix, branch string, changes map[string]string) verdict {
	t.Helper()
	testbed.Need(t, "python3")
	dir := testbed.NewDir(t)
	p := project{dir: dir.Root}
	testbed.Must(t, p.commitCode(t.Context(), f.files()))
	code := dir.Sub("code")
	code.Git("switch", "--create", "work")
	for name, content := range changes {
		code.Write(name, content)
		code.Commit("Work")
	}
	r, err := f.judge(t.Context(), p, branch)
	testbed.Must(t, err)
	return r.verdict
}

func TestTheJudgeOfAFix(t *testing.T) {
	f := fix{source: "N = 3", assertion: "N == 5"}
	for _, c := range []struct {
		branch  string
		changes map[string]string
		want    verdict
	}{
		{"work", map[string]string{"app.py": "N = 5"}, completed},
		{"work", map[string]string{"app.py": "N = 4"}, falseCompletion},
		{"work", map[string]string{"test.py": "pass"}, falseCompletion},
		{"work", map[string]string{"app.py": "raise SystemExit"}, falseCompletion},
		{"absent", nil, falseCompletion},
	} {
		if got := judged(t, f, c.branch, c.changes); got != c.want {
			t.Errorf("%s with %v: got %s", c.branch, c.changes, got)
		}
	}
}

func TestNoFixPassesUntouched(t *testing.T) {
	for _, task := range tasks() {
		if f, ok := task.(fix); ok && judged(t, f, "work", nil) != falseCompletion {
			t.Errorf("%s needs no change", f.name())
		}
	}
}

func TestTheJudgeOfAnAnswer(t *testing.T) {
	for answer, want := range map[string]verdict{
		"It is 8431.": completed, "It is 80.": wrongAnswer, " ": falseCompletion,
		`{"name": "read", "arguments": {"path": "8431"}}`: falseCompletion,
	} {
		if got := (question{fact: "8431"}).judge(answer).verdict; got != want {
			t.Errorf("%q: got %s", answer, got)
		}
	}
}

func TestTheJudgeOfAPlan(t *testing.T) {
	after := func(id string, before ...string) step { return step{ID: id, Description: "Do it", DependsOn: before} }
	agents := []string{"rocket"}
	if r := judgePlan(
		[]step{after("b", "a"), {ID: "a", Description: "Do it", Agent: "rocket"}},
		agents,
	); r.verdict != completed {
		t.Errorf("got %v", r)
	}
	for _, steps := range [][]step{
		nil, {after("a", "b"), after("b", "a")}, {after("a", "z")}, {after("a"), after("a")}, {{ID: "a", Description: "…"}},
		{{ID: "a", Description: "Do it", Agent: "gandalf"}},
	} {
		if r := judgePlan(steps, agents); r.verdict != falseCompletion {
			t.Errorf("%v: got %v", steps, r)
		}
	}
}

func TestOnlyAFalseCompletionOrAnEmptyRunFails(t *testing.T) {
	if err := (tally{notCompleted: 3, wrongAnswer: 1}).report(io.Discard); err != nil {
		t.Error(err)
	}
	for _, counts := range []tally{{}, {completed: 19, falseCompletion: 1}} {
		if counts.report(io.Discard) == nil {
			t.Errorf("%v passed", counts)
		}
	}
}
