package review_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"control-mision/internal/dev/testbed/coretest"

	"control-mision/internal/base/document"
	"control-mision/internal/core/command"
	"control-mision/internal/core/review"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

type expectation struct {
	Fields      json.RawMessage `json:"fields"`
	Warning     bool            `json:"warning"`
	DeadlineDay string          `json:"deadline_day"`
	Error       *struct {
		Lines    []int    `json:"lines"`
		Mentions []string `json:"mentions_one_of"`
	} `json:"error"`
}

// The samples are files as people write them, each with what it must be read as.
func TestPublicSamples(t *testing.T) {
	samples, err := filepath.Glob(filepath.Join(testbed.Shared(t, "cases"), "*", "expected.json"))
	if err != nil || len(samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range samples {
		t.Run(filepath.Base(filepath.Dir(sample)), func(t *testing.T) {
			t.Parallel()
			dir, b := &testbed.Dir{T: t, Root: filepath.Dir(sample)}, coretest.New(t)
			var want expectation
			testbed.Must(t, json.Unmarshal([]byte(dir.Read("expected.json")), &want))
			b.Write(file, dir.Read("mision.md"))
			verdict, err := review.Validate(t.Context(), b.Store, review.Validation{})
			testbed.Must(t, err)
			if want.Error != nil {
				expectRefused(b, want, verdict.Diagnostics.Errors())
				return
			}
			got, err := json.Marshal(b.Show("m"))
			testbed.Must(t, err)
			if verdict.Diagnostics.Failed() || want.Warning && len(verdict.Diagnostics) == 0 || !includes(got, want.Fields) ||
				want.DeadlineDay != "" && b.Show("m").Deadline.Format(time.DateOnly) != want.DeadlineDay {
				t.Fatalf("%v\n%s", verdict.Diagnostics, got)
			}
			expectToSurvive(b)
		})
	}
}

func expectRefused(b *coretest.Workspace, want expectation, errors document.Diagnostics) {
	if !slices.ContainsFunc(errors, func(d document.Diagnostic) bool {
		return (len(want.Error.Lines) == 0 || slices.Contains(want.Error.Lines, d.Line)) &&
			slices.ContainsFunc(
				want.Error.Mentions,
				func(word string) bool { return strings.Contains(d.Message.String()+d.Hint.String(), word) },
			)
	}) {
		b.T.Fatal(errors)
	}
	before, err := os.Stat(b.Path(file))
	testbed.Must(b.T, err)
	b.Reconcile()
	if after, err := os.Stat(b.Path(file)); err != nil || !after.ModTime().Equal(before.ModTime()) {
		b.T.Fatal("the file was touched")
	}
}

func expectToSurvive(b *coretest.Workspace) {
	original := b.Read(file)
	_, err := command.Do(b.T.Context(), b.Store, command.Request{Verb: command.DoApprove, Target: "m"})
	testbed.Must(b.T, err)
	for _, s := range b.Show("m").Subtasks {
		b.Task("m/"+string(s.ID), coretest.Finish)
	}
	rest, mustChange := b.Read(file), regexp.MustCompile(`^ *(estado|status): |^subtareas: \[|^  - [^:]*$`)
	for line := range strings.Lines(original) {
		_, after, found := strings.Cut(rest, line)
		if !mustChange.MatchString(line) {
			rest = after
			if !found {
				b.T.Fatalf("the line %q changed:\n%s", line, b.Read(file))
			}
		}
	}
	if state := b.Show("m").State; state != mission.Completed {
		b.T.Fatal(state)
	}
}

func includes(got, want json.RawMessage) bool {
	var gotObject, wantObject map[string]json.RawMessage
	var gotList, wantList []json.RawMessage
	var gotText, wantText string
	switch {
	case json.Unmarshal(want, &wantObject) == nil && json.Unmarshal(got, &gotObject) == nil:
		for key, value := range wantObject {
			if !includes(gotObject[key], value) {
				return false
			}
		}
		return true
	case json.Unmarshal(want, &wantList) == nil && json.Unmarshal(got, &gotList) == nil:
		return slices.EqualFunc(gotList, wantList, includes)
	}
	return json.Unmarshal(want, &wantText) == nil && json.Unmarshal(got, &gotText) == nil && gotText == wantText
}
