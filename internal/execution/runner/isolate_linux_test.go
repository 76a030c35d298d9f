package runner

import (
	"errors"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"control-mision/internal/dev/testbed"
)

// isolate runs the calling test again in a network namespace that has only loopback, with an empty
// environment and HOME. It returns true there, and false here once that run has ended.
func isolate(t *testing.T) bool {
	t.Helper()
	if os.Getenv("MISION_TEST_ISOLATED") != "" {
		raiseLoopback(t)
		return true
	}
	self, err := os.Executable()
	testbed.Must(t, err)
	// What follows this test's name in -run still chooses among its subtests.
	names := strings.Split("^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$", "/")
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(names) {
		names = append(names, asked[len(names):]...)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+strings.Join(names, "/"))
	cmd.Env = []string{"MISION_TEST_ISOLATED=1",
		"PATH=/usr/bin:/bin:" + filepath.Dir(testbed.Need(t, "git")) + ":" + filepath.Dir(testbed.Need(t, "node"))}
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "MISION_TEST_") {
			cmd.Env = append(cmd.Env, entry)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		unavailable(t, "cannot make a network namespace: "+err.Error())
	}
	t.Log(string(output))
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fail()
	}
	return false
}

func raiseLoopback(t *testing.T) {
	t.Helper()
	links, err := net.Interfaces()
	testbed.Must(t, err)
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("%s is up: this is not a namespace of the test's own", link.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	testbed.Must(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	testbed.Must(t, err)
	request.SetUint16(unix.IFF_UP)
	testbed.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
