package app

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"control-mision/internal/base/i18n"
	"control-mision/internal/core/fault"
	"control-mision/internal/core/schedule"
	"control-mision/internal/core/state"
	"control-mision/internal/frontend/cli"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/mission"
	"control-mision/internal/service/cluster"
)

// temporalProgram is mision with Temporal's client linked in. It is a program apart because that client would slow
// the start of every command.
const temporalProgram = "mision-temporal"

// handoverVariable tells temporalProgram the version of the mision that started it.
const handoverVariable = "MISION_HANDED_OVER"

// handover returns a cli.Handover to temporalProgram, or else a refusal that says how to install it.
func (w wiring) handover() error {
	places := []string{temporalProgram}
	if self, err := os.Executable(); err == nil {
		places = []string{filepath.Join(filepath.Dir(self), temporalProgram), temporalProgram}
	}
	for _, place := range places {
		program, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		return cli.Handover(func(args []string) error {
			err := replaceProcess(program, args, append(os.Environ(), handoverVariable+"=mision "+w.version))
			return &fault.External{Message: i18n.Textf("cannot start %s: %v", program, err), Hint: "install it again"}
		})
	}
	return mission.Refuse(
		`install it: it is in mision's archives and packages, and "go install ./cmd/mision-temporal" builds it from the source`,
		"workers need the program %s, which is neither beside mision nor on PATH",
		temporalProgram,
	)
}

// handoverIfRemote returns a cli.Handover if the workspace's attempts go to workers. If the config cannot be read, or
// temporalProgram is missing, it returns nil: the command goes on, and reports that itself.
func (w wiring) handoverIfRemote(ctx context.Context, c *state.Store) error {
	workers, _ := schedule.ReadWorkerConfig(ctx, c)
	if w.dial != nil || !workers.Remote() {
		return nil
	}
	if handover, ok := errors.AsType[cli.Handover](w.handover()); ok {
		return handover
	}
	return nil
}

// dialOrHandOver returns the program's own dial. With none, it returns one that always fails, and that first calls
// onHandover if temporalProgram is installed by then.
func (w wiring) dialOrHandOver(onHandover func(error)) cluster.Dial {
	if w.dial != nil {
		return w.dial
	}
	return func(config.Temporal, string) (cluster.Client, error) {
		err := w.handover()
		if _, ok := errors.AsType[cli.Handover](err); ok {
			onHandover(err)
		}
		return nil, err
	}
}

func (w wiring) DispatcherDial(ctx context.Context, c *state.Store) (cluster.Dial, error) {
	return w.dialOrHandOver(func(error) {}), w.handoverIfRemote(ctx, c)
}

func (w wiring) WorkerDial() (cluster.Dial, error) {
	if w.dial == nil {
		return nil, w.handover()
	}
	return w.dial, nil
}

// CheckHandover refuses to stand in for another version, whose rules and flags may differ.
func (w wiring) CheckHandover() error {
	sender := os.Getenv(handoverVariable)
	if sender == "" {
		return nil
	}
	if err := os.Unsetenv(handoverVariable); err != nil {
		return err
	}
	const hint = "install both from the same release"
	if w.dial == nil {
		return mission.Refuse(hint, "%s is only a copy of mision", temporalProgram)
	}
	if version := strings.TrimPrefix(sender, "mision "); version != w.version {
		return mission.Refuse(hint, "mision is version %s, and %s is %s", version, temporalProgram, w.version)
	}
	return nil
}
