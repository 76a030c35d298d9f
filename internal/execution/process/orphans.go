package process

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
)

// KillMarked ends every process whose environment has an entry, even one that
// has left its group. Where environments cannot be read, it ends the group of a pid, if given one.
func KillMarked(entry string, pid int) {
	if runtime.GOOS != "linux" {
		if pid > 1 {
			killGroup(pid)
		}
		return
	}
	processes, _ := os.ReadDir("/proc") // what cannot be listed cannot be ended
	for _, p := range processes {
		id, err := strconv.Atoi(p.Name())
		if err != nil || id == os.Getpid() {
			continue
		}
		env, _ := os.ReadFile("/proc/" + p.Name() + "/environ") // another user's cannot be read, and is not ours
		if bytes.Contains(append([]byte{0}, env...), []byte("\x00"+entry+"\x00")) {
			if process, err := os.FindProcess(id); err == nil {
				_ = process.Kill() // it may have just ended
			}
		}
	}
}
