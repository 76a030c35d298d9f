//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/config"
)

// A Project is a workspace beside a code repository, for tests in which a shell script stands in for an agent.
type Project struct {
	Workspace
	Code *testbed.Dir
	// Notes is a folder through which the script and the test pass files to each other.
	Notes *testbed.Dir
}

// OneCodeSubtask is the frontmatter of a mission whose only subtask, "a", changes code.
const OneCodeSubtask = "subtareas: [{id: a, tipo: codigo}]"

// NewCodeRepo makes a repository with one commit, of a README and the given files.
func NewCodeRepo(t testing.TB, files map[string]string) *testbed.Dir {
	t.Helper()
	code := testbed.NewRepo(t)
	code.Write("README", "A project.\n")
	for file, content := range files {
		code.Write(file, content)
	}
	code.Commit("Start")
	return code
}

// InitProject gives a code repository a workspace on the branch "misiones", with the config that mision proposes.
func InitProject(code *testbed.Dir) Project {
	code.T.Helper()
	p := Project{Workspace: In(testbed.NewDir(code.T).Sub("misiones")), Code: code, Notes: testbed.NewDir(code.T)}
	code.Run("mision", "init", "--branch", "misiones", p.Root)
	return p
}

// Configure edits the config, commits it and trusts it. Each pair is a text and its replacement.
func (p Project) Configure(pairs ...string) {
	p.T.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		p.Edit(config.Path, pair[0], pair[1])
	}
	p.Run("mision", "reconcile")
	p.Run("mision", "trust", "--yes")
}

// AvoidBudgetReset is for a test that counts what runs have spent, which midnight might otherwise bring back to zero.
func (p Project) AvoidBudgetReset() {
	p.T.Helper()
	p.Configure("timezone: UTC", "timezone: "+testbed.ZoneAtNoon())
}

const scriptTemplate = `#!/bin/sh
NOTES='%s'; sub=${MISION_TASK#*/}; task=${MISION_TASK%%/*}-$sub; here=${MISION_WORKSPACE##*/}
await_note() { until [ -e "$NOTES/$1" ]; do [ -d "$NOTES" ] || exit 1; sleep 0.05; done; }
echo "$here" >> "$NOTES/$task.runs"; n=$(($(wc -l < "$NOTES/$task.runs")))
cat > "$NOTES/$task.$n.prompt"
%s
`

// AgentScript returns a script that stands in for an agent. For the subtask m/a, the body can use:
//
//	$sub        "a"
//	$task       "m-a"
//	$n          the number of this run of the subtask, from 1
//	$here       the name of the workspace's folder
//	$NOTES      the notes' folder
//	await_note  a function that waits until the note that it is given exists
//
// Each run adds $here as a line to the note "m-a.runs", and saves its prompt as the note "m-a.$n.prompt".
func (p Project) AgentScript(body string) string {
	return fmt.Sprintf(scriptTemplate, p.Notes.Root, body)
}

// AddPartner adds the partner "script", which runs an AgentScript. The flags go to "mision partner add".
func (p Project) AddPartner(body string, flags ...string) {
	p.T.Helper()
	p.Notes.Write("partner.sh", p.AgentScript(body))
	p.Run("mision", slices.Concat([]string{"partner", "add", "script"}, flags,
		[]string{"--", p.Notes.Path("partner.sh")})...)
}

// WriteMission saves an approved mission.
func (p Project) WriteMission(id, frontmatter string) {
	p.T.Helper()
	p.SaveMission(id, "---\nnombre: "+id+"\nestado: en_progreso\n"+frontmatter+"\n---\n")
}

// SaveMission renames a mission's file into place, so a daemon never sees it empty.
func (p Project) SaveMission(id, content string) {
	p.T.Helper()
	file := p.Path(MissionFile(id))
	p.Notes.Write("draft", content)
	testbed.Must(p.T, os.MkdirAll(filepath.Dir(file), 0o755))
	testbed.Must(p.T, os.Rename(p.Notes.Path("draft"), file))
}

// CountLines returns the number of lines in a note, or 0 if there is no such note.
func (p Project) CountLines(note string) int {
	data, _ := os.ReadFile(p.Notes.Path(note))
	return strings.Count(string(data), "\n")
}

// AwaitNote waits until a note has a whole line, and returns its first.
func (p Project) AwaitNote(note string) string {
	p.T.Helper()
	testbed.Eventually(p.T, "the note "+note, func() bool { return p.CountLines(note) > 0 })
	line, _, _ := strings.Cut(p.Notes.Read(note), "\n")
	return line
}

// AwaitExit waits for the end of the process whose id is in a note. A zombie counts as ended.
func (p Project) AwaitExit(note string) {
	p.T.Helper()
	pid, err := strconv.Atoi(p.AwaitNote(note))
	testbed.Must(p.T, err)
	testbed.Eventually(p.T, "the process in "+note+" to end", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}
