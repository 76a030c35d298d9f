package sandbox

import (
	"cmp"
	"context"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// An UnavailableError says why this machine has no sandbox.
type UnavailableError struct{ Reason, Remedy i18n.Text }

func (e *UnavailableError) Error() string { return e.Reason.String() }

// works is set once a sandbox has started. A failure is not remembered, so a daemon notices when it is mended.
var works atomic.Bool

// Probe returns nil if a sandbox can start on this machine.
func Probe(ctx context.Context) *UnavailableError {
	bwrap, missing := findBubblewrap()
	if missing != nil || works.Load() {
		return missing
	}
	// An interrupted probe must not pass for a machine that has no sandbox.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	m := systemMounts()
	m.show(bwrap, readOnly, own)
	args := slices.Concat(isolation, arguments(m.plan()), []string{"--clearenv", "--", bwrap, "--version"})
	output, err := exec.CommandContext(ctx, bwrap, args...).CombinedOutput()
	if err != nil {
		return &UnavailableError{
			Reason: i18n.Textf("bubblewrap cannot start here (%s)", cmp.Or(document.OneLine(string(output)), err.Error())),
			Remedy: "it needs version 0.5 and user namespaces: allow them with the sysctl user.max_user_namespaces, " +
				"with an AppArmor profile for bwrap on Ubuntu, or in the container's security options",
		}
	}
	works.Store(true)
	return nil
}

func findBubblewrap() (string, *UnavailableError) {
	if runtime.GOOS != "linux" {
		return "", &UnavailableError{
			Reason: i18n.Textf("the sandbox needs Linux, and this is %s", runtime.GOOS),
			Remedy: "run mision in a Linux virtual machine, in WSL 2, or on a Linux worker",
		}
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", &UnavailableError{
			Reason: "bubblewrap is not installed",
			Remedy: `install it, as with "sudo apt install bubblewrap" or "sudo dnf install bubblewrap"`,
		}
	}
	return path, nil
}

// bubblewrap is findBubblewrap with a plain error.
func bubblewrap() (string, error) {
	path, missing := findBubblewrap()
	if missing != nil {
		return "", missing
	}
	return path, nil
}
