package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// attempts measures the work around a run, with a script for the agent.
func (b *bench) attempts() {
	b.largeRepository()
	b.nodeProject()
	b.settling()
}

// A project is a code repository, with its missions on a branch of their own and a script for a partner.
type project struct {
	// code is the user's checkout, missions is the workspace, and notes is where the script writes down its times.
	code, missions, notes folder
	// env has more variables for mision.
	env  []string
	runs int
}

// newProject makes an empty repository. Commit its files, and then call addWorkspace.
func (b *bench) newProject(name string) *project {
	top := folder{b, filepath.Join(b.dir, name)}
	must(os.RemoveAll(top.root))
	must(os.MkdirAll(top.root, 0o777))
	top.time("git", "init", "code")
	return &project{code: folder{b, top.path("code")}, missions: folder{b, top.path("missions")}, notes: top}
}

// commitCode commits every file, and packs the repository as a clone would be.
func (p *project) commitCode() {
	p.code.time("git", "add", "--all", "--force")
	p.code.time("git", "commit", "--quiet", "--message", "Start")
	p.code.time("git", "gc", "--quiet")
}

// oneFileAgent writes one file, between two notes of the time in its own folder.
const oneFileAgent = `date +%s%N > "${0%/*}/started"
cat > /dev/null
pwd > "${0%/*}/folder"
echo "$MISION_TASK" > work.txt
echo Done.
date +%s%N > "${0%/*}/ended"
`

// checksKey matches the checks that "mision init" proposes.
var checksKey = regexp.MustCompile(`(?m)^checks:.*\n(?: .*\n)*`)

// addWorkspace makes the workspace as the getting-started guide does, and takes its checks out.
func (p *project) addWorkspace() {
	mision := p.code.mision
	p.code.time(mision, "init", "--branch", "misiones", p.missions.root)
	p.notes.write("agent.sh", oneFileAgent)
	p.code.time(mision, "partner", "add", "script", "--kind", "command", "--tier", "local", "--",
		"sh", p.notes.path("agent.sh"))
	p.editConfig(func(config string) string { return checksKey.ReplaceAllString(config, "") })
}

func (p *project) editConfig(edit func(string) string) {
	const file = "control-mision/config.yaml"
	p.missions.write(file, edit(string(mustValue(os.ReadFile(p.missions.path(file))))))
	p.code.time(p.code.mision, "reconcile")
	p.code.time(p.code.mision, "trust", "--yes")
}

// attemptTimes are the spans of one "mision run" that does one subtask.
type attemptTimes struct {
	// start is from the command to the agent's start, and whole is from the command to its exit.
	start, whole time.Duration
	// settle is from the agent's exit until the command reports the commit that completes the subtask.
	settle time.Duration
}

// attempt approves a new mission of one subtask, and times the "mision run" that completes it.
func (p *project) attempt() attemptTimes {
	p.runs++
	name := fmt.Sprint("timed", p.runs)
	p.missions.write("control-mision/proyectos/"+name+"/mision.md",
		"---\nnombre: Timed\nsubtareas:\n  - {id: a, nombre: Write a file, tipo: codigo}\n---\n")
	p.code.time(p.code.mision, "approve", name)

	run := p.code.command(p.code.mision, "run")
	run.Env = append(run.Env, p.env...)
	output := bufio.NewScanner(mustValue(run.StdoutPipe()))
	run.Stderr = run.Stdout
	var said []string
	var completed time.Time
	began := time.Now()
	must(run.Start())
	for output.Scan() {
		said = append(said, output.Text())
		if strings.Contains(output.Text(), name+"/a: en_progreso → completada") {
			completed = time.Now()
		}
	}
	err := run.Wait()
	whole := time.Since(began)
	if err != nil || completed.IsZero() {
		panic(fmt.Sprintf("%s was not completed: %v\n%s", name, err, strings.Join(said, "\n")))
	}
	if work := p.code.output("git", "show", "mision/"+name+":work.txt"); work != name+"/a" {
		panic(fmt.Sprintf("the branch of %s has %q for its work", name, work))
	}
	return attemptTimes{start: p.noted("started").Sub(began), whole: whole, settle: completed.Sub(p.noted("ended"))}
}

// noted returns a time that the agent wrote down.
func (p *project) noted(name string) time.Time {
	text := string(mustValue(os.ReadFile(p.notes.path(name))))
	return time.Unix(0, mustValue(strconv.ParseInt(strings.TrimSpace(text), 10, 64)))
}

// largeRepository compares an attempt on a copy of Go's own source with the checkout that other tools start from.
func (b *bench) largeRepository() {
	p := b.newProject("large")
	goRoot := strings.TrimSpace(string(mustValue(exec.CommandContext(b.ctx, "go", "env", "GOROOT").Output())))
	for _, dir := range []string{"src", "test"} {
		must(os.CopyFS(p.code.path(dir), os.DirFS(filepath.Join(goRoot, dir))))
	}
	p.commitCode()
	p.addWorkspace()
	first := p.attempt()
	p.code.time("sync")

	var last attemptTimes
	// The work trees stay until the end, as a file system is slow to make files just after it has deleted many. Each is
	// flushed to disk, or the next trial would wait for that.
	defer os.RemoveAll(p.notes.root)
	t := medians(min(b.runs, 7),
		func(int) time.Duration {
			last = p.attempt()
			return last.start
		},
		func(int) time.Duration { return last.whole },
		func(n int) time.Duration {
			defer p.code.time("sync")
			return p.code.time("git", "worktree", "add", "--detach", p.notes.path(fmt.Sprint("worktree", n)))
		})
	of := fmt.Sprintf(", on %d files", strings.Count(p.code.output("git", "ls-files"), "\n")+1)
	printRow("From `run` to the agent's start"+of+", the first time", ms(first.start))
	printRatio("From `run` to the agent's start"+of, t[0], "`git worktree add`", t[2], 0.25)
	printRatio("The whole attempt, with no check"+of, t[1], "`git worktree add`", t[2], 0.75)
}
