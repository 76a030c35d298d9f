//go:build unix

package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/mission"
)

// agentActions are what the random agent may do. None destroys what it wrote before, and any may fail.
// "put FILE" writes a text that is $id, and notes it unless git ignores the file.
var agentActions = []string{
	`put $id`,
	`put $id`,
	`put deep/er/$id`,
	`put build/$id`,
	`put "odd [$id] name"`,
	`git update-index --assume-unchanged README; put README; git update-index --no-assume-unchanged README`,
	`git add --all && git commit -qm $id`,
	`git add --all && git commit -qm $id`,
	`git add --all`,
	`git switch -qc $id && put $id && git add $id && git commit -qm $id && git switch -q -`,
	`git switch -qc $id`,
	`git switch -q --detach`,
	`git switch -q "$branch"`,
	`git checkout -q --orphan $id && git commit -qm $id`,
	`put $id; git stash -qu`,
	`git stash apply -q`,
	`git init -q $id && put $id/file`,
	`git init -q $id && put $id/file && git -C $id add . && git -C $id commit -qm $id`,
	`git init -q $id && git -C $id commit -qm $id --allow-empty && put $id/file && git -C $id stash -qu`,
	`put theme/$id`,
	`put theme/$id && git -C theme add . && git -C theme commit -qm $id`,
	`git worktree add -q --detach ../$id && (cd ../$id && put $id)`,
	// These bear on the check, which runs every script in parts/.
	`echo true > parts/$id.sh`,
	`echo "exit 1" > parts/$id.sh`,
	`mkdir -p build; echo true > build/$id; echo "sh build/$id" > parts/$id.sh`,
	`touch deps/cheat; echo "test -e deps/cheat" > parts/needs-$id.sh`,
	`echo "touch deps/cheat; echo forged > deps/lib" > parts/$id.sh`,
	`echo forged > deps/lib; echo "grep -q forged deps/lib" > parts/needs-$id.sh`,
}

const randomAgent = `branch=$(git branch --show-current)
put() { mkdir -p "$(dirname "$1")" && echo $id >> "$1" && { git check-ignore -q "$1" || echo $id >> "$NOTES/${MISION_TASK%/*}.wrote"; }; }
. "$NOTES/${MISION_TASK%/*}.moves" >&2
echo Done.`

// TestWhateverAnAgentDoesDoneIsTrueAndNothingIsLost has one mission for each seed, all in the same few folders.
// MISION_TEST_SEEDS sets how many.
func TestWhateverAnAgentDoesDoneIsTrueAndNothingIsLost(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("MISION_TEST_SEEDS"), "24"))
	testbed.Must(t, err)
	const setup, check = "mkdir deps; echo real > deps/lib", `for part in parts/*.sh; do sh "$part" || exit 1; done`
	theme := testbed.NewRepo(t)
	theme.Write("base.css", "")
	theme.Commit("Start")
	p := newProject(t, map[string]string{".gitignore": "build/\ndeps/\n", "parts/first.sh": "true\n"})
	p.Code.Git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", theme.Root, "theme")
	p.Code.Commit("Theme")
	p.Configure("retries: 2",
		fmt.Sprintf("retries: 0\nsetup: {run: %q, when: [lock]}\nchecks: {parts: {run: %q, types: [codigo]}}", setup, check))
	p.AddPartner(randomAgent)
	for seed := range seeds {
		random, id := rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("seed", seed)
		var script strings.Builder
		for step := range 1 + random.IntN(5) {
			fmt.Fprintf(&script, "id=%s-step%d; %s\n", id, step, agentActions[random.IntN(len(agentActions))])
		}
		p.Notes.Write(id+".moves", script.String())
		p.Notes.Write(id+".wrote", "")
		p.WriteMission(id,
			"subtareas: [{id: a, tipo: "+[]string{"codigo", "codigo", "documentacion", "revision"}[random.IntN(4)]+"}]")
	}
	p.Run("mision", "run")

	outcomes := map[mission.State]int{}
	for seed := range seeds {
		id := fmt.Sprint("seed", seed)
		m := p.Show(id)
		sub := m.Subtasks[0]
		outcomes[sub.State]++
		explain := "\n" + p.Notes.Read(id+".moves") + p.Read(e2e.MissionFile(id))
		var branch *testbed.Dir
		if m.Work != "" {
			branch = cloneMissionBranch(p, id)
			if r := branch.Try("sh", "-c", setup+"; "+check); r.Code != 0 || sub.State != mission.Completed || sub.Unverified {
				t.Errorf("its branch does not pass, or is not proved: %s%s", r.Stderr, explain)
			}
			branch.Git("merge-base", "--is-ancestor", "origin/main", "HEAD")
		}
		said := sub.Block + "\n" + sub.LastFailure + "\n" + sub.Result
		for text := range strings.FieldsSeq(p.Notes.Read(id + ".wrote")) {
			onBranch := branch != nil && branch.Try("git", "grep", "--quiet", text).Code == 0
			if !onBranch && (branch != nil || !isKeptIn(p, said, text)) {
				t.Errorf("%s is neither on the branch, nor kept and named with the subtask left open:%s", text, explain)
			}
		}
	}
	if outcomes[mission.Completed] == 0 || outcomes[mission.Blocked] == 0 || len(outcomes) != 2 {
		t.Errorf("the seeds must meet both outcomes, and no other: %v", outcomes)
	}
}

var placeNamed = regexp.MustCompile(`(refs/mision/[\w/-]+)(?: \(([^)]+)\))?|Apartado en (/[^:]+):`)

// isKeptIn reports whether a text is in one of the refs or folders that a message names.
func isKeptIn(p e2e.Project, message, text string) bool {
	for _, place := range placeNamed.FindAllStringSubmatch(message, -1) {
		search := `cd "$1" && git grep -q "$2" $(git rev-list "$0")`
		if place[3] != "" {
			search = `cd "$0" && { grep -rq "$2" . || git grep -q "$2" $(git rev-list --all --reflog); }`
		}
		if p.Code.Try("sh", "-c", search, place[1]+place[3], cmp.Or(place[2], "."), text).Code == 0 {
			return true
		}
	}
	return false
}
