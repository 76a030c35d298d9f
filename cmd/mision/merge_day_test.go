//go:build unix

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"control-mision/internal/core/state"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
)

// dayAgent gives each mission a module with its test. The missions "export-N" also add a last line to index.js, and so
// conflict. "rename" renames a function that "caller" starts to use: each passes alone, and they fail together.
const dayAgent = `mission=${MISION_TASK%/*}
case $mission/$sub in
export-*/actualizar*) sed -i.bak '/^[<=>]\{7\}/d' index.js && rm index.js.bak ;;
*/actualizar*) sed -i.bak 's/spaced/joined/' caller.js && rm caller.js.bak ;;
rename/*) sed -i.bak 's/spaced/joined/' words.js && rm words.js.bak ;;
*)
	echo "module.exports = function () { return require('./').quote(['$mission']); };" > "$mission.js"
	[ $mission != caller ] || echo "module.exports = function () { return require('./words').spaced(['caller']); };" > caller.js
	echo "require('tape')('$mission', function (t) { t.equal(require('../$mission')(), '$mission'); t.end(); });" > "test/$mission.js"
	case $mission in export-*) echo "exports['$mission'] = true;" >> index.js ;; esac ;;
esac
echo "Did $mission."`

// countCheck counts the runs of the checks, and at every seventh waits until the person has committed.
const countCheck = `cd "${0%/*}"; echo >> checked
while [ $(($(wc -l < checked) / 7)) -gt $(wc -l < committed) ]; do sleep 0.05; done`

// TestADayOfMerges downloads a real project, so it runs only with MISION_TEST_DOWNLOAD set, as CI does. A shell script
// stands in for the model.
func TestADayOfMerges(t *testing.T) {
	t.Parallel()
	if os.Getenv("MISION_TEST_DOWNLOAD") == "" && os.Getenv("CI") == "" {
		t.Skip("skipped, as MISION_TEST_DOWNLOAD is not set")
	}
	testbed.Need(t, "npm")
	code := testbed.NewRepo(t)
	realProjects["node"].downloadInto(code)
	code.Write("words.js", "exports.spaced = function (words) { return words.join(' '); };\n")
	code.Commit("Import")
	p := projectBeside(code)
	p.Notes.Write("count.sh", countCheck)
	p.Notes.Write("committed", "")
	p.Configure("total: 4", "total: 2",
		"\nchecks:\n", "\nchecks:\n  count: {run: [sh, "+p.Notes.Path("count.sh")+"], types: [codigo]}\n")
	p.AddPartner(dayAgent)
	ids := []string{"rename", "caller"}
	for i := range 18 {
		ids = append(ids, fmt.Sprint(map[bool]string{true: "export-", false: "feature-"}[i%6 == 0], i))
	}
	for _, id := range ids {
		p.WriteMission(id, e2e.OneCodeSubtask)
	}

	// The person commits to the base in the middle of runs and of merges.
	var theirs []string
	whileCommitting := func(args ...string) {
		process := e2e.Start(code, []string{"NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt"},
			append([]string{"mision"}, args...)...)
		for !process.Exited() {
			isDue := func() bool { return p.CountLines("checked")/7 > len(theirs) }
			checked := p.CountLines("checked")
			testbed.Eventually(t, "a check", func() bool {
				return process.Exited() || isDue() || p.CountLines("checked") > checked
			})
			if isDue() {
				commitFile(code, fmt.Sprint("notes/", len(theirs)), "A note.\n")
				theirs = append(theirs, code.Git("rev-parse", "HEAD"))
				p.Notes.Write("committed", strings.Repeat("\n", len(theirs)))
			}
		}
	}
	waiting, rounds := ids, 0
	for ; len(waiting) > 0 && rounds < 4; rounds++ {
		whileCommitting("run")
		whileCommitting(append([]string{"merge"}, waiting...)...)
		waiting = nil
		for _, m := range e2e.JSON[[]state.Mission](p.Workspace, "list") {
			if m.MergedAt.IsZero() {
				waiting = append(waiting, string(m.ID))
				whileCommitting("update", string(m.ID))
			}
		}
		if want := []string{
			"caller",
			"export-12",
			"export-6",
		}; rounds == 0 &&
			!slices.Equal(slices.Sorted(slices.Values(waiting)), want) {
			t.Fatalf("the first queue left out %q, want %q", waiting, want)
		}
	}
	if len(waiting) > 0 || code.Git("branch", "--list", "mision/*") != "" || len(theirs) < 5 {
		t.Fatalf(
			"after %d rounds and %d commits of the person's, %q wait:\n%s",
			rounds,
			len(theirs),
			waiting,
			p.Run("mision", "status"),
		)
	}

	history := strings.Fields(code.Git("rev-list", "--first-parent", "main"))
	for _, commit := range theirs {
		if !slices.Contains(history, commit) {
			t.Errorf("the person's commit %s is lost", commit)
		}
	}
	clone := testbed.NewDir(t)
	clone.Git("clone", "--quiet", "--branch=main", code.Root, ".")
	shell(clone, "npm ci")
	merges := strings.Fields(code.Git("rev-list", "--first-parent", "--merges", "main"))
	if len(merges) != len(ids) || strings.Count(code.Read("index.js"), "exports['export-") != 3 {
		t.Fatalf("want one commit a mission, and all their work:\n%s", code.Git("log", "--first-parent", "--oneline"))
	}
	for _, commit := range merges {
		clone.Git("checkout", "--quiet", commit)
		shell(clone, "npm test")
	}
	p.Expect(p.Try("mision", "audit"), 0, "0 faults")
}
