package testbed

import (
	"errors"
	"flag"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Isolate runs the calling test again in a network namespace that has only loopback, with an empty
// environment and HOME but for env. It returns true there, and false here once that run has ended.
func Isolate(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv("MISION_TEST_ISOLATED") != "" {
		raiseLoopback(t)
		return true
	}
	self, err := os.Executable()
	Must(t, err)
	// What follows this test's name in -run still chooses among its subtests.
	names := strings.Split("^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$", "/")
	if asked := strings.Split(flag.Lookup("test.run").Value.String(), "/"); len(asked) > len(names) {
		names = append(names, asked[len(names):]...)
	}
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+strings.Join(names, "/"))
	cmd.Env = slices.Concat(testVariables(), env, []string{
		"MISION_TEST_ISOLATED=1", "PATH=/usr/bin:/bin:" + filepath.Dir(Need(t, "git")) + ":" + filepath.Dir(Need(t, "node")),
	})
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		Unavailable(t, "cannot make a network namespace: "+err.Error())
	}
	t.Log(string(output))
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fail()
	}
	return false
}

// testVariables are those that say how to test.
func testVariables() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return !strings.HasPrefix(entry, "MISION_TEST_") && !strings.HasPrefix(entry, "CI=")
	})
}

func raiseLoopback(t *testing.T) {
	t.Helper()
	links, err := net.Interfaces()
	Must(t, err)
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			t.Fatalf("%s is up: this is not a namespace of the test's own", link.Name)
		}
	}
	if os.Getuid() != 0 { // root made the namespace, and has raised it
		return
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	Must(t, err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	Must(t, err)
	request.SetUint16(unix.IFF_UP)
	Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

// RerunAsNobody runs the tests that match a pattern again as the user "nobody", if this process is root's.
func RerunAsNobody(t *testing.T, pattern string) {
	t.Helper()
	if os.Getuid() != 0 {
		t.Skip("skipped, as the other tests run as an ordinary user already")
	}
	const nobody = 65534
	dir := NewPublicDir(t).Root
	Must(t, os.Chown(dir, nobody, nobody))
	self, err := os.ReadFile("/proc/self/exe")
	Must(t, err)
	program := filepath.Join(dir, "tests")
	Must(t, writeFile(program, self, 0o755))

	cmd := exec.CommandContext(t.Context(), program, "-test.v", "-test.run="+pattern)
	cmd.Dir = dir
	cmd.Env = append(testVariables(), "PATH=/usr/local/bin:"+os.Getenv("PATH"), "TMPDIR="+dir, "GOCOVERDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("as nobody: %v\n%s", err, output)
	}
	if !strings.Contains(string(output), "--- PASS") {
		Unavailable(t, "no test could run as nobody:\n"+string(output))
	}
}
