package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"control-mision/internal/base/document"
	"control-mision/internal/core/control"
)

// A teller logs what a pass did, and each problem once, however many passes see it.
type teller struct {
	log     *slog.Logger
	told    map[string]bool
	invalid map[string]bool
	held    bool
	// remote and door are the failures that were last told.
	remote, door string
}

func (t *teller) tell(report *control.Report, failure error, offline bool) {
	told, invalid := map[string]bool{}, map[string]bool{}
	fresh := func(key string) bool {
		first := !t.told[key] && !told[key]
		told[key] = true
		return first
	}
	for _, d := range report.Diagnostics {
		level, key := slog.LevelWarn, fmt.Sprint(d.Path, d.Message) // a warning is no news when its line moves
		if d.Severity == document.Error {
			level, key, invalid[d.Path] = slog.LevelError, d.String(), true
		}
		if fresh(key) {
			t.log.Log(context.Background(), level, d.String(), "path", d.Path, "line", d.Line, "column", d.Column, "code",
				string(d.Code), "hint", d.Hint)
		}
	}
	if report.Config == nil { // the pass saw nothing, so all that was known still holds
		maps.Copy(told, t.told)
		invalid = t.invalid
	}
	for _, file := range slices.Sorted(maps.Keys(t.invalid)) {
		if !invalid[file] {
			t.log.Info(file+" has no errors now", "path", file)
		}
	}
	if report.Held != nil && fresh(report.Held.Message) {
		t.log.Warn("only validating, as "+report.Held.Message, "hint", report.Held.Hint)
	}
	if a := report.Untrusted; a != nil && fresh(a.Message) {
		t.log.Warn(a.Message, "hint", a.Hint)
	}
	if a := report.Waiting; a != nil && offline && fresh(a.Message) {
		t.log.Warn(a.Message, "hint", a.Hint)
	}
	if report.Config != nil {
		if t.held && report.Held == nil {
			t.log.Info("committing again")
		}
		t.held = report.Held != nil
	}
	t.notices(report.Notices)
	t.commits(report.Made)
	for _, err := range append(report.Failures, failure) {
		if err != nil && fresh(err.Error()) {
			_, hint := control.Explain(err)
			t.log.Error("not committed, and to be tried again: "+err.Error(), "hint", hint)
		}
	}
	t.told, t.invalid = told, invalid
}

func (t *teller) notices(list []string) {
	for _, notice := range list {
		t.log.Warn(notice)
	}
}

func (t *teller) commits(list []control.Made) {
	for _, made := range list {
		t.log.Info(made.Subject(), "commit", string(made.Commit), "mission", string(made.Mission), "event",
			string(made.Event), "actor", made.Actor)
	}
}

func (t *teller) tellRemote(err error) { t.lasting(&t.remote, err, "in step with the remote again") }
func (t *teller) tellDoor(err error)   { t.lasting(&t.door, err, "Gitea answers again") }

// lasting tells of a failure when it starts, changes or ends.
func (t *teller) lasting(last *string, err error, mended string) {
	if err == nil {
		if *last != "" {
			t.log.Info(mended)
		}
		*last = ""
		return
	}
	// The message of a network error may differ each time; its remedy does not.
	if _, hint := control.Explain(err); hint != *last {
		*last = hint
		t.log.Warn(err.Error(), "hint", hint)
	}
}
