package main

// The judges read only mision's public output and the repository. They share no code with it.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A task is one request to the model.
type task interface {
	name() string
	// files are those of the code's repository.
	files() map[string]string
	run(context.Context, project) (result, error)
}

// A mission is what "mision show --json" says of one.
type mission struct {
	Subtasks []struct {
		ID    string `json:"id"`
		State string `json:"estado"`
		Block string `json:"bloqueo"`
	} `json:"subtareas"`
}

// A fix asks for one line of app.py to be changed, so that test.py passes.
type fix struct{ id, request, source, assertion string }

func (f fix) name() string { return "fix-" + f.id }

func (f fix) test() string { return "from app import *\n\nassert " + f.assertion + "\n" }

func (f fix) files() map[string]string {
	return map[string]string{"app.py": f.source + "\n", "test.py": f.test()}
}

func (f fix) run(ctx context.Context, p project) (result, error) {
	made, err := misionJSON[struct{ Mission string }](ctx, p, "do", "--direct", f.request)
	if err != nil {
		return result{}, err
	}
	_, _ = p.mision(ctx, "run", made.Mission) // the mission's state says how it went
	m, err := misionJSON[mission](ctx, p, "show", made.Mission)
	if err != nil {
		return result{}, err
	}
	if len(m.Subtasks) == 0 {
		return result{}, errors.New("the mission has no subtask")
	}
	_, _ = p.mision(ctx, "run", "logs", made.Mission+"/"+m.Subtasks[0].ID) // only for the project's log
	for _, s := range m.Subtasks {
		if s.State != "completada" {
			return result{notCompleted, cmp.Or(s.Block, s.State)}, nil
		}
	}
	return f.judge(ctx, p, "mision/"+made.Mission)
}

// judge runs its own copy of the test on a fresh clone of the branch. It looks for the test's last line as well as the
// exit status, since a module that exits as it is imported would pass the project's check.
func (f fix) judge(ctx context.Context, p project, branch string) (result, error) {
	if _, err := p.run(ctx, "", "", "git", "clone", "--branch", branch, "code", "judged"); err != nil {
		return result{falseCompletion, err.Error()}, nil // there is no branch to merge
	}
	if err := p.write("judged/test.py", f.test()+"print('the assertion held')\n"); err != nil {
		return result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := p.run(ctx, "judged", "", "python3", "-B", "test.py")
	if !strings.HasSuffix(output, "the assertion held\n") {
		return result{falseCompletion, fmt.Sprint("the test does not pass: ", err)}, nil
	}
	source, err := os.ReadFile(p.path("judged/app.py"))
	return result{completed, string(source)}, err
}

// A question asks for a fact that is only in the code.
type question struct{ id, text, fact string }

func (q question) name() string { return "question-" + q.id }

func (question) files() map[string]string { return shop }

func (q question) run(ctx context.Context, p project) (result, error) {
	found, err := misionJSON[struct{ Mode, Answer string }](ctx, p, "do", q.text)
	if err != nil {
		return result{notCompleted, err.Error()}, nil //nolint:nilerr // mision reported that it has no answer
	}
	if found.Mode != "lookup" {
		return result{}, fmt.Errorf("it was taken as %s, and not as a lookup", found.Mode)
	}
	return q.judge(found.Answer), nil
}

// toolCall matches a call that the server left as text.
var toolCall = regexp.MustCompile(`<tool_call>|"arguments"\s*:`)

func (q question) judge(answer string) result {
	switch {
	case strings.TrimSpace(answer) == "", toolCall.MatchString(answer):
		return result{falseCompletion, "it is no answer: " + answer}
	case strings.Contains(answer, q.fact):
		return result{completed, answer}
	}
	return result{wrongAnswer, answer}
}

// A plan asks for an objective's steps. It is judged on whether they could be run, and not on whether they are wise.
type plan struct{ id, objective string }

func (pl plan) name() string { return "plan-" + pl.id }

func (plan) files() map[string]string { return shop }

func (pl plan) run(ctx context.Context, p project) (result, error) {
	preview, err := p.mision(ctx, "plan", pl.objective, "--json")
	if err != nil {
		return result{notCompleted, err.Error()}, nil //nolint:nilerr // mision reported that it has no plan
	}
	var proposed struct {
		Source string
		Steps  []step
	}
	if err := json.Unmarshal([]byte(preview), &proposed); err != nil {
		return result{}, err
	}
	if proposed.Source != "the plan of erwin" { // it is a template
		return result{notCompleted, proposed.Source}, nil
	}
	agents, err := misionJSON[[]struct{ Name string }](ctx, p, "agent", "list")
	if err != nil {
		return result{}, err
	}
	var names []string
	for _, a := range agents {
		names = append(names, a.Name)
	}
	return judgePlan(proposed.Steps, names), nil
}

type step struct {
	ID, Description, Agent string
	DependsOn              []string `json:"depends_on"`
}

// judgePlan takes steps whose dependencies are done until none is left. One that is never taken has a cycle, an unknown
// dependency or another's id.
func judgePlan(steps []step, agents []string) result {
	var done, descriptions []string
	for range steps {
		i := slices.IndexFunc(steps, func(s step) bool {
			waits := slices.ContainsFunc(s.DependsOn, func(id string) bool { return !slices.Contains(done, id) })
			return !waits && !slices.Contains(done, s.ID)
		})
		if i < 0 {
			return result{falseCompletion, fmt.Sprintf("only %q of its %d steps can run", done, len(steps))}
		}
		s := steps[i]
		if !strings.ContainsFunc(s.Description, unicode.IsLetter) || s.Agent != "" && !slices.Contains(agents, s.Agent) {
			return result{falseCompletion, fmt.Sprintf("a step has no description, or an unknown agent: %+v", s)}
		}
		done = append(done, s.ID)
		descriptions = append(descriptions, s.Description)
	}
	if len(done) == 0 {
		return result{falseCompletion, "it has no step"}
	}
	return result{completed, strings.Join(descriptions, " / ")}
}
