package control_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tasklist "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/coretest"
	"control-mision/internal/rules/mission"
)

// renderedBoxes lists the first line of each item that a forge would draw with a box. It shares no code with the
// product's reader.
func renderedBoxes(source []byte) (texts []string) {
	root := goldmark.New(goldmark.WithExtensions(extension.TaskList)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the visitor gives no error
		if entering && n.Kind() == tasklist.KindTaskCheckBox {
			line := n.Parent().Lines().At(0)
			texts = append(texts, string(line.Value(source))[len("[ ] "):])
		}
		return ast.WalkContinue, nil
	})
	return texts
}

func openBoxes(body string) int {
	return len(renderedBoxes([]byte(body))) - len(renderedBoxes([]byte(strings.ReplaceAll(body, "- [ ] ", "- "))))
}

func TestEveryItemOfThePublicPlansIsAccountedFor(t *testing.T) {
	plans, err := filepath.Glob(
		coretest.Unpack(t, filepath.Join(testbed.Shared(t, "corpus"), "plans.tar.gz")) + "/*/*/*.md",
	)
	testbed.Must(t, err)
	env := coretest.New(t).View().MachineEnv("ana")
	counts := map[string]int{}
	for _, plan := range plans {
		data, err := os.ReadFile(plan)
		testbed.Must(t, err)
		body := document.StripFrontmatter(string(data))
		boxes := renderedBoxes([]byte(body))
		if len(boxes) == 0 {
			counts["plans with no box"]++
			continue
		}
		t.Run(filepath.Base(plan), func(t *testing.T) {
			asWritten := approved(t, env, body)
			if asWritten.State.Open() != (openBoxes(body) > 0) {
				t.Errorf("it is %s", asWritten.State)
			}
			m := approved(t, env, strings.ReplaceAll(body, "- [x] ", "- [ ] "))
			unclaimed := slices.Clone(m.Subtasks)
			for _, box := range boxes {
				counts[placeOf(t, document.Squash(box), m.Mission, &unclaimed)]++
			}
			for _, s := range unclaimed {
				counts["subtasks of Task headings"]++
				if !strings.HasPrefix(s.Name, "Task ") {
					t.Errorf("%q is in no box", s.Name)
				}
			}
			workThrough(t, env, m.Mission)
		})
	}
	t.Logf("%d plans: %v", len(plans), counts)
	if len(plans) != 62 {
		t.Errorf("there are %d plans", len(plans))
	}
}

// approved returns the file that approval makes of a body.
func approved(t *testing.T, env mission.Env, body string) *mission.File {
	f, problems := mission.Parse("m", []byte("---\nnombre: M\nestado: en_progreso\n---\n"+body), env.Config.Calendar)
	if f == nil {
		t.Fatal(problems)
	}
	steps := mission.Advance(nil, f.Mission, env)
	f, err := f.With(steps[len(steps)-1].After)
	testbed.Must(t, err)
	env.Board.Put(f.ID, f.Mission)
	findings := mission.Check(f.Mission, f.Mission, env.Rules, env.Board)
	if f.Body != body || findings != nil || mission.Advance(f.Mission, f.Mission, env) != nil {
		t.Fatalf("it does not rest as it was written: %v", findings)
	}
	return f
}

// placeOf says what became of a box, given its squashed text. A subtask serves for one box only.
func placeOf(t *testing.T, box string, m *mission.Mission, unclaimed *[]mission.Subtask) string {
	named := slices.IndexFunc(*unclaimed, func(s mission.Subtask) bool {
		return strings.HasPrefix(document.Squash(s.Name), box)
	})
	if named >= 0 {
		*unclaimed = slices.Delete(*unclaimed, named, named+1)
		return "subtasks"
	}
	for _, s := range m.Subtasks {
		if strings.HasPrefix(s.Name, "Task ") && strings.Contains(document.Squash(s.Description), box) {
			return "steps"
		}
		if strings.Contains(document.Squash(strings.Join(s.Criteria, " ")), box) {
			return "criteria"
		}
	}
	t.Errorf("%q is nowhere", box)
	return "lost"
}

var groupNumber = regexp.MustCompile(`^(?:Task )?(\d+)[.:]`)

// workThrough completes the last ready subtask until none is left. The numbered groups must come in order.
func workThrough(t *testing.T, env mission.Env, m *mission.Mission) {
	reached := ""
	for m.State.Open() {
		var next *mission.Subtask
		for i := range m.Subtasks {
			m.Subtasks[i].Destructive = false
			if env.Board.Ready(m, &m.Subtasks[i]) {
				next = &m.Subtasks[i]
			}
		}
		if next == nil {
			t.Fatal("nothing is ready")
		}
		if match := groupNumber.FindStringSubmatch(next.Name); match != nil {
			group := strings.Repeat("0", 3-len(match[1])) + match[1]
			if group < reached {
				t.Errorf("%q comes after the group %s", next.Name, reached)
			}
			reached = group
		}
		mc := mission.NewMachine(m, env)
		testbed.Must(t, mc.CompleteTask(next.ID, "ok"))
		mc.Follow(m)
		m = mc.Mission()
	}
	open := openBoxes(m.Body)
	for _, s := range m.Subtasks {
		open -= len(s.Criteria)
	}
	if open != 0 {
		t.Errorf("%d boxes are left open", open)
	}
}
