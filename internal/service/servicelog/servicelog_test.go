package servicelog

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// newLogger also returns a function that checks how many lines have been logged.
func newLogger(t *testing.T) (l *Logger, wantLines func(int)) {
	var text strings.Builder
	return New(slog.New(slog.NewTextHandler(&text, nil))), func(want int) {
		t.Helper()
		if strings.Count(text.String(), "\n") != want {
			t.Fatalf("want %d lines, got:\n%s", want, text.String())
		}
	}
}

func TestAnErrorIsLoggedWhenItStartsChangesOrComesBack(t *testing.T) {
	l, wantLines := newLogger(t)
	down := errors.New("down")
	l.SetError("remote", "", down)
	l.SetError("other", "", nil)
	l.SetError("remote", "", down)
	wantLines(1)
	l.SetError("remote", "", errors.New("refused"))
	wantLines(2)
	l.SetError("remote", "", down)
	l.SetError("remote", "", nil)
	l.SetError("remote", "", down)
	wantLines(4)
}

func TestOnlySetForgetsAProblem(t *testing.T) {
	l, wantLines := newLogger(t)
	a, b := Problem{Message: "a"}, Problem{Key: "b", Message: "at line 1"}
	l.Add("files", a, a)
	l.Add("files", b)
	b.Message = "at line 2"
	whileBothLast := l.Set("files", a, b)
	wantLines(2)
	afterOneEnds := l.Set("files", b)
	if whileBothLast || !afterOneEnds {
		t.Errorf("resolved is %v, and then %v", whileBothLast, afterOneEnds)
	}
}

func TestAProblemIsRepeatedAfterAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, wantLines := newLogger(t)
		l.Repeat = time.Minute
		for _, want := range []int{1, 1, 2} {
			l.Add("bot", Warning("down", "wait"))
			wantLines(want)
			time.Sleep(40 * time.Second) // on the test's own clock
		}
	})
}
