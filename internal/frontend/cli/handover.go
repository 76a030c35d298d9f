package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"control-mision/internal/core/control"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

// secondProgram is this one with Temporal's client, which would slow the start of every command.
const secondProgram = "mision-temporal"

// handedVariable tells the second program the version of the first.
const handedVariable = "MISION_HANDED_OVER"

// A handover ends a command so that another program can carry it out, with the same arguments.
type handover struct{ program string }

func (h handover) Error() string { return "this is for " + h.program }

// handOver returns a handover, or says what to install.
func handOver() error {
	places := []string{secondProgram}
	if self, err := os.Executable(); err == nil {
		places = []string{filepath.Join(filepath.Dir(self), secondProgram), secondProgram}
	}
	for _, place := range places {
		if program, err := exec.LookPath(place); err == nil {
			return handover{program}
		}
	}
	return mission.Refuse(
		`install it: it is in mision's archives and packages, and "go install ./cmd/mision-temporal" builds it from the source`,
		"workers need the program %s, which is neither beside mision nor on PATH",
		secondProgram,
	)
}

// handOverFor returns a handover if the workspace's attempts go to workers. With no second program, the command goes on, and reports that.
func (a *App) handOverFor(ctx context.Context, c *control.Control) error {
	if st, _ := c.Staffing(ctx); a.Dial == nil && st.Remote() { // the command itself reports a config that cannot be read
		if h, found := errors.AsType[handover](handOver()); found {
			return h
		}
	}
	return nil
}

// dial is the program's own. With none, it is one that calls for a handover, if the second program is there by then.
func (a *App) dial(stop func(error)) cluster.Dial {
	if a.Dial != nil {
		return a.Dial
	}
	return func(config.Temporal, string) (cluster.Client, error) {
		err := handOver()
		if _, found := errors.AsType[handover](err); found && stop != nil {
			stop(err)
		}
		return nil, err
	}
}

// checkHandover refuses to stand in for another version, whose rules and flags may differ.
func (a *App) checkHandover() error {
	first := os.Getenv(handedVariable)
	if first == "" {
		return nil
	}
	if err := os.Unsetenv(handedVariable); err != nil {
		return err
	}
	const hint = "install both from the same release"
	if a.Dial == nil {
		return mission.Refuse(hint, "%s is only a copy of mision", secondProgram)
	}
	first = strings.TrimPrefix(first, "mision ")
	if first != a.Version {
		return mission.Refuse(hint, "mision is version %s, and %s is %s", first, secondProgram, a.Version)
	}
	return nil
}

// follow does not return, unless the program cannot be started.
func (a *App) follow(h handover, args []string) error {
	_ = a.err.Flush() // there is nowhere left to report it
	err := become(h.program, args, append(os.Environ(), handedVariable+"=mision "+a.Version))
	return &control.SyncError{Message: fmt.Sprintf("cannot start %s: %v", h.program, err), Hint: "install it again"}
}
