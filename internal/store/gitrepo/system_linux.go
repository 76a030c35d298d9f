package gitrepo

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// exchange makes two files trade names in one step.
func exchange(temp, file string) error {
	err := unix.Renameat2(unix.AT_FDCWD, temp, unix.AT_FDCWD, file, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EOPNOTSUPP) {
		return exchangeByLinks(temp, file)
	}
	return err
}

// openForWriting reports whether some program is in the middle of saving a file: the kernel then refuses a lease on it.
func openForWriting(file string) bool {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // closing ends it too
	}
	// A network file system refuses every lease in the same way.
	return errors.Is(err, unix.EAGAIN) && !isNetworkFileSystem(file)
}

func isNetworkFileSystem(file string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(file, &stat) == nil && slices.Contains([]uint32{
		unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC,
		unix.CEPH_SUPER_MAGIC,
	}, uint32(stat.Type))
}

// OnNetworkDrive reports whether the work tree is on a file system where other machines' changes raise no event.
func (r *Repo) OnNetworkDrive() bool { return isNetworkFileSystem(r.Root) }

// headMovingCommands are the git commands that read or move HEAD and the index in several steps.
var headMovingCommands = []string{
	"commit", "checkout", "switch", "reset", "merge", "rebase", "stash", "cherry-pick", "revert", "am", "restore",
}

// awaitGit waits, up to a limit, for the git commands that are now running in
// a work tree. Where they cannot be seen, it waits blind for a while instead.
func awaitGit(root string, limit, blind time.Duration) {
	proc, err := os.Open("/proc")
	if err != nil {
		time.Sleep(blind)
		return
	}
	names, _ := proc.Readdirnames(-1) // what was read serves
	_ = proc.Close()
	deadline := time.Now().Add(limit)
	for _, pid := range names {
		if pid[0] < '1' || pid[0] > '9' {
			continue
		}
		for first := true; runsIn(pid, root) && (!first || movesHead(pid)) && time.Now().Before(deadline); first = false {
			time.Sleep(time.Millisecond)
		}
	}
}

// runsIn relies on git moving to the top of the work tree. A process that has ended has no folder.
func runsIn(pid, root string) bool {
	dir, err := os.Readlink("/proc/" + pid + "/cwd")
	return err == nil && dir == root
}

func movesHead(pid string) bool {
	line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // it may have ended
	args := strings.Split(string(line), "\x00")
	if args[0] != "git" && !strings.HasSuffix(args[0], "/git") {
		return false
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains(headMovingCommands, arg)
	}) && startedRecently(pid) && !isAncestor(pid)
}

// statField returns a field of /proc/<pid>/stat, numbered as in proc(5).
func statField(pid string, n int) string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // it may have ended
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > n-3 {
		return fields[n-3]
	}
	return ""
}

// startedRecently leaves out a command that is waiting for a person in an editor.
func startedRecently(pid string) bool {
	const ticksPerSecond = 100
	started, err := strconv.ParseInt(statField(pid, 22), 10, 64)
	var now unix.Timespec
	return err == nil && unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) == nil && now.Nano()/1e9-started/ticksPerSecond < 5
}

// isAncestor leaves out the git whose hook we are.
func isAncestor(pid string) bool {
	for at := strconv.Itoa(os.Getppid()); at != "" && at != "0"; at = statField(at, 4) {
		if at == pid {
			return true
		}
	}
	return false
}
