package importer_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/agent"
	"control-mision/internal/rules/config"
	"control-mision/internal/rules/importer"
	"control-mision/internal/rules/mission"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func target(files ...*mission.File) importer.Target {
	agents := agent.Roster{{}, {}}
	agents[0].Name, agents[1].Name = "erwin", "rocket"
	rules := &mission.Rules{Config: &config.Config{Coordinator: "erwin"}, Agents: agent.NewTeam(agents)}
	t := importer.Target{
		Env: mission.Env{
			Rules: rules, Board: mission.NewBoard(), Now: time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC), Actor: "ana",
		},
	}
	for _, f := range files {
		t.Missions = append(t.Missions, f.Mission)
		t.Board.Put(f.ID, f.Mission)
	}
	t.Taken = func(id mission.ID) bool {
		return slices.ContainsFunc(files, func(f *mission.File) bool { return f.ID == id })
	}
	return t
}

func beads(t rapid.TB, to importer.Target, lines ...string) ([]*mission.File, *importer.Report) {
	t.Helper()
	export, err := importer.ReadBeads("issues.jsonl", []byte(strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	files, report, err := export.Plan(to)
	if err != nil {
		t.Fatal(err)
	}
	return files, report
}

func codes(r *importer.Report) (found []document.Code) {
	for _, d := range r.Diagnostics {
		found = append(found, d.Code)
	}
	return found
}

func equal[T any](t *testing.T, got T, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func TestABeadKeepsAllThatItSays(t *testing.T) {
	files, report := beads(
		t,
		target(),
		`{"id":"x-1","title":"Fix #4: login","description":"It fails.","notes":"Twice.","acceptance_criteria":"- [ ] It works","status":"closed","priority":0,`+
			`"issue_type":"bug","labels":["auth"],"assignee":"eva","owner":"luis","created_by":"marta","created_at":"2026-01-02T03:04:05.678-08:00",`+
			`"closed_at":"2026-01-05T00:00:00Z","due_at":"2026-02-01T00:00:00Z","close_reason":"Mended.","estimated_minutes":90,"external_ref":"gh-9",`+
			`"comments":[{"author":"eva","text":"On it."}],"dependencies":[{"depends_on_id":"x-2","type":"blocks"},{"depends_on_id":"x-2","type":"related"}]}`,
		`{"id":"x-2","title":"Other","status":"closed"}`,
	)
	m, s := files[0], files[0].Subtasks[0]
	equal(t, []string{
		m.Name, m.Description, string(m.State), string(m.Priority), m.Owner, m.CreatedBy, s.Assignee, s.Result, s.Estimate,
	},
		"[Fix #4: login It fails. completada critica luis marta eva Mended. 90m]")
	equal(t, fmt.Sprint(m.Tags, m.DependsOn, s.Criteria, report.Unmapped),
		"[auth bug] [x-2] [It works] map[external_ref:1 related:1]")
	equal(t, []int64{m.CreatedAt.Unix(), m.CompletedAt.Unix(), m.Deadline.Unix()}, "[1767351845 1767571200 1769904000]")
	for _, text := range []string{"Twice.", "On it.", "- external_ref: gh-9", "- related: x-2", "- beads: x-1"} {
		if !strings.Contains(m.Body, text) {
			t.Errorf("the body lacks %q:\n%s", text, m.Body)
		}
	}
}

func TestEveryFaultyLineIsReported(t *testing.T) {
	files, report := beads(t, target(),
		`{"id":"a","title":"A"}`, `{"id":"a","title":"A"}`, `{"id":"a","title":"Another"}`,
		`{"id":"a-2","title":"The real a-2"}`,
		`{"id":"b","tit`, `{"title":"No id"}`, `{"id":"c","status":"tombstone"}`,
		`{"id":"../D","status":"odd"}`, `{"id":"e","title":"E","created_at":"soon"}`,
		`{"id":"f","title":"F","notes":"`+strings.Repeat("x", 900_000)+`"}`)
	equal(t, report.Missions, "[a a-3 a-2 d e]")
	equal(t, files[1].Name, "Another")
	equal(
		t,
		codes(report),
		"[repeated-record duplicate-id invalid-record invalid-record deleted-record unknown-state no-title invalid-date limit]",
	)
	equal(t, []int{len(report.Records), report.Count(importer.Skipped)}, "[10 5]")
}

func TestAnExportIsReadHoweverItWasSaved(t *testing.T) {
	const clean = `{"id":"a","title":"Diseño","priority":1}` + "\n" + `{"id":"b","title":"B"}` + "\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{"\ufeff" + clean, "\r\n" + strings.ReplaceAll(clean, "\n", "\r\n"), wide,
		strings.ReplaceAll(clean, "ñ", "\xf1"), strings.ReplaceAll(clean, "\n", "\r"),
		strings.ReplaceAll(clean, "1", "1.0")} {
		files, _ := beads(t, target(), text)
		equal(t, []string{files[0].Name, string(files[0].Priority), files[1].Name}, "[Diseño alta B]")
	}
}

func TestAnExportPastTheLimitIsRefused(t *testing.T) {
	_, err := importer.ReadBeads("x", []byte(strings.Repeat("{}\n", importer.MaxRecords+1)))
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Fatal(err)
	}
}

func TestALaterImportAddsOnlyWhatIsNew(t *testing.T) {
	const epic = `{"id":"e","title":"Epic","created_at":"2026-01-01T00:00:00Z"}`
	const child = `{"id":"e.1","title":"One","parent":"e"}`
	first, _ := beads(t, target(), epic, child)
	first[0].ID, first[0].Name = "renamed", "Edited"
	files, report := beads(t, target(first...), epic, child,
		`{"id":"e.2","title":"Two","parent":"e","dependencies":[{"depends_on_id":"e.1"}]}`)
	equal(t, fmt.Sprint(report.Missions, report.Count(importer.Present), files[0].Subtasks[0].DependsOn, codes(report)),
		"[e-2] 2 [renamed/e.1] [parent-present]")
}

func TestBacklogReadsEveryFolderAndBrokenYAML(t *testing.T) {
	task := func(matter string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("---\n" + matter + "\n---\nText.\n")}
	}
	export, err := importer.ReadBacklog("app", fstest.MapFS{
		"backlog/tasks/a.md": task(
			"id: APP-1\ntitle: Fix #4\nstatus: In Progress\nassignee: ['@eva', '@luis']\ncreated_date: '2026-03-04 10:30'"),
		"backlog/tasks/b.md": task(
			"id: APP-1.01\ntitle: Child\nstatus: To Do\nlabels: [a, b\nparent_task_id: task-1\npriority: high\npriority: low"),
		"backlog/tasks/c.md":         {Data: []byte("No frontmatter.\n")},
		"backlog/completed/d.md":     task("id: APP-2\ntitle: Done\nstatus: Done\ndependencies: [task-1.1]"),
		"backlog/drafts/e.md":        task("id: draft-1\ntitle: Idea"),
		"backlog/archive/tasks/f.md": task("id: APP-2\ntitle: Dropped\nstatus: To Do"),
		"backlog/docs/g.md":          task("id: doc-1"),
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	files, report, err := export.Plan(target())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range files {
		got = append(got, fmt.Sprint(f.ID, " ", f.Name, " ", f.State, " ", f.Draft, f.Subtasks[0].DependsOn))
	}
	equal(
		t,
		got,
		"[app-1 Fix #4 en_progreso false [app-1.01] app-2 Done completada false [app-1/app-1.01] draft-1 Idea pendiente true [] app-2-2 Dropped cancelada false []]",
	)
	equal(t, files[0].CreatedAt.Format(time.RFC3339), "2026-03-04T10:30:00Z")
	equal(t, report.Count(importer.Skipped), "1")
	if text := files[0].Subtasks[1].Description; !strings.Contains(text, "- labels: a, b") ||
		!slices.Contains(codes(report), "invalid-yaml") {
		t.Errorf("%v\n%s", report.Diagnostics, text)
	}
}

// Whatever the states, parents and dependencies, the result is valid, at rest, and has no work for an agent.
func TestAnyExportLeavesNothingToDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
		id := func() string { return pick("", "a", "b", "c", "a.1", "a-1", "d") }
		lines := []string{`{"id":"d","title":"D"}`}
		for i := range rapid.IntRange(1, 7).Draw(t, "records") {
			lines = append(lines,
				fmt.Sprintf(
					`{"id":%q,"title":"T%d","status":%q,"assignee":%q,"parent":%q,"dependencies":[{"depends_on_id":%q},{"depends_on_id":%q}]}`,
					id(),
					i,
					pick("open", "in_progress", "blocked", "closed", "cancelled", "deferred"),
					pick("", "eva", "Rocket"),
					id(),
					id(),
					id(),
				))
		}
		to := target()
		to.Approves = rapid.Bool().Draw(t, "auto")
		to.Config.AutoApproval = to.Approves
		files, report := beads(t, to, lines...)
		subtasks := 0
		for _, f := range files {
			if steps := append(mission.Advance(nil, f.Mission, to.Env),
				mission.Advance(f.Mission, f.Mission, to.Env)...); len(steps) > 0 {
				t.Fatalf("the rules go on with %+v:\n%s", steps[0], f.Data)
			}
			for _, s := range f.Subtasks {
				subtasks++
				if f.Active() && to.IsAgent(s.Assignee) {
					t.Fatalf("an agent has work:\n%s", f.Data)
				}
			}
		}
		if len(report.Records) != len(lines) || subtasks != report.Count(importer.Imported) {
			t.Fatalf("%d subtasks for %+v", subtasks, report.Records)
		}
		if again, second := beads(t, target(files...), lines...); len(again) > 0 ||
			second.Count(importer.Present) != subtasks {
			t.Fatalf("the second run: %+v", second.Records)
		}
	})
}

func TestEstimatesAsExportsSpellThem(t *testing.T) {
	for written, want := range map[string]string{
		`90.0`: "90m", `"90"`: "90m", `9e1`: "90m", `" 89.6 "`: "90m", `"1h30m"`: "90m", `"90 minutes"`: "90m",
		`0`: "", `null`: "",
	} {
		files, report := beads(t, target(), `{"id":"x-1","title":"One","status":"closed","estimated_minutes":`+written+`}`)
		equal(t, fmt.Sprint(written, " ", files[0].Subtasks[0].Estimate, codes(report)), written+" "+want+"[]")
	}
	for _, written := range []string{`-5`, `"soon"`, `1e99`, `"NaN"`} {
		files, report := beads(t, target(), `{"id":"x-1","title":"One","estimated_minutes":`+written+`}`)
		equal(t, codes(report), "[invalid-value]")
		equal(t, strings.Contains(files[0].Body, "estimated_minutes: "+strings.Trim(written, `"`)), "true")
	}
}
